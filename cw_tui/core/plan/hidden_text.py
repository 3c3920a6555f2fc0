"""Text that is commented out or struck through, and so is no longer asked for."""

from __future__ import annotations

import re

from cw_tui.core.units import one_spaced

# A code span is matched first, so that what it quotes is kept. No opener is read past the next, which keeps it linear.
_HIDDEN = re.compile(
    r"(``.+?``|`[^`]+`)|<!--(?:(?!<!--).)*?-->|~~.+?~~|<(s|del|strike)>(?:(?!<\2>).)*?</\2>", re.DOTALL | re.IGNORECASE
)


def without_hidden(source: str) -> str:
    return _HIDDEN.sub(lambda match: match[1] or "", source)


def visible_text(source: str) -> str:
    """On one line."""
    return one_spaced(without_hidden(source))


def hidden_as_code(source: str) -> str:
    """Puts what would be hidden into code spans, so that it counts as written."""
    return _HIDDEN.sub(lambda match: match[1] or f"`{match[0].replace('`', '')}`", source)


def comments_in(source: str) -> list[str]:
    comments = [match[0] for match in _HIDDEN.finditer(source) if match[0].startswith("<!--")]
    return [one_spaced(comment[len("<!--") : -len("-->")]) for comment in comments]


def hidden_lines(source: str) -> set[int]:
    """The indexes of the lines that begin inside hidden text or a code span."""
    hidden: set[int] = set()
    last_line = 0
    position = 0
    for match in _HIDDEN.finditer(source):
        first_line = last_line + source.count("\n", position, match.start())
        last_line = first_line + match[0].count("\n")
        position = match.end()
        hidden.update(range(first_line + 1, last_line + 1))
    return hidden
