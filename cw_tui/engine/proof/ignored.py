"""Finding the parts of a check that no checkpoint holds: git ignores them, or they lie above the agent's folder."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from adapters.git.checkpoints import Checkpoints, Entry
from adapters.git.repository import top_of
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems import TESTS, every, language_of
from cw_tui.core.checks.tree import Tree, folders_above, resolve, within
from cw_tui.engine.workspace.disk_tree import DiskTree, read_text

# An ignored folder may be huge. Past these limits, only test folders are entered, and the deepest files are dropped.
_LEVELS_ALWAYS_ENTERED = 2
_MOST_FOLDERS = 2000
_MOST_FILES = 1000
_LONGEST_CHAIN_OF_SCRIPTS = 5
_OUTPUT = Globs("{build,dist,out,target}/")
_LEFTOVERS = Globs("*.{log,tmp,swp,pyc,o,a,so}", ".coverage", ".DS_Store", ".env{,.*}")
_NOT_ENTERED = Globs(".*", "{build,dist,vendor}", *every("dependencies").patterns, *every("caches").patterns)
_ENTERED = (".cargo", ".config")
_MARKS_A_TOOLS_FOLDER = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
# A folder changed this lately may change again within one tick of the file system's clock.
_SETTLED_NS = 2 * 10**9


@dataclass
class _Listing:
    changed_at: int | None = None
    watched: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    is_checkout: bool = False


class IgnoredFiles:
    def __init__(self, checkpoints: Checkpoints, layout: Layout, known: Collection[str] = ()) -> None:
        """`known` are those that were found at the baseline."""
        self._checkpoints, self._root, self._layout, self._known = checkpoints, checkpoints.root, layout, known
        self._search = _Search(self._root, layout)

    async def find(self, now: Tree) -> dict[str, Entry]:
        found = self._with_what_scripts_reach(self._search.run(now), now)
        still_there = (path for path in self._known if path not in now and os.path.isfile(self._root / path))
        return await self._checkpoints.store({*found, *still_there})

    def _with_what_scripts_reach(self, found: set[str], now: Tree) -> set[str]:
        """The survey could not read a script that its tree lacked."""
        layout = self._layout
        for _ in range(_LONGEST_CHAIN_OF_SCRIPTS):
            if not any(path not in layout.tree and layout.is_executed(path) for path in found):
                break
            tree = DiskTree(self._root, [*now, *found])
            layout = Layout(tree, survey(layout.survey.commands, tree, layout.survey.ran))
            found |= _Search(self._root, layout).run(now)
        return found - layout.survey.product


class _Search:
    """A folder is listed again only if it has changed, so a round costs one `stat` a folder."""

    def __init__(self, root: Path, layout: Layout) -> None:
        self._root, self._layout, self._top = root, layout, top_of(root)
        self._listings: dict[str, _Listing] = {}

    def run(self, now: Tree) -> set[str]:
        listings = self._walk(now)
        watched = [path for listing in listings.values() for path in listing.watched if path not in now]
        steering = set(filter(self._layout.steers, watched))
        rest = _not_built([path for path in watched if path not in steering], now)
        ran = list(self._texts(_not_built(self._layout.survey.ran, now), now))
        tests = [path for path in (*rest, *ran) if self._layout.may_be_test(path)]
        rest += (path for path in _beside(tests, listings, now) if path not in now and path not in _LEFTOVERS)
        nearest = sorted(set(rest), key=lambda path: (path not in TESTS, path.count("/"), path))[:_MOST_FILES]
        files = (path for path in nearest if not _is_a_compiled_program(self._root / path))
        return {*self._above(now), *steering, *files, *ran, *self._texts(self._layout.survey.scripts, now)}

    def _above(self, now: Tree) -> Iterator[str]:
        for level in range(len(self._root.relative_to(self._top).parts)):
            yield from self._list("/".join([".."] * (level + 1)), now).watched

    def _texts(self, paths: Collection[str], now: Tree) -> Iterator[str]:
        """What a build writes is no script, although a command executes it."""
        for path in paths:
            file = self._root / path
            if path not in now and path not in _OUTPUT and _is_text(file) and file.resolve().is_relative_to(self._top):
                yield path

    def _walk(self, now: Tree) -> dict[str, _Listing]:
        listings: dict[str, _Listing] = {}
        foreign: set[str] = set()
        folders, level = sorted(now.folders), 0
        while folders:
            entered = []
            for folder in folders:
                is_past_limits = level > _LEVELS_ALWAYS_ENTERED and len(listings) > len(now.folders) + _MOST_FOLDERS
                if (is_past_limits and f"{folder}/" not in TESTS) or not foreign.isdisjoint(folders_above(folder)):
                    continue
                listing = self._list(folder, now)
                if listing.is_checkout and not self._is_part_of_the_project(folder):
                    foreign.add(folder)
                else:
                    listings[folder] = listing
                    entered += listing.folders
            folders, level = sorted(set(entered) - now.folders), level + 1
        return listings

    def _is_part_of_the_project(self, checkout: str) -> bool:
        """A submodule is, and so is a repository that the commands name or that was a plain folder at the baseline."""
        found = self._layout.survey
        if not checkout or any(within(path, checkout) for path in (*found.folders, *found.named, *found.scripts)):
            return True
        listed = re.findall(r"(?m)^\s*path *= *(.*\S)", read_text(self._top / ".gitmodules"))
        if self._root / checkout in (self._top / path for path in listed):
            return True
        return checkout in self._layout.tree.folders and f"{checkout}/" in TESTS

    def _list(self, folder: str, now: Tree) -> _Listing:
        whole = f"{self._root}/{folder}"
        try:
            changed_at = os.stat(whole).st_ctime_ns
            known = self._listings.get(folder)
            if known and known.changed_at == changed_at:
                return known
            with os.scandir(whole) as listed:
                entries = {entry.name: entry for entry in listed}
        except OSError:
            return _Listing()
        is_settled = time.time_ns() - changed_at > _SETTLED_NS
        listing = _Listing(changed_at if is_settled else None, is_checkout=".git" in entries)
        old = self._layout.tree
        is_a_tools_folder = folder not in old.folders and not _MARKS_A_TOOLS_FOLDER.isdisjoint(entries)
        for name, entry in sorted(entries.items()) if not is_a_tools_folder else ():
            path = f"{folder}/{name}".lstrip("/")
            if entry.is_dir(follow_symlinks=False):
                if name in _ENTERED or name not in _NOT_ENTERED or self._leads_to_a_script(path):
                    listing.folders.append(path)
            # A file of the baseline that comes to be ignored counts as deleted, and so is put back anyway.
            elif (path in old and path in now) or name == ".git" or not os.path.isfile(entry):
                continue
            elif self._layout.is_watched(path):
                listing.watched.append(path)
            elif len(listing.others) < _MOST_FILES:
                listing.others.append(path)
        self._listings[folder] = listing
        return listing

    def _leads_to_a_script(self, folder: str) -> bool:
        return any(glob.startswith(f"/{folder}/") for glob in self._layout.survey.globs)


def _not_built(paths: Collection[str], now: Tree) -> list[str]:
    """Less what lies in a build's folder, and less a `cart.test.js` where the project has a `cart.test.ts`."""
    ignored = [path for path in paths if path not in now and path not in _OUTPUT]
    if not any(path.endswith("js") for path in ignored):
        return ignored
    typed = {PurePosixPath(path).stem for path in now if path.endswith(("ts", ".tsx"))}
    return [path for path in ignored if not (path.endswith("js") and PurePosixPath(path).stem in typed)]


def _beside(tests: Collection[str], listings: dict[str, _Listing], now: Tree) -> Iterator[str]:
    """What may be the helpers and data of ignored tests."""
    homes = {resolve(test, "..") for test in tests if language_of(test)}
    suites = {
        folder
        for home in homes
        for folder in (home, *folders_above(home))
        if folder not in now.folders and f"{folder}/" in TESTS
    }
    for folder, listing in listings.items():
        is_a_home = folder in homes and (folder not in now.folders or f"{folder}/" in TESTS)
        if is_a_home or not suites.isdisjoint((folder, *folders_above(folder))):
            yield from listing.others


def _is_a_compiled_program(file: Path) -> bool:
    return os.access(file, os.X_OK) and not _is_text(file)


def _is_text(file: Path) -> bool:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return False
    with open(file, "rb") as opened:
        return b"\0" not in opened.read(1024)
