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

from adapters.git.repository import Files
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.engine.workspace.allowance import Allowance
from cw_tui.engine.workspace.folders import DEPENDENCIES, holds_dependencies, is_cache
from cw_tui.engine.workspace.links import redirected, required_packages, whole_of
from cw_tui.engine.workspace.named import Named, find_named
from cw_tui.engine.workspace.original import Original, Places
from cw_tui.store.project import state_home

_NEVER = Globs(".git", ".cyber", "CW-REPORT*.md")
# Installers write the project's path beside the packages. Within one, the same text means something else.
_IN_A_PACKAGE = re.compile(r"/node_modules/(?!\.|.*/node_modules/\.)|/site-packages/[^/]+(?<!-info)/")
_IGNORE_EVERYTHING = str(Path(__file__).with_name("dependencies.gitignore"))

Kind = Literal["folder", "link", "source", "script", "ignored", "installed", "package"]
"""Paths are turned to the copy's in all files but sources and packages."""


class Item(NamedTuple):
    kind: Kind
    original: str
    """For a link, what it is to say."""
    facts: os.stat_result | None = None
    is_work: bool = False
    """Whether git sees it, so that it is the agent's to change."""
    is_redirected: bool = False
    """A link that says something else than its original."""


@dataclass
class Listing:
    items: dict[str, Item] = field(default_factory=dict)
    """By the path of the copy. A folder comes before what is in it."""
    copies: dict[str, str] = field(default_factory=dict)
    """For `Relocation`."""
    scripts: set[str] = field(default_factory=set)
    named: list[str] = field(default_factory=list)
    """Outside the project."""
    too_large: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


