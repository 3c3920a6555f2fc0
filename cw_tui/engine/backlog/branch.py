"""The branch that tasks land on. It moves only by compare-and-swap."""

from __future__ import annotations

import asyncio
import re
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.git.commits import Commit, LoggedCommit, find_commit, log
from adapters.git.plumbing import GitFailed
from adapters.git.refs import refs_under
from adapters.git.repository import ask_git, git_without_hooks
from adapters.git.worktrees import checkout_of, rebasing_in
from cw_tui.core.backlog.commit_message import FINGERPRINT_TRAILER

MARKS = "refs/cw/branches"
"""Where cw has last put the branch of the same name."""
BASES = "refs/cw/bases"
"""The owner's commit that it stands on."""
OLD_TIPS = "refs/cw/old"
_IN_THE_REFLOG = "cw"


def default_branch(task_file: Path) -> str:
    slug = re.sub(r"[\W_]+", "-", task_file.stem.lower()).strip("-")
    return f"cw/{slug or 'tasks'}"


async def task_commits(top: Path, *revisions: str) -> list[LoggedCommit]:
    return await log(top, "--fixed-strings", f"--grep={FINGERPRINT_TRAILER}: ", *revisions)


class Branch:
    def __init__(self, top: Path, name: str, start: str) -> None:
        """Until it is created, it stands at the commit `start`."""
        self.top = top
        self.name = name
        self.ref = f"refs/heads/{name}"
        self.start = start
        self.moving = asyncio.Lock()
        """Held from reading the tip to replacing it."""
        self.followed_tip = ""
        """The last one that the tasks' states were in step with."""
        self._mark = f"{MARKS}/{name}"
        self._base = f"{BASES}/{name}"

    async def require_ours(self) -> None:
        if await ask_git(self.top, "check-ref-format", "--branch", self.name) != self.name:
            raise UsageProblem(f'"{self.name}" cannot be the name of a branch. Choose another with --branch.')
        for other in await refs_under(self.top, "refs/heads"):
            if other.startswith(f"{self.name}/") or self.name.startswith(f"{other}/"):
                raise Problem(f"git cannot have a branch {self.name} beside {other}. Name another with --branch.")
        if await self.exists() and not await self.is_ours():
            raise Problem(f"The branch {self.name} exists, and is not cw's. Rename it, or name another with --branch.")

    async def is_ours(self) -> bool:
        """The mark outlives the branch, and the owner may since have made another of that name."""
        last = await self.last_written_tip()
        if last is None:
            return False
        if last == await self.tip():
            return True
        reflog = await ask_git(self.top, "log", "--walk-reflogs", "--format=%gs", self.ref, "--")
        return _IN_THE_REFLOG in reflog.splitlines() or bool(await task_commits(self.top, self.ref, "--not", "HEAD"))

    async def exists(self) -> bool:
        return await find_commit(self.top, self.ref) is not None

    async def tip(self) -> Commit:
        """A branch that was deleted in mid-run goes on from where cw last put it."""
        for name in (self.ref, self._mark, self.start):
            commit = await find_commit(self.top, name)
            if commit:
                return commit
        raise Problem(f"The branch {self.name} and its start are gone from {self.top}. Begin anew with --fresh.")

    async def last_written_tip(self) -> Commit | None:
        return await find_commit(self.top, self._mark)

    async def checked_out_in(self) -> Path | None:
        folder = await checkout_of(self.top, self.name) or await rebasing_in(self.top, self.name)
        return folder if folder and folder.exists() else None

    async def base(self) -> Commit | None:
        return await find_commit(self.top, self._base)

    async def stand_on(self, base: Commit) -> None:
        self.start = base.id
        if await self.exists():
            await self._update_refs(f"update {self._base} {base.id}")

    async def create(self) -> None:
        if await self.exists():
            return
        async with self.moving:
            tip = await self.tip()
            await self.move(tip.id, tip.id)
            await self._update_refs(f"update {self._base} {self.start}")

    async def move(self, old: str, new: str) -> bool:
        """False if it is no longer at `old`. Raises `Problem`."""
        expected = old if await self.exists() else "0" * len(old)
        try:
            await self._update_refs(f"update {self.ref} {new} {expected}", f"update {self._mark} {new}")
        except GitFailed as failure:
            now = await find_commit(self.top, self.ref)
            if now and now.id != expected:
                return False
            raise Problem(f"git cannot move the branch {self.name}: {failure.cause}") from failure
        self.followed_tip = new
        return True

    async def keep_tip(self, tip: str) -> str:
        """Before the branch is rebuilt. Returns the ref."""
        ref = f"{OLD_TIPS}/{tip[:12]}"
        await self._update_refs(f"update {ref} {tip}")
        return ref

    async def start_anew(self) -> None:
        """For a branch that the owner has deleted. What it held stays reachable."""
        last = await self.last_written_tip()
        if last:
            await self.keep_tip(last.id)
            await self._update_refs(f"delete {self._mark}")

    async def _update_refs(self, *updates: str) -> None:
        """All or none. Git is left to finish, since a killed one would leave its locks."""
        text = "".join(f"{update}\n" for update in updates)
        arguments = ("update-ref", "-m", _IN_THE_REFLOG, "--stdin")
        await asyncio.shield(git_without_hooks(self.top, *arguments, stdin=text.encode()))
