"""Keeping a private git index in step with a folder."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import re
import stat
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from adapters.files import write_atomically
from adapters.git.files import EXECUTABLE, PLAIN
from adapters.git.ignore_rules import IgnoreRules, read_ignore_rules, rule_options
from adapters.git.objects import Objects
from adapters.git.plumbing import FileStamp, GitFailed, file_stamp, git, join_nul, object_id, split_nul
from adapters.git.trees import EMPTY_TREE, NOT_STORED, TreeEntry, with_edits

LARGE_FILE = 8 << 20
REMOVED = f"0 {'0' * 40}"
REPORTS = "CW-REPORT*.md"

_PLACEHOLDER = f"100644 {'1' * 40}"
# Up to here, hashing the edited files again in each snapshot is quicker than having git rewrite the index once.
_MOST_EDITS = 20
_MOST_EDITED_BYTES = 512 << 10


def is_named_like_cw_file(path: str) -> bool:
    """Whether it is named like one of cw's files. Checkpoints leave those out without being told to."""
    is_report = "/" not in path and fnmatchcase(path, REPORTS)
    return is_report or ".cyber" in path.split("/")


class Scope(NamedTuple):
    """cw's own files, and the owner's that are named like them. It is recorded for those who only read the store."""

    exclude: list[str]
    include: list[str]

    @classmethod
    def recorded_in(cls, store: Path) -> Scope:
        try:
            return cls(*json.loads((store / "scope").read_bytes()))
        except (FileNotFoundError, ValueError):
            return cls([], [])

    def record_in(self, store: Path) -> None:
        if self != Scope.recorded_in(store):
            write_atomically(store / "scope", json.dumps(self))


class _Scan(NamedTuple):
    """How the folder differs from the index."""

    changed: set[str]
    """The paths that are new or may have changed. A nested repository ends in `/`."""
    deleted: set[str]
    edited: dict[str, str]
    """Those of the changed paths that were ordinary files and still are, each with its mode."""

    @property
    def touches_gitignore(self) -> bool:
        return any(path.rpartition("/")[2] == ".gitignore" for path in self.changed | self.deleted)


class _Update(NamedTuple):
    entries: dict[str, str]
    """What to put in the index for the paths that git is not to read."""
    to_store: list[str]


class _WrittenTree(NamedTuple):
    id: str
    index_stamp: FileStamp


