"""What an agent is told when it takes over a job from another agent, or from another conversation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.units import as_sentence, counted, cut_middle, join_nonempty, listed, one_spaced

LOOK_FIRST = "The work so far is in the files; look at them before you change anything."
_MOST_FILES = 15
_MOST_MESSAGES = 5
_LONGEST_QUOTE = 600
_MARKER = re.compile(r"(?i)cw\W{0,3}(?:done|complete|finished|blocked)\w*")


@dataclass(frozen=True)
class Missed:
    """What has happened in the job without this conversation."""

    files: Sequence[str] = ()
    owners_messages: Sequence[str] = ()
    last_answer: str = ""

    @property
    def text(self) -> str:
        lines = [f"Files that have changed: {_quoted(listed(self.files, _MOST_FILES, ', '))}"] if self.files else []
        lines += [f"The owner has said: {_quoted(message)}" for message in self.owners_messages[-_MOST_MESSAGES:]]
        if self.last_answer.strip():
            lines.append(f"The last answer in the other conversation was: {_quoted(self.last_answer)}")
        return "\n".join(lines)


def after_lost_conversation() -> str:
    return f"Hand-over: the earlier conversation on this job cannot be continued, so this one replaces it. {LOOK_FIRST}"


def to_newcomer(predecessor: str, missed: Missed) -> str:
    opening = f"Hand-over: you take over this job from another agent ({predecessor}), maybe in the middle of a step."
    return join_nonempty("\n", f"{opening} {LOOK_FIRST}", missed.text)


def to_returning_agent(predecessor: str, missed: Missed) -> str:
    opening = (
        f"Hand-over: while you could not work, this job was with another agent ({predecessor}). It is yours again. "
        "What you remember of the files may be out of date, so read them again before you change anything."
    )
    return join_nonempty("\n", opening, missed.text)


def after_stall(rounds: int, why: str, missed: Missed) -> str:
    opening = (
        f"Hand-over: an earlier conversation had {counted(rounds, 'round')} on this task and got stuck. "
        f"{as_sentence(_quoted(why))} {LOOK_FIRST} Do not repeat what it tried: find another way."
    )
    return join_nonempty("\n", opening, missed.text)


def _quoted(text: str) -> str:
    """Without markers: an agent that echoes its prompt would seem to declare what another has."""
    return cut_middle(one_spaced(_MARKER.sub("a marker", text)), _LONGEST_QUOTE)
