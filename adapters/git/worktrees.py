"""A git worktree and branch of an agent's own. This is the one thing for which cw writes to the owner's `.git`."""

from __future__ import annotations

import asyncio
from pathlib import Path
from weakref import WeakKeyDictionary

from adapters.errors import Problem
from adapters.process.commands import Finished, run
from adapters.text import one_line

CHECKOUT_SECONDS = 600

# git's own locks fail in place of waiting.
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def ensure_worktree(folder: Path, worktree: Path, branch: str) -> Path:
    """Returns `folder`'s place in the worktree. An existing worktree or branch is used as it is."""
    async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        found = await _git(folder, "rev-parse", "--show-prefix", "--verify", "--quiet", "HEAD")
        if not found.ok:
            raise Problem(
                f"worktree = true needs a git repository with a commit, and {folder} is in none. Commit first."
            )
        if not (worktree / ".git").exists():
            exists = (await _git(folder, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")).ok
            await _git(folder, "worktree", "remove", "--force", str(worktree))  # its record, if the folder was deleted
            added = await _git(folder, "worktree", "add", "--quiet", str(worktree), *([] if exists else ["-b"]), branch)
            if not added.ok:
                raise Problem(
                    f"git cannot add a worktree on {branch}: {one_line(added.stderr)}. Mend that, or rename the agent."
                )
    inner = (worktree / found.stdout.split("\n")[0]).resolve()
    inner.mkdir(parents=True, exist_ok=True)
    return inner


async def _git(folder: Path, *arguments: str) -> Finished:
    try:
        return await run(["git", *arguments], cwd=folder, timeout=CHECKOUT_SECONDS)
    except FileNotFoundError:
        raise Problem("git is not on PATH. Install it.") from None
