"""What a backlog needs of the owner's repository and settings. Each check raises `Problem`."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from adapters.agents import registry
from adapters.errors import Problem
from adapters.git.commits import find_commit
from adapters.git.merging import OLDEST_GIT, can_merge_trees
from adapters.git.repository import ask_git, ask_git_for_list, is_top, list_files, top_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.survey import survey
from cw_tui.engine.workspace.disk_tree import DiskTree
from cw_tui.engine.workspace.listing import NEVER_COPIED
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES, is_cache

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


async def require_repository(folder: Path) -> Path:
    """Returns its top."""
    top = top_of(folder)
    if not is_top(top):
        raise Problem(f"A backlog lands on a git branch, and {folder} is in no repository. Run `git init` and commit.")
    if not await can_merge_trees(top):
        raise Problem(f"A backlog needs git {'.'.join(map(str, OLDEST_GIT))} or later. Upgrade git.")
    if not await find_commit(top, "HEAD"):
        raise Problem(f"The repository {top} has no commit yet, and the tasks start from one. Commit first.")
    return top


async def require_checked_out_branch(top: Path) -> str:
    """Returns its name."""
    git_folder = top / await ask_git(top, "rev-parse", "--git-dir")
    for marker, operation in _UNDER_WAY.items():
        if (git_folder / marker).exists():
            raise Problem(f"A {operation} is in progress in {top}. Finish it, or run `git {operation} --abort`.")
    branch = await ask_git(top, "symbolic-ref", "--quiet", "HEAD")
    if not branch:
        raise Problem(f"HEAD is detached in {top}, so the work has no branch to go back to. Run `git switch BRANCH`.")
    return branch.removeprefix("refs/heads/")


def require_workers(loaded: LoadedSettings) -> None:
    if not loaded.agents[0].evidence.verify:
        raise Problem("A backlog needs a verify command, and cw found none. Name one with --verify or evidence.verify.")
    for agent in loaded.agents:
        if agent.adapter in registry.JOINING:
            raise Problem(f"{agent.adapter} cannot begin a conversation for each task. Choose another with --agent.")


async def uncommitted_files(top: Path, not_counted: Collection[Path]) -> list[str]:
    """From the top, without caches and dependencies."""
    status = await ask_git_for_list(top, "status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    paths = [line[len("XY ") :] for line in status]
    return [path for path in paths if top / path not in not_counted and not _belongs_to_a_tool(top, path)]


async def checks_among(paths: Collection[str], folder: Path, commands: Collection[str]) -> list[str]:
    """The tests, and the scripts and settings of the verify commands. `paths` are from the top."""
    top = top_of(folder)
    prefix = "".join(f"{part}/" for part in folder.relative_to(top).parts)
    files = await list_files(top)
    inside = [path.removeprefix(prefix) for path in files.tracked | files.untracked if path.startswith(prefix)]
    tree = DiskTree(folder, inside)
    layout = Layout(tree, survey(list(commands), tree))
    changed = [path for path in paths if path.startswith(prefix)]
    return [path for path in changed if layout.role(path.removeprefix(prefix), tree) is not Role.SOURCE]


def _belongs_to_a_tool(top: Path, path: str) -> bool:
    if path in NEVER_COPIED or path in DEPENDENCIES:
        return True
    return any(is_cache(str(top / folder)) for folder in Path(path).parents[:-1])
