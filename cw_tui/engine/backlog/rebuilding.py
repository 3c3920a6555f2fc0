"""Putting the branch's commits on another base. Each is verified again, so the branch has only verified trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import (
    Commit,
    LoggedCommit,
    draft_commit,
    find_commit,
    is_ancestor,
    owners_commit,
    owners_merge_commit,
)
from adapters.git.merging import apply_change, merge
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.commit_message import fingerprints_in
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import listed, shortened
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults
from cw_tui.engine.backlog.known_results import KnownResults


class CannotRebuild(Problem):
    """Its message names the commit and the cause, and no remedy."""


@dataclass(frozen=True)
class Rebuilder:
    workspace: CheckingWorkspace
    known: KnownResults
    tasks: Backlog
    """For their own verify commands."""

    async def rebuild(self, commits: Sequence[LoggedCommit], onto: Commit) -> Commit:
        """`commits` are oldest first. One that would change nothing is left out. Returns the new tip."""
        copies = await self._copy(commits, onto)
        if not copies:
            return onto
        await self.workspace.reset(onto)
        results = await self.known.of(onto.tree, self.workspace)
        for old, commit in copies:
            results = await self._verify(old, commit, results)
            self.known.remember(commit.tree, results)
        return commit

    async def _copy(self, commits: Sequence[LoggedCommit], tip: Commit) -> list[tuple[LoggedCommit, Commit]]:
        copies = []
        for old in commits:
            copy = await _copy_onto(self.workspace.owners_top, old, tip)
            if copy != tip:
                copies.append((old, copy))
            tip = copy
        return copies

    async def _verify(self, old: LoggedCommit, commit: Commit, before: TreeResults) -> TreeResults:
        workspace = self.workspace
        fingerprints = fingerprints_in(old.message)
        own_commands = [task.command for task in self.tasks if task.command and task.fingerprint in fingerprints]
        await workspace.show(commit, commit)
        try:
            run = await workspace.verify(list(dict.fromkeys([*workspace.commands, *own_commands])), before)
        except SetupFailed as failure:
            raise CannotRebuild(f"after {_name_of(old)}, {failure_in_words(failure.check)}.") from None
        for check in workspace.held_to(before, run.checks, own_commands):
            if not check.passed:
                raise CannotRebuild(f"{_name_of(old)} would be red: {failure_in_words(check)}.")
        return workspace.results_of(run, before)


async def _copy_onto(top: Path, old: LoggedCommit, tip: Commit) -> Commit:
    """The owner may have merged their own branch into this one. What that brought must stay theirs to change."""
    before = await find_commit(top, f"{old.id}^")
    if before is None:
        raise CannotRebuild(f"{_name_of(old)} has no parent.")
    after = Commit(old.id, old.tree)
    merged_in = await find_commit(top, f"{old.id}^2")
    if merged_in and await is_ancestor(top, merged_in.id, tip.id):  # only its own edits are left to copy
        before = await draft_commit(top, (await merge(top, before.id, merged_in.id)).tree, before.id)
        after = await draft_commit(top, old.tree, before.id)
        merged_in = None
    tree, conflicts = await apply_change(top, before, after, tip)
    if conflicts:
        raise CannotRebuild(f"{_name_of(old)} would conflict in {listed(conflicts, 3, ', ')}.")
    if merged_in:
        return await owners_merge_commit(top, tree, tip.id, merged_in.id, old.message)
    return tip if tree == tip.tree else await owners_commit(top, tree, tip.id, old.message, author=old)


def failure_in_words(check: CheckResult) -> str:
    tests = f": {listed(check.failed_tests, 3, ', ')}" if check.failed_tests else ""
    return f"`{shortened(check.command, 100)}` {check.outcome}{tests}"


def _name_of(commit: LoggedCommit) -> str:
    subject = commit.message.partition("\n")[0]
    return f'the commit "{shortened(subject, 80)}"'
