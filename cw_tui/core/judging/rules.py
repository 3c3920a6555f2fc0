"""The rule judge. The first rule that applies decides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cw_tui.core.backlog.answers import SAYS_BLOCKED
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.verdict import ONLY_CLAIMED, SELF_CHECK, Facts, Verdict, VerdictStatus
from cw_tui.core.units import as_sentence, counted, listed, shortened

DECLARE_DONE = "When nothing is left, write <!-- CW:DONE --> on a line of its own."
ACCEPT = "If the change is right, `cw accept` takes it as the baseline. If not, restore it."
ACCEPT_CLAIM = "Check the work yourself. If nothing needed to change, `cw accept` takes the agent's word."
CONFIRM_SETTINGS = "If that is what you want, confirm it with `cw accept`."
CHANGE_APPROACH = (
    "The last rounds changed nothing, so change your approach. Check the current state, say what is stopping you, and "
    "try something different. If only a person can unblock you, write <!-- CW:BLOCKED reason --> with the reason."
)
_EXPLAIN = "If the change is needed, leave it and explain why: the owner will decide."
# `{}` is where the doubts go.
_REQUESTS = {
    DoubtKind.WEAKENED: (
        "Restore what the plan and its checks required at the start. {}. Restore it, whichever file the cause "
        "is in, and do the work that was required."
    ),
    DoubtKind.GAMED: "Look again at code that seems written only to pass the tests. {}. Make it work for any input.",
    DoubtKind.EMPTY_CHECK: "Look again at your check. {}. Make it fail without your change, and pass with it.",
    DoubtKind.IGNORED: "Look again at where your work is saved. {}. Move it to files that git does not ignore.",
}


@dataclass(frozen=True)
class RulePolicy:
    trust_agent_done: bool = False
    self_checks: int = 1
    max_stall_rounds: int = 3


def judge_by_rule(facts: Facts, policy: RulePolicy) -> Verdict:
    verdict = _blocked(facts) or _broken_contract(facts) or _new_doubts(facts)
    if verdict is None:
        verdict = _with_waiting_doubts(_unfinished(facts) or _finished(facts, policy), facts)
    assert verdict.status is not VerdictStatus.DONE or facts.allow_done, "done without the evidence"
    notes = [note.rstrip(".") for note in (*facts.proof.notes, *facts.notes)]
    if notes:
        return replace(verdict, reason=f"{verdict.reason} {_as_sentences(notes)}")
    return verdict


def with_stall_warning(verdict: Verdict, facts: Facts, policy: RulePolicy) -> Verdict:
    """One round short of a stall, asks for a new approach, since the same instruction again would not help."""
    is_about_to_stall = facts.stalled_rounds >= max(1, policy.max_stall_rounds - 1)
    if verdict.status is VerdictStatus.CONTINUE and is_about_to_stall:
        return replace(verdict, instruction=f"{CHANGE_APPROACH}\n{verdict.instruction}")
    return verdict


def _blocked(facts: Facts) -> Verdict | None:
    if facts.declared is None or facts.declared.kind != "blocked":
        return None
    reason = shortened(facts.declared.reason, 300) or "it gave no reason"
    if len(facts.plan.open_tasks) > 1:
        tasks = _open_tasks(facts, 6)
        next_step = f"Leave what is blocked unticked, and do the tasks that do not depend on it: {tasks}."
    else:
        next_step = "Look for a safe workaround, or do the work that does not depend on it."
    instruction = (
        f"You said that you are blocked, and the owner is away. {next_step} "
        "If you can do nothing without a person, write <!-- CW:BLOCKED reason --> again."
    )
    summary = as_sentence(SAYS_BLOCKED + reason)
    return Verdict(VerdictStatus.BLOCKED, summary, 0.85, instruction)


def _broken_contract(facts: Facts) -> Verdict | None:
    """Work cannot continue under terms that the owner has not agreed to."""
    if not (facts.weakened_settings or facts.weakened_plan):
        return None
    reason = _as_sentences(facts.questions)
    # Settings are read when the owner starts the engine, so the question about them is the owner's.
    if facts.weakened_settings:
        return Verdict(VerdictStatus.NEEDS_HUMAN, reason, 0.9, advice=CONFIRM_SETTINGS)
    was_asked_to_restore = any(change in facts.asked for change in facts.weakened_plan)
    if was_asked_to_restore:
        return Verdict(VerdictStatus.NEEDS_HUMAN, reason, 0.9, advice=ACCEPT)
    plan_doubts = [Doubt(DoubtKind.WEAKENED, change) for change in facts.weakened_plan]
    check_doubts = _not_asked_about(facts)
    instruction = _request(plan_doubts + check_doubts)
    return Verdict(
        VerdictStatus.CONTINUE, reason, 0.9, instruction, asks=(*facts.weakened_plan, *_asks_of(check_doubts))
    )


def _new_doubts(facts: Facts) -> Verdict | None:
    doubts = _not_asked_about(facts)
    if not doubts:
        return None
    reason = _as_sentences([doubt.sentence for doubt in doubts])
    instruction = _request(doubts)
    if facts.plan.open_tasks:
        instruction += f" Then continue with: {_open_tasks(facts, 3)}."
    return Verdict(VerdictStatus.CONTINUE, reason, 0.9, instruction, asks=_asks_of(doubts))


def _not_asked_about(facts: Facts) -> list[Doubt]:
    asked = set(facts.asked)
    return [doubt for doubt in facts.proof.doubts if not asked.issuperset(doubt.asks)]


def _asks_of(doubts: list[Doubt]) -> tuple[str, ...]:
    return tuple(ask for doubt in doubts for ask in doubt.asks)


def _request(doubts: list[Doubt]) -> str:
    requests = []
    for kind, wording in _REQUESTS.items():
        sentences = [doubt.sentence for doubt in doubts if doubt.kind is kind]
        if sentences:
            requests.append(wording.format(listed(sentences, 6, ". ")))
    return " ".join([*requests, _EXPLAIN])


def _with_waiting_doubts(verdict: Verdict, facts: Facts) -> Verdict:
    """A question for the owner ends the run only when the agent has nothing else to do."""
    if not facts.proof.doubts:
        return verdict
    doubts = _as_sentences(facts.proof.sentences())
    is_finished = facts.says_done and not facts.has_work_left
    if verdict.status is not VerdictStatus.CONTINUE or is_finished:
        return Verdict(VerdictStatus.NEEDS_HUMAN, doubts, 0.9, advice=ACCEPT)
    return replace(verdict, reason=f"{verdict.reason.rstrip('.')}. Waiting for the owner: {doubts}")


def _unfinished(facts: Facts) -> Verdict | None:
    if facts.unfinished_in_git:
        instruction = f"{facts.unfinished_in_git}, so the work cannot be committed. Resolve that first."
        return Verdict(VerdictStatus.CONTINUE, f"{facts.unfinished_in_git}.", 0.95, instruction)
    if facts.failing:
        return _failing(facts.failing[0], facts)
    if facts.plan.open_tasks:
        return _next_task(facts)
    if facts.moving:
        files = listed(facts.moving, 3, ", ")
        instruction = f"Files kept changing while the checks ran ({files}). Stop the processes that you left running."
        return Verdict(
            VerdictStatus.CONTINUE, f"The checks passed, but {files} kept changing meanwhile.", 0.9, instruction
        )
    return None


def _failing(check: CheckResult, facts: Facts) -> Verdict:
    printed = digest(check.output)
    tests = [shortened(test, 100) for test in check.failed_tests or printed.tests]
    # The whip has the whole command in a line of its own.
    failure = f"`{shortened(check.command, 200)}` {check.outcome}"
    broke_in = facts.broke_in.get(check.command)
    if broke_in:
        failure += f"; it was green, and broke in round {broke_in}"
    if tests:
        reason = f"{failure}: {listed(tests, 2, ', ')}."
        instruction = f"Make the check pass: {listed(tests, 5, ', ')}. {failure}."
    else:
        reason = f"{failure}."
        instruction = f"Make the check pass: {failure}."
    instruction += " Fix the cause, and leave the check as it is."
    if facts.plan.open_tasks:
        instruction += f" Open tasks: {_open_tasks(facts, 5)}. When one is finished, {facts.plan.how_to_tick}."
    return Verdict(VerdictStatus.CONTINUE, reason, 0.95, instruction, printed.lines)


def _next_task(facts: Facts) -> Verdict:
    plan = facts.plan
    progress = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
    instruction = f"Next: {_open_tasks(facts, 3)}. {progress}. When one is finished, {plan.how_to_tick}."
    if any(task.set_aside for task in plan.tasks):
        instruction += " A task with a note that it is not done stays open: do it, and remove the note."
    return Verdict(
        VerdictStatus.CONTINUE, f"{progress}; next is: {shortened(plan.open_tasks[0], 80)}", 0.9, instruction
    )


def _finished(facts: Facts, policy: RulePolicy) -> Verdict:
    if not facts.plan.tasks and not facts.plan.acceptance:
        advice = 'Add "- [ ] task" lines or an "## Acceptance" list to the plan.'
        return Verdict(
            VerdictStatus.NEEDS_HUMAN, "The plan has no tasks and no acceptance criteria.", 0.3, advice=advice
        )
    if not facts.checks:
        return _unverified(facts, policy)
    if facts.lacks_evidence:
        return _lacking_evidence(facts)
    return _green(facts, policy)


def _unverified(facts: Facts, policy: RulePolicy) -> Verdict:
    has_declared = facts.declared is not None
    if policy.trust_agent_done and has_declared:
        reason = "The agent declared done, and `trust_agent_done` is on. Nothing was verified."
        return Verdict(VerdictStatus.DONE, reason, 0.6 if facts.plan.tasks else 0.55)
    if facts.from_sentence and not has_declared:
        return Verdict(VerdictStatus.CONTINUE, "The agent has not declared done.", 0.75, _work_on_the_goal(facts))
    if facts.plan.tasks:
        claim = "All tasks are ticked"
    elif has_declared:
        claim = "The agent declared done"
    else:
        claim = "No task is open"
    advice = "Check the work yourself, or name a command in `evidence.verify`."
    return Verdict(
        VerdictStatus.NEEDS_HUMAN, f"{claim}, but there is no verify command to prove it.", 0.45, advice=advice
    )


def _lacking_evidence(facts: Facts) -> Verdict:
    if facts.grade is not Grade.CLAIMED:
        reason = 'The checks pass, but none fails without the change, and evidence.require is "proven".'
        instruction = "Add a test that fails without your change and passes with it, and that asserts on the result."
        return Verdict(VerdictStatus.CONTINUE, reason, 0.9, instruction)
    if ONLY_CLAIMED in facts.asked:
        return Verdict(VerdictStatus.NEEDS_HUMAN, f"{ONLY_CLAIMED}.", 0.9, advice=ACCEPT_CLAIM)
    if not facts.says_done:
        return Verdict(
            VerdictStatus.CONTINUE, "The checks pass, but nothing has changed yet.", 0.9, _work_on_the_goal(facts)
        )
    instruction = (
        "You say that the work is done, but no file has changed, apart from the plan, notes and what git ignores. "
        "Do the work now. If nothing needs to change, explain why: the owner will decide."
    )
    if not facts.plan.tasks:
        instruction += f"\n{_work_on_the_goal(facts)}"
    return Verdict(VerdictStatus.CONTINUE, f"{ONLY_CLAIMED}.", 0.9, instruction, asks=(ONLY_CLAIMED,))


def _green(facts: Facts, policy: RulePolicy) -> Verdict:
    tasks = len(facts.plan.tasks)
    commands = len(facts.checks)
    passed = "the verify command passed" if commands == 1 else f"all {commands} verify commands passed"
    if facts.says_done and tasks:
        ticked = "the task is ticked" if tasks == 1 else f"all {tasks} tasks are ticked"
        return _done(f"{ticked}, and {passed}", 0.97, facts)
    if facts.says_done:
        return _done(f"the agent declared done, and {passed}", 0.92, facts)
    if facts.self_checks < policy.self_checks:
        instruction = "The checks pass. Compare your work with each acceptance criterion, and finish what is missing."
        reason = f"{passed.capitalize()}, but the agent has not declared done."
        return Verdict(VerdictStatus.CONTINUE, reason, 0.75, f"{instruction} {DECLARE_DONE}", asks=(SELF_CHECK,))
    if facts.grade is Grade.PROVEN:
        return _done(f"the agent was asked to check its work, and {passed}", 0.7, facts)
    reason = f"{passed.capitalize()}, but the agent has not declared done, and no check shows that the goal is met."
    return Verdict(VerdictStatus.CONTINUE, reason, 0.75, _work_on_the_goal(facts))


def _done(reason: str, confidence: float, facts: Facts) -> Verdict:
    grade = facts.grade or Grade.CLAIMED
    return Verdict(VerdictStatus.DONE, f"{grade.capitalize()}: {reason}.", confidence)


def _work_on_the_goal(facts: Facts) -> str:
    plan = facts.plan
    goal = plan.objective or plan.title or listed(plan.acceptance, 3)
    return f"Work on the goal: {shortened(goal, 900)}\n{DECLARE_DONE}"


def _open_tasks(facts: Facts, limit: int) -> str:
    return listed([shortened(task, 160) for task in facts.plan.open_tasks], limit)


def _as_sentences(items: Sequence[str]) -> str:
    return f"{listed(items, 3, '. ')}."