class Index:
    """It must have one caller at a time, across processes too."""

    def __init__(
        self, root: Path, store: Path, exclude: Sequence[str], include: Sequence[str], env: Mapping[str, str]
    ) -> None:
        self._root = root
        self._store = store
        self._env = env
        self._include = include
        self._exclude = [Path(path).as_posix() for path in exclude]
        self._file = store / "index"
        self._objects = Objects(store / "objects")
        self._rules: IgnoreRules | None = None
        self._not_stored: dict[str, str] = {}
        """The index entry of each large or unreadable file."""
        self._missing_ignored: set[str] = set()
        """Tracked yet ignored files that are missing. Git would not report their return."""
        self._last_tree: _WrittenTree | None = None
        self._filled_in_second = 0
        """When many files were last stored at once."""

    async def write_tree(self) -> str:
        # Whoever left this lock is dead, or it would hold the store's own lock too.
        self._file.with_suffix(".lock").unlink(missing_ok=True)
        try:
            return await self._tree_of_folder()
        except (GitFailed, OSError, zlib.error):
            # The index is only a cache. It may be damaged, or a file changed while it was read.
            self._file.unlink(missing_ok=True)
            self._rules = None
            return await self._tree_of_folder()

    async def _tree_of_folder(self) -> str:
        was_changed_by_others = self._last_tree and not self._tree_of_index
        if was_changed_by_others:
            self._rules = None
        if self._rules is None or self._rules.is_stale():
            await self._reload_rules()
        scan = await self._scan()
        if scan.touches_gitignore:
            await self._reload_rules()
            scan = await self._scan()
        scan = await self._scan_nested_repositories(scan)
        files = {path for path in scan.changed if not path.endswith("/")}
        update = self._plan_update(files, scan.deleted)
        tree = self._tree_of_index
        if tree and self._is_a_few_edits(update, scan) and not self._has_many_racy_entries():
            return self._with_edits(tree, scan.edited)
        await self._apply(update)
        return self._tree_of_index or await self._write_tree_of_index()

    @property
    def _tree_of_index(self) -> str | None:
        """None if the index has changed since its tree was written."""
        if self._last_tree and self._last_tree.index_stamp == file_stamp(self._file):
            return self._last_tree.id
        return None

    def _has_many_racy_entries(self) -> bool:
        """In every scan git reads each file that is from the same second as the index. A later write ends that."""
        return int(self._file.stat().st_mtime) <= self._filled_in_second

    def _is_a_few_edits(self, update: _Update, scan: _Scan) -> bool:
        has_only_edits = not update.entries and set(update.to_store) == scan.edited.keys()
        if not has_only_edits or scan.touches_gitignore or not 0 < len(scan.edited) <= _MOST_EDITS:
            return False
        return sum(os.path.getsize(self._root / path) for path in scan.edited) <= _MOST_EDITED_BYTES

    def _with_edits(self, tree: str, modes: Mapping[str, str]) -> str:
        """Leaves the index as it is, so the next scan reports these files again."""
        edits = {}
        for path, mode in modes.items():
            content = (self._root / path).read_bytes()
            edits[os.fsencode(path)] = TreeEntry(mode, self._objects.write(b"blob", content))
        return with_edits(self._objects, tree, edits)

    async def _write_tree_of_index(self) -> str:
        tree = await self._write_new_tree()
        self._last_tree = _WrittenTree(tree, file_stamp(self._file))
        return tree

    async def _write_new_tree(self) -> str:
        try:
            return object_id(await self._git("write-tree", f"--prefix={self._prefix}"))
        except GitFailed:
            if await self._git("ls-files"):
                raise
            return EMPTY_TREE  # git knows no empty subfolder

    async def _reload_rules(self) -> None:
        """Also drops the entries that the rules now leave out."""
        self._rules = await read_ignore_rules(self._root, self._store / "info" / "exclude")
        self._not_stored.clear()
        self._missing_ignored.clear()
        self._discard_index_of_another_top()
        Scope(self._exclude, list(self._include)).record_in(self._store)
        ignored = set(split_nul(await self._git("ls-files", "-z", "--cached", "--ignored", *self._exclude_options)))
        await self._set_entries(dict.fromkeys(ignored - self._tracked, REMOVED))
        await self._apply(self._plan_update(self._tracked - ignored, ()))

    def _discard_index_of_another_top(self) -> None:
        record = self._store / "top"
        if not record.exists() or record.read_bytes() != bytes(self._top):
            self._file.unlink(missing_ok=True)
            record.write_bytes(bytes(self._top))

    async def _scan(self) -> _Scan:
        # Both have to end before a failure is raised, or one would still run during the retry.
        answers = await asyncio.gather(
            self._git("ls-files", "-z", "--others", *self._exclude_options),
            self._git("diff-files", "-z", "--raw", "--relative", "--ignore-submodules=none"),
            return_exceptions=True,
        )
        new, differences = (split_nul(_output_or_raise(answer)) for answer in answers)
        touched = differences[1::2]
        deleted = set()
        edited = {}
        for summary, path in zip(differences[::2], touched, strict=True):
            _old_mode, mode, _old_id, _id, status = summary.split()
            if status == "D":
                deleted.add(path)
            elif status == "M" and mode in (PLAIN, EXECUTABLE):
                edited[path] = mode
        returned = [path for path in self._missing_ignored if os.path.lexists(self._root / path)]
        changed = {*new, *touched, *self._not_stored, *returned}
        return _Scan(changed - deleted, deleted, edited)

    async def _scan_nested_repositories(self, scan: _Scan) -> _Scan:
        """Git enters another repository only where the index has an entry. The next scan drops the placeholder."""
        entered: set[str] = set()
        while True:
            nested = {path for path in scan.changed - entered if path.endswith("/") and self._has_content(path)}
            if not nested:
                return scan
            await self._set_entries({f"{path}.cw-way-in": _PLACEHOLDER for path in nested})
            entered |= nested
            scan = await self._scan()

    def _plan_update(self, changed: Iterable[str], deleted: Iterable[str]) -> _Update:
        entries = dict.fromkeys(deleted, REMOVED)
        to_store = []
        for path in changed:
            entry = self._special_entry(path)
            if entry is None:
                to_store.append(path)
            elif entry != self._not_stored.get(path):
                entries[path] = entry
        return _Update(entries, to_store)

    async def _apply(self, update: _Update) -> None:
        entries, to_store = update
        for path in to_store:
            self._not_stored.pop(path, None)
        await self._set_entries(entries)
        if to_store:
            await self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join_nul(to_store))
        if len(to_store) > _MOST_EDITS:
            self._filled_in_second = int(time.time())
        if entries or to_store:
            self._missing_ignored -= set(to_store)
            self._missing_ignored |= entries.keys() & self._tracked

    def _special_entry(self, path: str) -> str | None:
        """What stands in the index for a path that git is not to read. None for an ordinary file or link."""
        file = os.path.join(self._root, path)
        try:
            status = os.lstat(file)
        except OSError:
            return REMOVED
        if stat.S_ISLNK(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return REMOVED
        if status.st_size <= LARGE_FILE and os.access(file, os.R_OK):
            return None
        size_and_time = f"{status.st_size} {status.st_mtime_ns}"
        return f"{NOT_STORED} {hashlib.sha1(size_and_time.encode()).hexdigest()}"

    async def _set_entries(self, entries: Mapping[str, str]) -> None:
        if not entries:
            return
        lines = (f"{entry}\t{self._prefix}{path}" for path, entry in entries.items())
        await self._git("update-index", "--replace", "-z", "--index-info", stdin=join_nul(lines))
        for path, entry in entries.items():
            if entry.startswith(NOT_STORED):
                self._not_stored[path] = entry
            else:
                self._not_stored.pop(path, None)

    def _has_content(self, folder: str) -> bool:
        try:
            return os.listdir(self._root / folder) != [".git"]
        except OSError:
            return False

    @property
    def _top(self) -> Path:
        return self._rules.top if self._rules else self._root

    @property
    def _prefix(self) -> str:
        return "".join(f"{part}/" for part in self._root.relative_to(self._top).parts)

    @property
    def _tracked(self) -> frozenset[str]:
        """The files that count although a rule ignores them."""
        tracked = self._rules.tracked if self._rules else ()
        not_from_cw = frozenset(path for path in tracked if not self._belongs_to_cw(path))
        return not_from_cw.union(self._include)

    def _belongs_to_cw(self, path: str) -> bool:
        return is_named_like_cw_file(path) or any(f"{path}/".startswith(f"{excluded}/") for excluded in self._exclude)

    @property
    def _exclude_options(self) -> list[str]:
        rule_files = self._rules.rule_files if self._rules else ()
        root = _escape_glob(f"/{self._prefix}")
        patterns = [".cyber/", root + REPORTS]
        patterns += [root + _escape_glob(path) for path in self._exclude]
        return rule_options(rule_files) + [f"--exclude={pattern}" for pattern in patterns]

    async def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {**self._env, "GIT_WORK_TREE": str(self._top)}
        return await git(*arguments, cwd=self._root, env=env, stdin=stdin)


def _escape_glob(path: str) -> str:
    return re.sub(r"([^\w/])", r"\\\1", path)


def _output_or_raise(answer: bytes | BaseException) -> bytes:
    if isinstance(answer, BaseException):
        raise answer
    return answer