class Lister:
    def __init__(self, original: Original, files: Files, places: Places, stop: threading.Event) -> None:
        self._original, self._places, self._stop = original, places, stop
        self._top = str(original.top)
        tracked = {f"{self._top}/{path}".replace("/", os.sep) for path in files.tracked}
        untracked = {f"{self._top}/{path}".replace("/", os.sep) for path in files.untracked if path not in _NEVER}
        self._tracked = _with_folders(tracked)
        self._sources = tracked | untracked | original.absolute(original.sources)
        self._work = _with_folders(self._sources)
        self._built = original.absolute(original.built)
        self._needed = _with_folders({str(original.folder)})
        self._cws_own = {os.path.realpath(state_home()), str(places.root.parent)}
        self._allowance = Allowance(original.top)
        # Breadth first, so that a small generated file is not crowded out by a data set.
        self._later: deque[Callable[[], None]] = deque()
        self._outside: set[Path] = set()
        self._packages: set[Path] = set()
        self._listing = Listing()

    def run(self, named_earlier: Collection[str]) -> Listing:
        """Blocks, so call it in a thread."""
        listing, places = self._listing, self._places
        own_files = [path for path in self._sources if path[len(self._top) :] not in DEPENDENCIES]
        named = find_named(self._original, own_files)
        listing.scripts = named.scripts
        self._folder(self._top, str(places.copy_of_top), installed=False)
        listing.named = sorted({*map(str, named.outside), *named_earlier})
        for path in listing.named:
            self._clone_outside(Path(path))
        while self._later and not self._stop.is_set():
            self._later.popleft()()
        self._add_copies(named)
        return listing

    def _add_copies(self, named: Named) -> None:
        copies = self._listing.copies
        copies |= {folder: folder for folder in self._cws_own}  # they may lie in the project
        copies |= {alias: str(self._places.copy_of(real)) for alias, real in named.aliases.items()}
        copies[self._top] = str(self._places.copy_of_top)

    def _folder(self, folder: str, copy: str, *, installed: bool) -> None:
        if self._stop.is_set():
            return
        try:
            with os.scandir(folder) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except (PermissionError, FileNotFoundError) as error:
            self._note_unreadable(folder, error)
            return
        is_needed = installed or folder in self._work or folder in self._needed
        if is_needed or self._allowance.is_wanted(f"{folder}{os.sep}"):
            self._add(copy, Item("folder", folder, is_work=folder in self._work and not installed))
        for entry in entries:
            self._entry(entry, f"{copy}{os.sep}{entry.name}", installed=installed)

    def _entry(self, entry: os.DirEntry[str] | _Entry, copy: str, *, installed: bool) -> None:
        path = entry.path
        is_work = path in self._work or path in self._needed
        if path in self._cws_own or (not is_work and entry.name in _NEVER):
            return
        if entry.is_symlink():
            if is_work or installed or self._allowance.is_wanted(path) or holds_dependencies(path):
                self._link(path, copy)
        elif entry.is_dir():
            self._subfolder(path, copy, installed=installed)
        elif entry.is_file():
            try:
                self._file(path, copy, entry.stat(), installed=installed)
            except (PermissionError, FileNotFoundError) as error:
                self._note_unreadable(path, error)

    def _subfolder(self, folder: str, copy: str, *, installed: bool) -> None:
        if installed:
            # Without its bytecode, a venv would compile all that it imports in every run.
            if folder.endswith("__pycache__") or not self._is_left_out_cache(folder):
                self._folder(folder, copy, installed=True)
        elif holds_dependencies(folder):
            self._folder(folder, copy, installed=True)
            if folder in self._work and folder not in self._tracked:  # or `git add -A` would take it for work
                ignore_rule = Item("installed", _IGNORE_EVERYTHING, os.stat(_IGNORE_EVERYTHING))
                self._add(f"{copy}{os.sep}.gitignore", ignore_rule)
        elif folder in self._tracked or folder in self._needed:
            self._folder(folder, copy, installed=False)
        elif self._is_left_out_cache(folder):
            return
        elif folder in self._work:
            self._folder(folder, copy, installed=False)
        elif not os.path.isfile(f"{folder}/.git"):  # an ignored worktree is another copy of the project
            self._later.append(partial(self._ignored_folder, folder, copy))

    def _ignored_folder(self, folder: str, copy: str) -> None:
        if self._allowance.is_used_up:
            self._listing.too_large.append(folder)
        else:
            self._folder(folder, copy, installed=False)

    def _file(self, path: str, copy: str, facts: os.stat_result, *, installed: bool) -> None:
        is_work = path in self._tracked if installed else path in self._sources
        kind: Kind
        if installed:
            kind = "package" if _IN_A_PACKAGE.search(path.replace(os.sep, "/")) else "installed"
        elif is_work and path not in self._built:
            may_name_the_project = self._original.has_distinct_path or path in self._listing.scripts
            kind = "script" if may_name_the_project else "source"
        elif is_work or path in self._listing.scripts:
            kind = "ignored"
        elif not self._allowance.is_wanted(path):
            return
        elif self._allowance.take(path, facts.st_size):
            kind = "ignored"
        else:
            self._listing.too_large.append(path)
            return
        self._add(copy, Item(kind, path, facts, is_work))

    def _link(self, link: str, copy: str) -> None:
        """Every link leads to a copy. That is also how the packages of an npm workspace find each other."""
        written = os.readlink(link)
        says, goal = redirected(Path(link), written, self._places)
        if goal and not goal.is_relative_to(self._top):
            self._clone_outside(whole_of(goal))
        self._add(copy, Item("link", says, is_work=link in self._sources, is_redirected=says != written))

    def _clone_outside(self, path: Path) -> None:
        if self._is_new_outside(path):
            self._listing.copies[str(path)] = str(self._places.copy_of(path))
            self._plan_outside(path)
            for package in required_packages(path, self._packages):
                if self._is_new_outside(package):
                    self._plan_outside(package)

    def _is_new_outside(self, path: Path) -> bool:
        is_covered = path.is_relative_to(self._top) or not self._outside.isdisjoint((path, *path.parents))
        return not is_covered and not Path(self._top).is_relative_to(path)

    def _plan_outside(self, path: Path) -> None:
        self._outside.add(path)
        self._later.append(partial(self._outside_entry, path, self._places.copy_of(path)))

    def _outside_entry(self, path: Path, copy: Path) -> None:
        installed = any(above.name in DEPENDENCIES for above in path.parents)
        if os.path.isdir(path.parent):  # a link may lead to a file that a check is yet to write
            self._add_folders_above(str(copy))
        if os.path.isdir(path) and not path.is_symlink():
            self._folder(str(path), str(copy), installed=installed or holds_dependencies(str(path)))
        else:
            self._entry(_Entry(path), str(copy), installed=installed)

    def _add(self, copy: str, item: Item) -> None:
        self._add_folders_above(copy)
        self._listing.items[copy] = item

    def _add_folders_above(self, copy: str) -> None:
        folder = copy.rpartition(os.sep)[0]
        if folder not in self._listing.items and self._places.holds(Path(folder)):
            self._add(folder, Item("folder", ""))

    def _is_left_out_cache(self, folder: str) -> bool:
        return is_cache(folder) and not self._allowance.is_listed(f"{folder}{os.sep}")

    def _note_unreadable(self, path: str, error: OSError) -> None:
        if isinstance(error, PermissionError):
            self._listing.unreadable.append(path)


class _Entry:
    """A path that answers as a `DirEntry` does."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.stat = str(path), path.name, path.stat
        self.is_symlink = partial(os.path.islink, path)
        self.is_dir = partial(os.path.isdir, path)
        self.is_file = partial(os.path.isfile, path)


def _with_folders(paths: set[str]) -> set[str]:
    found, level = set(paths), paths
    while level := {path.rpartition(os.sep)[0] for path in level} - found:
        found |= level
    return found
