"""Carrying out the clients' commands."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import logging
from collections.abc import Callable
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.loading import from_raw
from cw_tui.config.settings import GuardSettings
from cw_tui.core.guards import Limits
from cw_tui.core.judging.human_decision import decided
from cw_tui.core.judging.verdict import Status
from cw_tui.core.stops import BUDGET_STOPS, Stop
from cw_tui.engine.assignment.acceptance import Changes, receipt
from cw_tui.engine.checkpoints.rewinding import Destination, Rewinding, share_files
from cw_tui.engine.run.request import Rewind
from cw_tui.engine.run.shared import Shared
from cw_tui.engine.worker.post import Ended
from cw_tui.engine.worker.worker import Supervisor
from cw_tui.store import commands
from cw_tui.store.commands import Command
from cw_tui.store.runs import update_run

log = logging.getLogger(__name__)


def shared_limits(guard: GuardSettings) -> Limits:
    return Limits(guard.max_rounds, guard.max_wall_clock, guard.max_cost_usd)


class Orders:
    """Each command runs as a task of its own, so that a stop never waits behind a slow accept."""

    def __init__(self, shared: Shared, supervisors: list[Supervisor], hand_over: Callable[[], None]) -> None:
        self._shared, self._supervisors, self._hand_over = shared, supervisors, hand_over
        self._taken = 0
        self._rewinding = asyncio.Lock()
        self.underway: set[asyncio.Task[None]] = set()

    def take_new(self) -> None:
        for command in commands.unanswered(self._shared.store, self._taken):
            self._taken = command.id
            task = asyncio.create_task(self._carry_out(command))
            self.underway.add(task)
            task.add_done_callback(self._finished)

    def stop_all(self, ended: Ended) -> None:
        self._shared.is_leaving = True
        for supervisor in self._supervisors:
            supervisor.halt(ended)
        for task in self.underway - {asyncio.current_task()}:
            task.cancel()
        self._shared.changed.set()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.underway.discard(task)
        self._shared.changed.set()

    async def _carry_out(self, command: Command) -> None:
        store = self._shared.store
        chosen = [each for each in self._supervisors if command.agent in (None, each.post.name)]
        try:
            if not chosen:
                raise Problem(f'There is no agent "{command.agent}" in this run.')
            if handler := getattr(self, f"_on_{command.kind.replace('-', '_')}", None):
                commands.answer(store, command.id, await handler(chosen, command))
            else:
                raise Problem(f'The running engine is older, and does not know "{command.kind}". Restart it.')
        except asyncio.CancelledError:
            commands.answer(store, command.id, "The run was stopped meanwhile.", refused=True)
            raise
        except (Problem, OSError) as problem:
            commands.answer(store, command.id, str(problem), refused=True)
        except Exception as error:
            log.exception("The command %s failed.", command.kind)
            commands.answer(store, command.id, f"cw failed ({error!r}). See {store.project.log_path}.", refused=True)

    async def _on_stop(self, chosen: list[Supervisor], command: Command) -> str:
        ended = Ended(Stop.STOPPED, "The owner stopped it.")
        if command.agent is None:
            self.stop_all(ended)
            return "The run is stopped."
        chosen[0].halt(ended)
        return f"{command.agent} is stopped."

    async def _on_continue(self, chosen: list[Supervisor], command: Command) -> str:
        if not self._supervises:
            return commands.NOT_SUPERVISING
        stopped = [each for each in chosen if not each.post.supervised]
        if command.agent and stopped and (reached := stopped[0].post.limit_reached()):
            raise Problem(f"{reached[1]} Raise the budget first.")
        for supervisor in stopped:
            if command.agent or supervisor.post.card["stop_reason"] != Stop.DONE:
                supervisor.go_on()
        return f"{command.agent or 'The run'} goes on."

    async def _on_resume(self, chosen: list[Supervisor], command: Command) -> str:
        for post in (each.post for each in chosen if each.post.card["state"] == "interrupted"):
            post.progress.may_go_on = True
            post.save()
            post.wake()
        return "Resumed."

    async def _on_accept(self, chosen: list[Supervisor], command: Command) -> str:
        self._require_plan()
        # Accepting for all must not wave through what another agent has done and nobody has seen yet.
        flagged = [each for each in chosen if each.post.card["weakened"]]
        accepted = flagged or chosen
        shown = Changes(**command.arguments["shown"]) if command.arguments.get("shown") else None
        receipts = []
        for supervisor in accepted:
            taken = await (await supervisor.examiner()).accept(shown)
            receipts.append(receipt(supervisor.post.name, taken))
            if taken.items and supervisor.ended and supervisor.ended.stop is Stop.NEEDS_HUMAN:
                supervisor.go_on()
        names = ", ".join(each.post.name for each in accepted)
        goes_on = "" if any(each.post.supervised for each in accepted) else " `cw run` goes on from here."
        outcome = f"The plan, tests and verify commands of {names}, as they are now, are the baseline.{goes_on}"
        return "\n".join([*receipts, outcome])

    async def _on_edit_plan(self, chosen: list[Supervisor], command: Command) -> str:
        self._require_plan()
        await (await chosen[0].examiner()).edit_plan(**command.arguments)
        return "The plan is saved, and your edit is accepted."

    async def _on_limits(self, chosen: list[Supervisor], command: Command) -> str:
        shared, raw = self._shared, copy.deepcopy(self._shared.loaded.raw)
        table = raw["agents"][chosen[0].post.position] if command.agent and shared.loaded.several else raw
        table["guard"] = table.get("guard", {}) | command.arguments
        loaded = from_raw(raw, "the new budget")
        unpriced = [each.post.name for each in chosen if each.post.card["cost_usd"] is None]
        if command.arguments.get("max_cost_usd") is not None and unpriced:
            raise Problem(f"A cost cap cannot be kept: the cost of {unpriced[0]} is unknown. Set [prices] first.")
        shared.loaded = loaded
        with shared.store.transaction():
            update_run(shared.store, shared.run, settings=loaded.raw)
            shared.budget.set_limits(shared_limits(loaded.settings.guard))
            changes = ", ".join(f"{key} = {value}" for key, value in command.arguments.items())
            shared.journal.record(command.agent, "guard", f"The owner changed the budget: {changes}.")
        if not self._supervises:
            return commands.NOT_SUPERVISING
        for supervisor in chosen:
            supervisor.post.wake()
            if supervisor.ended and supervisor.ended.stop in BUDGET_STOPS and not supervisor.post.limit_reached():
                supervisor.go_on()
        return "The budget is changed."

    async def _on_decide(self, chosen: list[Supervisor], command: Command) -> str:
        verdict = decided(Status(command.arguments["status"]), command.arguments["prompt"])
        if not (await chosen[0].examiner()).human.decide(verdict):
            raise Problem(f"{command.agent} is not waiting for a decision.")
        return f"Decided: {verdict.status}."

    async def _on_rewind(self, chosen: list[Supervisor], command: Command) -> str:
        shared = self._shared
        async with self._rewinding, contextlib.AsyncExitStack() as held:
            rewinding = Rewinding(shared.store, Rewind(**command.arguments), shared.own_paths)
            concerned = [each for each in self._supervisors if _is_concerned(each, rewinding.destinations)]
            for supervisor in concerned:
                _require_resting(supervisor)
            for supervisor in concerned:
                await held.enter_async_context(supervisor.changing_files)
            account = await rewinding.carry_out()
        for supervisor in concerned:
            supervisor.post.note("guard", f"The owner rewound the files: they are {rewinding.goal}.")
        return account

    async def _on_hand_over(self, chosen: list[Supervisor], command: Command) -> str:
        if any(each.post.supervised for each in chosen):
            raise Problem("The engine is supervising.")
        self._hand_over()
        return "Leaving."

    @property
    def _supervises(self) -> bool:
        return self._shared.request.intent != "errand" and not self._shared.is_leaving

    def _require_plan(self) -> None:
        if self._shared.mode != "plan":
            raise Problem("This run has no plan.")


def _is_concerned(supervisor: Supervisor, destinations: list[Destination]) -> bool:
    post = supervisor.post
    folder = Path(post.card["cwd"])
    return any(each.agent == post.name or share_files(each.folder, folder) for each in destinations)


def _require_resting(supervisor: Supervisor) -> None:
    post = supervisor.post
    is_resting = not post.supervised or post.card["state"] in ("paused", "waiting", "interrupted")
    if supervisor.books.open or not is_resting:
        raise Problem(f"A turn of {post.name} is running or being judged. `cw pause` and wait for it, or `cw stop`.")
