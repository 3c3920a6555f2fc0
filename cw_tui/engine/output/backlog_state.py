"""Where a backlog run stands, and what to type next.

It is made from the tasks as they are now, since the owner's decisions outdate what the run said when it ended.
"""

from __future__ import annotations

from dataclasses import dataclass

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.outcome import SEE_THE_INBOX, summary_of
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED, IN_HAND
from cw_tui.core.stops import Stop
from cw_tui.engine.output.continue_hint import command_to_continue
from cw_tui.engine.output.inbox_items import WATCH, Action, InboxItem, agent_items, task_items
from cw_tui.store import tasks
from cw_tui.store.database import Store
from cw_tui.store.status import Status
from cw_tui.store.tasks import BacklogRecord


@dataclass(frozen=True)
class BacklogState:
    tasks: Backlog
    record: BacklogRecord
    items: list[InboxItem]
    stop: Stop | None
    is_running: bool
    goes_on_with: str

    @classmethod
    def read(cls, store: Store, status: Status, backlog: Backlog | None = None) -> BacklogState:
        """`backlog` is for a caller that knows more about the tasks than the store does."""
        run = status["run"] or 0
        backlog = backlog or Backlog(tasks.load(store, run))
        stop = Stop(status["stop_reason"]) if status["stop_reason"] else None
        return cls(
            tasks=backlog,
            record=tasks.load_record(store, run),
            items=[*task_items(backlog), *agent_items(store, status)],
            stop=stop,
            is_running=status["engine"]["alive"] and stop is None,
            goes_on_with=command_to_continue(store, run, stop or Stop.STOPPED) or "cw run",
        )

    @property
    def landed(self) -> list[Task]:
        return self.tasks.in_state(*HAS_LANDED)

    @property
    def summary(self) -> str:
        return summary_of(self.tasks, self.record.branch)

    @property
    def cause(self) -> str:
        """What ended the run, besides its tasks: a limit, a worker's failure or a red tip."""
        return self.record.cause if self.stop else ""

    @property
    def advice(self) -> str:
        """About the cause."""
        return self.record.advice if self.cause and self.record.advice != SEE_THE_INBOX else ""

    @property
    def needs_an_engine(self) -> bool:
        return not self.is_running and bool(self.tasks.in_state("ready", *IN_HAND))

    @property
    def next_steps(self) -> list[Action]:
        """The most pressing first."""
        steps = []
        if self.items:
            steps.append(Action("cw inbox", "shows what waits for you, with the commands that settle it"))
        if self.is_running:
            steps.append(WATCH)
        elif self.needs_an_engine or self.advice:
            steps.append(Action(self.goes_on_with, "goes on from here"))
        return [*steps, *self._ways_to_merge()]

    def _ways_to_merge(self) -> list[Action]:
        unmerged = [task for task in self.tasks.in_state("landed") if task.commit]
        to_review = [task for task in unmerged if task.awaits_review]
        if len(to_review) == len(unmerged):
            return []
        if to_review:
            return [Action("cw merge --ready", "takes the landed tasks that need no review")]
        return [Action("cw merge", "takes the landed tasks, which `cw diff --all` shows")]


def in_words(action: Action) -> str:
    return f"`{action.command}` {action.effect}."
