"""The one maker of workspaces."""

from __future__ import annotations

import asyncio
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.files import File, obstacle, place, remove
from adapters.git.repository import Files, lend_history, list_files, renew_loan
from adapters.text import one_line
from cw_tui.core.checks.ecosystems import SETUP
from cw_tui.engine.workspace.allowance import IGNORED_BYTES, IGNORED_FILES, INCLUDE_FILE
from cw_tui.engine.workspace.links import is_compiled, redirected
from cw_tui.engine.workspace.listing import Lister, Listing
from cw_tui.engine.workspace.managed import managed_venv
from cw_tui.engine.workspace.mirror import Mirror
from cw_tui.engine.workspace.original import Original, Places
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.relocation import Relocation

_NAMES_SHOWN = 3


@dataclass
class _Layout:
    top: str
    """Kept when the project is renamed, since an agent's conversation is tied to its folder."""
    venv: str = ""
    """From `managed_venv`."""
    copies: dict[str, str] = field(default_factory=dict)
    named: list[str] = field(default_factory=list)
    """These two as in `Listing`. They only grow until the next reset, since the project may have been renamed."""


class Workspace:
    """A working copy in the folder `home`. It has one user at a time: see `locks.py`."""

    def __init__(self, home: Path, original: Original, top: Path | None = None) -> None:
        """`top` is where the project's copy lies, if not in `home`."""
        self.home, self.original = home.resolve(), original
        self.root = self.home / "copy"
        self._layout_file, self._record = self.home / "layout.json", self.home / "files.json"
        usual = Path(original.top.parent.name or "root", original.top.name)
        stored = read_record(self._layout_file)
        self._layout = _Layout(**stored) if stored else _Layout(str(usual))
        self.top = top or self.root / self._layout.top
        self.cwd = self.top / original.folder.relative_to(original.top)
        self.files = Files()
        self.rewritten: list[Path] = []
        """The files that git sees, and that differ from their originals in a path."""
        self._listing = Listing()

    @property
    def is_made(self) -> bool:
        """Of the project at its present path."""
        return self._record.exists() and str(self.original.top) in self._layout.copies

    @property
    def relocation(self) -> Relocation:
        return Relocation(self._layout.copies)

    @property
    def env(self) -> dict[str, str]:
        """What the commands get here besides cw's own environment."""
        venv = {"VIRTUAL_ENV": self._layout.venv} if self._layout.venv else {}
        return {**self.original.env, **self.relocation.environment(self.original.whole_env | venv, self.cwd)}

    @property
    def unreadable(self) -> list[Path]:
        return list(map(Path, self._listing.unreadable))

    @property
    def gaps(self) -> list[str]:
        """What was left out, in sentences."""
        found = []
        if too_large := self._listing.too_large:
            limit = f"{IGNORED_BYTES >> 30} GB or {IGNORED_FILES:,} files"
            found.append(
                f"The copy lacks {self._named(too_large)}: ignored files are past the limit of {limit}. "
                f"List those that the checks need in {INCLUDE_FILE}."
            )
        if unreadable := self._listing.unreadable:
            found.append(f"The copy lacks {self._named(unreadable)}, which cw may not read. Check the permissions.")
        return found

    async def reset(self, *, keep_in: Path | None = None, is_worktree: bool = False) -> None:
        """Makes it a copy of the original as that is now. What others wrote here goes to `keep_in`, or is deleted."""
        venv = await managed_venv(self.original)
        self._layout = _Layout(self._layout.top, venv, named=[venv] if venv else [])
        spared = {str(self.top / ".git")} if is_worktree else set()
        await self._update(lambda mirror: mirror.reset(keep_in, spared))
        for folder in self.files.nested if is_worktree else ["", *self.files.nested]:
            await lend_history(self.original.top / folder, self.top / folder)

    async def top_up(self) -> None:
        """Brings dependencies and ignored files up to date, and leaves the work alone."""
        await self._update(Mirror.top_up)
        for folder in self.files.nested:
            await renew_loan(self.original.top / folder, self.top / folder)

    def put(self, files: Mapping[str, File | None]) -> None:
        """Turns the copy into another snapshot, given the files that differ. None takes one away."""
        relocation = self.relocation
        for path in [path for path, file in files.items() if file is None]:
            remove(self.cwd, path)
        for path, file in files.items():
            if file is None:
                continue
            if blocking := obstacle(self.cwd, path):
                blocking.unlink()
            target = self.cwd / path
            if target.is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            if file.is_link:
                link = Path(os.path.normpath(self.original.folder / path))
                file = File(file.mode, os.fsencode(redirected(link, os.fsdecode(file.content), self._places)[0]))
            elif self.original.has_distinct_path or path in self.original.scripts or path in SETUP:
                file = File(file.mode, relocation.in_file(file.content))
            place(self.cwd, path, file)
            if is_compiled(path, file.content):  # older than its sources, so that it is built again
                os.utime(target, (0, 0), follow_symlinks=False)

    @property
    def _places(self) -> Places:
        return Places(self.original.top, self.top, self.root)

    async def _update(self, change: Callable[[Mirror], None]) -> None:
        self.files = await list_files(self.original.top)

        def work(stop: threading.Event) -> None:
            self._listing = listing = Lister(self.original, self.files, self._places, stop).run(self._layout.named)
            if stop.is_set():
                return
            self._layout.named = listing.named
            earlier = {path: copy for path, copy in self._layout.copies.items() if path not in listing.copies}
            self._layout.copies = listing.copies = earlier | listing.copies
            write_record(self._layout_file, vars(self._layout))
            mirror = Mirror(self.root, self._record, listing, stop)
            change(mirror)
            self.rewritten = list(map(Path, mirror.rewritten))

        await _in_a_thread(work)

    def _named(self, paths: list[str]) -> str:
        names = [one_line(os.path.relpath(path, self.original.top)) for path in paths[:_NAMES_SHOWN]]
        more = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
        return ", ".join(names) + more


async def _in_a_thread(work: Callable[[threading.Event], None]) -> None:
    """A thread cannot be cancelled, so a cancellation tells it to stop and waits for it."""
    stop = threading.Event()
    running = asyncio.get_running_loop().run_in_executor(None, work, stop)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.wait([running])
        raise
