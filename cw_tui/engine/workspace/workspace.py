"""A working copy of the project. Proofs, reviews and worktrees all get theirs here."""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from adapters.git.files import File, find_obstacle, remove_file, write_file
from adapters.git.repository import RepositoryFiles, list_files
from adapters.git.shared_clones import add_shared_clone, repair_shared_clone
from adapters.text import one_line
from cw_tui.core.checks.ecosystems.registry import SETTINGS_AND_MANIFESTS
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.workspace.binaries import is_compiled
from cw_tui.engine.workspace.concurrency import in_a_thread
from cw_tui.engine.workspace.copy_paths import CopyPaths
from cw_tui.engine.workspace.links import redirect_link
from cw_tui.engine.workspace.listing import Lister, Listing
from cw_tui.engine.workspace.managed_venvs import managed_venv
from cw_tui.engine.workspace.mirror import Mirror
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.quota import IGNORED_BYTES, IGNORED_FILES, INCLUDE_FILE
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.relocation import Relocation

_NAMES_SHOWN = 3


@dataclass
class _StoredLayout:
    """`copies` and `named` only grow until the next reset, since the project may have been renamed."""

    top: str
    """Kept when the project is renamed, since an agent's conversation is tied to its folder."""
    venv: str = ""
    """From `managed_venv`."""
    copies: dict[str, str] = field(default_factory=dict)
    """The copy of each folder, for `Relocation`."""
    named: list[str] = field(default_factory=list)
    """What the checks refer to outside the project."""


