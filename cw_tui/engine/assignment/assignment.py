"""An assignment: its state, and all that it owns. It is stored under its own key, and outlives workers and engines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cw_tui.config.sandbox import SandboxSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import TIME, Limits
from cw_tui.core.states.assignment import ASSIGNMENT, SUPERVISED, AssignmentEffect, AssignmentEvent, AssignmentState
from cw_tui.core.states.table import step
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.assignment.budget import Budget
from cw_tui.engine.assignment.conversation import ConversationMemory
from cw_tui.engine.assignment.overview import Overview
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.assignment.spending import Spending
from cw_tui.engine.output.journal import WorkerJournal
from cw_tui.store import assignments
from cw_tui.store.database import Store
from cw_tui.store.runs import Mode

AssignmentKind = Mode | Literal["task"]
"""In a backlog run each worker has one of the kind `backlog`, which stands for all its tasks, and the task in hand."""


@dataclass(frozen=True)
class AssignmentSpec:
    key: str
    """Unique in its run, and fit to be a folder's name."""
    kind: AssignmentKind
    settings: AgentEntry
    """Their `name` is that of its worker."""
    limits: Limits
    """Its own, within the run's budget."""


class Assignment:
    def __init__(
        self,
        spec: AssignmentSpec,
        store: Store,
        run: int,
        budget: Budget,
        journal: WorkerJournal,
        sandbox: SandboxSettings,
    ) -> None:
        self.sandbox = sandbox
        self.key = spec.key
        self.kind = spec.kind
        self.settings = spec.settings
        self.prices = spec.settings.prices
        """Those of the agent that works on it, which may be a fallback."""
        self.store = store
        self.run = run
        self.journal = journal
        self.state_dir = store.project.assignment_dir(self.key)
        assignments.register(store, run, self.key, self.worker)
        self.progress = Progress.load(store, run, self.key)
        self.spending = Spending(self.progress, budget, spec.limits, self.save, spec.settings.guard.finish_by)
        self.baseline = Baseline.load(store, run, self.key)
        self.overview = Overview.load(store, run, self.key)
        self.conversation = ConversationMemory(store, run, self.key)
        self.ending = load_ending(store, run, self.key)
        self.state = _state_at_start(self.ending)
        self.landing_place: int | None = None
        """In the merge queue, which ends with the engine. So it is not stored."""
        self.on_change: Callable[[], None] = lambda: None
        """Called in the transaction that stores a change."""
        if not self.overview.cwd:
            self.update_overview(cwd=str(self.home), adapter=self.settings.adapter, channel=self.settings.channel)

    @property
    def worker(self) -> str:
        return self.settings.name

    @property
    def home(self) -> Path:
        """The owner's folder. With `worktree = true` the work is done in a copy of it."""
        return (self.store.project.root / self.settings.cwd).resolve()

    @property
    def is_supervised(self) -> bool:
        return self.state in SUPERVISED

    @property
    def stop(self) -> Stop | None:
        return self.ending.stop if self.ending else None

    def advance(self, event: AssignmentEvent, ending: Ending | None = None) -> Sequence[AssignmentEffect]:
        """The only place where its state changes. It stores an ending, and returns the effects for its worker."""
        self.state, effects = step(ASSIGNMENT, self.state, event)
        if "record ending" in effects or "clear ending" in effects:
            self._set_ending(ending)
            return []
        return effects

    def continue_(self) -> None:
        """Does nothing while it is supervised."""
        if not self.is_supervised:
            self.advance("open" if self.kind == "backlog" else "continue")

    def end(self, ending: Ending) -> None:
        self.advance("finish" if ending.stop is Stop.DONE else "stop", ending)

    def save(self) -> None:
        """Call it after changing `progress`."""
        with self.store.transaction():
            assignments.save(self.store, self.run, self.key, "progress", self.progress.model_dump(mode="json"))
            self.on_change()

    def update_overview(self, **fields: Any) -> None:
        if all(getattr(self.overview, name) == value for name, value in fields.items()):
            return
        self.overview = self.overview.model_copy(update=fields)
        with self.store.transaction(durable=False):
            assignments.save(self.store, self.run, self.key, "overview", vars(self.overview))
            self.on_change()

    def show_landing_place(self, place: int | None) -> None:
        self.landing_place = place
        self.on_change()

    def use_checkpoints(self, store: Path) -> None:
        """In place of its own, for whoever looks at its rounds."""
        link = self.store.project.checkpoints_dir(self.key)
        link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(store, target_is_directory=True)

    def set_baseline(self, baseline: Baseline, why: str) -> None:
        self.baseline = baseline
        contract = baseline.contract
        terms = [
            counted(len(contract.tasks), "task"),
            counted(len(contract.acceptance), "acceptance item"),
            counted(len(baseline.standards.verify), "verify command"),
        ]
        with self.store.transaction():
            assignments.save(self.store, self.run, self.key, "baseline", baseline.model_dump(mode="json"))
            self.journal.note("plan-contract", f"{why}: {', '.join(terms)}.", fingerprint=contract.fingerprint)

    @property
    def known_cost(self) -> float | None:
        can_be_known = self.overview.has_cost or self.progress.cost_usd > 0
        if self.progress.cost_unknown or not can_be_known:
            return None
        return round(self.progress.cost_usd, 6)

    @property
    def is_out_of_time(self) -> bool:
        return self.is_supervised and self.spending.is_reached(TIME)

    def _set_ending(self, ending: Ending | None) -> None:
        self.ending = ending
        if ending:
            self.spending.unreported.clear()
        self.progress.has_turn_after_done = False
        with self.store.transaction():
            assignments.save(self.store, self.run, self.key, "ending", ending)
            self.save()


def load_ending(store: Store, run: int, key: str) -> Ending | None:
    stored = assignments.load(store, run, key, "ending")
    if not stored:
        return None
    scope, stop, detail, advice = stored
    return Ending(Scope(scope), Stop(stop), detail, advice)


def _state_at_start(ending: Ending | None) -> AssignmentState:
    if ending is None:
        return "set aside"
    return "done" if ending.stop is Stop.DONE else "stopped"
