"""Before a backlog's first whip: whether the sandbox keeps any of the owner's tests from passing."""

from __future__ import annotations

import hashlib
import json

from adapters.files import write_atomically
from adapters.git.commits import Commit, find_commit
from adapters.git.repository import ask_git_for_list
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults, throwaway_workspace
from cw_tui.engine.verify.outside import OutsideTrial, suspects
from cw_tui.engine.workspace.disk_tree import read_text


async def require_same_outside(
    workspace: CheckingWorkspace, owners_commit: str, tree: str, results: TreeResults
) -> bool:
    """`results` are those of `tree`. Raises `Problem`. True if they are out of date now.

    Only the owner's own commit runs outside, and in a workspace that no agent's code has run in.
    """
    services = workspace.services
    folder = home_folder(services.project, workspace.settings)
    files = await ask_git_for_list(folder, "ls-tree", "-rz", "--name-only", tree)
    doubtful = suspects(results.checks, workspace.settings.evidence.known_failures, files)
    commit = await find_commit(workspace.owners_top, owners_commit) if doubtful else None
    if commit is None:
        return False
    record = services.project.state_dir / "tried-outside"
    question = _digest(workspace, commit, doubtful)
    if read_text(record) == question:
        return False
    async with throwaway_workspace(services) as clean:

        async def reset() -> None:
            await clean.reset(commit)
            await clean.set_up()

        try:
            await reset()
            inside = results if tree == commit.tree else await clean.measure()
            trial = OutsideTrial(clean.runner(), clean.files.cwd, clean.commands, reset)
            have_changed = await trial.require_same_results(inside.checks, files)
        except SetupFailed:  # a task has fixed it since
            return False
    write_atomically(record, question)
    return have_changed


def _digest(workspace: CheckingWorkspace, commit: Commit, doubtful: set[str]) -> str:
    sandbox = workspace.services.loaded.settings.sandbox.model_dump()
    known_failures = workspace.settings.evidence.known_failures
    question = [commit.tree, workspace.commands, sorted(doubtful), sandbox, known_failures]
    return hashlib.sha256(json.dumps(question).encode()).hexdigest()
