"""Putting the branch's commits on another base. Each is verified again, so the branch has only verified trees."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.errors import Problem
from adapters.git.commits import Commit, LoggedCommit, find_commit, owners_commit
from adapters.git.merging import apply_change
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import listed, shortened
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults
from cw_tui.engine.backlog.known_results import KnownResults


class CannotRebuild(Problem):
    """Its message names the commit and the cause, and no remedy."""


async def rebuild(
    commits: Sequence[LoggedCommit], onto: Commit, workspace: CheckingWorkspace, known: KnownResults
) -> Commit:
    """`commits` are oldest first. One that would change nothing is left out. Returns the new tip; no branch moves."""
    top = workspace.owners_top
    rebuilt = []
    tip = onto
    for old in commits:
        parent = await find_commit(top, f"{old.id}^")
        if parent is None:
            raise CannotRebuild(f"{_name_of(old)} has no parent.")
        tree, conflicts = await apply_change(top, parent, Commit(old.id, old.tree), tip)
        if conflicts:
            raise CannotRebuild(f"{_name_of(old)} would conflict in {listed(conflicts, 3, ', ')}.")
        if tree != tip.tree:
            tip = await owners_commit(top, tree, tip.id, old.message, author=old)
            rebuilt.append((old, tip))
    if not rebuilt:
        return tip
    await workspace.reset(onto)
    results = await known.of(onto.tree, workspace)
    for old, commit in rebuilt:
        results = await _verify(old, commit, results, workspace)
        known.remember(commit.tree, results)
    return tip


def failure_in_words(check: CheckResult) -> str:
    tests = f": {listed(check.failed_tests, 3, ', ')}" if check.failed_tests else ""
    return f"`{shortened(check.command, 100)}` {check.outcome}{tests}"


async def _verify(old: LoggedCommit, commit: Commit, before: TreeResults, workspace: CheckingWorkspace) -> TreeResults:
    await workspace.show(commit, commit)
    try:
        run = await workspace.verify(workspace.commands, before)
    except SetupFailed as failure:
        raise CannotRebuild(f"after {_name_of(old)}, {failure_in_words(failure.check)}.") from None
    for check in workspace.held_to(before, run.checks):
        if not check.passed:
            raise CannotRebuild(f"{_name_of(old)} would be red: {failure_in_words(check)}.")
    return workspace.results_of(run, before)


def _name_of(commit: LoggedCommit) -> str:
    subject = commit.message.partition("\n")[0]
    return f'the commit "{shortened(subject, 80)}"'
