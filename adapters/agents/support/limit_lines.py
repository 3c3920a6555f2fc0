"""Finding the line with which a program says that it has reached a usage limit, and the reset that it names."""

from __future__ import annotations

import re
from collections.abc import Iterable

from adapters.text import plain

_TAIL = 20_000
_LONGEST_LINE = 1000
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[dhms])(?![a-z])"
_WAIT = re.compile(rf"(?i)\b(?:again|retry|resets?)\b\D{{0,20}}?\b(?:in|after):? ((?:{_AMOUNT}(?:,? (?:and )?)?)+)")
_EPOCH_SECONDS = re.compile(r"(?<![\w.-])\d{10}(?![\w-])")
_FARTHEST_RESET = 32 * 86400


def limit_line(pattern: str, outputs: Iterable[str], prompt: str) -> str | None:
    """The last one that matches. A program may echo its prompt, whose lines say nothing about a limit."""
    echoes = [line.strip() for line in prompt.splitlines() if re.search(pattern, line, re.IGNORECASE)]
    for output in outputs:
        for line in reversed(plain(output[-_TAIL:]).splitlines()):
            is_echo = any(echo in line for echo in echoes)
            if not is_echo and re.search(pattern, line[:_LONGEST_LINE], re.IGNORECASE):
                return line.strip()
    return None


def reset_in(line: str, printed_at: float) -> float | None:
    """From "try again in 2h 5m" or epoch seconds. A time of day is left alone: its zone and its day are a guess."""
    resets = [float(number) for number in _EPOCH_SECONDS.findall(line)]
    wait = _WAIT.search(line)
    if wait:
        amounts = re.findall(_AMOUNT, wait[1].lower())
        resets = [printed_at + sum(float(amount) * _SECONDS[unit[0]] for amount, unit in amounts)]
    return next((reset for reset in resets if printed_at < reset <= printed_at + _FARTHEST_RESET), None)
