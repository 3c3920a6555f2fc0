"""Putting files back, and keeping whatever that replaces."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from adapters.git.checkpoints import Checkpoints, Entry
from adapters.git.files import LINK, obstacle, place, remove
from adapters.git.index import LARGE_FILE

LARGE_COPIES = 256 << 20
"""How much cw copies of a checkpoint's large files, and the largest file that a rewind replaces."""
_BATCH = 100


class Version(NamedTuple):
    mode: str
    id: str
    permissions: int | None = None
    """None leaves them as they are."""
    modified_ns: int | None = None
    """Only of a large file, which checkpoints know by its time."""


@dataclass
class Files:
    """Some paths as they were at one moment."""

    versions: dict[str, Version | None] = field(default_factory=dict)
    """None where there was no file."""
    folders: dict[str, int] = field(default_factory=dict)
    """The permissions of the folders that they lay in."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Files:
        versions = {path: version and Version(*version) for path, version in stored["versions"].items()}
        return cls(versions, stored["folders"])

    @property
    def ids(self) -> set[str]:
        return {version.id for version in self.versions.values() if version}


class Hindrance(StrEnum):
    NO_COPY = "cw has no copy of so large or unreadable a file"
    LARGE = "it is large or unreadable, and stays as it is"
    IGNORED = "git ignores it now, so it stays as it is"
    BLOCKED = "other files are in its way"


class Restoring:
    """One rewind of one folder. Before it changes a file, it calls `remember` with all that it replaces."""

    def __init__(self, checkpoints: Checkpoints, remember: Callable[[Files], Awaitable[None]]) -> None:
        self._checkpoints, self._root, self._remember = checkpoints, checkpoints.root, remember
        self._replaced = Files()
        self.restored: set[str] = set()
        self.removed: set[str] = set()
        self.left: dict[str, Hindrance] = {}

    async def to_checkpoint(self, tree: str, extras: Extras) -> None:
        """Ignored files, new large files and `.git` stay as they are."""
        wanted = await self._checkpoints.entries(tree)
        before = await self._present()
        # The ignore rules go first: what either state ignores may be the owner's, such as a `.env`.
        rules = {path for path in wanted.keys() | before.keys() if PurePosixPath(path).name == ".gitignore"}
        await self.to_files(self._steps(rules, wanted, before, extras))
        after = await self._present()
        present = {path: entry for path, entry in after.items() if path in before or entry == wanted.get(path)}
        await self.to_files(self._steps(wanted.keys() | present.keys(), wanted, present, extras))

    async def to_files(self, wanted: Files) -> None:
        too_large = {path for path in wanted.versions if _is_file(self._root, path) and not self._can_copy(path)}
        self.left |= dict.fromkeys(too_large, Hindrance.LARGE)
        present = await copy_of(self._checkpoints, wanted.versions.keys() - too_large)
        differing = {path: now for path, now in present.versions.items() if now != wanted.versions[path]}
        if not differing:
            return
        self._replaced = Files(differing | self._replaced.versions, present.folders | self._replaced.folders)
        await self._remember(self._replaced)
        for path in differing:
            if wanted.versions[path] is None:
                remove(self._root, path)
                self.removed.add(path)
        await self._write({path: version for path in sorted(differing) if (version := wanted.versions[path])})
        for folder, permissions in wanted.folders.items():
            if folder not in present.folders and _is_folder(self._root, folder):
                (self._root / folder).chmod(permissions)

    async def _present(self) -> dict[str, Entry]:
        return await self._checkpoints.entries(await self._checkpoints.snapshot())

    def _steps(
        self, paths: set[str], wanted: Mapping[str, Entry], present: Mapping[str, Entry], extras: Extras
    ) -> Files:
        steps = Files(folders=extras.folders)
        for path in paths:
            then, now = wanted.get(path), present.get(path)
            is_exposed = path in extras.permissions and _is_readable_by_all(self._root, path)
            if then == now and not is_exposed:
                self.left.pop(path, None)
            elif now is None and _is_file(self._root, path):
                self.left[path] = Hindrance.IGNORED
            elif then is None and now and not now.stored:
                self.left[path] = Hindrance.LARGE
            elif then is None:
                steps.versions[path] = None
            elif version := extras.version_of(path, then, with_permissions=now is None or is_exposed):
                steps.versions[path] = version
            else:
                self.left[path] = Hindrance.NO_COPY
        return steps

    async def _write(self, versions: Mapping[str, Version]) -> None:
        paths = list(versions)
        for start in range(0, len(paths), _BATCH):
            entries = {path: Entry(versions[path].mode, versions[path].id) for path in paths[start : start + _BATCH]}
            for path, file in (await self._checkpoints.read(entries)).items():
                if not _make_way(self._root, path):
                    self.left[path] = Hindrance.BLOCKED
                    continue
                place(self._root, path, file, versions[path].permissions)
                if moment := versions[path].modified_ns:
                    os.utime(self._root / path, ns=(moment, moment))
                self.left.pop(path, None)
                self.restored.add(path)

    def _can_copy(self, path: str) -> bool:
        file = self._root / path
        return file.is_symlink() or (file.stat().st_size <= LARGE_COPIES and os.access(file, os.R_OK))


@dataclass
class Extras:
    """What a checkpoint's tree cannot hold: private permissions, and copies of the large files."""

    permissions: dict[str, int] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)
    large: dict[str, Sequence[Any]] = field(default_factory=dict)
    """By the id and the path that the tree has for a large file, its `Version`."""

    @classmethod
    async def of(cls, checkpoints: Checkpoints, tree: str) -> Extras:
        """Call it while the folder is as `tree` has it."""
        root, entries = checkpoints.root, await checkpoints.entries(tree)
        extras = cls(folders=_private(_permissions(root, _folders_of(entries))))
        extras.permissions = _private(_permissions(root, [path for path in entries if entries[path].mode != LINK]))
        large = [path for path, entry in entries.items() if not entry.stored and os.access(root / path, os.R_OK)]
        copies = await copy_of(checkpoints, _smallest_within(LARGE_COPIES, root, large))
        extras.large = {f"{entries[path].id} {path}": version for path, version in copies.versions.items() if version}
        return extras

    @property
    def ids(self) -> set[str]:
        return {Version(*version).id for version in self.large.values()}

    def version_of(self, path: str, entry: Entry, *, with_permissions: bool) -> Version | None:
        if entry.stored:
            return Version(entry.mode, entry.id, self.permissions.get(path) if with_permissions else None)
        copy = self.large.get(f"{entry.id} {path}")
        return Version(*copy) if copy else None


