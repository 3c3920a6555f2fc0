"""Reading an agent's input box off a terminal's screen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from adapters.text import plain

_STYLE = re.compile(r"\x1b\[([\d;:]*)m")
_COLOUR = re.compile(r"(?<![\d:])[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
_RULE = re.compile(r"\s*[╭╰┌└]?[─━═]{3}")
_SIDES = "│┃"
# What agents show in place of a long paste.
_FOLDED_PASTE = re.compile(r"\[Pasted[^\]]*\]")
# A box that shows fewer characters cannot be full.
_SHORTEST_SCROLLED_TEXT = 40


@dataclass(frozen=True)
class InputBox:
    row: int
    text: str
    """What is typed in it, without any white space: agents wrap and indent as they like."""
    framed: bool = False
    from_earlier_prompts: tuple[str, ...] = ()
    """What it would hold if it began at an earlier prompt, since a wrapped line can begin like one."""

    def shows(self, pasted: str) -> bool:
        """Whether it holds that text and nothing else. A full box shows only the end."""
        expected = without_whitespace(pasted)
        is_whole = expected == self.text or expected in self.from_earlier_prompts
        is_scrolled = len(self.text) >= _SHORTEST_SCROLLED_TEXT and expected.endswith(self.text)
        is_folded = _FOLDED_PASTE.fullmatch(self.text) is not None
        return is_whole or is_scrolled or is_folded


@dataclass(frozen=True)
class Screen:
    styled: str
    """With its colour codes, one line for each row."""
    cursor_x: int
    cursor_y: int

    @property
    def rows(self) -> list[str]:
        return plain(self.styled).split("\n")

    def box(self, prompt: re.Pattern[str]) -> InputBox | None:
        """The input box: from the prompt at or above the cursor to the box's lower edge, or else to the cursor."""
        rows = self.rows
        if self.cursor_y >= len(rows):
            return None
        rule_above = _first_rule(rows, range(self.cursor_y, -1, -1))
        rule_below = _first_rule(rows, range(self.cursor_y + 1, len(rows)))
        first_row = 0 if rule_above is None else rule_above + 1
        prompt_ends = _prompt_ends(rows, range(first_row, self.cursor_y + 1), prompt)
        if not prompt_ends:
            return None

        is_framed = rule_above is not None and rule_below is not None and first_row in prompt_ends
        typed_rows = _without_hints(self.styled).split("\n")
        if is_framed:
            return InputBox(
                first_row, _typed_text(typed_rows[first_row:rule_below], prompt_ends[first_row]), framed=True
            )
        return self._unframed_box(typed_rows[: self.cursor_y + 1], prompt_ends)

    def _unframed_box(self, typed_rows: list[str], prompt_ends: dict[int, int]) -> InputBox | None:
        top = max(prompt_ends)
        if self.cursor_y > top and self.cursor_x == 0:
            return None  # the line was entered, and the program has printed nothing yet
        *earlier, text = [_typed_text(typed_rows[row:], column) for row, column in prompt_ends.items()]
        return InputBox(top, text, from_earlier_prompts=tuple(earlier))


def is_rule(row: str) -> bool:
    """Whether it is a horizontal line, such as the edge of a box."""
    return bool(_RULE.match(row))


def without_whitespace(text: str) -> str:
    """Without whitespace, which an editor reflows, and the invisible marks that it keeps an empty line open with."""
    return re.sub(r"[\s\u200b\ufeff]", "", text)


def _first_rule(rows: list[str], numbers: range) -> int | None:
    return next((number for number in numbers if is_rule(rows[number])), None)


def _prompt_ends(rows: list[str], numbers: range, prompt: re.Pattern[str]) -> dict[int, int]:
    """For each of these rows that begins with the prompt, the column where the prompt ends."""
    ends = {}
    for number in numbers:
        # A capture drops the spaces at the end of a row.
        found = prompt.match(rows[number] + " ")
        if found:
            ends[number] = found.end()
    return ends


def _typed_text(rows: list[str], prompt_end: int) -> str:
    lines = [rows[0][prompt_end:], *rows[1:]]
    return "".join(without_whitespace(line).strip(_SIDES) for line in lines)


@dataclass
class _TextStyle:
    dim: bool = False
    inverse: bool = False

    def apply(self, codes: str) -> None:
        # A colour's numbers must not be read as codes.
        for code in _COLOUR.sub("x", codes).split(";"):
            if code in ("", "0"):
                self.dim = False
                self.inverse = False
            elif code in ("2", "22"):
                self.dim = code == "2"
            elif code in ("7", "27"):
                self.inverse = code == "7"


def _styled_runs(styled: str) -> Iterator[tuple[str, _TextStyle]]:
    """Each piece of text that is not empty, with the style in force until the next."""
    style = _TextStyle()
    pieces = _STYLE.split(styled)
    for codes, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        style.apply(codes)
        text = plain(piece)
        if text:
            yield text, style


def _without_hints(styled: str) -> str:
    """Blanks dim text, which is a placeholder or a suggestion, and the drawn cursor on its first letter."""
    pieces: list[str] = []
    follows_cursor = False
    for text, style in _styled_runs(styled):
        is_hint = style.dim and not _FOLDED_PASTE.search(text)
        if is_hint:
            if follows_cursor and not text.startswith("\n"):
                pieces[-1] = " "
            pieces.append(re.sub(r"[^\n]", " ", text))
        else:
            pieces.append(text)
        follows_cursor = style.inverse and len(text) == 1 and text != "\n"
    return "".join(pieces)
