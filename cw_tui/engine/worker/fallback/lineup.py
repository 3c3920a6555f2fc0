"""The agents that may work on an assignment: its own, and then its fallbacks."""

from __future__ import annotations

from collections import UserDict
from typing import Any, NamedTuple

from cw_tui.config.fallback import Fallback, fallbacks_of, program_of
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.reserve import OWN_AGENT


class Member(NamedTuple):
    name: str
    program: str
    fallback: Fallback | None = None

    @property
    def key(self) -> str:
        return self.program if self.fallback else OWN_AGENT


class FallbackMemory(UserDict[str, Any]):
    """A fallback's `context.memory`. Each change is stored at once."""

    def __init__(self, assignment: Assignment, key: str) -> None:
        self._assignment = assignment
        self.data = assignment.progress.reserve.seat(key).memory

    def __setitem__(self, name: str, value: Any) -> None:
        may_have_changed_in_place = isinstance(value, list | dict)
        if may_have_changed_in_place or name not in self.data or self.data[name] != value:
            self.data[name] = value
            self._assignment.save()

    def __delitem__(self, name: str) -> None:
        del self.data[name]
        self._assignment.save()


def lineup_of(assignment: Assignment) -> list[Member]:
    adapter = assignment.conversation.adapter or assignment.settings.adapter
    own = assignment.settings.model_copy(update={"adapter": adapter})
    members = [Member(adapter, program_of(own))]
    for number, fallback in enumerate(fallbacks_of(own), 1):
        name = fallback.settings.adapter
        if any(member.name == name for member in members):
            name = f"{name} (fallback {number})"
        members.append(Member(name, program_of(fallback.settings), fallback))
    return members
