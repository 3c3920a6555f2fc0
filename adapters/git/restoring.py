"""Restoring files, and backing up whatever that replaces."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from adapters.git.checkpoints import Checkpoints
from adapters.git.files import LINK, find_obstacle, remove_file, write_file
from adapters.git.index import LARGE_FILE
from adapters.git.plumbing import batches
from adapters.git.trees import TreeEntry

LARGE_COPIES = 256 << 20
"""How much cw copies of a checkpoint's large files, and the largest file that a rewind replaces."""


class FileVersion(NamedTuple):
    mode: str
    id: str
    permissions: int | None = None
    """None leaves them as they are."""
    modified_ns: int | None = None
    """Set only for a large file, which checkpoints know by its time."""


@dataclass
class FileVersions:
    """Some paths as they were at one moment."""

    versions: dict[str, FileVersion | None] = field(default_factory=dict)
    """None where there was no file."""
    folders: dict[str, int] = field(default_factory=dict)
    """The permissions of the folders that they lay in."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FileVersions:
        versions = {path: FileVersion(*fields) if fields else None for path, fields in stored["versions"].items()}
        return cls(versions, stored["folders"])

    @property
    def ids(self) -> set[str]:
        return {version.id for version in self.versions.values() if version}


@dataclass
class CheckpointExtras:
    """What a checkpoint's tree cannot hold: private permissions, and copies of the large files."""

    permissions: dict[str, int] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)
    large: dict[str, Sequence[Any]] = field(default_factory=dict)
    """The `FileVersion` of each large file, by the id and the path that the tree has for it."""

    @classmethod
    async def of(cls, checkpoints: Checkpoints, tree: str) -> CheckpointExtras:
        """Call it while the folder is as `tree` has it."""
        root = checkpoints.root
        entries = await checkpoints.entries(tree)
        files = [path for path, entry in entries.items() if entry.mode != LINK]
        extras = cls(
            permissions=_private_permissions(root, files),
            folders=_private_permissions(root, _folders_above(entries)),
        )
        large = [path for path, entry in entries.items() if not entry.stored and os.access(root / path, os.R_OK)]
        copies = await _back_up(checkpoints, _smallest_that_fit(LARGE_COPIES, root, large))
        for path, version in copies.versions.items():
            if version:
                extras.large[f"{entries[path].id} {path}"] = version
        return extras

    @property
    def ids(self) -> set[str]:
        return {FileVersion(*fields).id for fields in self.large.values()}

    def version_of(self, path: str, entry: TreeEntry, *, with_permissions: bool) -> FileVersion | None:
        if entry.stored:
            permissions = self.permissions.get(path) if with_permissions else None
            return FileVersion(entry.mode, entry.id, permissions)
        fields = self.large.get(f"{entry.id} {path}")
        return FileVersion(*fields) if fields else None


class SkipReason(StrEnum):
    """Why a file was not restored."""

    NO_COPY = "cw has no copy of so large or unreadable a file"
    LARGE = "it is large or unreadable, and stays as it is"
    IGNORED = "git ignores it now, so it stays as it is"
    BLOCKED = "other files are in its way"


