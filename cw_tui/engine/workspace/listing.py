"""Deciding what goes into a workspace. This only reads."""

from __future__ import annotations

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from adapters.git.repository import RepositoryFiles
from cw_tui.core.checks.globs import Globs
from cw_tui.engine.workspace.copy_paths import CopyPaths
from cw_tui.engine.workspace.links import redirect_link, required_packages, with_its_package
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.quota import IgnoredFileQuota
from cw_tui.engine.workspace.references import References, find_references
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES, holds_dependencies, is_cache
from cw_tui.store.project import state_home

NEVER_COPIED = Globs(".git", ".cyber", "CW-REPORT*.md")
# Installers write the project's path beside the packages. Within one, the same text means something else.
_IN_A_PACKAGE = re.compile(r"/node_modules/(?!\.|.*/node_modules/\.)|/site-packages/[^/]+(?<!-info)/")
_IGNORE_EVERYTHING = str(Path(__file__).with_name("dependencies.gitignore"))

ItemKind = Literal[
    "folder",
    "link",
    "source",  # a file that git sees, copied as it is
    "script",  # a file that git sees, with its paths relocated
    "ignored",  # an ignored or built file, with its paths relocated
    "installed",  # a file in a venv or in node_modules, with its paths relocated
    "package",  # a file inside an installed package, copied as it is
]


class ListedItem(NamedTuple):
    kind: ItemKind
    original: str
    """The path to copy from. For a link, what the copy is to say."""
    status: os.stat_result | None = None
    """Set only for a file."""
    is_work: bool = False
    """Whether git sees it, so that it is the agent's to change."""
    is_redirected: bool = False
    """A link that says something other than its original does."""


@dataclass
class Listing:
    items: dict[str, ListedItem] = field(default_factory=dict)
    """By the path of the copy. A folder comes before what is in it."""
    copies: dict[str, str] = field(default_factory=dict)
    """The copy of each folder, for `Relocation`."""
    scripts: set[str] = field(default_factory=set)
    referenced: list[str] = field(default_factory=list)
    """What the checks refer to outside the project."""
    too_large: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


