"""Adding a round to what earlier rounds showed."""

from __future__ import annotations

from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.verdict import ONLY_CLAIMED, Facts
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.contract import Contract, Drift, drift
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import shortened
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.verify.verifier import VerifyRun

TREND_LENGTH = 40
MOST_FOLLOWED = 100


def extended(earlier: Trail, run: VerifyRun, plan: Plan, number: int, *, after_turn: bool, has_worked: bool) -> Trail:
    trail = earlier.model_copy(deep=True)
    trail.tree = run.after
    trail.byproducts = sorted(run.byproducts)
    trail.rewritten = sorted(run.rewritten)
    trail.outcome = f"{plan.ticked}/{len(plan.tasks)} {[check.passed for check in run.checks]}"
    if has_worked or trail.outcome != earlier.outcome:
        trail.stalled_rounds = 0
    elif after_turn:
        trail.stalled_rounds += 1
    flaky_now = {test for check in run.checks for test in check.flaky}
    trail.flaky = sorted({*earlier.flaky, *flaky_now})[:MOST_FOLLOWED]
    trail.history = {check.command: _trend(earlier, check, after_turn=after_turn) for check in run.checks}
    broken = [check.command for check in run.checks if _has_broken(earlier, check)]
    trail.broke_in = {command: earlier.broke_in.get(command, number) for command in broken}
    trail.never_ran = _never_ran(earlier, run)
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


def follow_the_questions(trail: Trail, facts: Facts, plan_drift: Drift) -> None:
    """What was restored may be asked for again. No proof is made while a command fails, so there cw cannot tell."""
    if facts.failing:
        trail.asked = [ask for ask in trail.asked if ask in plan_drift.weakened or Proof.has_asked(ask)]
        return
    trail.doubts = facts.proof.sentences()
    standing = set(plan_drift.weakened)
    for doubt in facts.proof.doubts:
        standing.update(doubt.asks)
    if facts.grade is Grade.CLAIMED:
        standing.add(ONLY_CLAIMED)
    trail.asked = [ask for ask in trail.asked if ask in standing]


def _trend(earlier: Trail, check: CheckResult, *, after_turn: bool) -> list[bool]:
    past = earlier.history.get(check.command, [])
    is_same_round_again = not after_turn and past[-1:] == [check.passed]
    if is_same_round_again:
        return past
    return [*past, check.passed][-TREND_LENGTH:]


def _has_broken(earlier: Trail, check: CheckResult) -> bool:
    passed_last_time = earlier.history.get(check.command, [])[-1:] == [True]
    return not check.passed and (passed_last_time or check.command in earlier.broke_in)


def _never_ran(earlier: Trail, run: VerifyRun) -> dict[str, str]:
    sentences = {}
    for check in run.checks:
        has_run_before = earlier.history.get(check.command) and check.command not in earlier.never_ran
        cause = None if has_run_before else why_it_cannot_run(check)
        if cause:
            sentences[check.command] = f"`{shortened(check.command, 100)}` cannot run ({cause})."
    return sentences
