"""Before a backlog's first whip: whether the sandbox keeps any of the owner's tests from passing."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from adapters.files import write_atomically
from adapters.git.commits import Commit, find_commit
from adapters.git.repository import ask_git_for_list
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults, throwaway_workspace
from cw_tui.engine.sandbox.authorship import is_owners_task_file
from cw_tui.engine.verify.outside import OutsideTrial, suspects
from cw_tui.engine.workspace.disk_tree import read_text


async def require_same_outside(
    workspace: CheckingWorkspace, owners_commit: str, task_commands: Sequence[str], tree: str, results: TreeResults
) -> bool:
    """`results` are those of `tree`. Raises `Problem`. True if they are out of date now.

    Only the owner's own commit runs outside, and in a workspace that no agent's code has run in.
    """
    commit = await find_commit(workspace.owners_top, owners_commit)
    if commit is None:
        return False
    trial = _CommitTrial(workspace, commit)
    try:
        have_changed = await trial.try_verify_commands(tree, results)
        await trial.try_task_commands(task_commands)
    except SetupFailed:  # a task has fixed it since
        return False
    return have_changed


class _CommitTrial:
    """What has been tried is remembered, so that a restart runs nothing outside again."""

    def __init__(self, workspace: CheckingWorkspace, commit: Commit) -> None:
        self._workspace = workspace
        self._commit = commit
        self._services = workspace.services
        self._folder = home_folder(self._services.project, workspace.settings)
        self._known_failures = workspace.settings.evidence.known_failures
        self._record = self._services.project.state_dir / "tried-outside"
        self._tried = {line for line in read_text(self._record).splitlines() if line.startswith(commit.tree)}

    async def try_verify_commands(self, tree: str, results: TreeResults) -> bool:
        files = await ask_git_for_list(self._folder, "ls-tree", "-rz", "--name-only", tree)
        doubtful = suspects(results.checks, self._known_failures, files)
        question = [self._workspace.commands, sorted(doubtful)]
        if not doubtful or self._is_tried(question):
            return False
        async with throwaway_workspace(self._services) as clean:
            trial = await self._trial_in(clean, clean.commands)
            inside = results if tree == self._commit.tree else await clean.measure()
            have_changed = await trial.require_same_results(inside.checks, files)
        self._remember([question])
        return have_changed

    async def try_task_commands(self, commands: Sequence[str]) -> None:
        own = [command for command in commands if command not in self._workspace.commands]
        untried = [command for command in own if not self._is_tried(command)]
        if not (untried and await is_owners_task_file(self._services.project, self._folder)):
            return
        async with throwaway_workspace(self._services) as clean:
            trial = await self._trial_in(clean, commands=())
            inside = await trial.run_all(untried, trial.runner.sandbox)
            await trial.require_same_results(list(inside.values()), files=())
        self._remember(untried)

    async def _trial_in(self, clean: CheckingWorkspace, commands: Sequence[str]) -> OutsideTrial:
        async def reset() -> None:
            await clean.reset(self._commit)
            await clean.set_up()

        await reset()
        return OutsideTrial(clean.runner(), clean.files.cwd, commands, reset)

    def _is_tried(self, question: object) -> bool:
        return self._line_for(question) in self._tried

    def _remember(self, questions: Sequence[object]) -> None:
        self._tried.update(map(self._line_for, questions))
        write_atomically(self._record, "\n".join(sorted(self._tried)))

    def _line_for(self, question: object) -> str:
        sandbox = self._services.loaded.settings.sandbox.model_dump()
        digest = hashlib.sha256(json.dumps([question, sandbox, self._known_failures]).encode()).hexdigest()
        return f"{self._commit.tree} {digest}"
