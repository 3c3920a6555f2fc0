"""Carrying out the clients' commands."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from adapters.errors import Problem
from cw_tui.config.loading import LoadedSettings, from_raw
from cw_tui.config.raw import Raw
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.judging.human_decision import decided
from cw_tui.core.judging.verdict import VerdictStatus
from cw_tui.core.stops import Stop
from cw_tui.engine.checkpoints.destinations import Destination, RewindPlan, share_files
from cw_tui.engine.checkpoints.rewinding import rewind_files
from cw_tui.engine.plan.acceptance import Changes
from cw_tui.engine.plan.plan_rounds import PlanRounds
from cw_tui.engine.request import Rewind
from cw_tui.engine.run.assigning import own_limits, shared_limits
from cw_tui.engine.run.new_limits import checked_limits
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.run.team import Team
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import commands
from cw_tui.store.commands import Command, Kind
from cw_tui.store.database import Store
from cw_tui.store.runs import update_run

if TYPE_CHECKING:
    from cw_tui.engine.backlog.decisions import Decisions

log = logging.getLogger(__name__)


class RunControl(Protocol):
    @property
    def supervises(self) -> bool: ...

    def stop(self, ending: Ending) -> None: ...

    def hand_over(self) -> None: ...


class Commands:
    """Each runs as a task of its own, so that a stop never waits behind a slow accept."""

    def __init__(self, store: Store, opening: Opening, team: Team, run: RunControl) -> None:
        self._store = store
        self._opening = opening
        self._loaded = opening.loaded
        self._team = team
        self._run = run
        self._last_taken = 0
        self._rewinding = asyncio.Lock()
        self.underway: set[asyncio.Task[None]] = set()
        self._handlers: dict[Kind, Callable[[Sequence[Worker], Command], Awaitable[str]]] = {
            "stop": self._stop,
            "continue": self._continue,
            "resume": self._resume,
            "accept": self._accept,
            "edit-plan": self._edit_plan,
            "limits": self._change_limits,
            "decide": self._decide,
            "rewind": self._rewind,
            "hand-over": self._hand_over,
            "answer-task": self._answer_task,
            "accept-task": self._accept_task,
            "drop-task": self._drop_task,
            "mark-merged": self._mark_merged,
        }

    def take_new(self) -> None:
        for command in commands.unanswered(self._store, self._last_taken):
            self._last_taken = command.id
            task = asyncio.create_task(self._answer(command))
            self.underway.add(task)
            task.add_done_callback(self._finished)

    async def perform(self, kind: Kind, agent: str | None, **arguments: object) -> str:
        """For a reply from the owner's phone. Raises `Problem` to refuse."""
        return await self._carry_out(Command(0, kind, agent, arguments))

    def cancel_others(self) -> None:
        for task in self.underway - {asyncio.current_task()}:
            task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.underway.discard(task)
        self._team.signals.changed.set()

    async def _answer(self, command: Command) -> None:
        store = self._store
        try:
            commands.answer(store, command.id, await self._carry_out(command))
        except asyncio.CancelledError:
            commands.answer(store, command.id, "The run was stopped meanwhile.", refused=True)
            raise
        except (Problem, OSError) as problem:
            commands.answer(store, command.id, str(problem), refused=True)
        except Exception as error:
            log.exception("The command %s failed.", command.kind)
            commands.answer(store, command.id, f"cw failed ({error!r}). See {store.project.log_path}.", refused=True)

    async def _carry_out(self, command: Command) -> str:
        chosen = [worker for worker in self._team.workers if command.agent in (None, worker.name)]
        if not chosen:
            raise Problem(f'There is no agent "{command.agent}" in this run.')
        if command.kind not in self._handlers:
            raise Problem(f'The running engine is older, and does not know "{command.kind}". Restart it.')
        return await self._handlers[command.kind](chosen, command)

    async def _stop(self, chosen: Sequence[Worker], command: Command) -> str:
        if command.agent is None:
            self._run.stop(Ending(Scope.RUN, Stop.STOPPED, "The owner stopped it."))
            return "The run is stopped."
        chosen[0].halt(Ending(Scope.WORKER, Stop.STOPPED, "The owner stopped it."))
        return f"{command.agent} is stopped."

    async def _continue(self, chosen: Sequence[Worker], command: Command) -> str:
        if not self._run.supervises:
            return commands.NOT_SUPERVISING
        if command.agent:
            _continue_by_name(chosen[0])
        for worker in chosen:
            _continue_unfinished(worker)
        return f"{command.agent or 'The run'} continues."

    async def _resume(self, chosen: Sequence[Worker], command: Command) -> str:
        for worker in chosen:
            if worker.card.activity.state == "interrupted":
                worker.assignment.progress.may_continue = True
                worker.assignment.save()
                worker.wake()
        return "Resumed."

    async def _accept(self, chosen: Sequence[Worker], command: Command) -> str:
        # Accepting for all must not wave through what another agent has done and nobody has seen yet.
        with_questions = [worker for worker in chosen if worker.assignment.overview.questions]
        accepted = with_questions or chosen
        shown = command.arguments.get("shown")
        lines = [await self._accept_for(worker, Changes(**shown) if shown else None) for worker in accepted]
        names = ", ".join(worker.name for worker in accepted)
        outcome = f"The plan, tests and verify commands of {names}, as they are now, are the baseline."
        if not any(worker.is_supervising for worker in accepted):
            outcome += " `cw run` continues from here."
        return "\n".join([*lines, outcome])

    async def _accept_for(self, worker: Worker, shown: Changes | None) -> str:
        assignment = worker.assignment
        rounds = await _plan_rounds(worker)
        taken = await rounds.accept(shown)
        if taken.items and self._run.supervises and assignment.stop is Stop.NEEDS_HUMAN:
            worker.continue_(assignment)
        return taken.receipt(worker.name)

    async def _edit_plan(self, chosen: Sequence[Worker], command: Command) -> str:
        rounds = await _plan_rounds(chosen[0])
        await rounds.edit_plan(**command.arguments)
        return "The plan is saved, and your edit is accepted."

    async def _change_limits(self, chosen: Sequence[Worker], command: Command) -> str:
        if command.arguments.get("max_cost_usd") is not None:
            _require_known_costs(chosen)
        if command.arguments.get("max_tokens") is not None:
            _require_known_tokens(chosen)
        spent = chosen[0].share.spending.spent if command.agent else self._team.budget.spent
        limits = checked_limits(command.arguments, spent._asdict(), command.agent)
        loaded = self._with_limits(chosen[0] if command.agent else None, limits)
        self._loaded = loaded
        changes = ", ".join(
            f"no {key}" if value is None else f"{key} = {value}" for key, value in command.arguments.items()
        )
        with self._store.transaction():
            update_run(self._store, self._opening.run, settings=loaded.raw)
            self._team.budget.set_limits(shared_limits(loaded))
            if self._team.backlog:
                self._team.backlog.set_limits(loaded)
            self._team.journal.record(command.agent, "guard", f"The owner changed the budget: {changes}.")
        if command.agent:
            chosen[0].share.spending.limits = own_limits(loaded, chosen[0].role.position)
        if not self._run.supervises:
            return commands.NOT_SUPERVISING
        for worker in chosen:
            worker.wake()
            _continue_within_budget(worker)
        return "The budget is changed."

    def _with_limits(self, worker: Worker | None, limits: Raw) -> LoadedSettings:
        raw = copy.deepcopy(self._loaded.raw)
        table = raw["agents"][worker.role.position] if worker and self._loaded.several else raw
        table["guard"] = table.get("guard", {}) | limits
        return from_raw(raw, "the new budget")

    async def _decide(self, chosen: Sequence[Worker], command: Command) -> str:
        verdict = decided(VerdictStatus(command.arguments["status"]), command.arguments["prompt"])
        rounds = await chosen[0].held.rounds()
        if not (rounds.human and rounds.human.decide(verdict)):
            raise Problem(f"{command.agent} is not waiting for a decision.")
        return f"Decided: {verdict.status}."

    async def _rewind(self, chosen: Sequence[Worker], command: Command) -> str:
        async with self._rewinding, contextlib.AsyncExitStack() as locks:
            plan = RewindPlan(self._store, Rewind(**command.arguments))
            concerned = [worker for worker in self._team.workers if _is_concerned(worker, plan.destinations)]
            for worker in concerned:
                _require_resting(worker)
            for worker in concerned:
                await locks.enter_async_context(worker.held.changing_files)
            account = await rewind_files(self._store, plan, self._opening.own_paths)
        for worker in concerned:
            worker.assignment.journal.note("guard", f"The owner rewound the files: they are {plan.rewind.goal}.")
        return account

    async def _hand_over(self, chosen: Sequence[Worker], command: Command) -> str:
        if any(worker.is_supervising for worker in chosen):
            raise Problem("The engine is supervising.")
        self._run.hand_over()
        return "Leaving."

    async def _answer_task(self, chosen: Sequence[Worker], command: Command) -> str:
        return self.decisions.answer(**command.arguments)

    async def _accept_task(self, chosen: Sequence[Worker], command: Command) -> str:
        return self.decisions.accept(**command.arguments)

    async def _drop_task(self, chosen: Sequence[Worker], command: Command) -> str:
        return await self.decisions.drop(**command.arguments)

    async def _mark_merged(self, chosen: Sequence[Worker], command: Command) -> str:
        return self.decisions.mark_merged(**command.arguments)

    @property
    def decisions(self) -> Decisions:
        if self._team.backlog is None:
            raise Problem("Another run is going, which has no backlog. Let it finish, or end it with `cw stop`.")
        return self._team.backlog.decisions


