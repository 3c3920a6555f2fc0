"""The part of a commit's workspace that no commit holds: dependencies, ignored files and folders beside the project."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from adapters.git.worktrees import commit_of
from cw_tui.core.checks.globs import Globs
from cw_tui.engine.workspace.copy_paths import LEVELS_ABOVE
from cw_tui.engine.workspace.listing import DirEntry, ListedItem, Lister, Listing, with_parents
from cw_tui.engine.workspace.managed_venvs import managed_venv
from cw_tui.engine.workspace.mirror import Mirror
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.setup_products import SetupProducts
from cw_tui.engine.workspace.tool_folders import holds_dependencies
from cw_tui.engine.workspace.workspace import Workspace

_ENV_FILES = Globs(".env", ".env.*", ".envrc")
_TEMPLATES = Globs("*.{example,sample,template,dist}")


class _SupplyLister(Lister):
    def _list_entry(self, entry: DirEntry, copy: str, *, installed: bool) -> None:
        is_source_file = not installed and entry.path in self._sources and not entry.is_symlink() and entry.is_file()
        if not is_source_file:
            super()._list_entry(entry, copy, installed=installed)


class Supplies(Workspace):
    """A workspace without the files that git sees. In its methods, `tracked` has the full paths of the commit's."""

    _tracked: Collection[str] = ()
    _reads_tests = True
    _tests_read_at: tuple[str, list[list[str]]] | None = None
    """The owner's commit and the folders beside it then. Until these change, the tests lead to no other folder."""

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        """`files` leaves out what is in a dependency folder."""
        stored = read_record(self.home / "supplies.json")
        return {key: set(stored.get(key, ())) for key in ("files", "scripts")}

    def __contains__(self, copy: str) -> bool:
        return copy in self._names["files"]

    @property
    def loose_files(self) -> Collection[str]:
        return self._names["files"]

    def copies(self) -> Collection[str]:
        """All that the last reset supplied."""
        return set(read_record(self._mirror_record).get("stamps", ())) - {str(self.root)}

    async def reset_around(self, tracked: set[str], products: SetupProducts) -> None:
        """Leaves only the supplies, the commit's files, and what setup made if that is still good."""
        surroundings = await commit_of(self.original.top, "HEAD"), self._neighbours()
        self._reads_tests = surroundings != self._tests_read_at
        if self._reads_tests:
            self._start_layout(await managed_venv(self.original))
        self._tracked = tracked
        self._tests_read_at = None
        await self._update(partial(self._reset_mirror, tracked, products))
        self._tests_read_at = surroundings

    def _neighbours(self) -> list[list[str]]:
        parents = self.original.top.parents[:LEVELS_ABOVE]
        return [sorted(os.listdir(parent)) for parent in parents if os.access(parent, os.R_OK)]

    async def refresh_around(self, tracked: set[str]) -> None:
        self._tracked = tracked
        await self.refresh()

    def _reset_mirror(self, tracked: set[str], products: SetupProducts, mirror: Mirror) -> None:
        products.forget_unless_reusable(tracked, mirror.changed_originals)
        for folder in products.folders:
            self._listing.items[folder] = ListedItem("folder", "")
        mirror.reset(None, {str(self.top / ".git"), *tracked, *products.files})

    def _list(self, stop: threading.Event) -> Listing:
        untracked = {path for path in self.files.untracked if not self._should_be_ignored(path)}
        files = replace(self.files, untracked=untracked)
        original = replace(self.original, sources=[path for path in self.original.sources if path.startswith("..")])
        listing = _SupplyLister(original, files, self._paths, stop).run(
            self._layout.named, reads_tests=self._reads_tests
        )
        listing.items = self._without_work(listing.items)
        if not stop.is_set():
            self._remember_names(listing)
        return listing

    def _should_be_ignored(self, path: str) -> bool:
        if path in _ENV_FILES:
            return path not in _TEMPLATES
        link = f"{self.original.top}/{path}"
        return os.path.islink(link) and holds_dependencies(link)  # `node_modules/` ignores no link

    def _without_work(self, items: dict[str, ListedItem]) -> dict[str, ListedItem]:
        """Nor anything that would be in the way of the commit's files."""
        tracked_folders = with_parents({path.rpartition(os.sep)[0] for path in self._tracked})
        in_the_way: set[str] = set()
        top = f"{self.top}{os.sep}"
        needed = {str(self.top)}
        for copy, item in items.items():
            replaces_folder = item.kind != "folder" and copy in tracked_folders
            if copy in self._tracked or replaces_folder or copy.rpartition(os.sep)[0] in in_the_way:
                in_the_way.add(copy)
            elif not item.is_work and (item.original or not copy.startswith(top)):
                needed.add(copy)
        needed |= with_parents({copy.rpartition(os.sep)[0] for copy in needed})
        return {copy: item for copy, item in items.items() if copy in needed}

    def _remember_names(self, listing: Listing) -> None:
        names = {
            "files": {copy for copy, item in listing.items.items() if item.kind in ("ignored", "link")},
            "scripts": listing.scripts,
        }
        if names != self._names:
            write_record(self.home / "supplies.json", {key: sorted(paths) for key, paths in names.items()})
            self._names = names

    def _is_script(self, path: str) -> bool:
        is_known = os.path.normpath(Path(self.original.folder, path)) in self._names["scripts"]
        return is_known or super()._is_script(path)
