"""Work that goes back to its agent before any check has run."""

from __future__ import annotations

from pathlib import Path

from adapters.git.merging import files_with_new_markers
from adapters.git.repository import ask_git, ask_git_for_list
from cw_tui.core.backlog.task import Attempt
from cw_tui.core.judging.verdict import Verdict
from cw_tui.engine.backlog import task_whips
from cw_tui.engine.backlog.checking import CheckingWorkspace
from cw_tui.engine.backlog.merge_queue import Work
from cw_tui.engine.workspace.disk_tree import read_text


async def objection_to(work: Work, attempt: Attempt, workspace: CheckingWorkspace) -> Verdict | None:
    top = workspace.owners_top
    marked = await files_with_new_markers(top, work.base.tree, work.commit.tree, attempt.conflict_paths)
    if marked:
        return task_whips.remove_markers(marked)
    for file in workspace.files.owners_env_files:
        text = read_text(file)
        copies = await _copies_of(file, top, work) if workspace.mask(text) != text else []
        if copies:
            return task_whips.remove_secrets(copies)
    return None


async def _copies_of(file: Path, top: Path, work: Work) -> list[str]:
    blob = await ask_git(top, "hash-object", "--", str(file))
    options = ("-r", "-z", "--name-only", "--diff-filter=AM", f"--find-object={blob}")
    return await ask_git_for_list(top, "diff-tree", *options, work.base.tree, work.commit.tree)
