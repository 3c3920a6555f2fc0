"""What is kept of an agent's answer to a task."""

from __future__ import annotations

import re

from cw_tui.core.units import cut_middle, join_nonempty, one_spaced, shortened

_LONGEST_SUMMARY = 2000
_LONGEST_DECISION = 400
_READ_AT_MOST = 100_000
_NOTE = re.compile(r"<!--\s{0,9}CW\s?:\s?NOTE\b[:：]?(.{0,2000}?)-->", re.IGNORECASE | re.DOTALL)
_FOR_CW = re.compile(r"<!--\s{0,9}CW\s?:.{0,2000}?-->|^\W{0,4}CW-RECEIPT[^\n]*|\[cw:[\w.]+\]", re.I | re.S | re.M)
_BLOCKED = re.compile(r"<!--\s{0,9}CW\s?:\s?BLOCKED\b[:：]?(.{0,2000}?)-->", re.IGNORECASE | re.DOTALL)
_PLACEHOLDER = "what you chose, and why"


def summary_of(answer: str) -> str:
    lines = _FOR_CW.sub("", answer[-_READ_AT_MOST:]).strip().splitlines()
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines))
    return cut_middle(text, _LONGEST_SUMMARY)


def with_reason_in_words(answer: str) -> str:
    """In place of the marker that declares a block, unless the answer says the same."""
    rest = _BLOCKED.sub("", answer).strip()
    unsaid = [reason.strip() for reason in _BLOCKED.findall(answer) if reason.strip() not in rest]
    return join_nonempty("\n", rest, *unsaid) or answer


def decisions_in(answer: str) -> list[str]:
    notes = map(one_spaced, _NOTE.findall(answer[-_READ_AT_MOST:]))
    return [shortened(note, _LONGEST_DECISION) for note in notes if note and note != _PLACEHOLDER]