class Restorer:
    """One rewind of one folder. Before it changes a file, it calls `remember` with all that it replaces."""

    def __init__(self, checkpoints: Checkpoints, remember: Callable[[FileVersions], Awaitable[None]]) -> None:
        self._checkpoints = checkpoints
        self._root = checkpoints.root
        self._remember = remember
        self._replaced = FileVersions()
        self.restored: set[str] = set()
        self.removed: set[str] = set()
        self.left: dict[str, SkipReason] = {}
        """The files that could not be restored."""

    async def to_checkpoint(self, tree: str, extras: CheckpointExtras) -> None:
        """Ignored files, new large files and `.git` stay as they are."""
        wanted = await self._checkpoints.entries(tree)
        before = await self._current_entries()
        # The ignore rules go first: what either state ignores may be the owner's, such as a `.env`.
        gitignores = {path for path in wanted.keys() | before.keys() if PurePosixPath(path).name == ".gitignore"}
        await self.to_files(self._plan(gitignores, wanted, before, extras))

        after = await self._current_entries()
        current = {path: entry for path, entry in after.items() if path in before or entry == wanted.get(path)}
        await self.to_files(self._plan(wanted.keys() | current.keys(), wanted, current, extras))

    async def to_files(self, wanted: FileVersions) -> None:
        too_large = {path for path in wanted.versions if self._is_impossible_to_back_up(path)}
        self.left |= dict.fromkeys(too_large, SkipReason.LARGE)
        current = await _back_up(self._checkpoints, wanted.versions.keys() - too_large)
        replaced = {path: version for path, version in current.versions.items() if version != wanted.versions[path]}
        if not replaced:
            return
        # Of a file that is replaced twice, the first version is the one to keep.
        self._replaced = FileVersions(replaced | self._replaced.versions, current.folders | self._replaced.folders)
        await self._remember(self._replaced)
        await self._apply({path: wanted.versions[path] for path in replaced})
        for folder, permissions in wanted.folders.items():
            was_just_made = folder not in current.folders and _is_folder(self._root, folder)
            if was_just_made:
                (self._root / folder).chmod(permissions)

    async def _current_entries(self) -> dict[str, TreeEntry]:
        return await self._checkpoints.entries(await self._checkpoints.snapshot())

    def _plan(
        self,
        paths: set[str],
        wanted: Mapping[str, TreeEntry],
        current: Mapping[str, TreeEntry],
        extras: CheckpointExtras,
    ) -> FileVersions:
        """What to write and remove. The paths that have to stay as they are go to `left`."""
        plan = FileVersions(folders=extras.folders)
        for path in paths:
            then = wanted.get(path)
            now = current.get(path)
            is_no_longer_private = path in extras.permissions and _is_readable_by_all(self._root, path)
            if then == now and not is_no_longer_private:
                self.left.pop(path, None)
                continue
            version = self._version_to_restore(path, then, now, extras, is_no_longer_private=is_no_longer_private)
            if isinstance(version, SkipReason):
                self.left[path] = version
            else:
                plan.versions[path] = version
        return plan

    def _version_to_restore(
        self,
        path: str,
        then: TreeEntry | None,
        now: TreeEntry | None,
        extras: CheckpointExtras,
        *,
        is_no_longer_private: bool,
    ) -> FileVersion | SkipReason | None:
        """None if the file is to be removed."""
        if now is None and _is_file_or_link(self._root, path):
            return SkipReason.IGNORED
        if then is None:
            is_large = now is not None and not now.stored
            return SkipReason.LARGE if is_large else None
        version = extras.version_of(path, then, with_permissions=now is None or is_no_longer_private)
        return version or SkipReason.NO_COPY

    async def _apply(self, versions: Mapping[str, FileVersion | None]) -> None:
        """Removes first, since a file may be in the way of another."""
        to_write = {}
        for path, version in versions.items():
            if version is None:
                remove_file(self._root, path)
                self.removed.add(path)
            else:
                to_write[path] = version
        for batch in batches(sorted(to_write)):
            await self._write({path: to_write[path] for path in batch})

    async def _write(self, versions: Mapping[str, FileVersion]) -> None:
        entries = {path: TreeEntry(version.mode, version.id) for path, version in versions.items()}
        files = await self._checkpoints.read(entries)
        for path, file in files.items():
            _remove_empty_folders_at(self._root, path)
            if find_obstacle(self._root, path) or _is_folder(self._root, path):
                self.left[path] = SkipReason.BLOCKED
                continue
            version = versions[path]
            write_file(self._root, path, file, version.permissions)
            if version.modified_ns:
                os.utime(self._root / path, ns=(version.modified_ns, version.modified_ns))
            self.left.pop(path, None)
            self.restored.add(path)

    def _is_impossible_to_back_up(self, path: str) -> bool:
        file = self._root / path
        if not _is_file_or_link(self._root, path) or file.is_symlink():
            return False
        return file.stat().st_size > LARGE_COPIES or not os.access(file, os.R_OK)


async def _back_up(checkpoints: Checkpoints, paths: Iterable[str]) -> FileVersions:
    """Stores these paths as they are now."""
    root = checkpoints.root
    backup = FileVersions(dict.fromkeys(paths))
    folders = [folder for folder in _folders_above(backup.versions) if _is_folder(root, folder)]
    backup.folders = _permissions(root, folders)
    existing = [path for path in backup.versions if _is_file_or_link(root, path)]
    entries = await checkpoints.store_any_size(existing)
    for path, entry in entries.items():
        status = (root / path).lstat()
        modified_ns = status.st_mtime_ns if status.st_size > LARGE_FILE else None
        backup.versions[path] = FileVersion(entry.mode, entry.id, stat.S_IMODE(status.st_mode), modified_ns)
    return backup


def _smallest_that_fit(bytes_left: int, root: Path, paths: Iterable[str]) -> list[str]:
    by_size = sorted(((root / path).stat().st_size, path) for path in paths)
    chosen = []
    for size, path in by_size:
        bytes_left -= size
        if bytes_left < 0:
            break
        chosen.append(path)
    return chosen


def _folders_above(paths: Iterable[str]) -> set[str]:
    parents = {path.rpartition("/")[0] for path in paths} - {""}
    if not parents:
        return set()
    return parents | _folders_above(parents)


def _permissions(root: Path, paths: Iterable[str]) -> dict[str, int]:
    permissions = {}
    for path in paths:
        with contextlib.suppress(OSError):
            permissions[path] = stat.S_IMODE(os.lstat(f"{root}/{path}").st_mode)
    return permissions


def _private_permissions(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Those of the paths that not everybody may read."""
    return {path: mode for path, mode in _permissions(root, paths).items() if not mode & stat.S_IROTH}


def _is_readable_by_all(root: Path, path: str) -> bool:
    return _is_file_or_link(root, path) and not _private_permissions(root, [path])


def _is_file_or_link(root: Path, path: str) -> bool:
    if find_obstacle(root, path):
        return False
    return (root / path).is_symlink() or (root / path).is_file()


def _is_folder(root: Path, path: str) -> bool:
    if find_obstacle(root, path):
        return False
    return (root / path).is_dir() and not (root / path).is_symlink()


def _remove_empty_folders_at(root: Path, path: str) -> None:
    """A folder in a file's place is removed if it holds nothing but empty folders."""
    if not _is_folder(root, path):
        return
    with contextlib.suppress(OSError):
        for folder, _, _ in os.walk(root / path, topdown=False):
            os.rmdir(folder)
