"""Finding the parts of a check that no checkpoint holds: git ignores them, or they lie above the agent's folder."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from adapters.git.checkpoints import Checkpoints
from adapters.git.repository import top_of
from adapters.git.trees import TreeEntry
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems.registry import TESTS, combined_globs, language_of
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.tree import Tree, folders_above, resolve, within
from cw_tui.engine.workspace.disk_tree import DiskTree, is_readable_file, read_text

# An ignored folder may be huge. Past these limits, only test folders are entered, and the deepest files are dropped.
_LEVELS_ALWAYS_ENTERED = 2
_MOST_FOLDERS = 2000
_MOST_FILES = 1000
_LONGEST_CHAIN_OF_SCRIPTS = 5
_BUILD_OUTPUT = Globs("{build,dist,out,target}/")
_LEFTOVERS = Globs("*.{log,tmp,swp,pyc,o,a,so}", ".coverage", ".DS_Store", ".env{,.*}")
_NOT_ENTERED = Globs(
    ".*", "{build,dist,vendor}", *combined_globs("dependencies").patterns, *combined_globs("caches").patterns
)
_ALWAYS_ENTERED = (".cargo", ".config")
_TOOL_FOLDER_MARKERS = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
_SUBMODULE_PATH = re.compile(r"(?m)^\s*path *= *(.*\S)")
# A folder changed this lately may change again within one tick of the file system's clock.
_SETTLED_NS = 2 * 10**9


class UnversionedFiles:
    def __init__(self, checkpoints: Checkpoints, layout: Layout, known: Collection[str] = ()) -> None:
        """`known` are those that were found at the baseline."""
        self._checkpoints = checkpoints
        self._root = checkpoints.root
        self._layout = layout
        self._known = known
        self._search = _UnversionedSearch(self._root, layout)

    async def find(self, now: Tree) -> dict[str, TreeEntry]:
        """Also stores their content. `now` is the checkpoint that lacks them."""
        found = self._follow_scripts(self._search.run(now), now)
        still_there = (path for path in self._known if path not in now and os.path.isfile(self._root / path))
        return await self._checkpoints.store({*found, *still_there})

    def _follow_scripts(self, found: set[str], now: Tree) -> set[str]:
        """Adds what the scripts among these files lead to. The layout was made without reading them."""
        layout = self._layout
        for _ in range(_LONGEST_CHAIN_OF_SCRIPTS):
            has_unread_script = any(path not in layout.tree and layout.is_executed(path) for path in found)
            if not has_unread_script:
                break
            tree = DiskTree(self._root, [*now, *found])
            layout = Layout(tree, survey(layout.survey.commands, tree, layout.survey.ran))
            found |= _UnversionedSearch(self._root, layout).run(now)
        return found - layout.survey.product


@dataclass
class _FolderListing:
    changed_at: int | None = None
    """None if the listing must not be reused."""
    check_files: list[str] = field(default_factory=list)
    """Those that may be a part of the check."""
    other_files: list[str] = field(default_factory=list)
    subfolders: list[str] = field(default_factory=list)
    is_checkout: bool = False


class _UnversionedSearch:
    """A folder is listed again only if it has changed, so a round costs one `stat` a folder."""

    def __init__(self, root: Path, layout: Layout) -> None:
        self._root = root
        self._layout = layout
        self._top = top_of(root)
        self._listings: dict[str, _FolderListing] = {}

    def run(self, now: Tree) -> set[str]:
        listings = self._walk(now)
        candidates = [path for listing in listings.values() for path in listing.check_files if path not in now]
        settings = {path for path in candidates if self._layout.steers(path)}
        others = _without_build_output([path for path in candidates if path not in settings], now)
        ran = self._text_files(_without_build_output(self._layout.survey.ran, now), now)
        others += self._helpers_beside([*others, *ran], listings, now)
        scripts = self._text_files(self._layout.survey.scripts, now)
        return {*self._check_files_above(now), *settings, *self._most_relevant(others), *ran, *scripts}

    def _helpers_beside(self, paths: list[str], listings: Mapping[str, _FolderListing], now: Tree) -> list[str]:
        """What may be the helpers and data of the tests among these paths."""
        tests = [path for path in paths if self._layout.may_be_test(path)]
        files = [path for folder in _helper_folders(tests, listings, now) for path in listings[folder].other_files]
        return [path for path in files if path not in now and path not in _LEFTOVERS]

    def _most_relevant(self, paths: Iterable[str]) -> list[str]:
        def tests_then_shallowest(path: str) -> tuple[bool, int, str]:
            return path not in TESTS, path.count("/"), path

        chosen = sorted(set(paths), key=tests_then_shallowest)[:_MOST_FILES]
        return [path for path in chosen if not _is_compiled_program(self._root / path)]

    def _check_files_above(self, now: Tree) -> Iterator[str]:
        """Between the agent's folder and the top of its repository."""
        depth = len(self._root.relative_to(self._top).parts)
        for levels in range(1, depth + 1):
            folder = "/".join([".."] * levels)
            yield from self._list(folder, now).check_files

    def _text_files(self, paths: Iterable[str], now: Tree) -> list[str]:
        """The unversioned ones. What a build writes is no script, although a command executes it."""
        unversioned = [path for path in paths if path not in now and path not in _BUILD_OUTPUT]
        return [path for path in unversioned if self._is_text_in_repository(self._root / path)]

    def _is_text_in_repository(self, file: Path) -> bool:
        return _is_text(file) and file.resolve().is_relative_to(self._top)

    def _walk(self, now: Tree) -> dict[str, _FolderListing]:
        """The checkpoint's folders first, and then the ignored ones level by level."""
        listings: dict[str, _FolderListing] = {}
        foreign_checkouts: set[str] = set()
        folders = sorted(now.folders)
        level = 0
        while folders:
            next_level: set[str] = set()
            for folder in folders:
                if _is_past_limits(folder, level, ignored_folders=len(listings) - len(now.folders)):
                    continue
                if not foreign_checkouts.isdisjoint(folders_above(folder)):
                    continue
                listing = self._list(folder, now)
                if listing.is_checkout and not self._is_part_of_the_project(folder):
                    foreign_checkouts.add(folder)
                else:
                    listings[folder] = listing
                    next_level.update(listing.subfolders)
            folders = sorted(next_level - now.folders)
            level += 1
        return listings

    def _is_part_of_the_project(self, checkout: str) -> bool:
        """A submodule is, and so is a repository that the commands name or that was a test folder at the baseline."""
        if not checkout:
            return True
        check_survey = self._layout.survey
        named = (*check_survey.folders, *check_survey.named, *check_survey.scripts)
        if any(within(path, checkout) for path in named):
            return True
        submodules = [self._top / path for path in _SUBMODULE_PATH.findall(read_text(self._top / ".gitmodules"))]
        if self._root / checkout in submodules:
            return True
        return checkout in self._layout.tree.folders and _is_test_folder(checkout)

    def _list(self, folder: str, now: Tree) -> _FolderListing:
        full_path = f"{self._root}/{folder}"
        try:
            changed_at = os.stat(full_path).st_ctime_ns
            known = self._listings.get(folder)
            if known and known.changed_at == changed_at:
                return known
            with os.scandir(full_path) as scanned:
                entries = {entry.name: entry for entry in scanned}
        except OSError:
            return _FolderListing()
        is_settled = time.time_ns() - changed_at > _SETTLED_NS
        listing = _FolderListing(changed_at if is_settled else None, is_checkout=".git" in entries)
        is_tool_folder = folder not in self._layout.tree.folders and not _TOOL_FOLDER_MARKERS.isdisjoint(entries)
        if not is_tool_folder:
            for name in sorted(entries):
                self._add_entry(listing, f"{folder}/{name}".lstrip("/"), entries[name], now)
        self._listings[folder] = listing
        return listing

    def _add_entry(self, listing: _FolderListing, path: str, entry: os.DirEntry[str], now: Tree) -> None:
        if entry.is_dir(follow_symlinks=False):
            if self._should_enter(path, entry.name):
                listing.subfolders.append(path)
            return
        # A file of the baseline that comes to be ignored counts as deleted, and so is restored anyway.
        is_versioned = path in self._layout.tree and path in now
        if is_versioned or entry.name == ".git" or not os.path.isfile(entry):
            return
        if self._layout.is_watched(path):
            listing.check_files.append(path)
        elif len(listing.other_files) < _MOST_FILES:
            listing.other_files.append(path)

    def _should_enter(self, folder: str, name: str) -> bool:
        if name in _ALWAYS_ENTERED or name not in _NOT_ENTERED:
            return True
        return any(glob.startswith(f"/{folder}/") for glob in self._layout.survey.globs)


