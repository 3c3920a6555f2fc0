"""The files that the setup command made, besides its changes to those that git sees. All paths are full paths."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cw_tui.engine.workspace.listing import with_parents
from cw_tui.engine.workspace.mirror import stamp_of
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES, holds_dependencies

_MISSING = ""


@dataclass
class _Record:
    command: str = ""
    inputs: str = ""
    """Their digest after the last run, if that succeeded."""
    started_at: int = 0
    """Of a run whose products are yet to be collected."""
    is_pure: bool = True
    """Whether each run began with the workspace as a reset left it. If not, it may have built on an agent's files."""
    files: dict[str, str] = field(default_factory=dict)
    """With their stamps. A supply that it deleted is `_MISSING`."""
    folders: list[str] = field(default_factory=list)


class SetupProducts:
    def __init__(self, home: Path, root: Path, command: str) -> None:
        self._file = home / "setup.json"
        self._reset_marker = home / "reset-at"
        self._start_marker = home / "setup-at"
        self._root = str(root)
        self._command = command

    @cached_property
    def _record(self) -> _Record:
        return _Record(**read_record(self._file))

    @property
    def files(self) -> Collection[str]:
        return self._record.files

    @property
    def folders(self) -> Collection[str]:
        return self._record.folders

    @property
    def is_being_made(self) -> bool:
        """Also if cw was killed while the command ran."""
        return self._start_marker.exists()

    @property
    def has_succeeded(self) -> bool:
        return bool(self._record.inputs)

    def is_current(self, inputs: str) -> bool:
        record = self._record
        if (record.command, record.inputs) != (self._command, inputs):
            return False
        made = (path for path, stamp in record.files.items() if stamp != _MISSING)
        return all(map(os.path.lexists, made)) and all(map(os.path.isdir, record.folders))

    def mark_reset(self) -> None:
        if self._command:
            _mark_time(self._reset_marker)

    def begin(self, skipped: Container[str]) -> None:
        record = self._record
        record.is_pure = record.is_pure and self._is_as_reset_left_it(skipped)
        record.command = self._command
        record.inputs = ""
        record.started_at = _mark_time(self._start_marker)
        self._save()

    def _is_as_reset_left_it(self, skipped: Container[str]) -> bool:
        if not self._reset_marker.exists():
            return False
        reset_at = self._reset_marker.stat().st_ctime_ns
        return all(status.st_ctime_ns < reset_at for _path, status in _walk(self._root, skipped))

    def collect(self, tracked: set[str], supplied: Collection[str], skipped: Container[str]) -> None:
        """Takes whatever has changed since `begin` for a product."""
        record = self._record
        if not record.started_at:
            return
        present = dict(_walk(self._root, skipped))
        work = with_parents(tracked)
        made = {path for path, status in present.items() if status.st_ctime_ns >= record.started_at}
        made = {path for path in made - work if not _is_bytecode_of_sources(path)}
        folders = {path for path in made if stat.S_ISDIR(present[path].st_mode)}
        for path in made - folders:
            _unshare(path, present[path])
        deleted = {path for path in supplied if path not in present}
        earlier = {path: stamp for path, stamp in record.files.items() if path in present and path not in folders}
        record.files = earlier | {path: _stamp_at(path) for path in (made - folders) | deleted}
        record.folders = sorted(folders | set(filter(os.path.isdir, record.folders)))
        record.started_at = 0
        self._save()

    def end(self) -> None:
        self._start_marker.unlink(missing_ok=True)

    def mark_success(self, inputs: str) -> None:
        self._record.inputs = inputs
        self._save()

    def make_due(self) -> None:
        self.mark_success("")

    def forget_unless_reusable(self, tracked: set[str], changed_supplies: Callable[[], set[str]]) -> None:
        """Before a reset, which deletes what is forgotten."""
        if self._record != _Record() and not self._is_reusable(tracked, changed_supplies):
            self._record = _Record()
            self._save()
        self.end()

    def _is_reusable(self, tracked: set[str], changed_supplies: Callable[[], set[str]]) -> bool:
        record = self._record
        if not (record.is_pure and record.inputs and record.command == self._command):
            return False
        if not with_parents(tracked).isdisjoint(record.files) or not tracked.isdisjoint(record.folders):
            return False
        if any(_stamp_at(path) != stamp for path, stamp in record.files.items()):
            return False
        # Half of the owner's new packages and half of setup's would work for nobody.
        changed = with_parents({path for path in changed_supplies() if "__pycache__" not in path})
        installed_into = with_parents(set(record.files)) & changed
        return changed.isdisjoint(record.files) and not any(map(holds_dependencies, installed_into))

    def _save(self) -> None:
        write_record(self._file, vars(self._record))


def _mark_time(marker: Path) -> int:
    """A time by the disk's own clock, later than every change so far and not later than any to come."""
    marker.touch()
    first_tick = marker.stat().st_ctime_ns
    while marker.stat().st_ctime_ns == first_tick:
        marker.touch()
    return marker.stat().st_ctime_ns


def _walk(folder: str, skipped: Container[str]) -> Iterator[tuple[str, os.stat_result]]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if f"{parent}{os.sep}{name}" not in skipped]
        for name in (*folders, *files):
            path = f"{parent}{os.sep}{name}"
            if path not in skipped and os.path.lexists(path):
                yield path, os.lstat(path)


def _stamp_at(path: str) -> str:
    try:
        return stamp_of(os.lstat(path))
    except OSError:
        return _MISSING


def _is_bytecode_of_sources(path: str) -> bool:
    return "__pycache__" in path and path not in DEPENDENCIES


def _unshare(path: str, status: os.stat_result) -> None:
    """uv and pnpm install hard links to their stores, through which an edit would reach the owner's packages."""
    if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
        copy = shutil.copy2(path, f"{path}.cw-new")
        os.replace(copy, path)