class Lister:
    """In its methods, `installed` says that the path lies in a folder of dependencies."""

    def __init__(self, original: Original, files: RepositoryFiles, paths: CopyPaths, stop: threading.Event) -> None:
        self._original = original
        self._paths = paths
        self._stop = stop
        self._top = str(original.top)
        tracked = {self._full_path(path) for path in files.tracked}
        untracked = {self._full_path(path) for path in files.untracked if path not in NEVER_COPIED}
        self._tracked = with_parents(tracked)
        self._sources = tracked | untracked | original.absolute(original.sources)
        self._work = with_parents(self._sources)
        self._built = original.absolute(original.built)
        self._cwd_and_parents = with_parents({str(original.folder)})
        self._state_folders = {os.path.realpath(state_home()), str(paths.root.parent)}
        self._quota = IgnoredFileQuota(original.top)
        # Breadth first, so that a small generated file is not crowded out by a data set.
        self._deferred: deque[Callable[[], None]] = deque()
        self._outside: set[Path] = set()
        self._node_packages: set[Path] = set()
        self._listing = Listing()

    def run(self, referenced_earlier: Collection[str], *, reads_tests: bool = True) -> Listing:
        """Blocks, so call it in a thread."""
        listing = self._listing
        project_files = [path for path in self._sources if path[len(self._top) :] not in DEPENDENCIES]
        references = find_references(self._original, project_files, in_tests=reads_tests)
        listing.scripts = references.scripts
        self._list_folder(self._top, str(self._paths.copy_of_top), installed=False)
        listing.referenced = sorted({*map(str, references.outside), *referenced_earlier})
        for path in listing.referenced:
            self._include_outside(Path(path))
        while self._deferred and not self._stop.is_set():
            step = self._deferred.popleft()
            step()
        self._add_copies(references)
        return listing

    def _full_path(self, path: str) -> str:
        return f"{self._top}/{path}".replace("/", os.sep)

    def _add_copies(self, references: References) -> None:
        copies = self._listing.copies
        for folder in self._state_folders:  # they may lie in the project, and must not be relocated with it
            copies[folder] = folder
        for alias, real in references.aliases.items():
            copies[alias] = str(self._paths.copy_of(real))
        copies[self._top] = str(self._paths.copy_of_top)

    def _list_folder(self, folder: str, copy: str, *, installed: bool) -> None:
        if self._stop.is_set():
            return
        try:
            with os.scandir(folder) as scanned:
                entries = sorted(scanned, key=lambda entry: entry.name)
        except FileNotFoundError:
            return
        except PermissionError:
            self._listing.unreadable.append(folder)
            return
        if installed or self._is_required(folder) or self._quota.is_wanted(f"{folder}{os.sep}"):
            is_work = folder in self._work and not installed
            self._add(copy, ListedItem("folder", folder, is_work=is_work))
        for entry in entries:
            self._list_entry(entry, f"{copy}{os.sep}{entry.name}", installed=installed)

    def _list_entry(self, entry: DirEntry, copy: str, *, installed: bool) -> None:
        path = entry.path
        if self._is_never_copied(path, entry.name):
            return
        if entry.is_symlink():
            self._list_link(path, copy, installed=installed)
        elif entry.is_dir():
            self._list_subfolder(path, copy, installed=installed)
        elif entry.is_file():
            try:
                self._list_file(path, copy, entry.stat(), installed=installed)
            except FileNotFoundError:
                return
            except PermissionError:
                self._listing.unreadable.append(path)

    def _is_required(self, path: str) -> bool:
        return path in self._work or path in self._cwd_and_parents

    def _is_never_copied(self, path: str, name: str) -> bool:
        if path in self._state_folders or self._original.is_hidden(path):
            return True
        return not self._is_required(path) and name in NEVER_COPIED

    def _list_subfolder(self, folder: str, copy: str, *, installed: bool) -> None:
        if installed:
            # Without its bytecode, a venv would compile all that it imports in every run.
            if folder.endswith("__pycache__") or not self._is_unwanted_cache(folder):
                self._list_folder(folder, copy, installed=True)
        elif holds_dependencies(folder):
            self._list_dependencies(folder, copy)
        else:
            self._list_project_folder(folder, copy)

    def _list_dependencies(self, folder: str, copy: str) -> None:
        self._list_folder(folder, copy, installed=True)
        is_not_ignored = folder in self._work and folder not in self._tracked
        if is_not_ignored:  # so `git add -A` would take it for work
            gitignore = ListedItem("installed", _IGNORE_EVERYTHING, os.stat(_IGNORE_EVERYTHING))
            self._add(f"{copy}{os.sep}.gitignore", gitignore)

    def _list_project_folder(self, folder: str, copy: str) -> None:
        if folder in self._tracked or folder in self._cwd_and_parents:
            self._list_folder(folder, copy, installed=False)
        elif self._is_unwanted_cache(folder):
            return
        elif folder in self._work:
            self._list_folder(folder, copy, installed=False)
        elif not os.path.isfile(f"{folder}/.git"):  # an ignored worktree is another copy of the project
            self._deferred.append(partial(self._list_ignored_folder, folder, copy))

    def _list_ignored_folder(self, folder: str, copy: str) -> None:
        if self._quota.is_used_up:
            self._listing.too_large.append(folder)
        else:
            self._list_folder(folder, copy, installed=False)

    def _is_unwanted_cache(self, folder: str) -> bool:
        return is_cache(folder) and not self._quota.is_listed(f"{folder}{os.sep}")

    def _list_file(self, path: str, copy: str, status: os.stat_result, *, installed: bool) -> None:
        if installed:
            kind: ItemKind = "package" if _IN_A_PACKAGE.search(path.replace(os.sep, "/")) else "installed"
            self._add(copy, ListedItem(kind, path, status, is_work=path in self._tracked))
        elif path in self._sources:
            self._add(copy, ListedItem(self._kind_of_source(path), path, status, is_work=True))
        elif path in self._listing.scripts or self._admit_ignored(path, status.st_size):
            self._add(copy, ListedItem("ignored", path, status))

    def _kind_of_source(self, path: str) -> ItemKind:
        if path in self._built:
            return "ignored"
        may_name_the_project = self._original.has_distinct_path or path in self._listing.scripts
        return "script" if may_name_the_project else "source"

    def _admit_ignored(self, path: str, size: int) -> bool:
        if not self._quota.is_wanted(path):
            return False
        has_room = self._quota.take(path, size)
        if not has_room:
            self._listing.too_large.append(path)
        return has_room

    def _list_link(self, link: str, copy: str, *, installed: bool) -> None:
        """Every link leads to a copy. That is also how the packages of an npm workspace find each other."""
        is_wanted = installed or self._is_required(link) or self._quota.is_wanted(link) or holds_dependencies(link)
        if not is_wanted:
            return
        original_text = os.readlink(link)
        text, target = redirect_link(Path(link), original_text, self._paths)
        if target and not target.is_relative_to(self._top):
            self._include_outside(with_its_package(target))
        self._add(copy, ListedItem("link", text, is_work=link in self._sources, is_redirected=text != original_text))

    def _include_outside(self, path: Path) -> None:
        if not self._is_new_outside(path):
            return
        self._listing.copies[str(path)] = str(self._paths.copy_of(path))
        self._defer_outside(path)
        for package in required_packages(path, self._node_packages):
            if self._is_new_outside(package):
                self._defer_outside(package)

    def _is_new_outside(self, path: Path) -> bool:
        if path.is_relative_to(self._top) or Path(self._top).is_relative_to(path):
            return False
        if self._original.is_hidden(os.path.realpath(path)):
            return False
        return self._outside.isdisjoint((path, *path.parents))

    def _defer_outside(self, path: Path) -> None:
        self._outside.add(path)
        self._deferred.append(partial(self._list_outside, path))

    def _list_outside(self, path: Path) -> None:
        copy = str(self._paths.copy_of(path))
        installed = any(parent.name in DEPENDENCIES for parent in path.parents)
        if os.path.isdir(path.parent):  # a link may lead to a file that a check is yet to write
            self._add_parents(copy)
        if os.path.isdir(path) and not path.is_symlink():
            self._list_folder(str(path), copy, installed=installed or holds_dependencies(str(path)))
        else:
            self._list_entry(_PathAsDirEntry(path), copy, installed=installed)

    def _add(self, copy: str, item: ListedItem) -> None:
        self._add_parents(copy)
        self._listing.items[copy] = item

    def _add_parents(self, copy: str) -> None:
        parent = copy.rpartition(os.sep)[0]
        if parent not in self._listing.items and self._paths.is_in_workspace(Path(parent)):
            self._add(parent, ListedItem("folder", ""))


class _PathAsDirEntry:
    def __init__(self, path: Path) -> None:
        self.path = str(path)
        self.name = path.name
        self.stat = path.stat
        self.is_symlink = partial(os.path.islink, path)
        self.is_dir = partial(os.path.isdir, path)
        self.is_file = partial(os.path.isfile, path)


DirEntry = os.DirEntry[str] | _PathAsDirEntry


def with_parents(paths: set[str]) -> set[str]:
    found = set(paths)
    level = paths
    while level:
        level = {path.rpartition(os.sep)[0] for path in level} - found
        found |= level
    return found
