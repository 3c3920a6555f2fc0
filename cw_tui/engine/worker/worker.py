"""A worker drives one agent. Its loop only performs the effects of the worker's table."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from adapters.process.ending import end_family
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.states.table import step
from cw_tui.core.states.worker import INTERRUPTIBLE, WORKER, WorkerEffect, WorkerEvent, WorkerState
from cw_tui.core.stops import Stop, overall
from cw_tui.core.wait_times import stagger
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.ownership import worker_mark
from cw_tui.engine.worker.card import CardWriter
from cw_tui.engine.worker.errands import deliver_errand, next_errand
from cw_tui.engine.worker.failures import ending_for
from cw_tui.engine.worker.held_assignment import HeldAssignment, Openers
from cw_tui.engine.worker.supervision import Supervision
from cw_tui.engine.worker.waits import Pause, Waits
from cw_tui.store import ledger, workers
from cw_tui.store.ledger import Entry

log = logging.getLogger(__name__)

_FOR_LACK_OF_PROGRESS = (Stop.STALLED, Stop.BLOCKED, *BUDGET_STOPS)


@dataclass(frozen=True)
class RunSignals:
    changed: asyncio.Event
    """Wakes the run's own loop."""
    leaving: asyncio.Event
    """Set once the whole run is being stopped."""


@dataclass(frozen=True)
class WorkerRole:
    position: int
    is_one_of_several: bool
    delivers_whips: bool
    """The owner's whips are errands too."""


