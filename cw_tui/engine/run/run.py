"""One run in one engine: its workers side by side, from the start to the report."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adapters.agents.contract import Watcher
from adapters.errors import Problem
from adapters.process.ending import end_family
from adapters.waiting import until_set
from cw_tui.config.loading import LoadedSettings
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.sandbox import confined_in_words
from cw_tui.core.stops import Stop
from cw_tui.engine.ownership import check_mark, project_mark
from cw_tui.engine.request import Request
from cw_tui.engine.round.judges.human import ReadLine
from cw_tui.engine.run.assigning import Assign
from cw_tui.engine.run.closing import Closing
from cw_tui.engine.run.commands import Commands
from cw_tui.engine.run.hook_calls import HookCalls
from cw_tui.engine.run.opening import Opening, abandon_earlier_dispatches
from cw_tui.engine.run.starting import require_any_started, start_warnings, take_shared_starts
from cw_tui.engine.run.team import Team
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import history, ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.history import Event
from cw_tui.store.locks import is_serving

if TYPE_CHECKING:
    from cw_tui.engine.run.replies.replies import Replies

# A listener that dies rings no bell.
SERVING_CHECK_SECONDS = 5
# How long the start waits for a slow agent, once another is connected.
START_PATIENCE = 2
START_CHECK_SECONDS = 0.02
# Many workers' changes are attended to together.
BATCH_SECONDS = 0.005
MOST_EVENTS_REPLAYED = 10_000


@dataclass(frozen=True)
class Audience:
    """Whoever started the engine."""

    started: Callable[[list[str]], None]
    """Called once with the warnings, unless a `Problem` is raised first."""
    hear: Callable[[Event], None] | None = None
    read_line: ReadLine | None = None
    loaded: Callable[[LoadedSettings], None] | None = None


class RunLoop:
    def __init__(
        self, store: Store, opening: Opening, request: Request, assign: Assign, watcher: Watcher, audience: Audience
    ) -> None:
        self._store = store
        self._opening = opening
        self._request = request
        self._watcher = watcher
        self._audience = audience
        self._last_earlier_event = max(
            (event["id"] for event in history.events(store, opening.run, limit=1)), default=0
        )
        self._abandoned = abandon_earlier_dispatches(store, opening)
        self._team = Team(store, opening, request, assign(opening.loaded, opening.mode), watcher, audience.read_line)
        self._workers = self._team.workers
        self._backlog = self._team.backlog
        self._signals = self._team.signals
        self._closing = Closing(store, opening, self._team)
        self._commands = Commands(store, opening, self._team, self)
        self._hook_calls = HookCalls(store, self._workers)
        self._replies: Replies | None = None
        self._warnings: list[str] = []
        self._is_handing_over = False
        self._is_aborted = False

    @property
    def supervises(self) -> bool:
        return self._request.supervises and not self._signals.leaving.is_set()

    @property
    def _is_waiting(self) -> bool:
        return self._replies is not None and self._replies.is_waiting

    def stop(self, ending: Ending) -> None:
        self._signals.leaving.set()
        for worker in self._workers:
            worker.halt(ending)
        self._commands.cancel_others()
        self._signals.changed.set()

    def abort(self) -> None:
        self._is_aborted |= not self._is_waiting  # a wait that is cut short changes no outcome
        self.stop(Ending(Scope.RUN, Stop.ABORTED, "The engine was interrupted."))

    def hand_over(self) -> None:
        """Makes way for another engine, which adopts the turns."""
        self._is_handing_over = True

    async def run(self) -> Stop:
        await self._end_leftover_processes()
        await self._open_unless_interrupted()
        tried = self._begin()
        self._watch_files()
        if self._backlog:
            await self._backlog.resume(supervises=self.supervises)
        else:
            await take_shared_starts(self._workers)
        await self._run_workers(tried)
        if not self._is_handing_over:
            self._hook_calls.release_all()
            if self._request.supervises or self._signals.leaving.is_set():
                await asyncio.to_thread(end_family, None, project_mark(self._store.project))
        await self._closing.leave()
        if self._replies:
            await self._replies.finish_sending()
        return Stop.ABORTED if self._is_aborted else self._closing.stop

    async def _open_unless_interrupted(self) -> None:
        """That may verify a branch's commits anew, or wait for a server, so Ctrl+C ends it."""
        if not (self._backlog or self._opening.loaded.settings.notify.replies):
            return
        opening = asyncio.create_task(self._open())
        leaving = asyncio.create_task(self._signals.leaving.wait())
        leaving.add_done_callback(lambda _: opening.cancel())
        try:
            await opening
        except (Problem, asyncio.CancelledError) as error:
            if self._opening.is_new:
                runs.delete_run(self._store, self._opening.run)
            if isinstance(error, Problem):
                raise
            raise Problem("The start was interrupted.", exit_code=Stop.ABORTED.exit_code) from None
        finally:
            leaving.cancel()

    async def _open(self) -> None:
        if self._backlog:
            await self._backlog.open(self._request, is_new=self._opening.is_new)
        setting = self._opening.loaded.settings.notify.replies
        if setting and self.supervises:
            await self._open_replies(setting)

    async def _open_replies(self, setting: str) -> None:
        from cw_tui.config.replies import reply_topic
        from cw_tui.engine.run.replies.replies import Replies  # with its HTTP library

        try:
            topic = reply_topic(setting)
        except Problem as problem:  # `cw run` is refused earlier, and an engine that is revived does without
            self._warnings.append(str(problem))
            return
        self._replies = Replies(self._store, self._opening, self._team, self._commands, topic)
        self._closing.listeners.append(self._replies.say)
        self._warnings += await self._replies.open()

    def _begin(self) -> list[Worker]:
        """Returns the workers that have something to supervise."""
        with self._store.transaction():
            runs.update_run(self._store, self._opening.run, engine_pid=os.getpid(), waiting_until=None)
            if self._request.supervises:
                self._begin_supervising()
            elif self._opening.mode == "errand":
                self._begin_errands()
            for worker in self._workers:
                worker.card.write()
        return [worker for worker in self._workers if worker.is_supervising]

    def _begin_supervising(self) -> None:
        opening = self._opening
        self._closing.reopen()
        kind = "multi-start" if opening.loaded.several else "start"
        summary = f"Run {opening.run} {'begins' if opening.is_new else 'continues'} in {self._store.project.root}."
        summary += f" Sandbox: {confined_in_words(opening.loaded.settings.sandbox.confined)}."
        names = [worker.name for worker in self._workers]
        self._team.journal.record(None, kind, summary, run=opening.run, agents=names, resumed=not opening.is_new)
        chosen = self._request.resumes
        for assignment in self._team.assignments:
            if assignment.ending is None or chosen is None or assignment.worker in chosen:
                assignment.continue_()

    def _begin_errands(self) -> None:
        self._closing.reopen()
        for assignment in self._team.assignments:
            if assignment.state == "stopped":
                assignment.advance("reopen")

    async def _end_leftover_processes(self) -> None:
        """What a killed engine left running, and no one will adopt."""
        marks = [f"CW_DISPATCH={wire_id}" for wire_id in self._abandoned]
        if self._opening.after_crash:
            marks.append(check_mark(self._store.project))
        for mark in marks:
            await asyncio.to_thread(end_family, None, mark)

    def _watch_files(self) -> None:
        team = self._team
        pause_files = [team.files.pause, *(worker.pause.own_file for worker in self._workers)]
        self._watcher.watch([self._store.project.engine_bell], self._bell_rung)
        self._watcher.watch([*pause_files, team.files.folder / ".gitignore"], team.record_pauses)
        self._watcher.watch([plan.original for plan in team.continuing.plans], self._signals.changed.set)
        if self._backlog:
            self._watcher.watch([self._backlog.stored.path], self._signals.changed.set)

    def _bell_rung(self) -> None:
        with_mail = {entry["agent"] for entry in ledger.queued(self._store)}
        for worker in self._workers:
            if worker.name in with_mail:
                worker.wake()
        self._signals.changed.set()

    async def _run_workers(self, tried: list[Worker]) -> None:
        tasks = [asyncio.create_task(worker.run()) for worker in self._workers]
        for task in tasks:
            task.add_done_callback(lambda _: self._signals.changed.set())
        try:
            await self._until_started(tasks)
            if not self._is_handing_over:
                self._announce(tried)
                await self._until_at_rest(tasks)
            if self._replies and self._replies.is_waiting:  # another engine takes over, perhaps for another job
                self._replies.end_wait()
                self._closing.attend(is_waiting=False)
        finally:
            if self._replies:
                self._replies.stop_listening()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if self._backlog:
                self._backlog.close()
            self._team.budget.close()
            self._team.copies.close()

    async def _until_started(self, tasks: list[asyncio.Task[None]]) -> None:
        began = time.monotonic()
        while not self._is_handing_over:
            await self._attend(tasks)
            if self._has_started(waited=time.monotonic() - began):
                return
            await self._rest(START_CHECK_SECONDS)

    def _has_started(self, waited: float) -> bool:
        if self._backlog:
            return self._backlog.has_started or not self.supervises
        has_waited_enough = waited > START_PATIENCE and any(worker.has_connected for worker in self._workers)
        return has_waited_enough or all(worker.has_started for worker in self._workers)

    async def _until_at_rest(self, tasks: list[asyncio.Task[None]]) -> None:
        if self._replies:
            self._replies.start()
        while not self._is_handing_over:
            seconds = await self._attend(tasks)
            if self.supervises:
                self._team.continuing.attend(has_run_ended=self._closing.has_ended)
            if self._replies:
                may_wait = self.supervises and self._closing.is_over and not self._closing.has_ended
                seconds = _earliest(seconds, self._replies.attend(may_wait=may_wait))
            self._closing.attend(is_waiting=self._is_waiting)
            if self._is_at_rest():
                if not self._has_reason_to_stay():
                    return
                seconds = seconds or SERVING_CHECK_SECONDS
            await self._rest(seconds)

    def _is_at_rest(self) -> bool:
        is_busy = self._commands.underway or (self._backlog and self._backlog.is_busy)
        is_taking_reply = self._replies and self._replies.is_busy and self.supervises
        return not (is_busy or is_taking_reply) and all(worker.is_at_rest for worker in self._workers)

    async def _attend(self, tasks: list[asyncio.Task[None]]) -> float | None:
        """Returns when to attend again at the latest. Raises what has ended a worker's loop."""
        self._signals.changed.clear()
        for task in tasks:
            if task.done():
                task.result()
        self._commands.take_new()
        deadlines = [self._hook_calls.attend()]
        if self._backlog:
            deadlines.append(await self._backlog.attend(supervises=self.supervises))
        return _earliest(*deadlines)

    async def _rest(self, seconds: float | None) -> None:
        await until_set(self._signals.changed, seconds)
        await asyncio.sleep(BATCH_SECONDS)

    def _has_reason_to_stay(self) -> bool:
        if self._is_waiting:
            return True
        has_waiting_whip_command = self._request.with_whips and self._request.supervises
        if self._signals.leaving.is_set() or has_waiting_whip_command:
            return False
        stays_after_done = not all(each.settings.runtime.exit_on_done for each in self._team.assignments)
        waits_for_plan_edits = self._request.supervises and stays_after_done and self._closing.stop is Stop.DONE
        return waits_for_plan_edits or is_serving(self._store.project)

    def _announce(self, tried: list[Worker]) -> None:
        team = self._team
        if self.supervises:
            require_any_started(self._store, self._opening, tried)
        team.copies.active = self._opening.mode != "errand" or team.delivers_whips
        if team.copies.active:
            team.copies.restore()
            self._closing.hide_from_git()
        found = start_warnings(self._opening, self._workers) if self._request.supervises else []
        found += self._backlog.warnings if self._backlog else []
        found += self._warnings
        warnings = list(dict.fromkeys(map(team.secrets, found)))
        self._audience.started(warnings)
        if self._audience.hear:
            self._let_hear(self._audience.hear)
        for warning in warnings:
            team.journal.record(None, "warning", warning)

    def _let_hear(self, hear: Callable[[Event], None]) -> None:
        """The events so far were held back, in case the engine could not start."""
        run = self._opening.run
        for event in history.events(self._store, run, after=self._last_earlier_event, limit=MOST_EVENTS_REPLAYED):
            hear(event)
        self._team.journal.listeners.append(hear)


def _earliest(*deadlines: float | None) -> float | None:
    return min(filter(None, deadlines), default=None)
