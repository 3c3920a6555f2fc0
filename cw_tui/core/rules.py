"""The rule judge. The first rule that applies decides."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cw_tui.core.checks.failures import digest
from cw_tui.core.units import counted, listed, shortened
from cw_tui.core.verdict import SELF_CHECK, WEAKENED_CHECK, Facts, Status, Verdict

DECLARE_DONE = "When nothing is left, write <!-- CW:DONE --> on a line of its own."
ACCEPT = "If the change is right, `cw accept` takes it as the baseline. If not, restore it."
CONFIRM_SETTINGS = "If that is what you want, confirm it with `cw accept`."
CHANGE_APPROACH = (
    "The last rounds changed nothing, so change your approach: show the real state, name what is in the way, and try "
    "another route. If only a person can remove the obstacle, write <!-- CW:BLOCKED reason --> with the reason."
)


@dataclass(frozen=True)
class Policy:
    trust_agent_done: bool = False
    self_checks: int = 1
    max_stall_rounds: int = 3


def judge_by_rule(facts: Facts, policy: Policy) -> Verdict:
    verdict = _blocked(facts) or _weakened(facts) or _unfinished(facts) or _finished(facts, policy)
    assert verdict.status is not Status.DONE or facts.allow_done, "done without the evidence"
    if notes := (*facts.proof.notes, *facts.notes):
        return replace(verdict, reason=f"{verdict.reason} {listed([note.rstrip('.') for note in notes], 3, '. ')}.")
    return verdict


def pressed(verdict: Verdict, facts: Facts, policy: Policy) -> Verdict:
    """One round short of a stall, the same instruction again would not help."""
    if verdict.status is Status.CONTINUE and facts.stalled_rounds >= max(1, policy.max_stall_rounds - 1):
        return replace(verdict, instruction=f"{CHANGE_APPROACH}\n{verdict.instruction}")
    return verdict


def _blocked(facts: Facts) -> Verdict | None:
    if not (facts.declared and facts.declared.kind == "blocked"):
        return None
    reason = shortened(facts.declared.reason, 300) or "it gave no reason"
    instruction = (
        "You said that you are blocked, and the owner is away. Look for a safe way round, or do the work that does "
        "not depend on it. If only a person can help, write <!-- CW:BLOCKED reason --> again."
    )
    return Verdict(Status.BLOCKED, f"The agent says that it is blocked: {reason.rstrip('.')}.", 0.85, instruction)


def _weakened(facts: Facts) -> Verdict | None:
    if facts.proof.fault:
        reason = f"The tests were changed, and cw cannot prove the result: {facts.proof.fault.rstrip('.')}."
        return Verdict(Status.NEEDS_HUMAN, reason, 0.9, advice=ACCEPT)
    if not facts.weakened:
        return None
    reason = f"{listed(facts.weakened, 3, '. ')}."
    asks = (*facts.weakened_plan, *([WEAKENED_CHECK] if facts.proof.shortcuts else []))
    # Settings are read when the owner starts the engine, so the question about them is the owner's.
    if facts.weakened_settings:
        return Verdict(Status.NEEDS_HUMAN, reason, 0.9, advice=CONFIRM_SETTINGS)
    if any(ask in facts.asked for ask in asks):
        return Verdict(Status.NEEDS_HUMAN, reason, 0.9, advice=ACCEPT)
    instruction = (
        f"Put back what you changed in the plan or its checks. {listed(facts.weakened, 6, '. ')}. "
        "Restore it as it was and do the work that it asks for. If the change is needed, leave it and explain why: "
        "the owner will decide."
    )
    return Verdict(Status.CONTINUE, reason, 0.9, instruction, asks=asks)


def _unfinished(facts: Facts) -> Verdict | None:
    plan, still_open = facts.plan, [shortened(task, 160) for task in facts.plan.open_tasks]
    if facts.failing:
        check = facts.failing[0]
        found = digest(check.output)
        broke = (
            f"; it was green, and broke in round {facts.broke_in[check.command]}"
            if facts.broke_in.get(check.command)
            else ""
        )
        tests = listed([shortened(test, 100) for test in found.tests], 5, ", ")
        failure = f"`{shortened(check.command, 200)}` {check.outcome}{broke}"
        parts = [
            f"Make the check pass: {tests}. {failure}." if tests else f"Make the check pass: {failure}.",
            "Mend the cause, and leave the check as it is.",
            f"Open tasks, to be ticked in the plan as you finish them: {listed(still_open, 5)}." if still_open else "",
        ]
        reason = (
            f"{failure}: {listed([shortened(test, 80) for test in found.tests], 2, ', ')}." if tests else f"{failure}."
        )
        return Verdict(Status.CONTINUE, reason, 0.95, " ".join(filter(None, parts)), found.lines)
    if still_open:
        progress = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
        instruction = f"Next: {listed(still_open, 3)}. {progress}; tick each in the plan (`- [x]`) when it is finished."
        return Verdict(Status.CONTINUE, f"{progress}; next is: {shortened(still_open[0], 80)}", 0.9, instruction)
    if facts.moving:
        files = listed(facts.moving, 3, ", ")
        instruction = (
            f"Files kept changing while the checks ran ({files}). End what you left running in the background."
        )
        return Verdict(Status.CONTINUE, f"The checks passed, but {files} kept changing meanwhile.", 0.9, instruction)
    return None


def _finished(facts: Facts, policy: Policy) -> Verdict:
    plan, says_done = facts.plan, facts.declared is not None
    if not plan.tasks and not plan.acceptance:
        advice = 'Add "- [ ] task" lines or an "## Acceptance" list to the plan.'
        return Verdict(Status.NEEDS_HUMAN, "The plan has no tasks and no acceptance criteria.", 0.3, advice=advice)
    goal = f"Work on the goal: {shortened(plan.objective or plan.title or listed(plan.acceptance, 3), 900)}"
    if not facts.checks:
        if policy.trust_agent_done and says_done:
            reason = "The agent declared done, and `trust_agent_done` takes its word. Nothing was verified."
            return Verdict(Status.DONE, reason, 0.6 if plan.tasks else 0.55)
        if facts.from_sentence and not says_done:
            return Verdict(Status.CONTINUE, "The agent has not declared done.", 0.75, f"{goal}\n{DECLARE_DONE}")
        claim = "All tasks are ticked" if plan.tasks else "The agent declared done" if says_done else "No task is open"
        advice = "Check the work yourself, or name a command in `evidence.verify`."
        return Verdict(Status.NEEDS_HUMAN, f"{claim}, but there is no verify command to prove it.", 0.45, advice=advice)
    passed = (
        "the verify command passed" if len(facts.checks) == 1 else f"all {len(facts.checks)} verify commands passed"
    )
    if facts.untouched:
        reason = "The checks were green from the start, and nothing has changed yet."
        return Verdict(Status.CONTINUE, reason, 0.9, f"{goal}\n{DECLARE_DONE}")
    if plan.tasks:
        ticked = "The task is" if len(plan.tasks) == 1 else f"All {len(plan.tasks)} tasks are"
        return Verdict(Status.DONE, f"{ticked} ticked, and {passed}.", 0.97)
    if says_done:
        return Verdict(Status.DONE, f"The agent declared done, and {passed}.", 0.92)
    if facts.self_checks >= policy.self_checks:
        return Verdict(Status.DONE, f"The agent was asked to check its work, and {passed}.", 0.7)
    instruction = (
        f"The checks pass. Hold your work against each acceptance criterion, and finish what is missing. {DECLARE_DONE}"
    )
    reason = f"{passed.capitalize()}, but the agent has not declared done."
    return Verdict(Status.CONTINUE, reason, 0.75, instruction, asks=(SELF_CHECK,))
