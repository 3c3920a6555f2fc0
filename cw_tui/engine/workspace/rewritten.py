"""Tracked files in which a worktree has its own paths in place of the owner's. Git must never see those paths."""

from __future__ import annotations

import os

from adapters.git import worktrees
from cw_tui.engine.workspace.relocation import Relocation
from cw_tui.engine.workspace.workspace import Workspace


async def stage_with_owners_paths(workspace: Workspace) -> None:
    """Git does not look at these files, so an edit to one reaches a commit only through this."""
    relocation = workspace.relocation
    contents = {}
    for copy in workspace.rewritten:
        name = copy.relative_to(workspace.top).as_posix()
        original = workspace.original.top / name
        if copy.is_file() and not copy.is_symlink():
            as_it_was = original.read_bytes() if original.is_file() else b""
            contents[name] = _restored(copy.read_bytes(), as_it_was, relocation)
    await worktrees.stage_hidden(workspace.top, contents)


def _restored(content: bytes, original: bytes, relocation: Relocation) -> bytes:
    """A line that nobody has edited gets the owner's own spelling again."""
    as_written = dict(zip(relocation.in_file(original).split(b"\n"), original.split(b"\n"), strict=False))
    back = relocation.reversed()
    lines = (as_written.get(line) or os.fsencode(back.in_text(os.fsdecode(line))) for line in content.split(b"\n"))
    return b"\n".join(lines)
