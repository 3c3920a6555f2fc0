"""How a backlog run ends once nothing can move, and why a task is parked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Attempt, Question, QuestionKind
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.judging.verdict import ONLY_CLAIMED
from cw_tui.core.states.task import HAS_LANDED, IN_HAND, OPEN
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, join_nonempty

TAKE_THE_WORK = "`cw diff --all` shows the work, and `cw merge` takes it."
SEE_THE_INBOX = "`cw inbox` shows what waits for you, with the commands that settle it."
_RECORDED = "Your decisions are recorded."
_MEND_THE_TIP = "Add a task that fixes that. Tests that may fail go into evidence.known_failures."


class Outcome(NamedTuple):
    stop: Stop
    cause: str
    """What ended the run, besides its tasks: a limit, a worker's failure or a red tip."""
    advice: str


def question_for(ending: Ending, attempt: Attempt, *, has_doubts: bool) -> Question:
    kind = _kind_of(ending, has_doubts=has_doubts)
    cause = join_nonempty(" ", ending.detail, attempt.last_verdict) if kind == "limit" else ending.detail
    return Question(kind, cause, attempt.last_answer)


def is_all_settled(backlog: Backlog) -> bool:
    return not backlog.in_state(*OPEN) and not any(task.awaits_review for task in backlog)


def counts_of(backlog: Backlog) -> dict[str, int]:
    """As a card shows them."""
    landed = len(backlog.in_state(*HAS_LANDED))
    return {"done": landed, "total": landed + len(backlog.in_state(*OPEN))}


def outcome_of(backlog: Backlog, obstacle: Ending | None, red_tip: str = "") -> Outcome:
    """`obstacle` is what kept the workers from the ready tasks, and `red_tip` says what fails on the branch."""
    if obstacle:
        ends_the_night = obstacle.scope is Scope.RUN and obstacle.stop is not Stop.ERROR
        stop = obstacle.stop if ends_the_night else Stop.NEEDS_HUMAN
        return Outcome(stop, obstacle.detail, obstacle.advice or obstacle.stop.advice)
    if _has_questions(backlog):
        return Outcome(Stop.NEEDS_HUMAN, red_tip, SEE_THE_INBOX)
    if red_tip:
        return Outcome(Stop.NEEDS_HUMAN, red_tip, _MEND_THE_TIP)
    if not is_all_settled(backlog):
        return Outcome(Stop.NEEDS_HUMAN, "", _RECORDED)
    has_work_to_take = any(task.commit for task in backlog.in_state("landed"))
    return Outcome(Stop.DONE, "", TAKE_THE_WORK if has_work_to_take else "There is nothing to merge.")


def after_decisions(outcome: Outcome, backlog: Backlog, red_tip: str) -> Outcome:
    """Of a run that has ended. Only an engine that has seen the tip green makes it done."""
    if outcome.cause:
        return outcome
    now = outcome_of(backlog, None, red_tip)
    if now.stop is Stop.DONE and outcome.stop is not Stop.DONE:
        return Outcome(outcome.stop, "", _RECORDED)
    return now


def summary_of(backlog: Backlog, branch: str) -> str:
    counts = counts_of(backlog)
    states = Counter(task.state for task in backlog if not task.parts)
    others = {
        "merged": states["merged"],
        "to review": len({task.commit for task in backlog if task.awaits_review}),
        "parked": states["parked"],
        "under way": sum(states[state] for state in IN_HAND),
        "ready": states["ready"],
        "waiting": states["waiting"],
        "dropped": states["dropped"],
    }
    parts = [f"{counts['done']} of {counted(counts['total'], 'task')} landed on {branch}"]
    parts += [f"{count} {what}" for what, count in others.items() if count]
    return f"{', '.join(parts)}."


def gravest(endings: Sequence[Ending]) -> Ending:
    """Of the workers' endings, the one that explains the run's."""
    stopped = [ending for ending in endings if ending.stop in (Stop.STOPPED, Stop.ABORTED)]
    for ending in (*stopped, *endings):
        if ending.scope is Scope.RUN:
            return ending
    failures = [ending for ending in endings if ending not in stopped]
    if not failures:
        return stopped[0]._replace(scope=Scope.RUN)
    is_out_of_budget = all(ending.stop in BUDGET_STOPS for ending in failures)
    return failures[0]._replace(scope=Scope.RUN) if is_out_of_budget else failures[0]


def _kind_of(ending: Ending, *, has_doubts: bool) -> QuestionKind:
    if ending.stop is Stop.BLOCKED:
        return "blocked"
    if ending.stop in BUDGET_STOPS:
        return "limit"
    if ONLY_CLAIMED in ending.detail:
        return "unchanged"
    if has_doubts:
        return "weakened"
    return "stalled" if ending.stop is Stop.STALLED else "undecided"


def _has_questions(backlog: Backlog) -> bool:
    return any(task.state == "parked" or task.awaits_review for task in backlog)