class Worker:
    def __init__(
        self,
        assignments: Sequence[Assignment],
        card: CardWriter,
        pause: Pause,
        openers: Openers,
        role: WorkerRole,
        signals: RunSignals,
    ) -> None:
        """It begins with the assignment that its card shows."""
        self.assignments = list(assignments)
        self.card = card
        self.pause = pause
        self.role = role
        self._openers = openers
        self._signals = signals
        self._woken = asyncio.Event()
        self.held = self._hold(card.assignment)
        self.name = card.assignment.worker
        self.state: WorkerState = "free"
        self.has_started = False
        """Its agent is connected, or has failed to, or is not needed."""
        self.has_connected = False
        self.warnings: list[str] = []
        self.last_ending: Ending | None = None
        """In this engine, with its detail in full."""
        self.newest_whip_at_end = 0
        self._due: deque[tuple[WorkerEffect, Ending | None]] = deque()
        self._interruptible: asyncio.Task[None] | None = None

    @property
    def assignment(self) -> Assignment:
        return self.held.assignment

    @property
    def share(self) -> Assignment:
        """Its part of the run. In a backlog run the tasks come and go beside it."""
        return self.assignments[0]

    @property
    def is_supervising(self) -> bool:
        return any(assignment.is_supervised for assignment in self.assignments)

    @property
    def stop(self) -> Stop | None:
        """None until each of its assignments has ended."""
        stops = [assignment.stop for assignment in self.assignments if assignment.stop]
        return overall(stops) if len(stops) == len(self.assignments) else None

    @property
    def is_at_rest(self) -> bool:
        return self.state == "free" and not self.is_supervising and self._next_errand() is None

    def wake(self) -> None:
        self._woken.set()

    def continue_(self, assignment: Assignment) -> None:
        assignment.continue_()
        self.wake()

    def halt(self, ending: Ending) -> None:
        has_nothing_to_stop = self.state == "free" and self.stop is not None and self.held.steps.open is None
        if not has_nothing_to_stop:
            self._advance("halt", ending)

    async def pick_up(self, assignment: Assignment) -> None:
        """One more, while it is free. It holds it at once."""
        self.assignments.append(assignment)
        await self._take(assignment)
        self.wake()

    async def put_down(self) -> None:
        """The one in hand, which has ended. It goes back to its share."""
        self.assignments.remove(self.assignment)
        await self._take(self.share)
        self.wake()

    def withdraw(self, ending: Ending) -> None:
        """Ends only the assignment in hand, and its turn."""
        if self.state != "stopping" and self.assignment.ending is None:
            self._advance("withdraw", ending)

    def newest_whip(self) -> int:
        """The number of the owner's last whip in the queue, or 0."""
        queued = ledger.queued(self.assignment.store, self.name)
        return max((entry["number"] for entry in queued if entry["kind"] == "owner"), default=0)

    async def run(self) -> None:
        """Until it is cancelled, which ends no turn: the next engine adopts it."""
        try:
            while True:
                if not self._due:
                    self._advance("finished")
                effect, ending = self._due.popleft()
                if effect in INTERRUPTIBLE:
                    await self._perform_interruptibly(effect)
                else:
                    await self._perform(effect, ending)
        finally:
            await self.held.disconnect()

    def _advance(self, event: WorkerEvent, ending: Ending | None = None) -> None:
        """The only place where its state changes."""
        self.state, effects = step(WORKER, self.state, event)
        for effect in effects:
            if effect == "interrupt":
                self._interrupt()
            else:
                self._due.append((effect, ending))
        self._signals.changed.set()

    def _interrupt(self) -> None:
        self._due = deque((effect, ending) for effect, ending in self._due if effect not in INTERRUPTIBLE)
        if self._interruptible:
            self._interruptible.cancel()

    async def _perform_interruptibly(self, effect: WorkerEffect) -> None:
        self._interruptible = asyncio.create_task(self._perform(effect, None))
        try:
            await self._interruptible
        except asyncio.CancelledError:
            loop_task = asyncio.current_task()
            if loop_task and loop_task.cancelling():
                raise

    async def _perform(self, effect: WorkerEffect, ending: Ending | None) -> None:
        match effect:
            case "stand by":
                await self._stand_by()
            case "supervise":
                await self._report_failure_of(Supervision(self.held, self._keep_warnings, self._connected).run)
            case "deliver":
                await self._report_failure_of(self._deliver)
            case "adopt turn" if self.held.steps.open:
                await self._try(self.held.dispatcher)
            case "end turn":
                await self._try(self.held.end_turn)
                await self.held.disconnect()
            case "end processes" if not self._signals.leaving.is_set():  # a leaving engine ends them all at once
                await asyncio.to_thread(end_family, None, worker_mark(self.assignment.store.project, self.name))
            case "refuse errand" if ending:
                self._refuse_errand(ending)
            case "end assignment" if ending:
                self._end([self.assignment], ending)
            case "end all assignments" if ending:
                self._end(self.assignments, ending)

    async def _stand_by(self) -> None:
        self.card.clear()
        while True:
            ready = self._next_ready()
            if ready:
                await self._take(ready)
                return self._advance("assignment is ready")
            self._started()
            if self._next_errand():
                return self._advance("errand waits")
            await self.held.waits.rest()

    def _next_ready(self) -> Assignment | None:
        """The one in hand goes first, since its turn may still be running."""
        candidates = (self.assignment, *self.assignments)
        return next((assignment for assignment in candidates if assignment.state == "ready"), None)

    async def _take(self, assignment: Assignment) -> None:
        if assignment is not self.assignment:
            earlier = self.held
            self.held = self._hold(assignment)
            self.card.follow(assignment)
            await earlier.release()

    def _hold(self, assignment: Assignment) -> HeldAssignment:
        workers.hold_assignment(assignment.store, assignment.run, assignment.worker, assignment.key)
        waits = Waits(assignment, self.pause, self.card, self._woken)
        return HeldAssignment(waits, self._openers, stagger(self.role.position))

    def _keep_warnings(self, warnings: list[str]) -> None:
        self.warnings = warnings

    def _connected(self) -> None:
        self.has_connected = True
        self._started()

    def _started(self) -> None:
        if not self.has_started:
            self.has_started = True
            self._signals.changed.set()

    def _next_errand(self) -> Entry | None:
        if self._signals.leaving.is_set() or self.assignment.kind == "task":
            return None
        return next_errand(self.held, with_owners_whips=self.role.delivers_whips)

    async def _deliver(self) -> None:
        errand = self._next_errand()
        if errand:
            await deliver_errand(self.held, errand)
            self.card.clear()  # the engine may leave before this worker stands by again

    def _refuse_errand(self, ending: Ending) -> None:
        errand = self._next_errand()
        if errand:
            self.held.steps.give_up_errand(errand, ending.detail)

    async def _report_failure_of(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except sqlite3.Error:
            raise  # nothing can be recorded, so the engine ends
        except Exception as error:
            ending = ending_for(error, self.name, self.assignment.store.project.log_path)
            ends_only_assignment = ending.scope is Scope.ASSIGNMENT and self.state != "delivering"
            self._advance("assignment ends" if ends_only_assignment else "worker fails", ending)

    async def _try(self, work: Callable[[], Awaitable[object]]) -> None:
        try:
            await work()
        except sqlite3.Error:
            raise
        except Exception as error:
            log.warning("Could not end the turn of %s in good order: %s", self.name, error)

    def _end(self, assignments: Sequence[Assignment], ending: Ending) -> None:
        """One that has ended already keeps its first reason."""
        unended = [assignment for assignment in assignments if assignment.ending is None]
        if not unended:
            return
        ending = _with_cause_from_start(ending, self.assignment)
        self.last_ending = ending
        self.newest_whip_at_end = self.newest_whip()
        with self.assignment.store.transaction():
            for assignment in unended:
                assignment.end(ending._replace(detail=self.card.shortened(ending.detail)))
            self.card.clear()
            if self.share in unended or self.assignment.kind != "task":  # the scheduler tells of a task's end
                self._note_ending(ending)

    def _note_ending(self, ending: Ending) -> None:
        journal = self.assignment.journal
        stop = ending.stop
        if stop.needs_owner:
            journal.note("error" if stop is Stop.ERROR else "guard", ending.detail, reason=stop)
        if self.role.is_one_of_several:
            journal.note("stop", f"{stop}: {ending.detail}", reason=stop, exit_code=stop.exit_code)


def _with_cause_from_start(ending: Ending, assignment: Assignment) -> Ending:
    """A check that never could run is the likeliest reason why nothing moved."""
    causes = list(assignment.progress.trail.never_ran.values())
    if not causes or ending.stop not in _FOR_LACK_OF_PROGRESS:
        return ending
    return ending._replace(detail=f"Since the start, {causes[0]} {ending.detail}")
