"""What an engine found in a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel


class OcrLine(BaseModel):
    text: str
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height, in pixels."""


@dataclass(frozen=True)
class OcrPage:
    lines: tuple[OcrLine, ...]

    @classmethod
    def from_text(cls, text: str) -> OcrPage:
        return cls(tuple(OcrLine(text=line) for line in text.splitlines() if line.strip()))

    @classmethod
    def from_jsonl(cls, text: str) -> OcrPage:
        return cls(tuple(OcrLine.model_validate_json(line) for line in text.split("\n") if line.strip()))

    @property
    def text(self) -> str:
        """In reading order. Engines report the pieces of one row separately, each at a slightly different height."""
        pieces = [_Piece(*line.box, line.text) for line in self.lines if line.box]
        if len(pieces) < len(self.lines):
            return "\n".join(line.text for line in self.lines)
        return "\n".join(_row_text(row) for row in _group_into_rows(pieces))


class _Piece(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    text: str


def _group_into_rows(pieces: list[_Piece]) -> list[list[_Piece]]:
    rows: list[list[_Piece]] = []
    row_bottom = float("-inf")
    for piece in sorted(pieces, key=lambda piece: piece.top):
        middle = piece.top + piece.height / 2
        if middle > row_bottom:
            rows.append([])
            row_bottom = piece.top + piece.height
        rows[-1].append(piece)
    return rows


def _row_text(row: list[_Piece]) -> str:
    left_to_right = sorted(row, key=lambda piece: (piece.left, piece.text))
    return " ".join(piece.text for piece in left_to_right)
