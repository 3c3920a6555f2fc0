"""What is kept of an agent's answer to a task."""

from __future__ import annotations

import re

from cw_tui.core.units import cut_middle, join_nonempty, one_spaced, shortened

SAYS_BLOCKED = "The agent says that it is blocked: "

_LONGEST_SUMMARY = 2000
_LONGEST_DECISION = 400
_READ_AT_MOST = 100_000
_NOTE = re.compile(r"<!--\s{0,9}CW\s?:\s?NOTE\b[:：]?(.{0,8000}?)-->", re.IGNORECASE | re.DOTALL)
_FOR_CW = re.compile(r"<!--\s{0,9}CW\s?:.{0,8000}?-->|^\W{0,4}CW-RECEIPT[^\n]*|\[cw:[\w.]+\]", re.I | re.S | re.M)
_BLOCKED = re.compile(r"<!--\s{0,9}CW\s?:\s?BLOCKED\b[:：]?(.{0,8000}?)-->", re.IGNORECASE | re.DOTALL)
_PLACEHOLDER = "what you chose, and why"


def summary_of(answer: str, limit: int = _LONGEST_SUMMARY) -> str:
    lines = _FOR_CW.sub("", answer[-_READ_AT_MOST:]).strip().splitlines()
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines))
    return cut_middle(text, limit)


def with_reason_in_words(answer: str) -> str:
    """In place of the marker that declares a block, unless the answer says the same."""
    rest = _BLOCKED.sub("", answer).strip()
    unsaid = [reason.strip() for reason in _BLOCKED.findall(answer) if reason.strip() not in rest]
    return join_nonempty("\n", rest, *unsaid) or answer


def with_whole_reason(cause: str, answer: str) -> str:
    """A verdict has only the start of the reason for a block. The rest of the answer stays out."""
    before, says_blocked, _ = cause.partition(SAYS_BLOCKED)
    reasons = (reason.strip(":： \r\n") for reason in _BLOCKED.findall(answer))
    own = [reason for reason in dict.fromkeys(reasons) if reason.strip("<>[]").lower() not in ("", "reason")]
    return before + says_blocked + "\n".join(own) if says_blocked and own else cause


def decisions_in(answer: str) -> list[str]:
    notes = map(one_spaced, _NOTE.findall(answer[-_READ_AT_MOST:]))
    return [shortened(note, _LONGEST_DECISION) for note in notes if note and note != _PLACEHOLDER]