class Workspace:
    """A working copy in the folder `home`. It has one user at a time: see `locks.py`."""

    def __init__(self, home: Path, original: Original, top: Path | None = None) -> None:
        """`top` is where the project's copy lies, if not in `home`."""
        self.home = home.resolve()
        self.original = original
        self.root = self.home / "copy"
        self._layout_file = self.home / "layout.json"
        self._mirror_record = self.home / "files.json"
        self._layout = self._load_layout()
        self.top = top or self.root / self._layout.top
        if self.top.is_relative_to(self.root):
            self._layout.top = str(self.top.relative_to(self.root))
        self.cwd = self.top / original.folder.relative_to(original.top)
        self.files = RepositoryFiles()
        self.rewritten: list[Path] = []
        """The files that git sees, and that differ from their originals in a path."""
        self._paths = CopyPaths(original.top, self.top, self.root)
        self._listing = Listing()

    def _load_layout(self) -> _StoredLayout:
        stored = read_record(self._layout_file)
        if stored:
            return _StoredLayout(**stored)
        top = self.original.top
        return _StoredLayout(str(Path(top.parent.name or "root", top.name)))

    @property
    def is_filled(self) -> bool:
        """Whether it holds a copy that was made from the project at its present path."""
        return self._mirror_record.exists() and str(self.original.top) in self._layout.copies

    @property
    def relocation(self) -> Relocation:
        return Relocation(self._layout.copies)

    @property
    def env(self) -> dict[str, str]:
        """What the commands get here besides cw's own environment."""
        env = self.original.whole_env
        if self._layout.venv:
            env["VIRTUAL_ENV"] = self._layout.venv
        return {**self.original.env, **self.relocation.environment(env, self.cwd)}

    def area_from(self, original: Area) -> Area:
        root = self.root if self.top.is_relative_to(self.root) else self.top
        return Area(root, (*original.sources, self.original.top), (*original.relocations, self.relocation.in_text))

    @property
    def unreadable(self) -> list[Path]:
        return [Path(path) for path in self._listing.unreadable]

    @property
    def warnings(self) -> list[str]:
        """What was left out, in sentences."""
        warnings = []
        if self._listing.too_large:
            names = self._name_some(self._listing.too_large)
            limit = f"{IGNORED_BYTES >> 30} GB or {IGNORED_FILES:,} files"
            warnings.append(
                f"The copy lacks {names}: ignored files are past the limit of {limit}. "
                f"List those that the checks need in {INCLUDE_FILE}."
            )
        if self._listing.unreadable:
            names = self._name_some(self._listing.unreadable)
            warnings.append(f"The copy lacks {names}, which cw may not read. Check the permissions.")
        return warnings

    def _name_some(self, paths: list[str]) -> str:
        names = ", ".join(one_line(os.path.relpath(path, self.original.top)) for path in paths[:_NAMES_SHOWN])
        others = len(paths) - _NAMES_SHOWN
        return f"{names} and {others:,} more" if others > 0 else names

    async def reset(self, *, keep_in: Path | None = None, is_worktree: bool = False) -> None:
        """Makes it a copy of the original as that is now. What others wrote here goes to `keep_in`, or is deleted."""
        self._start_layout(await managed_venv(self.original))
        spared = {str(self.top / ".git")} if is_worktree else set()
        await self._update(lambda mirror: mirror.reset(keep_in, spared))
        if not is_worktree:
            await add_shared_clone(self.original.top, self.top)
        for folder in self.files.nested:
            await add_shared_clone(self.original.top / folder, self.top / folder)

    def _start_layout(self, venv: str) -> None:
        self._layout = _StoredLayout(self._layout.top, venv, named=[venv] if venv else [])

    async def refresh(self) -> None:
        """Brings dependencies and ignored files up to date, and leaves the work alone."""
        await self._update(Mirror.refresh)
        for folder in self.files.nested:
            await repair_shared_clone(self.original.top / folder, self.top / folder)

    async def _update(self, change: Callable[[Mirror], None]) -> None:
        self.files = await list_files(self.original.top)
        await in_a_thread(partial(self._update_files, change))

    def _update_files(self, change: Callable[[Mirror], None], stop: threading.Event) -> None:
        listing = self._list(stop)
        self._listing = listing
        if stop.is_set():
            return
        earlier = {path: copy for path, copy in self._layout.copies.items() if path not in listing.copies}
        listing.copies = earlier | listing.copies
        self._layout.copies = listing.copies
        self._layout.named = listing.referenced
        write_record(self._layout_file, vars(self._layout))
        mirror = Mirror(self.root, self._mirror_record, listing, stop)
        change(mirror)
        self.rewritten = [Path(path) for path in mirror.rewritten]

    def _list(self, stop: threading.Event) -> Listing:
        return Lister(self.original, self.files, self._paths, stop).run(self._layout.named)

    def write_files(self, files: Mapping[str, File | None]) -> None:
        """Turns the copy into another snapshot, given the files that differ. None removes a file."""
        relocation = self.relocation
        for path, file in files.items():
            if file is None:
                remove_file(self.cwd, path)
        for path, file in files.items():
            if file is not None:
                self._overwrite(path, self.relocated(path, file, relocation))

    def relocated(self, path: str, file: File, relocation: Relocation) -> File:
        """What a file of the project is to say in the copy. Its path is from `cwd`."""
        if file.is_link:
            link = Path(os.path.normpath(self.original.folder / path))
            redirection = redirect_link(link, os.fsdecode(file.content), self._paths)
            return File(file.mode, os.fsencode(redirection.text))
        if self.original.has_distinct_path or self._is_script(path):
            return File(file.mode, relocation.in_file(file.content))
        return file

    def _is_script(self, path: str) -> bool:
        return path in self.original.scripts or path in SETTINGS_AND_MANIFESTS

    def _overwrite(self, path: str, file: File) -> None:
        """Whatever is in the way is deleted."""
        obstacle = find_obstacle(self.cwd, path)
        if obstacle:
            obstacle.unlink()
        target = self.cwd / path
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        write_file(self.cwd, path, file)
        if is_compiled(path, file.content):  # older than its sources, so that it is built again
            os.utime(target, (0, 0), follow_symlinks=False)
