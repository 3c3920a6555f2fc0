"""What `cw work` would find if it started now, in the shape of a dry run."""

from __future__ import annotations

from cw_tui.client.start.work import PreparedWork
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.outcome import counts_of, outcome_of, summary_of
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.task import IN_HAND
from cw_tui.core.stops import Stop
from cw_tui.core.units import join_nonempty, listed, shortened
from cw_tui.engine.backlog.trial import Trial
from cw_tui.engine.round.recording import check_record
from cw_tui.engine.run.dry_run import DryRun
from cw_tui.store.project import Project


async def try_work(project: Project, work: PreparedWork) -> DryRun:
    """Raises the `Problem` that a start would."""
    trial = Trial(project, work.loaded, work.branch, work.owners_branch)
    tried = work.tasks
    assert tried
    workspace = await trial.try_workspace(tried.tasks)
    ready = tried.tasks.ready()
    counts = counts_of(tried.tasks)
    warnings = [*tried.task_list.warnings, *workspace.workplace.warnings, *workspace.results.warnings_at_start]
    return DryRun(
        verdict=_verdict(tried.tasks, work.branch.name, trial.mask, is_green=workspace.results.is_green),
        grade=None,
        tasks={"done": counts["done"], "total": counts["total"]},
        verify=[check_record(check) for check in workspace.results.checks],
        whip=trial.first_whip(ready[0], tried, workspace.workplace) if ready else None,
        warnings=[trial.mask(warning) for warning in warnings],
    )


def _verdict(tasks: Backlog, branch: str, mask: Mask, *, is_green: bool) -> Verdict:
    ready = tasks.ready()
    in_hand = [task.id for task in tasks.in_state(*IN_HAND)]
    if ready:
        title = shortened(mask(ready[0].title), 100)
        return Verdict(VerdictStatus.CONTINUE, f"Task {ready[0].id} is next: {title}", 1)
    if in_hand:
        return Verdict(VerdictStatus.CONTINUE, f"These tasks are under way: {listed(in_hand, 10, ', ')}.", 1)
    outcome = outcome_of(tasks, None, "" if is_green else "The branch is not green.")
    status = VerdictStatus.DONE if outcome.stop is Stop.DONE else VerdictStatus.NEEDS_HUMAN
    return Verdict(status, join_nonempty(" ", summary_of(tasks, branch), outcome.cause), 1, advice=outcome.advice)
