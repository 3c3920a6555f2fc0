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
        if not copy.is_file() or copy.is_symlink():
            continue
        name = copy.relative_to(workspace.top).as_posix()
        original = workspace.original.top / name
        original_content = original.read_bytes() if original.is_file() else b""
        contents[name] = with_owners_paths(copy.read_bytes(), original_content, relocation)
    await worktrees.stage_hidden(workspace.top, contents)


def with_owners_paths(content: bytes, original: bytes, relocation: Relocation) -> bytes:
    """A line that nobody has edited gets the owner's own spelling again, such as `~/shop`."""
    relocated_lines = relocation.in_file(original).split(b"\n")
    original_lines = dict(zip(relocated_lines, original.split(b"\n"), strict=False))
    reverse = relocation.reversed()

    def owners_line(line: bytes) -> bytes:
        return original_lines.get(line) or os.fsencode(reverse.in_text(os.fsdecode(line)))

    return b"\n".join(owners_line(line) for line in content.split(b"\n"))
