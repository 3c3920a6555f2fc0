"""Makes sure that a paste is only ever text.

Textual's parser turns an escape code inside a paste, and the letters after it, into key presses. So a coloured log
could press Tab and Enter, and whip every agent. Its drivers accept no other parser, so that one is patched in place.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from weakref import WeakKeyDictionary

from textual.message import Message

START = "\x1b[200~"
END = "\x1b[201~"


class PasteFilter:
    """Passes keys on at once, and holds a paste back until it is complete and clean."""

    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean = clean
        self._in_paste = False
        self._buffer = ""
        """The paste so far. Outside a paste, the last few characters, since its start may be split over two reads."""

    def feed(self, data: str) -> str:
        """Returns what may be passed on now."""
        output = ""
        while data:
            buffered = len(self._buffer)
            self._buffer += data
            marker = END if self._in_paste else START
            marker_at = self._buffer.find(marker, max(0, buffered - len(marker)))
            if marker_at < 0:
                if self._in_paste:
                    return output
                self._buffer = self._buffer[-len(START) :]
                return output + data
            after_marker = marker_at + len(marker)
            if self._in_paste:
                paste = self._buffer[:marker_at].replace("\r\n", "\n").replace("\r", "\n")
                output += self._clean(paste) + END
            else:
                output += self._buffer[buffered:after_marker]
            data = self._buffer[after_marker:]
            self._buffer = ""
            self._in_paste = not self._in_paste
        return output


@cache
def clean_pastes(clean: Callable[[str], str]) -> None:
    """Applies to every app of this process. `clean` must leave no escape character.

    The parser is private to Textual. Where a release has moved or changed it, pastes are left to that release.
    """
    try:
        from textual._xterm_parser import XTermParser

        original_feed = XTermParser.feed
    except (ImportError, AttributeError):
        return
    if list(inspect.signature(original_feed).parameters) != ["self", "data"]:
        return
    filters: WeakKeyDictionary[XTermParser, PasteFilter] = WeakKeyDictionary()

    def feed(self: XTermParser, data: str) -> Iterable[Message]:
        filtered = filters.setdefault(self, PasteFilter(clean)).feed(data)
        if data and not filtered:
            return ()  # the parser would take an empty string for the end of input
        return original_feed(self, filtered)

    XTermParser.feed = feed  # type: ignore[method-assign]
