"""Keeping a private git index in step with a folder."""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from adapters.git.ignoring import Ignoring, read_ignoring, rule_options
from adapters.git.plumbing import GitFailed, git, joined, split, stamp

LARGE_FILE = 8 << 20
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# The mode of a submodule: the one kind of entry whose object need not exist. It marks a file that is not stored.
NOT_STORED = "160000"
REMOVED = f"0 {'0' * 40}"
REPORTS = "CW-REPORT*.md"


def has_own_name(path: str) -> bool:
    """Checkpoints leave such a file of cw's out without being told of it."""
    is_report = "/" not in path and fnmatchcase(path, REPORTS)
    return is_report or ".cyber" in path.split("/")


class Index:
    """One caller at a time, across processes too."""

    def __init__(
        self, root: Path, store: Path, exclude: Sequence[str], include: Sequence[str], env: Mapping[str, str]
    ) -> None:
        self._root, self._store, self._env = root, store, env
        self._include = include
        self._exclude = [Path(path).as_posix() for path in exclude]
        self._file = store / "index"
        self._ignoring: Ignoring | None = None
        self._not_stored: dict[str, str] = {}
        self._absent: set[str] = set()
        """Tracked yet ignored files that are missing. Git would not report their return."""
        self._known: tuple[object, str] | None = None

    async def write_tree(self) -> str:
        # Whoever left this lock is dead, or it would hold the store's own lock too.
        self._file.with_suffix(".lock").unlink(missing_ok=True)
        try:
            return await self._write_tree()
        except GitFailed:
            # The index is only a cache. It may be damaged, or a file changed while git read it.
            self._file.unlink(missing_ok=True)
            self._ignoring = None
            return await self._write_tree()

    async def _write_tree(self) -> str:
        if self._known and self._known[0] != stamp(self._file):
            self._ignoring = None
        if self._ignoring is None or self._ignoring.is_stale():
            await self._follow_rules()
        changed, gone = await self._look()
        if any(path.rpartition("/")[2] == ".gitignore" for path in changed | gone):
            await self._follow_rules()
            changed, gone = await self._look()
        entered: set[str] = set()
        while nested := {path for path in changed - entered if path.endswith("/") and self._has_content(path)}:
            # Git walks into another repository only where the index already has an entry; the next look drops it.
            await self._set({f"{path}.cw-way-in": f"100644 {'1' * 40}" for path in nested})
            entered |= nested
            changed, gone = await self._look()
        await self._update({path for path in changed if not path.endswith("/")}, gone)
        if self._known is None or self._known[0] != stamp(self._file):
            tree = await self._tree()
            self._known = stamp(self._file), tree
        return self._known[1]

    async def _follow_rules(self) -> None:
        """Reads the ignore rules afresh, and drops the entries that they now leave out."""
        self._ignoring = await read_ignoring(self._root, self._store / "info" / "exclude")
        self._not_stored.clear()
        self._absent.clear()
        origin = self._store / "top"
        if not origin.exists() or origin.read_bytes() != bytes(self._top):
            self._file.unlink(missing_ok=True)
            origin.write_bytes(bytes(self._top))
        left_out = set(split(await self._git("ls-files", "-z", "--cached", "--ignored", *self._rules)))
        await self._set(dict.fromkeys(left_out - self._tracked, REMOVED))
        await self._update(self._tracked - left_out, ())

    async def _look(self) -> tuple[set[str], set[str]]:
        """The paths that are new or may have changed, and those that are gone. A nested repository ends in `/`."""
        answers = await asyncio.gather(
            self._git("ls-files", "-z", "--others", *self._rules),
            self._git("diff-files", "-z", "--name-status", "--relative", "--ignore-submodules=none"),
            return_exceptions=True,
        )
        new, touched = (split(_unless_failed(answer)) for answer in answers)
        gone = {path for status, path in zip(touched[::2], touched[1::2], strict=True) if status == "D"}
        returned = (path for path in self._absent if os.path.lexists(self._root / path))
        return {*new, *touched[1::2], *self._not_stored, *returned} - gone, gone

    async def _update(self, changed: Iterable[str], gone: Iterable[str]) -> None:
        entries, stored = dict.fromkeys(gone, REMOVED), []
        for path in changed:
            if (entry := self._special_entry(path)) is None:
                stored.append(path)
                self._not_stored.pop(path, None)
            elif entry != self._not_stored.get(path):
                entries[path] = entry
        await self._set(entries)
        if stored:
            await self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(stored))
        if entries or stored:
            self._absent = (self._absent - set(stored)) | (entries.keys() & self._tracked)

    def _special_entry(self, path: str) -> str | None:
        """What stands in the index for a path that git is not to read. None for an ordinary file or link."""
        file = os.path.join(self._root, path)
        try:
            facts = os.lstat(file)
        except OSError:
            return REMOVED
        if not (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode)):
            return REMOVED
        if stat.S_ISLNK(facts.st_mode) or (facts.st_size <= LARGE_FILE and os.access(file, os.R_OK)):
            return None
        return f"{NOT_STORED} {hashlib.sha1(f'{facts.st_size} {facts.st_mtime_ns}'.encode()).hexdigest()}"

    async def _set(self, entries: Mapping[str, str]) -> None:
        if not entries:
            return
        lines = (f"{entry}\t{self._prefix}{path}" for path, entry in entries.items())
        await self._git("update-index", "--replace", "-z", "--index-info", stdin=joined(lines))
        for path, entry in entries.items():
            if entry.startswith(NOT_STORED):
                self._not_stored[path] = entry
            else:
                self._not_stored.pop(path, None)

    async def _tree(self) -> str:
        try:
            return (await self._git("write-tree", f"--prefix={self._prefix}")).decode().strip()
        except GitFailed:
            if await self._git("ls-files"):
                raise
            return EMPTY_TREE  # git knows no empty subfolder

    def _has_content(self, folder: str) -> bool:
        try:
            return os.listdir(self._root / folder) != [".git"]
        except OSError:
            return False

    @property
    def _top(self) -> Path:
        return self._ignoring.top if self._ignoring else self._root

    @property
    def _prefix(self) -> str:
        return "".join(f"{part}/" for part in self._root.relative_to(self._top).parts)

    @property
    def _tracked(self) -> frozenset[str]:
        tracked = self._ignoring.tracked if self._ignoring else ()
        return frozenset(path for path in tracked if not self._is_own(path)).union(self._include)

    def _is_own(self, path: str) -> bool:
        """Whether this is one of cw's files, which no checkpoint holds."""
        return has_own_name(path) or any(f"{path}/".startswith(f"{own}/") for own in self._exclude)

    @property
    def _rules(self) -> list[str]:
        root = _literal(f"/{self._prefix}")
        patterns = (".cyber/", root + REPORTS, *(root + _literal(path) for path in self._exclude))
        own = (f"--exclude={pattern}" for pattern in patterns)
        return [*rule_options(self._ignoring.rule_files if self._ignoring else ()), *own]

    async def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {**self._env, "GIT_WORK_TREE": str(self._top)}
        return await git(*arguments, cwd=self._root, env=env, stdin=stdin)


def _literal(path: str) -> str:
    return re.sub(r"([^\w/])", r"\\\1", path)


def _unless_failed(answer: bytes | BaseException) -> bytes:
    if isinstance(answer, BaseException):
        raise answer
    return answer
