"""The files of one repository in a commit's workspace: the project's, or a submodule's."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from adapters.git.files import remove_file
from adapters.git.plumbing import GitFailed
from adapters.git.private_index import Change, Entry, PrivateIndex
from adapters.git.removing import remove_tree
from adapters.git.repository import SUBMODULE, ask_git, common_git_folder, is_top
from adapters.git.shared_clones import detach_shared_clone
from adapters.git.worktrees import commit_of
from cw_tui.engine.workspace.bytecode import remove_bytecode
from cw_tui.engine.workspace.concurrency import off_the_loop, together
from cw_tui.engine.workspace.listing import NEVER_COPIED
from cw_tui.engine.workspace.mirror import is_real_folder
from cw_tui.engine.workspace.overlay import Overlay
from cw_tui.engine.workspace.scanner import Scanner, WorkFilter, is_ignore_file, is_submodule
from cw_tui.engine.workspace.workspace import Workspace

_Result = TypeVar("_Result")


class CapturedWork(NamedTuple):
    tree: str
    """In the owner's repository."""
    stranded: list[str]
    """Submodules and nested repositories with changes that the tree cannot hold."""


class Checkout:
    """Its private index follows the files on disk. Paths are from its own top."""

    def __init__(self, workspace: Workspace, only_work: WorkFilter, git_folder: Path, path: str = "") -> None:
        """`git_folder` is the owner's, and `path` that of a submodule, from the top of the project."""
        self._workspace = workspace
        self._only_work = only_work
        self._path = path
        self.top = workspace.top / path
        self._owners_top = workspace.original.top / path
        state = workspace.home / "checkouts" / hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
        state.parent.mkdir(parents=True, exist_ok=True)
        self.index = PrivateIndex(git_folder, self.top, state.with_suffix(".index"))
        self.overlay = Overlay(state.with_suffix(".json"), self.index, workspace)
        self.scanner = Scanner(self.index, only_work)
        self._submodules: dict[str, Checkout] = {}

    async def _submodule(self, path: str, commit: str) -> Checkout | None:
        """None if the owner has not checked it out, or lacks that commit."""
        if not is_top(self._owners_top / path):
            return None
        if path not in self._submodules:
            git_folder = await common_git_folder(self._owners_top / path)
            full_path = os.path.join(self._path, path)
            self._submodules[path] = Checkout(self._workspace, self._only_work, git_folder, full_path)
        submodule = self._submodules[path]
        return submodule if await submodule.index.has_commit(commit) else None

    async def with_submodules(self) -> list[Checkout]:
        """Itself, and those that are filled."""
        found = [self]
        for path, commit in self.overlay.submodules.items():
            submodule = await self._submodule(path, commit)
            if submodule and is_real_folder(str(submodule.top)):
                found += await submodule.with_submodules()
        return found

    async def files_of(self, tree: str) -> set[str]:
        """The full paths that the files of a tree and of its submodules get."""
        owners = PrivateIndex(self.index.git_folder, self._owners_top, self.index.file)
        entries = await owners.entries_of(tree)
        prefix = f"{self.top}{os.sep}"
        files = {prefix + path for path, entry in entries.items() if entry.mode != SUBMODULE}
        for path in (path for path, entry in entries.items() if entry.mode == SUBMODULE):
            submodule = await self._submodule(path, entries[path].id)
            if submodule:
                files |= await submodule.files_of(entries[path].id)
        return files

    async def reset(self, commit: str, *, keeps_setup: bool) -> list[str]:
        """After all other files have been deleted. Returns the submodules whose commit the owner lacks."""
        if not keeps_setup:
            self.overlay.forget_setup()
        await self._repairing(commit, partial(self._reset_files, commit))
        unfilled = []
        for path, recorded in self.overlay.submodules.items():
            submodule = await self._submodule(path, recorded)
            if submodule:
                unfilled += await submodule.reset(recorded, keeps_setup=keeps_setup)
                await detach_shared_clone(self._owners_top / path, submodule.top, recorded)
            elif is_top(self._owners_top / path):
                unfilled.append(os.path.join(self._path, path))
        return unfilled

    async def _reset_files(self, commit: str) -> None:
        changed = await self.overlay.read(commit)
        if any(os.path.basename(path) == ".gitattributes" for path in changed):  # any line ending may be wrong now
            self.index.file.unlink(missing_ok=True)
        await self.index.check_out(await self.overlay.tree_for_disk())

    async def _repairing(self, tree: str, work: Callable[[], Awaitable[_Result]]) -> _Result:
        """If git fails, it starts again from that tree: the index may be damaged, or git may have pruned its files."""
        self.index.unlock()
        if self.index.file.exists():
            with contextlib.suppress(GitFailed):
                return await work()
            self.index.file.unlink(missing_ok=True)
            self.overlay.read_all_next_time()
        await self.index.load(tree)
        return await work()

    async def switch(self, tree: str, head: str) -> None:
        await self._repairing(head, partial(self._switch_files, tree, head))
        for path, recorded in self.overlay.submodules.items():
            submodule = await self._submodule(path, recorded)
            if submodule:
                submodule.top.mkdir(parents=True, exist_ok=True)
                await submodule.switch(recorded, recorded)
                await detach_shared_clone(self._owners_top / path, submodule.top, recorded)

    async def _switch_files(self, tree: str, head: str) -> None:
        nested, _ = await together(self._scan(head, {}), self.overlay.read(tree))
        wanted = await self.overlay.tree_for_disk()
        changes = await self.index.changes_since(wanted)
        if changes:
            await off_the_loop(lambda: remove_bytecode(self.top, changes))
            await self.index.check_out(wanted)
        if nested or any(map(_may_uncover_files, changes.items())):
            await self._remove_new_files()

    async def _remove_new_files(self) -> None:
        paths = await self.scanner.new_work()
        await off_the_loop(lambda: self._remove(paths))
        if any(map(is_ignore_file, paths)):
            await self._remove_new_files()

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            remove_tree(self.top / path)
            remove_file(self.top, path)  # for the folders that are now empty

    async def scan(self) -> None:
        await self._repairing(self.overlay.tree, partial(self._scan, self.overlay.tree, {}))

    async def _scan(self, base: str, staged: Mapping[str, Change]) -> list[str]:
        return await self.scanner.scan(base, self.overlay.submodules, staged)

    async def capture(self, base: str, leave_out: Collection[str], staged: Mapping[str, Change]) -> CapturedWork:
        """`staged` is how the agent's own index differs from `base`."""
        return await self._repairing(base, partial(self._capture, base, leave_out, staged))

    async def _capture(self, base: str, leave_out: Collection[str], staged: Mapping[str, Change]) -> CapturedWork:
        nested = await self._scan(base, staged)
        tree, changes = await together(self.index.write_tree(), self.index.changes_since(base))
        submodules, stranded_submodules = await self._capture_submodules(changes)
        stranded = [path for path in (*nested, *stranded_submodules) if not _is_within(path, leave_out)]
        as_in_base = {*leave_out, *stranded}
        changes |= submodules
        left = {path for path in changes if path in NEVER_COPIED or _is_within(path, as_in_base)}
        entries = await self.overlay.without_overlay({path: changes[path] for path in changes.keys() - left})
        entries |= {path: changes[path].old for path in left}
        corrections = {
            path: entry for path, entry in entries.items() if entry != changes[path].new or path in submodules
        }
        if corrections:
            with self.index.draft() as draft:
                await draft.put(corrections)
                tree = await draft.write_tree()
        return CapturedWork(tree, sorted(stranded))

    async def _capture_submodules(self, changes: Mapping[str, Change]) -> tuple[dict[str, Change], list[str]]:
        """Those that are now at another commit, and those that are stranded."""
        moved = {}
        stranded = []
        for path, recorded in self.overlay.submodules.items():
            folder = self.top / path
            if not is_real_folder(str(folder)) or not os.listdir(folder):
                continue
            head = await commit_of(folder, "HEAD") or recorded
            if not await self._is_plain_checkout(path, head, recorded):
                stranded.append(path)
            elif head != recorded:
                old = changes[path].old if path in changes else Entry(SUBMODULE, recorded)
                moved[path] = Change(old, Entry(SUBMODULE, head))
        return moved, stranded

    async def _is_plain_checkout(self, path: str, head: str, recorded: str) -> bool:
        """Whether the submodule's files are those of a commit that the owner can check out."""
        submodule = await self._submodule(path, head)
        if submodule:
            work = await submodule.capture(head, (), {})
            return not work.stranded and not await submodule.index.changes_between(head, work.tree)
        folder = self.top / path  # the agent or setup has fetched it
        return head == recorded and is_top(folder) and not await ask_git(folder, "status", "--porcelain")


def _may_uncover_files(changed: tuple[str, Change]) -> bool:
    path, change = changed
    return is_ignore_file(path) or is_submodule(change.new)


def _is_within(path: str, places: Collection[str]) -> bool:
    return any(path == place or path.startswith(f"{place.rstrip('/')}/") for place in places)
