"""What a worker needs from an assignment of any kind."""

from __future__ import annotations

from typing import Protocol

from cw_tui.core.judging.verdict import Verdict
from cw_tui.core.states.dispatch import DispatchKind
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.round.judges.human import HumanJudge
from cw_tui.engine.round.round import RoundInput


class Rounds(Protocol):
    """Plays and records one assignment's rounds, and writes its whips."""

    whip_kind: DispatchKind

    @property
    def human(self) -> HumanJudge | None: ...

    @property
    def workplace(self) -> Workplace: ...

    async def start(self) -> list[str]:
        """Each time that the assignment is begun or continued. Returns the warnings. Raises `Problem` or `Ended`."""

    async def take_start(self) -> None:
        """The first checkpoint, unless there is one."""

    async def join_turn(self) -> None:
        """The agent is in the middle of a turn before the first round."""

    async def back_up_edits(self) -> None: ...

    async def has_changed_files(self) -> bool:
        """Since the last round."""

    async def judge(self, given: RoundInput) -> Verdict: ...

    def whip(self, verdict: Verdict) -> str: ...

    def brief(self) -> str:
        """The job, for a conversation that takes over."""

    def close(self) -> None: ...
