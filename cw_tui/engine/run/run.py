"""One run in one engine: its agents side by side, from the start to the report."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from adapters.errors import Problem
from adapters.process.ending import end_family
from adapters.waiting import until_set
from adapters.watch import FileWatcher
from cw_tui.config.loading import Loaded
from cw_tui.config.paths import OwnFiles, agent_files, run_files
from cw_tui.config.secrets import Secrets
from cw_tui.config.warnings import warnings
from cw_tui.core.stops import Stop, overall
from cw_tui.engine.assignment.new_tasks import NewTasks
from cw_tui.engine.output.copies import Copies
from cw_tui.engine.output.journal import Journal
from cw_tui.engine.run.budget import Budget
from cw_tui.engine.run.closing import Closing
from cw_tui.engine.run.commands import Orders, shared_limits
from cw_tui.engine.run.hook_calls import Switchboard
from cw_tui.engine.run.opening import Opening, close_earlier_dispatches
from cw_tui.engine.run.own_files import log_paths
from cw_tui.engine.run.ownership import check_mark, project_mark
from cw_tui.engine.run.pauses import notice_pauses
from cw_tui.engine.run.request import Request
from cw_tui.engine.run.shared import Shared
from cw_tui.engine.worker.post import Ended, Post
from cw_tui.engine.worker.worker import Supervisor
from cw_tui.store import ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.history import Event
from cw_tui.store.locks import is_serving

# A listener that dies rings no bell.
SERVING_CHECK_SECONDS = 5
# How long the start waits for a slow agent, once another is connected.
START_PATIENCE = 2


@dataclass(frozen=True)
class Audience:
    """Whoever started the engine."""

    started: Callable[[list[str]], None]
    """Called once with the warnings, unless a `Problem` is raised first."""
    hear: Callable[[Event], None] | None = None
    read_line: Callable[[str], Awaitable[str]] | None = None
    loaded: Callable[[Loaded], None] | None = None


class Fleet:
    def __init__(
        self, store: Store, opening: Opening, request: Request, watcher: FileWatcher, audience: Audience
    ) -> None:
        self._opening, self._audience = opening, audience
        project, run, loaded = store.project, opening.run, opening.loaded
        redact = Secrets(project.root, loaded)
        files = run_files(project.root, loaded)
        owners: dict[str | None, tuple[OwnFiles, int]] = {
            agent.name: (agent_files(project.root, loaded, agent), agent.journal.max_events)
            for agent in loaded.agents
            if loaded.several
        }
        copies = Copies(store, run, {None: (files, loaded.settings.journal.max_events), **owners}, redact)
        journal = Journal(store, run, redact)
        journal.listeners.append(lambda event: copies.touch(event["agent"]))
        self._shared = shared = Shared(
            store=store,
            run=run,
            mode=opening.mode,
            request=request,
            loaded=loaded,
            files=files,
            own_paths=opening.own_paths,
            log_paths=log_paths(),
            watcher=watcher,
            journal=journal,
            copies=copies,
            budget=Budget(store, run, shared_limits(loaded.settings.guard), self._wake_all),
            redact=redact,
            read_line=audience.read_line,
            pause_changed=self._pause_changed,
        )
        self._posts = [Post(shared, position) for position in range(len(loaded.agents))]
        self._new_tasks = {post.name: NewTasks(post) for post in self._posts}
        self._closing = Closing(shared, self._posts)
        self._handing_over = False
        self._aborted: Ended | None = None
        self._orders: Orders | None = None

    def abort(self) -> None:
        self._aborted = Ended(Stop.ABORTED, "The engine was interrupted.")
        if self._orders:
            self._orders.stop_all(self._aborted)

    async def run(self) -> Stop:
        shared = self._shared
        await self._clear_the_way()
        supervisors = [Supervisor(post) for post in self._posts]
        self._orders = orders = Orders(shared, supervisors, self._hand_over)
        self._begin(supervisors)
        if self._aborted:
            orders.stop_all(self._aborted)
        shared.watcher.watch([shared.project.engine_bell], self._rung)
        shared.watcher.watch([shared.files.pause, shared.files.folder / ".gitignore"], self._pause_changed)
        await self._take_shared_starts(supervisors)
        lives = [asyncio.create_task(supervisor.live()) for supervisor in supervisors]
        for life in lives:
            life.add_done_callback(lambda _: shared.changed.set())
        switchboard = Switchboard(shared, self._posts)
        try:
            await self._attend(supervisors, lives, orders, switchboard)
        finally:
            for life in lives:
                life.cancel()
            await asyncio.gather(*lives, return_exceptions=True)
            shared.budget.close()
            shared.copies.close()
        if not self._handing_over:
            switchboard.release_all()
            if shared.is_leaving or shared.request.intent != "errand":
                await asyncio.to_thread(end_family, None, project_mark(shared.project))
        await self._closing.leave()
        return (
            Stop.ABORTED
            if self._aborted
            else overall(Stop(post.card["stop_reason"] or Stop.STOPPED) for post in self._posts)
        )

    async def _clear_the_way(self) -> None:
        """What a killed engine left running, and no one will adopt."""
        marks = [f"CW_DISPATCH={wire_id}" for wire_id in close_earlier_dispatches(self._shared.store, self._opening)]
        for mark in marks + [check_mark(self._shared.project)] * self._opening.after_crash:
            await asyncio.to_thread(end_family, None, mark)

    async def _take_shared_starts(self, supervisors: list[Supervisor]) -> None:
        """Where agents share files, one's first turn must not be in another's starting point."""
        at_home = [each for each in supervisors if each.post.supervised and not each.post.settings.worktree]
        folders = Counter(each.post.cwd for each in at_home)
        shared = {folder for folder, agents in folders.items() if agents > 1}
        shared |= {above for folder in folders for above in folder.parents if above in folders}
        for supervisor in at_home:
            cwd = supervisor.post.cwd
            if not shared.isdisjoint([cwd, *cwd.parents]):
                with contextlib.suppress(Problem, OSError):  # its own start reports that
                    await (await supervisor.recorder()).take_start()

    def _begin(self, supervisors: list[Supervisor]) -> None:
        shared, supervises = self._shared, self._shared.request.intent != "errand"
        with shared.store.transaction():
            runs.update_run(shared.store, shared.run, engine_pid=os.getpid())
            for post in self._posts:
                runs.save_agent(shared.store, shared.run, post.name, "card", post.card)
            if supervises or shared.mode == "errand":
                self._closing.reopen()
            if supervises:
                names, verb = [post.name for post in self._posts], "begins" if self._opening.is_new else "goes on"
                kind = "multi-start" if shared.loaded.several else "start"
                summary = f"Run {shared.run} {verb} in {shared.project.root}."
                shared.journal.record(
                    None, kind, summary, run=shared.run, agents=names, resumed=not self._opening.is_new
                )
                for supervisor in supervisors:
                    supervisor.begin(shared.request.resumes)
            elif shared.mode == "errand":
                for post in self._posts:
                    post.show(state="idle", detail="", advice="", goes_on_with=None, stop_reason=None)

    async def _attend(
        self, supervisors: list[Supervisor], lives: list[asyncio.Task[None]], orders: Orders, switchboard: Switchboard
    ) -> None:
        shared, began, has_started = self._shared, time.monotonic(), False
        while not self._handing_over:
            shared.changed.clear()
            for life in lives:
                if life.done():
                    life.result()
            orders.take_new()
            rest = switchboard.attend()
            if not has_started:
                waited = time.monotonic() - began > START_PATIENCE and any(each.is_connected for each in supervisors)
                if has_started := waited or all(each.started.is_set() for each in supervisors):
                    self._announce(supervisors)
                rest = 0.02
            if has_started:
                self._take_up_new_tasks(supervisors)
                self._closing.keep_up()
                if not orders.underway and all(supervisor.is_at_rest for supervisor in supervisors):
                    lingers = shared.request.intent != "errand" and self._closing.lingers
                    if shared.is_leaving or not (lingers or is_serving(shared.project)):
                        return
                    rest = rest or SERVING_CHECK_SECONDS
            await until_set(shared.changed, rest)
            await asyncio.sleep(0.005)  # many agents' changes are attended to together

    def _take_up_new_tasks(self, supervisors: list[Supervisor]) -> None:
        """An agent that is done goes on if its plan gains a task before the run is over."""
        if self._shared.is_leaving:
            return
        for supervisor in supervisors:
            post, ended = supervisor.post, supervisor.ended
            is_done = ended is not None and ended.stop is Stop.DONE
            is_over = self._closing.has_ended and post.settings.runtime.exit_on_done
            if is_done and not is_over and self._new_tasks[post.name].have_appeared():
                supervisor.go_on()

    def _announce(self, supervisors: list[Supervisor]) -> None:
        shared = self._shared
        tried = [each for each in supervisors if not each.stays_stopped]
        failures = [each.ended for each in tried if each.ended and not each.is_connected]
        if failures and len(failures) == len(tried) and not shared.is_leaving and shared.request.intent != "errand":
            stop = overall(ended.stop for ended in failures)
            if self._opening.is_new:
                runs.delete_run(shared.store, shared.run)
            else:
                runs.update_run(shared.store, shared.run, stop_reason=stop, ended_at=time.time())
            raise Problem("\n".join(dict.fromkeys(ended.detail for ended in failures)), exit_code=stop.exit_code)
        found = self._warnings(supervisors) if shared.request.intent != "errand" else []
        shared.copies.active = shared.mode != "errand" or shared.delivers_whips
        if shared.copies.active:
            shared.copies.restore()
            self._closing.hide_from_git()
        self._audience.started(found)
        if hear := self._audience.hear:
            self._closing.replay(hear)
            shared.journal.listeners.append(hear)
        for warning in found:
            shared.journal.record(None, "warning", warning)

    def _warnings(self, supervisors: list[Supervisor]) -> list[str]:
        found = (
            self._opening.warnings
            + warnings(self._shared.loaded)
            + [warning for each in supervisors for warning in each.warnings]
        )
        first_in = {post.cwd: post for post in reversed(self._posts)}
        for post in self._posts:
            others = (first_in.get(folder) for folder in (post.cwd, *post.cwd.parents))
            if other := next((each for each in others if each and each is not post), None):
                found.append(
                    f"{other.name} and {post.name} share a tree, so each one's edits pass for the other's progress. "
                    "Give them separate folders, or set worktree = true."
                )
                break
        if any(post.paused for post in self._posts):
            found.append("The run is paused, and sends no whip until `cw resume`.")
        return list(dict.fromkeys(map(self._shared.redact, found)))

    def _rung(self) -> None:
        waiting = {entry["agent"] for entry in ledger.queued(self._shared.store)}
        for post in self._posts:
            if post.name in waiting:
                post.wake()
        self._shared.changed.set()

    def _wake_all(self) -> None:
        for post in self._posts:
            post.wake()

    def _hand_over(self) -> None:
        self._handing_over = True

    def _pause_changed(self) -> None:
        notice_pauses(self._shared, self._posts)
