"""A paste is text, whatever it holds.

Textual's parser turns an escape code inside a paste, and the letters after it, into key presses. A coloured log
could so press Tab and Enter, and whip every agent. Its drivers take no other parser, so that one is mended in place.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from weakref import WeakKeyDictionary

from textual.message import Message

START, END = "\x1b[200~", "\x1b[201~"


class PasteFilter:
    """Passes keys on at once, and holds a paste back until it is whole and clean."""

    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean = clean
        self._in_paste = False
        self._seen = ""
        """The paste so far; outside one, the last few characters, since its start may come in two reads."""

    def passed(self, data: str) -> str:
        passed = ""
        while data:
            known = len(self._seen)
            self._seen += data
            mark = END if self._in_paste else START
            at = self._seen.find(mark, max(0, known - len(mark)))
            if at < 0:
                if self._in_paste:
                    return passed
                self._seen = self._seen[-len(START) :]
                return passed + data
            if self._in_paste:
                passed += self._clean(self._seen[:at].replace("\r\n", "\n").replace("\r", "\n")) + END
            else:
                passed += self._seen[known : at + len(START)]
            data, self._seen, self._in_paste = self._seen[at + len(mark) :], "", not self._in_paste
        return passed


@cache
def clean_pastes(clean: Callable[[str], str]) -> None:
    """For every app of this process. `clean` must leave no escape character.

    The parser is private to Textual. Where a release has moved or changed it, pastes are left to that release.
    """
    try:
        from textual._xterm_parser import XTermParser

        own_feed = XTermParser.feed
    except (ImportError, AttributeError):
        return
    if list(inspect.signature(own_feed).parameters) != ["self", "data"]:
        return
    filters: WeakKeyDictionary[XTermParser, PasteFilter] = WeakKeyDictionary()

    def feed(self: XTermParser, data: str) -> Iterable[Message]:
        passed = filters.setdefault(self, PasteFilter(clean)).passed(data)
        return own_feed(self, passed) if passed or not data else ()  # nothing at all means the end of input

    XTermParser.feed = feed  # type: ignore[method-assign]