def _continue_by_name(worker: Worker) -> None:
    """An agent that the owner names continues even after done."""
    if worker.is_supervising:
        return
    limit = worker.assignment.spending.limit_reached()
    if limit:
        raise Problem(f"{limit.detail} Raise the budget first.")
    worker.continue_(worker.assignment)


def _continue_unfinished(worker: Worker) -> None:
    for assignment in worker.assignments:
        if assignment.state != "done":
            worker.continue_(assignment)


def _continue_within_budget(worker: Worker) -> None:
    for assignment in worker.assignments:
        if assignment.stop in BUDGET_STOPS and not assignment.spending.limit_reached():
            worker.continue_(assignment)


def _require_known_costs(workers: Sequence[Worker]) -> None:
    for worker in workers:
        if worker.assignment.known_cost is None:
            raise Problem(f"A cost cap cannot be enforced: the cost of {worker.name} is unknown. Set [prices] first.")


def _require_known_tokens(workers: Sequence[Worker]) -> None:
    for worker in workers:
        if not (worker.assignment.overview.has_tokens or worker.share.progress.tokens):
            raise Problem(f"A token limit cannot be enforced: {worker.name} reports no tokens.")


async def _plan_rounds(worker: Worker) -> PlanRounds:
    if worker.assignment.kind in ("backlog", "task"):
        raise Problem("A backlog is decided task by task. `cw inbox` lists what waits for you.")
    rounds = await worker.held.rounds() if worker.assignment.kind == "plan" else None
    if not isinstance(rounds, PlanRounds):
        raise Problem("This run has no plan.")
    return rounds


def _is_concerned(worker: Worker, destinations: list[Destination]) -> bool:
    assignment = worker.assignment
    folder = Path(assignment.overview.cwd)
    return any(goal.assignment == assignment.key or share_files(goal.folder, folder) for goal in destinations)


def _require_resting(worker: Worker) -> None:
    is_between_turns = worker.assignment.state == "waiting" or worker.card.activity.state == "interrupted"
    is_resting = is_between_turns or not worker.is_supervising
    if worker.held.steps.open or not is_resting:
        raise Problem(f"A turn of {worker.name} is running or being judged. `cw pause` and wait for it, or `cw stop`.")
