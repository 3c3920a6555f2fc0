"""Reading an agent's input box off a terminal's screen."""

from __future__ import annotations

import re
from dataclasses import dataclass

from adapters.text import plain

_STYLE = re.compile(r"\x1b\[([\d;:]*)m")
_COLOUR = re.compile(r"(?<![\d:])[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
_RULE = re.compile(r"\s*[╭╰┌└]?[─━═]{3}")
_SIDES = "│┃"
# What agents show in place of a long paste.
_FOLDED_PASTE = re.compile(r"\[Pasted[^\]]*\]")


@dataclass(frozen=True)
class Box:
    row: int
    text: str
    """What is typed in it, without any white space: agents wrap and indent as they like."""
    framed: bool = False
    longer: tuple[str, ...] = ()
    """What it would hold if it began at an earlier prompt, since a wrapped line can begin like one."""

    def shows(self, pasted: str) -> bool:
        """Whether it holds that text and nothing else. A full box shows only the end."""
        whole = squeezed(pasted)
        scrolled = len(self.text) >= 40 and whole.endswith(self.text)
        return whole in (self.text, *self.longer) or scrolled or bool(_FOLDED_PASTE.fullmatch(self.text))


@dataclass(frozen=True)
class Screen:
    styled: str
    """With its colour codes, one line for each row."""
    cursor_x: int
    cursor_y: int

    @property
    def rows(self) -> list[str]:
        return plain(self.styled).split("\n")

    def box(self, prompt: re.Pattern[str]) -> Box | None:
        """The input box: from the prompt at or above the cursor to the box's lower edge, or else to the cursor."""
        rows, cursor = self.rows, self.cursor_y
        if cursor >= len(rows):
            return None
        upper = next((row for row in range(cursor, -1, -1) if is_rule(rows[row])), -1)
        lower = next((row for row in range(cursor + 1, len(rows)) if is_rule(rows[row])), None)
        # A capture drops the spaces at the end of a row.
        starts = {row: found.end() for row in range(upper + 1, cursor + 1) if (found := prompt.match(rows[row] + " "))}
        if not starts:
            return None
        framed = lower is not None and upper >= 0 and upper + 1 in starts
        top = min(starts) if framed else max(starts)
        if not framed and cursor > top and self.cursor_x == 0:
            return None  # the line was entered, and the program has printed nothing yet
        typed = _without_hints(self.styled).split("\n")[: lower if framed else cursor + 1]

        def text_from(row: int) -> str:
            return "".join(squeezed(line).strip(_SIDES) for line in [typed[row][starts[row] :], *typed[row + 1 :]])

        return Box(top, text_from(top), framed, tuple(text_from(row) for row in starts if row < top))


def is_rule(row: str) -> bool:
    return bool(_RULE.match(row))


def squeezed(text: str) -> str:
    """Without whitespace, which an editor reflows, and the invisible marks that it keeps an empty line open with."""
    return re.sub(r"[\s\u200b\ufeff]", "", text)


def _without_hints(styled: str) -> str:
    """Blanks dim text, which is a placeholder or a suggestion, and the drawn cursor on its first letter."""
    pieces: list[str] = []
    dim = inverse = after_cursor = False
    for number, piece in enumerate(_STYLE.split(styled)):
        if number % 2:
            for code in _COLOUR.sub("x", piece).split(";"):
                dim = code == "2" or (dim and code not in ("", "0", "22"))
                inverse = code == "7" or (inverse and code not in ("", "0", "27"))
        elif text := plain(piece):
            hint = dim and not _FOLDED_PASTE.search(text)
            if hint and after_cursor and not text.startswith("\n"):
                pieces[-1] = " "
            pieces.append(re.sub(r"[^\n]", " ", text) if hint else text)
            after_cursor = inverse and len(text) == 1 and text != "\n"
    return "".join(pieces)
