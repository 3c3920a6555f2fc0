"""What an engine found in a picture."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import BaseModel


class Line(BaseModel):
    text: str
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height, in pixels."""


@dataclass(frozen=True)
class Page:
    lines: tuple[Line, ...]

    @classmethod
    def from_text(cls, text: str) -> Page:
        return cls(tuple(Line(text=line) for line in text.splitlines() if line.strip()))

    @classmethod
    def from_jsonl(cls, text: str) -> Page:
        return cls(tuple(Line.model_validate_json(line) for line in text.split("\n") if line.strip()))

    @property
    def text(self) -> str:
        """In reading order. Engines report the pieces of one row separately, each at a slightly different height."""
        pieces = [(line.box, line.text) for line in self.lines if line.box]
        if len(pieces) < len(self.lines):
            return "\n".join(line.text for line in self.lines)
        rows: list[list[tuple[float, str]]] = []
        row_bottom = float("-inf")
        for (left, top, _, height), text in sorted(pieces, key=lambda piece: piece[0][1]):
            if top + height / 2 > row_bottom:
                rows.append([])
                row_bottom = top + height
            rows[-1].append((left, text))
        return "\n".join(" ".join(text for _, text in sorted(row)) for row in rows)
