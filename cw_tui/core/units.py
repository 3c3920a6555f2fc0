"""How times, money and lists are written, in the panel, the report and the terminal alike."""

from collections.abc import Sequence

CUT = " […cut…] "


def span(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        shows_seconds = rest and minutes < 10
        return f"{minutes}m{rest:02}s" if shows_seconds else f"{minutes}m"
    return f"{rest}s"


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}"


def amount(number: float) -> str:
    """Such as 950, 12.3k or 4M. It rounds down, so that a limit is never shown as reached before it is."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number * 10 // size / 10:g}{letter}"
    return f"{number:g}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def cut_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    room = limit - len(CUT)
    if room < 40:
        return CUT.strip() if room > 0 else ""
    head = room * 85 // 100
    tail = room - head
    return f"{text[:head]}{CUT}{text[-tail:]}"


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!", "…", "。", "？", "！")) else f"{text}."


def one_spaced(text: str) -> str:
    """On one line, with single spaces between the words."""
    return " ".join(text.split())


def join_nonempty(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


def listed(items: Sequence[str], limit: int, separator: str = "; ") -> str:
    more = f" (and {len(items) - limit} more)" if len(items) > limit else ""
    return separator.join(items[:limit]) + more
