"""Copying a project so that the copy runs its own code, and writes only to itself."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Container
from pathlib import Path

from cw_tui.core.checks.ecosystems import every

# What a copy takes of the files that no checkpoint holds, such as build folders and data sets.
IGNORED_BYTES, IGNORED_FILES = 1 << 30, 100_000
_SMALL_FILE = 1 << 20
_MOST_NEIGHBOURS = 200
_DEPENDENCIES, _CACHES = every("dependencies"), every("caches")
# Among dependencies, the folders that lead to the packages. They are made afresh, and each package is a link.
_LEADS_TO_PACKAGES = re.compile(
    r"(?:node_modules/(?:@[^/]+|\.bin|\.pnpm)|(?<!node_modules)/(?:bin|Scripts|lib|Lib|lib/python[\d.]+t?|site-packages))$"
)
# Tools write what they generate into node_modules too, beside the packages.
_GENERATED = re.compile(r"node_modules/\.(?!(?:bin|pnpm|store|bun|deno)$)[^/]+$")
# A package that has one of these keeps a cache inside itself, so it is copied.
_OWN_CACHES = (".cache", "node_modules/.cache")


def is_compiled(path: str, content: bytes) -> bool:
    """A program, object file or library. A copy makes it older than its sources, so that it is built again."""
    return path.endswith((".o", ".a", ".obj", ".exe")) or content.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))


class Copier:
    """`known` holds the files of the checkpoint and `has_paths` picks those that may name the project's own folder."""

    def __init__(
        self, top: Path, copy: Path, root: Path, known: Container[str], has_paths: Callable[[str], bool], scratch: Path
    ) -> None:
        self._top, self._copy, self._root = str(top), str(copy), str(root)
        self._known, self._has_paths, self._scratch = known, has_paths, str(scratch)
        self._own_path = re.compile(rb"(?<![\w.@~})-])" + re.escape(bytes(top)) + rb"(?![\w.-])")
        self._bytes_left, self._files_left = IGNORED_BYTES, IGNORED_FILES
        self._later: deque[Callable[[], None]] = deque()
        self._now = time.time() - 2
        self.stop = threading.Event()

    def relocated(self, content: bytes) -> bytes:
        """With each mention of the project's folder turned to the copy's."""
        if os.fsencode(self._top) not in content or b"\0" in content:
            return content
        return self._own_path.sub(lambda _: os.fsencode(self._copy), content)

    def run(self) -> None:
        """Blocks, so call it in a thread."""
        self._folder(self._top)
        while self._later and not self.stop.is_set():
            self._later.popleft()()
        self._link_neighbours()

    def _folder(self, folder: str, *, installed: bool = False) -> None:
        try:
            with os.scandir(folder) as listed:
                entries = {entry.name: entry for entry in listed}
        except OSError:
            return
        installed = installed or "pyvenv.cfg" in entries or os.path.basename(folder) in _DEPENDENCIES
        if self.stop.is_set() or (
            not installed and "CACHEDIR.TAG" in entries and self._inner(folder) not in self._known
        ):
            return
        os.makedirs(self._target(folder), exist_ok=True)
        for name, entry in entries.items():
            if name == ".git" or (name == ".cyber" and not self._root.startswith(entry.path)):
                continue
            if entry.is_symlink():
                self._link(entry.path)
            elif entry.is_dir():
                self._subfolder(entry.path, installed)
            elif entry.is_file():
                self._file(entry, installed)

    def _subfolder(self, folder: str, installed: bool) -> None:
        path = folder[len(self._top) :].replace(os.sep, "/")
        if path[1:] in _CACHES or folder == self._scratch:
            return
        if not installed or _GENERATED.search(path) or any(os.path.isdir(f"{folder}/{name}") for name in _OWN_CACHES):
            if self._inner(folder) in self._known or f"{self._root}{os.sep}".startswith(f"{folder}{os.sep}"):
                self._folder(folder)
            else:
                self._later.append(lambda: self._folder(folder))
        # An installer replaces the record of an editable install.
        elif _LEADS_TO_PACKAGES.search(path) or (
            path.endswith("-info") and os.path.exists(f"{folder}/direct_url.json")
        ):
            self._folder(folder, installed=True)
        else:
            os.symlink(folder, self._target(folder), target_is_directory=True)

    def _file(self, entry: os.DirEntry[str], installed: bool) -> None:
        path, target = self._inner(entry.path), self._target(entry.path)
        known = is_source = path in self._known
        with contextlib.suppress(FileNotFoundError, PermissionError):
            facts = entry.stat()
            if not (known or installed or self._has_room(facts.st_size)):
                return
            if facts.st_size <= _SMALL_FILE:
                with open(entry.path, "rb", buffering=0) as source:
                    content = source.read()
                with open(target, "wb", opener=lambda name, flags: os.open(name, flags, facts.st_mode & 0o777)) as file:
                    relocated = self.relocated(content)
                    file.write(content if relocated is content or (known and not self._has_paths(path)) else relocated)
                is_source = known and not is_compiled(path, content)
            elif installed and not entry.name.startswith("."):  # not a package manager's records
                os.symlink(entry.path, target)
                return
            else:
                shutil.copy(entry.path, target)
            # Sources are newer than anything built from them, so that a build tool takes nothing as done.
            changed_at = self._now if is_source else min(facts.st_mtime, self._now - 2)
            os.utime(target, (changed_at, changed_at))

    def _has_room(self, size: int) -> bool:
        if size > self._bytes_left or not self._files_left:
            return False
        self._bytes_left -= size
        self._files_left -= 1
        return True

    def _link(self, link: str) -> None:
        """A link within the project stays within the copy: that is how a workspace's packages find each other."""
        written = os.readlink(link)
        goal = os.path.normpath(os.path.join(os.path.dirname(link), written))
        if not Path(goal).is_relative_to(self._top) and Path(real := os.path.realpath(goal)).is_relative_to(self._top):
            goal = real
        if Path(goal).is_relative_to(self._top):
            goal = os.path.relpath(goal, os.path.dirname(link))
        os.symlink(goal, self._target(link), target_is_directory=os.path.isdir(link))

    def _link_neighbours(self) -> None:
        """For dependencies such as `../shared`."""
        with contextlib.suppress(OSError):
            folders = [path for path in Path(self._top).parent.iterdir() if path.name[0] != "." and path.is_dir()]
            for folder in folders if len(folders) <= _MOST_NEIGHBOURS else ():
                if not folder.samefile(self._top):
                    (Path(self._copy).parent / folder.name).symlink_to(folder, target_is_directory=True)

    def _inner(self, path: str) -> str:
        """As a checkpoint names it."""
        return (
            path[len(self._root) + 1 :].replace(os.sep, "/")
            if f"{path}{os.sep}".startswith(self._root + os.sep)
            else ".."
        )

    def _target(self, path: str) -> str:
        return self._copy + path[len(self._top) :]
