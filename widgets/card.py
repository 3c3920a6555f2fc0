"""Drawing one card: a few rows in a border, with text in the border's four corners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from widgets.canvas import justified

BORDER_ROWS = 2
PLAIN_BORDER = tuple("╭╮╰╯─│")
SELECTED_BORDER = tuple("┏┓┗┛━┃")

CardRow = tuple[Text, Text]
"""The left and the right end of a row."""


@dataclass(frozen=True)
class CardContent:
    title: Text
    badge: Text
    rows: Sequence[CardRow]
    footer: CardRow
    border_style: str

    @property
    def height(self) -> int:
        return len(self.rows) + BORDER_ROWS


def draw_card(card: CardContent, width: int, height: int, *, selected: bool) -> list[Text]:
    border = SELECTED_BORDER if selected else PLAIN_BORDER
    top_left, top_right, bottom_left, bottom_right, horizontal, vertical = border
    usual_style = "cyan" if selected else "dim"
    style = card.border_style or usual_style

    def edge(left_corner: str, ends: CardRow, right_corner: str) -> Text:
        left, right = ends
        middle = justified(_padded(left), _padded(right), width - 2, Text(horizontal, style))
        return Text.assemble((left_corner, style), middle, (right_corner, style))

    def inner(ends: CardRow) -> Text:
        return Text.assemble((vertical, style), " ", justified(*ends, width - 4), " ", (vertical, style))

    empty_rows = [(Text(), Text())] * (height - card.height)
    return [
        edge(top_left, (card.title, card.badge), top_right),
        *(inner(row) for row in [*card.rows, *empty_rows]),
        edge(bottom_left, card.footer, bottom_right),
    ]


def _padded(text: Text) -> Text:
    return Text.assemble(" ", text, " ") if text else text
