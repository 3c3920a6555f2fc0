"""The throw-away copy in which the reviewer works."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace

# Agents take these as instructions, rights or hooks, and the agent under review could have written them.
AGENT_FILES = {
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules"),
    *(".agents", ".claude", ".codex", ".cursor", ".dsh", ".gemini", ".opencode"),
    *(".mcp.json", "opencode.json", "opencode.jsonc"),
}
NOT_SEARCHED = {".git", "node_modules", "site-packages"}


@contextlib.asynccontextmanager
async def review_copy(original: Original, folder: Path) -> AsyncIterator[Workspace]:
    """Nothing that an earlier review wrote is in it. Raises OSError if it cannot be made."""
    with first_free(folder) as home:
        workspace = Workspace(home, original)
        await workspace.reset()
        await asyncio.to_thread(_remove_withheld_files, workspace.top)
        yield workspace


def _remove_withheld_files(top: Path) -> None:
    for parent, folders, files in os.walk(top):
        for name in filter(_is_withheld, files):
            Path(parent, name).unlink()
        for name in AGENT_FILES.intersection(folders):
            path = Path(parent, name)
            if path.is_symlink():
                path.unlink()
            else:
                shutil.rmtree(path)
        folders[:] = [name for name in folders if name not in NOT_SEARCHED]


def _is_withheld(name: str) -> bool:
    return name in AGENT_FILES or name == ".env" or name.startswith(".env.")
