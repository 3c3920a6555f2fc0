"""Adding a round to what earlier rounds showed."""

from __future__ import annotations

import zlib

from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.contract import Contract, drift
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import shortened
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.verify.verifier import VerifyRun

TREND_LENGTH = 40
MOST_FOLLOWED = 100


def extended(earlier: Trail, run: VerifyRun, plan: Plan, number: int, *, after_turn: bool, has_worked: bool) -> Trail:
    trail = earlier.model_copy(deep=True)
    trail.tree, trail.byproducts, trail.rewritten = run.after, sorted(run.byproducts), sorted(run.rewritten)
    trail.outcome = f"{plan.ticked}/{len(plan.tasks)} {[check.passed for check in run.checks]}"
    if has_worked or trail.outcome != earlier.outcome:
        trail.stalled_rounds = 0
    elif after_turn:
        trail.stalled_rounds += 1
    trail.flaky = sorted({*earlier.flaky, *(id for check in run.checks for id in check.flaky)})[:MOST_FOLLOWED]
    trail.history, trail.broke_in, trail.never_ran = {}, {}, {}
    for check in run.checks:
        past = earlier.history.get(check.command, [])
        if not check.passed and (past[-1:] == [True] or check.command in earlier.broke_in):
            trail.broke_in[check.command] = earlier.broke_in.get(check.command, number)
        if (not past or check.command in earlier.never_ran) and (cause := why_it_cannot_run(check)):
            trail.never_ran[check.command] = f"`{shortened(check.command, 100)}` cannot run ({cause})."
        # A round that is judged again keeps its one place in the trend.
        is_repeat = not after_turn and past[-1:] == [check.passed]
        trail.history[check.command] = past if is_repeat else [*past, check.passed][-TREND_LENGTH:]
    return trail


def follow_the_plan(trail: Trail, contract: Contract, plan: Plan, mask: Mask, *, after_turn: bool) -> None:
    """Added tasks bind nobody, but the owner may have added one, and should hear if it vanishes undone."""
    vanished = drift(Contract((), (), (), trail.added_tasks), plan, mask).weakened
    trail.notes = [*trail.notes, *vanished][-MOST_FOLLOWED:]
    agreed = tuple(contract.tasks)
    trail.added_tasks = [task for task in plan.open_tasks[:MOST_FOLLOWED] if task and not task.startswith(agreed)]
    if after_turn:
        added = {task.command for task in plan.tasks if task.command} - set(contract.commands.values())
        trail.agents_commands = sorted({*trail.agents_commands, *added})


def unheard_tasks(trail: Trail, plan: Plan) -> list[str]:
    """The open tasks that the plan has gained since the last whip."""
    if trail.heard_tasks is None:
        return []
    heard = set(trail.heard_tasks)
    return [task for task in plan.open_tasks if _checksum(task) not in heard]


def note_heard(trail: Trail, plan: Plan) -> None:
    trail.heard_tasks = list(map(_checksum, plan.open_tasks))


def _checksum(task: str) -> int:
    return zlib.crc32(task.encode(errors="replace"))
