"""The commit that a merge would put the owner's branch on, and its verification. No branch moves here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import Commit, LoggedCommit, is_ancestor, owners_merge_commit, parents_of
from adapters.git.merging import merge
from cw_tui.client.backlog.view import BacklogView
from cw_tui.config.backlog import with_workers
from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.raw import merged
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.failures import named
from cw_tui.core.units import join_nonempty, listed
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.checking import CheckingWorkspace, CheckServices, TreeResults
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.rebuilding import CannotRebuild, Rebuilder, failure_in_words
from cw_tui.engine.ownership import dry_run_marks
from cw_tui.engine.sandbox.settings import held_to_run, require_sandbox, with_backlog_default
from cw_tui.engine.verify.service import VerifyService
from cw_tui.store.database import Store
from cw_tui.store.project import Project

_LINES_OF_OUTPUT = 15


def check_services(project: Project, view: BacklogView, config: Path | None) -> CheckServices:
    with Store(project) as store:
        loaded = held_to_run(store, view.run["id"], with_backlog_default(_settings_now(project, view, config)))
    require_sandbox(loaded.settings.sandbox, project.root)
    withhold_own_secrets(view.loaded)
    withhold_own_secrets(loaded)
    return CheckServices(project, loaded, Secrets(project.root, loaded), VerifyService(1), dry_run_marks)


def _settings_now(project: Project, view: BacklogView, config: Path | None) -> LoadedSettings:
    source = view.run["source"]
    if config is None and source and Path(source).exists():
        config = Path(source)
    if config is None and project.settings_file() is None:
        return view.loaded
    commands = load_settings(project, config).agents[0].evidence.verify or view.loaded.agents[0].evidence.verify
    flags = merged({"evidence": {"verify": commands}}, view.record.flags)
    return with_workers(load_settings(project, config, flags), view.record.found)


@dataclass(frozen=True)
class MergeBuilder:
    branch: Branch
    owners_branch: str
    workspace: CheckingWorkspace
    tasks: Backlog
    known: KnownResults = field(default_factory=KnownResults)

    async def build(self, commits: Sequence[LoggedCommit], owners_tip: Commit) -> Commit:
        """Commits stay as they were verified, up to the first gap. Those behind it are copied and verified again."""
        unbroken = await self._unbroken_start(commits, owners_tip)
        joined = await self._join(owners_tip, unbroken[-1]) if unbroken else owners_tip
        try:
            return await Rebuilder(self.workspace, self.known, self.tasks).rebuild(commits[len(unbroken) :], joined)
        except CannotRebuild as cause:
            raise Problem(
                f"Nothing is merged: on top of {self.owners_branch}, {cause} "
                "It may need a task that awaits your review in `cw inbox`. `cw drop ID` gives a task up."
            ) from None

    async def require_green(self, commit: Commit) -> None:
        await self.workspace.reset(commit)
        results = await self.known.of(commit.tree, self.workspace)
        if not results.is_green:
            raise Problem(f"Nothing is merged, since {self.owners_branch} would be red. {self._failures(results)}")

    async def _unbroken_start(self, commits: Sequence[LoggedCommit], owners_tip: Commit) -> list[LoggedCommit]:
        """The first commits, which bring nothing along but each other."""
        lacking = await parents_of(self.branch.top, commits[-1].id, "--not", owners_tip.id)
        wanted = {commit.id for commit in commits}
        for position, commit in enumerate(commits):
            parent = next(iter(lacking[commit.id]), None)
            if parent in lacking and parent not in wanted:
                return list(commits[:position])
        return list(commits)

    async def _join(self, ours: Commit, theirs: LoggedCommit) -> Commit:
        top = self.branch.top
        if await is_ancestor(top, ours.id, theirs.id):
            return Commit(theirs.id, theirs.tree)
        tree, conflicts = await merge(top, ours.id, theirs.id)
        name = self.branch.name
        if conflicts:
            raise Problem(
                f"Nothing is merged, since {name} conflicts with {self.owners_branch} in {listed(conflicts, 5, ', ')}. "
                f"Settle it with `git merge {name}`, and then `cw merge` ticks the tasks. `cw drop ID` gives one up."
            )
        return await owners_merge_commit(top, tree, ours.id, theirs.id, f"Merge branch '{name}'\n")

    def _failures(self, results: TreeResults) -> str:
        red = [check for check in results.checks if not check.passed]
        sentences = [f"{failure_in_words(check)}." for check in red]
        tests = {*results.failing, *(test for check in red for test in check.failed_tests)}
        if tests:
            sentences.append(f"These tests fail, and are not in evidence.known_failures: {named(tests)}.")
        sentences.append('Commit a fix, ask for one with `cw answer ID "text"`, or give a task up with `cw drop ID`.')
        output = red[0].output.strip().splitlines()[-_LINES_OF_OUTPUT:] if red else []
        return join_nonempty("\n", " ".join(sentences), *output)