def _is_test_folder(folder: str) -> bool:
    return f"{folder}/" in TESTS


def _is_past_limits(folder: str, level: int, *, ignored_folders: int) -> bool:
    return level > _LEVELS_ALWAYS_ENTERED and ignored_folders > _MOST_FOLDERS and not _is_test_folder(folder)


def _without_build_output(paths: Collection[str], now: Tree) -> list[str]:
    """The unversioned ones, except those in a build's folder, and a `cart.test.js` that has a `cart.test.ts`."""
    unversioned = [path for path in paths if path not in now and path not in _BUILD_OUTPUT]
    transpiled = _transpiled([path for path in unversioned if path.endswith("js")], now)
    return [path for path in unversioned if path not in transpiled]


def _transpiled(javascript: list[str], now: Tree) -> set[str]:
    if not javascript:
        return set()
    typescript_stems = {PurePosixPath(path).stem for path in now if path.endswith(("ts", ".tsx"))}
    return {path for path in javascript if PurePosixPath(path).stem in typescript_stems}


def _helper_folders(tests: Collection[str], folders: Iterable[str], now: Tree) -> Iterator[str]:
    """The folder of each test, unless it is the product's, and all of an ignored test folder around it."""
    parents = {resolve(test, "..") for test in tests if language_of(test)}
    own_folders = {folder for folder in parents if folder not in now.folders or _is_test_folder(folder)}
    ignored_suites = _ignored_test_folders_around(parents, now)
    for folder in folders:
        if folder in own_folders or not ignored_suites.isdisjoint((folder, *folders_above(folder))):
            yield folder


def _ignored_test_folders_around(folders: set[str], now: Tree) -> set[str]:
    around = folders | {parent for folder in folders for parent in folders_above(folder)}
    return {folder for folder in around - now.folders if _is_test_folder(folder)}


def _is_compiled_program(file: Path) -> bool:
    return os.access(file, os.X_OK) and not _is_text(file)


def _is_text(file: Path) -> bool:
    if not is_readable_file(file):
        return False
    with open(file, "rb") as opened:
        return b"\0" not in opened.read(1024)