async def copy_of(checkpoints: Checkpoints, paths: Iterable[str]) -> Files:
    """Stores these paths as they are now."""
    root = checkpoints.root
    copy = Files(dict.fromkeys(paths))
    copy.folders = _permissions(root, [folder for folder in _folders_of(copy.versions) if _is_folder(root, folder)])
    stored = await checkpoints.store_as_they_are([path for path in copy.versions if _is_file(root, path)])
    for path, entry in stored.items():
        facts = (root / path).lstat()
        modified_ns = facts.st_mtime_ns if facts.st_size > LARGE_FILE else None
        copy.versions[path] = Version(entry.mode, entry.id, stat.S_IMODE(facts.st_mode), modified_ns)
    return copy


def _smallest_within(room: int, root: Path, paths: Iterable[str]) -> list[str]:
    chosen = []
    for size, path in sorted(((root / path).stat().st_size, path) for path in paths):
        room -= size
        if room >= 0:
            chosen.append(path)
    return chosen


def _folders_of(paths: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest | _folders_of(nearest) if nearest else set()


def _permissions(root: Path, paths: Iterable[str]) -> dict[str, int]:
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            found[path] = stat.S_IMODE(os.lstat(f"{root}/{path}").st_mode)
    return found


def _private(permissions: Mapping[str, int]) -> dict[str, int]:
    return {path: mode for path, mode in permissions.items() if not mode & stat.S_IROTH}


def _is_readable_by_all(root: Path, path: str) -> bool:
    return _is_file(root, path) and not _private(_permissions(root, [path]))


def _is_file(root: Path, path: str) -> bool:
    """Or a link, of any kind."""
    return not obstacle(root, path) and ((root / path).is_symlink() or (root / path).is_file())


def _is_folder(root: Path, path: str) -> bool:
    return not obstacle(root, path) and (root / path).is_dir() and not (root / path).is_symlink()


def _make_way(root: Path, path: str) -> bool:
    """A folder in the file's place is removed if it holds nothing but empty folders."""
    if _is_folder(root, path):
        with contextlib.suppress(OSError):
            for folder, _, _ in os.walk(root / path, topdown=False):
                os.rmdir(folder)
    return not (obstacle(root, path) or _is_folder(root, path))
