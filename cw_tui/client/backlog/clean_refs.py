"""The branches and refs that backlog runs leave in the owner's repository."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.git.commits import Commit, find_commit
from adapters.git.plumbing import GitFailed
from adapters.git.refs import refs_under
from adapters.git.repository import git_without_hooks
from adapters.git.worktrees import checkout_of, delete_ref
from cw_tui.client.backlog.clean_receipt import Receipt
from cw_tui.client.backlog.merge_choice import commits_to_bring
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import shortened
from cw_tui.engine.backlog.branch import BASES, MARKS, OLD_TIPS, Branch

_TASK_REFS = "refs/cw/tasks"


@dataclass(frozen=True)
class RefCleaner:
    top: Path
    owners_tips: Sequence[Commit]
    """Work is merged if any of these has it."""
    receipt: Receipt
    is_shared: bool
    """Another project has backlogs in this repository, so what the store does not know may be that one's."""

    async def clean_branches(self, known: Collection[str]) -> None:
        for name, last_tip in (await refs_under(self.top, MARKS)).items():
            if name in known or not self.is_shared:
                await self._clean_branch(name, last_tip)

    async def clean_task_refs(self, tasks: Mapping[str, Task]) -> None:
        """`tasks` are by the keys of their attempts, of any run, and each as it is now."""
        for key, commit in (await refs_under(self.top, _TASK_REFS)).items():
            ref = f"{_TASK_REFS}/{key}"
            task = tasks.get(key)
            if task is None:
                await self._clean_unknown(ref, commit)
            elif task.state == "merged":
                await self._remove_merged(ref)
            elif task.state == "landed":  # the branch has its work, and is named for it
                if self.receipt.force:
                    await self._remove_merged(ref)
            elif self.receipt.gives_up(f'the work on task {task.id} ("{shortened(task.title, 50)}"), {ref}'):
                await delete_ref(self.top, ref)

    async def clean_old_tips(self) -> None:
        for name, commit in (await refs_under(self.top, OLD_TIPS)).items():
            await self._clean_unknown(f"{OLD_TIPS}/{name}", commit)

    async def _clean_branch(self, name: str, last_tip: Commit) -> None:
        tip = await find_commit(self.top, f"refs/heads/{name}")
        if tip and not await Branch(self.top, name, "").is_ours():
            tip = None
        folder = tip and await checkout_of(self.top, name)
        if folder:
            self.receipt.kept.append(f"the branch {name}, which is checked out in {folder}")
            return
        is_merged = await self._is_merged(tip or last_tip)
        what = f"the branch {name}" if tip else f"the last tip of the deleted branch {name}, {MARKS}/{name}"
        if not (is_merged or self.receipt.force):
            self.receipt.unmerged.append(what)
            return
        try:
            if tip:  # unlike `update-ref`, this knows of a rebase or a bisection in any worktree
                await git_without_hooks(self.top, "branch", "--delete", "--force", "--", name)
        except GitFailed as failure:
            self.receipt.kept.append(f"{what} ({failure.cause})")
            return
        await delete_ref(self.top, f"{BASES}/{name}")
        await delete_ref(self.top, f"{MARKS}/{name}")
        if not is_merged:
            self.receipt.unmerged.append(f"{what}, which was at {(tip or last_tip).id[:7]}")
        elif tip:
            self.receipt.branches.append(name)

    async def _clean_unknown(self, ref: str, commit: Commit) -> None:
        if await self._is_merged(commit):
            await self._remove_merged(ref)
        elif self.is_shared:
            self.receipt.kept.append(f"{ref}, which may be another project's in this repository")
        elif self.receipt.gives_up(f"earlier work, {ref}"):
            await delete_ref(self.top, ref)

    async def _remove_merged(self, ref: str) -> None:
        await delete_ref(self.top, ref)
        self.receipt.removed["ref"] += 1

    async def _is_merged(self, commit: Commit) -> bool:
        for owners_tip in self.owners_tips:
            if not await commits_to_bring(self.top, commit, owners_tip):
                return True
        return False
