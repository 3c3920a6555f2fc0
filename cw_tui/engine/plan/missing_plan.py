"""A plan that is gone after a turn: the agent may have moved it, or `git clean` may have taken it."""

from __future__ import annotations

import contextlib
from pathlib import Path

from adapters.errors import Problem
from adapters.files import write_atomically
from adapters.git.checkpoints import Checkpoints
from adapters.git.repository import ask_git, is_top, top_of
from cw_tui.config.plan_file import read_plan
from cw_tui.core.plan.plan import parse_plan

_MOST_CANDIDATES = 50
_SECONDS_TO_NOTICE = 2


class PlanFinder:
    def __init__(self, checkpoints: Checkpoints, copy: Path) -> None:
        self._checkpoints = checkpoints
        self._copy = copy

    def keep(self, text: str) -> None:
        with contextlib.suppress(OSError):  # a full disk is reported where it matters more
            self._copy.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._copy, text)

    async def find(self, path: Path, since: str) -> Path:
        """Where the plan is now, among the files added `since` that tree. One that no commit holds is written again."""
        if not self._copy.is_file():
            return path
        text = self._copy.read_text(encoding="utf-8")
        moved = await self._moved(path, text, since)
        if moved:
            return moved
        if await self._is_uncommitted(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text)
        return path

    async def _moved(self, path: Path, text: str, since: str) -> Path | None:
        tasks = {task.text for task in parse_plan(text).tasks}
        for file in await self._candidates(path, since):
            with contextlib.suppress(Problem):
                shares_a_task = not tasks.isdisjoint(task.text for task in read_plan(file)[1].tasks)
                if shares_a_task or file.name == path.name:
                    return file
        return None

    async def _candidates(self, path: Path, since: str) -> list[Path]:
        """New files of the same type, those of the same name first."""
        changes = await self._checkpoints.changes(since, await self._checkpoints.snapshot())
        files = [self._checkpoints.root / name for name, change in changes.items() if change == "A"]
        files += await self._ignored_namesakes(path)
        files.sort(key=lambda file: file.name != path.name)
        return [file for file in files if file.suffix == path.suffix][:_MOST_CANDIDATES]

    async def _ignored_namesakes(self, path: Path) -> list[Path]:
        """Those that have changed or moved since cw last saw the plan."""
        root = self._checkpoints.root
        since = self._copy.stat().st_mtime - _SECONDS_TO_NOTICE
        ignored = ("--others", "--ignored", "--exclude-standard")
        listing = await ask_git(root, "ls-files", "-z", *ignored, "--", f"*/{path.name}")
        files = (root / name for name in listing.split("\0") if name)
        return [file for file in files if file.is_file() and file.stat().st_ctime > since]

    async def _is_uncommitted(self, path: Path) -> bool:
        root = self._checkpoints.root
        if not (is_top(top_of(root)) and path.is_relative_to(top_of(root))):
            return False
        return not await ask_git(root, "ls-tree", "--name-only", "HEAD", "--", str(path))
