"""Splitting a text that is too long for one message."""

from __future__ import annotations

# ntfy takes 4,096 bytes, and 8,192 of JSON, in which a character may take three times its bytes.
PART_BYTES = 2500


def in_parts(title: str, text: str, limit: int = PART_BYTES) -> list[tuple[str, str]]:
    """The title and the text of each message. With several, the titles are numbered."""
    parts = []
    while len(text.encode()) > limit:
        part = _first_part(text, limit)
        parts.append(part)
        text = text[len(part) :]
    parts = [part for part in (*parts, text) if part.strip()]
    if len(parts) < 2:
        return [(title, "".join(parts))]
    return [(f"{title} ({number}/{len(parts)})", part) for number, part in enumerate(parts, 1)]


def _first_part(text: str, limit: int) -> str:
    """Up to the end of a line, or else of a word, if that leaves at least half."""
    fitting = text[:limit].encode()[:limit].decode(errors="ignore")
    for separator in ("\n", " "):
        end = fitting.rfind(separator, len(fitting) // 2)
        if end > 0:
            return fitting[: end + 1]
    return fitting
