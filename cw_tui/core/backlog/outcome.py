"""How a backlog run ends once nothing can move, and why a task is parked."""

from __future__ import annotations

from collections.abc import Sequence

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Attempt, Question, QuestionKind
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.judging.verdict import ONLY_CLAIMED
from cw_tui.core.states.task import HAS_LANDED, OPEN
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, join_nonempty

TAKE_THE_WORK = "`cw diff --all` shows the work, and `cw merge` takes it."
SEE_THE_INBOX = "`cw inbox` shows what waits for you, with the commands that settle it."


def question_for(ending: Ending, attempt: Attempt, *, has_doubts: bool) -> Question:
    return Question(_kind_of(ending, has_doubts=has_doubts), ending.detail, attempt.last_answer)


def is_all_settled(backlog: Backlog) -> bool:
    return not backlog.in_state(*OPEN) and not any(task.awaits_review for task in backlog)


def counts_of(backlog: Backlog) -> dict[str, int]:
    """As a card shows them."""
    landed = len(backlog.in_state(*HAS_LANDED))
    return {"done": landed, "total": landed + len(backlog.in_state(*OPEN))}


def ending_of(backlog: Backlog, branch: str, cause: Ending | None, red_tip: str = "") -> Ending:
    """`cause` is what kept the workers from the ready tasks, and `red_tip` says what fails on the branch."""
    summary = _summary(backlog, branch)
    if cause:
        stop = cause.stop if cause.scope is Scope.RUN and cause.stop is not Stop.ERROR else Stop.NEEDS_HUMAN
        return Ending(Scope.RUN, stop, f"{summary} {cause.detail}", cause.advice or cause.stop.advice)
    if not is_all_settled(backlog):
        return Ending(Scope.RUN, Stop.NEEDS_HUMAN, join_nonempty(" ", summary, red_tip), SEE_THE_INBOX)
    if red_tip:
        advice = "Add a task that fixes that. Tests that may fail go into evidence.known_failures."
        return Ending(Scope.RUN, Stop.NEEDS_HUMAN, f"{summary} {red_tip}", advice)
    has_work_to_take = any(task.commit for task in backlog.in_state("landed"))
    return Ending(Scope.RUN, Stop.DONE, summary, TAKE_THE_WORK if has_work_to_take else "There is nothing to merge.")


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


def _summary(backlog: Backlog, branch: str) -> str:
    counts = counts_of(backlog)
    reviews = {task.commit for task in backlog if task.awaits_review}
    others = {
        "parked": len(backlog.in_state("parked")),
        "to review": len(reviews),
        "not begun or unfinished": len(backlog.in_state("waiting", "ready", "working", "landing")),
        "dropped": len(backlog.in_state("dropped")),
    }
    parts = [f"{counts['done']} of {counted(counts['total'], 'task')} landed on {branch}"]
    parts += [f"{count} {what}" for what, count in others.items() if count]
    return f"{', '.join(parts)}."
