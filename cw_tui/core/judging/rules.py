"""The rule judge. The first rule that applies decides."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cw_tui.core.checks.results.failures import digest
from cw_tui.core.judging.doubts import Doubt, Kind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.verdict import ONLY_CLAIMED, SELF_CHECK, Facts, Status, Verdict
from cw_tui.core.units import counted, listed, shortened

DECLARE_DONE = "When nothing is left, write <!-- CW:DONE --> on a line of its own."
ACCEPT = "If the change is right, `cw accept` takes it as the baseline. If not, restore it."
ACCEPT_CLAIM = "Check the work yourself. If nothing needed to change, `cw accept` takes the agent's word."
CONFIRM_SETTINGS = "If that is what you want, confirm it with `cw accept`."
CHANGE_APPROACH = (
    "The last rounds changed nothing, so change your approach: show the real state, name what is in the way, and try "
    "another route. If only a person can remove the obstacle, write <!-- CW:BLOCKED reason --> with the reason."
)
_EXPLAIN = "If the change is needed, leave it and explain why: the owner will decide."
_PUT_BACK = (
    "Put back what the plan and its checks demanded at the start. {}. Restore it, whichever file the cause is in, and "
    "do the work that it asks for."
)
_REQUESTS = {
    Kind.WEAKENED: _PUT_BACK,
    Kind.GAMED: "Look again at code that seems to be written for the tests alone. {}. Make it work for any input.",
    Kind.EMPTY_CHECK: "Look again at your check. {}. Make it fail without your change, and pass with it.",
    Kind.IGNORED: "Look again at where your work is. {}. Put it in files that git keeps.",
}


@dataclass(frozen=True)
class Policy:
    trust_agent_done: bool = False
    self_checks: int = 1
    max_stall_rounds: int = 3


def judge_by_rule(facts: Facts, policy: Policy) -> Verdict:
    verdict = _blocked(facts) or _broken_contract(facts) or _new_doubts(facts)
    if verdict is None:
        verdict = _with_waiting_doubts(_unfinished(facts) or _finished(facts, policy), facts)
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
    if len(facts.plan.open_tasks) > 1:
        way_on = f"Leave what is blocked unticked, and do the tasks that do not depend on it: {_open_tasks(facts, 6)}."
    else:
        way_on = "Look for a safe way round, or do the work that does not depend on it."
    instruction = (
        f"You said that you are blocked, and the owner is away. {way_on} "
        "If nothing can move without a person, write <!-- CW:BLOCKED reason --> again."
    )
    return Verdict(Status.BLOCKED, f"The agent says that it is blocked: {reason.rstrip('.')}.", 0.85, instruction)


def _broken_contract(facts: Facts) -> Verdict | None:
    """Work cannot go on under terms that the owner has not agreed to."""
    if not (facts.weakened_settings or facts.weakened_plan):
        return None
    reason = f"{listed(facts.questions, 3, '. ')}."
    # Settings are read when the owner starts the engine, so the question about them is the owner's.
    if facts.weakened_settings:
        return Verdict(Status.NEEDS_HUMAN, reason, 0.9, advice=CONFIRM_SETTINGS)
    if any(change in facts.asked for change in facts.weakened_plan):
        return Verdict(Status.NEEDS_HUMAN, reason, 0.9, advice=ACCEPT)
    plan_doubts = [Doubt(Kind.WEAKENED, change) for change in facts.weakened_plan]
    check_doubts = _not_asked_about(facts)
    asks = (*facts.weakened_plan, *(ask for doubt in check_doubts for ask in doubt.asks))
    return Verdict(Status.CONTINUE, reason, 0.9, _request([*plan_doubts, *check_doubts]), asks=asks)


def _new_doubts(facts: Facts) -> Verdict | None:
    if not (doubts := _not_asked_about(facts)):
        return None
    reason = f"{listed([doubt.sentence for doubt in doubts], 3, '. ')}."
    go_on = f" Then go on with: {_open_tasks(facts, 3)}." if facts.plan.open_tasks else ""
    asks = tuple(ask for doubt in doubts for ask in doubt.asks)
    return Verdict(Status.CONTINUE, reason, 0.9, _request(doubts) + go_on, asks=asks)


def _not_asked_about(facts: Facts) -> list[Doubt]:
    return [doubt for doubt in facts.proof.doubts if not set(doubt.asks) <= set(facts.asked)]


def _request(doubts: list[Doubt]) -> str:
    requests = [
        wording.format(listed(sentences, 6, ". "))
        for kind, wording in _REQUESTS.items()
        if (sentences := [doubt.sentence for doubt in doubts if doubt.kind is kind])
    ]
    return " ".join([*requests, _EXPLAIN])


def _with_waiting_doubts(verdict: Verdict, facts: Facts) -> Verdict:
    """A question for the owner ends the run only when nothing else can move."""
    if not facts.proof.doubts:
        return verdict
    doubts = f"{listed(facts.proof.sentences(), 3, '. ')}."
    is_finished = facts.says_done and not facts.has_work_left
    if verdict.status is not Status.CONTINUE or is_finished:
        return Verdict(Status.NEEDS_HUMAN, doubts, 0.9, advice=ACCEPT)
    return replace(verdict, reason=f"{verdict.reason.rstrip('.')}. Waiting for the owner: {doubts}")


def _unfinished(facts: Facts) -> Verdict | None:
    if facts.unfinished_in_git:
        instruction = f"{facts.unfinished_in_git}, so no commit could hold the work. Resolve that."
        return Verdict(Status.CONTINUE, f"{facts.unfinished_in_git}.", 0.95, instruction)
    if facts.failing:
        return _failing(facts.failing[0], facts)
    if facts.plan.open_tasks:
        return _next_task(facts)
    if facts.moving:
        files = listed(facts.moving, 3, ", ")
        instruction = (
            f"Files kept changing while the checks ran ({files}). End what you left running in the background."
        )
        return Verdict(Status.CONTINUE, f"The checks passed, but {files} kept changing meanwhile.", 0.9, instruction)
    return None


def _failing(check: CheckResult, facts: Facts) -> Verdict:
    printed = digest(check.output)
    tests = [shortened(test, 100) for test in check.failed_tests or printed.tests]
    outcome = check.outcome
    if broke_in := facts.broke_in.get(check.command):
        outcome += f"; it was green, and broke in round {broke_in}"
    # The whip has the whole command in a line of its own.
    failure = f"`{shortened(check.command, 200)}` {outcome}"
    parts = [
        f"Make the check pass: {listed(tests, 5, ', ')}. {failure}." if tests else f"Make the check pass: {failure}.",
        "Fix the cause, and leave the check as it is.",
    ]
    if facts.plan.open_tasks:
        parts.append(f"Open tasks: {_open_tasks(facts, 5)}. When one is finished, {facts.plan.how_to_tick}.")
    reason = f"{failure}: {listed(tests, 2, ', ')}." if tests else f"{failure}."
    return Verdict(Status.CONTINUE, reason, 0.95, " ".join(parts), printed.lines)


def _next_task(facts: Facts) -> Verdict:
    plan = facts.plan
    progress = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
    instruction = f"Next: {_open_tasks(facts, 3)}. {progress}. When one is finished, {plan.how_to_tick}."
    if any(task.set_aside for task in plan.tasks):
        instruction += " A task with a note that it is not done stays open: do it, and remove the note."
    return Verdict(Status.CONTINUE, f"{progress}; next is: {shortened(plan.open_tasks[0], 80)}", 0.9, instruction)


def _open_tasks(facts: Facts, most: int) -> str:
    return listed([shortened(task, 160) for task in facts.plan.open_tasks], most)


def _finished(facts: Facts, policy: Policy) -> Verdict:
    if not facts.plan.tasks and not facts.plan.acceptance:
        advice = 'Add "- [ ] task" lines or an "## Acceptance" list to the plan.'
        return Verdict(Status.NEEDS_HUMAN, "The plan has no tasks and no acceptance criteria.", 0.3, advice=advice)
    if not facts.checks:
        return _unverified(facts, policy)
    if facts.lacks_evidence:
        return _lacking_evidence(facts)
    return _green(facts, policy)


def _unverified(facts: Facts, policy: Policy) -> Verdict:
    plan, has_declared = facts.plan, facts.declared is not None
    if policy.trust_agent_done and has_declared:
        reason = "The agent declared done, and `trust_agent_done` takes its word. Nothing was verified."
        return Verdict(Status.DONE, reason, 0.6 if plan.tasks else 0.55)
    if facts.from_sentence and not has_declared:
        return Verdict(Status.CONTINUE, "The agent has not declared done.", 0.75, _work_on_the_goal(facts))
    claim = "All tasks are ticked" if plan.tasks else "The agent declared done" if has_declared else "No task is open"
    advice = "Check the work yourself, or name a command in `evidence.verify`."
    return Verdict(Status.NEEDS_HUMAN, f"{claim}, but there is no verify command to prove it.", 0.45, advice=advice)


def _lacking_evidence(facts: Facts) -> Verdict:
    if facts.grade is not Grade.CLAIMED:
        reason = 'The checks pass, but none fails without the change, and evidence.require is "proven".'
        instruction = "Add a test that fails without your change and passes with it, and that asserts on the result."
        return Verdict(Status.CONTINUE, reason, 0.9, instruction)
    if ONLY_CLAIMED in facts.asked:
        return Verdict(Status.NEEDS_HUMAN, f"{ONLY_CLAIMED}.", 0.9, advice=ACCEPT_CLAIM)
    if not facts.says_done:
        return Verdict(Status.CONTINUE, "The checks pass, but nothing has changed yet.", 0.9, _work_on_the_goal(facts))
    instruction = (
        "You say that the work is done, but no file has changed, apart from the plan, notes and what git ignores. "
        "Do the work now. If nothing needs to change, explain why: the owner will decide."
    )
    if not facts.plan.tasks:
        instruction += f"\n{_work_on_the_goal(facts)}"
    return Verdict(Status.CONTINUE, f"{ONLY_CLAIMED}.", 0.9, instruction, asks=(ONLY_CLAIMED,))


def _green(facts: Facts, policy: Policy) -> Verdict:
    tasks, commands = len(facts.plan.tasks), len(facts.checks)
    passed = "the verify command passed" if commands == 1 else f"all {commands} verify commands passed"
    if facts.says_done and tasks:
        ticked = "The task is" if tasks == 1 else f"All {tasks} tasks are"
        return _done(f"{ticked} ticked, and {passed}", 0.97, facts)
    if facts.says_done:
        return _done(f"The agent declared done, and {passed}", 0.92, facts)
    if facts.self_checks < policy.self_checks:
        instruction = "The checks pass. Hold your work against each acceptance criterion, and finish what is missing."
        reason = f"{passed.capitalize()}, but the agent has not declared done."
        return Verdict(Status.CONTINUE, reason, 0.75, f"{instruction} {DECLARE_DONE}", asks=(SELF_CHECK,))
    if facts.grade is Grade.PROVEN:
        return _done(f"The agent was asked to check its work, and {passed}", 0.7, facts)
    reason = f"{passed.capitalize()}, but the agent has not declared done, and no check shows that the goal is met."
    return Verdict(Status.CONTINUE, reason, 0.75, _work_on_the_goal(facts))


def _done(reason: str, confidence: float, facts: Facts) -> Verdict:
    grade = facts.grade or Grade.CLAIMED
    return Verdict(Status.DONE, f"{grade.capitalize()}: {reason[0].lower()}{reason[1:]}.", confidence)


def _work_on_the_goal(facts: Facts) -> str:
    plan = facts.plan
    goal = plan.objective or plan.title or listed(plan.acceptance, 3)
    return f"Work on the goal: {shortened(goal, 900)}\n{DECLARE_DONE}"
