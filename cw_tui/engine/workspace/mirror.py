"""Making a folder hold what a listing says, by writing only what differs."""

from __future__ import annotations

import contextlib
import filecmp
import os
import stat
import threading
import time
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from adapters.cloning import Cloner
from adapters.git.shared_clones import is_unused_shared_clone
from cw_tui.engine.workspace.binaries import MAGIC_LENGTH, is_compiled
from cw_tui.engine.workspace.listing import ListedItem, Listing
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.relocation import Relocation
from cw_tui.engine.workspace.tool_folders import is_cache

# A larger file is not searched for paths.
LARGEST_TEXT = 1 << 20
# A file changed this lately may change again within one tick of the file system's clock.
_SETTLED_NS = 50 * 10**6
_SECOND_NS = 10**9
_VERBATIM_KINDS = ("source", "package")


class _Stamps(NamedTuple):
    """A path's state at the time when the mirror wrote it. Each stamp changes whenever its file does."""

    original: str
    copy: str

    @property
    def is_work(self) -> bool:
        return self.original.startswith("work")


class Mirror:
    """The file `record` remembers what was written, so that a later mirror can tell what has changed since."""

    def __init__(self, root: Path, record: Path, listing: Listing, stop: threading.Event) -> None:
        self._root = root
        self._record = record
        self._listing = listing
        self._stop = stop
        self._items = listing.items
        self._relocation = Relocation(listing.copies)
        self._cloner = Cloner()
        self._now = time.time_ns()
        stored = read_record(record)
        self._stamps = {copy: _Stamps(*stamps) for copy, stamps in stored.get("stamps", {}).items()}
        self._saved = dict(self._stamps)
        self._rewritten: set[str] = set(stored.get("rewritten", ()))
        self._made_at: int = stored.get("made_at", self._now - 2 * _SECOND_NS)
        self._mtime_of_sources = self._now if stored else self._made_at
        self._up_to_date: set[str] = set()

    @property
    def rewritten(self) -> list[str]:
        """The files that git sees, and in which a path was relocated."""
        return sorted(copy for copy in self._rewritten if copy in self._items and self._items[copy].is_work)

    def reset(self, keep_in: Path | None, spared: Container[str]) -> None:
        """Leaves nothing but the listing. What others wrote is moved to `keep_in`, or with None deleted.

        A path in `spared` stays as it is, even if it is missing.
        """
        self._root.mkdir(exist_ok=True)
        self._clean_folder(str(self._root), keep_in, spared)
        self._up_to_date.update(copy for copy in self._items if copy in spared)
        self._stamps = {copy: stamps for copy, stamps in self._stamps.items() if copy in self._up_to_date}
        self._rewritten &= self._up_to_date
        self._write_all([copy for copy in self._items if copy not in self._up_to_date])

    def changed_originals(self) -> set[str]:
        """The copies of the files and links that the original has gained, changed or lost since the last time."""
        changed = {copy for copy, stamps in self._stamps.items() if stamps.copy and copy not in self._items}
        for copy, item in self._items.items():
            is_same = item.kind == "folder" or (copy in self._stamps and self._has_same_original(copy, item))
            if not is_same:
                changed.add(copy)
        return changed

    def refresh(self) -> None:
        """Follows the original in what git does not see, except where somebody has changed the copy."""
        no_longer_listed = self._stamps.keys() - self._items.keys()
        for copy in sorted(no_longer_listed, reverse=True):  # files before their folders
            if not self._stamps[copy].is_work:
                self._remove_if_untouched(copy)
        self._write_all(self._outdated())

    def _outdated(self) -> list[str]:
        outdated = []
        unreachable: set[str] = set()  # somebody has deleted or replaced it, or a folder above it
        for copy, item in self._items.items():
            if os.path.dirname(copy) in unreachable:
                unreachable.add(copy)
            elif self._needs_refreshing(copy, item):
                outdated.append(copy)
            elif item.kind == "folder" and not is_real_folder(copy):
                unreachable.add(copy)
        return outdated

    def _needs_refreshing(self, copy: str, item: ListedItem) -> bool:
        if item.is_work:
            return False
        if copy not in self._stamps:
            return not os.path.lexists(copy)
        return item.kind != "folder" and self._is_untouched(copy) and not self._has_same_original(copy, item)

    def _remove_if_untouched(self, copy: str) -> None:
        """A folder goes only if it is empty, and is not reached through a link."""
        if self._is_untouched(copy):
            os.unlink(copy)
        elif os.path.realpath(copy) == copy:
            with contextlib.suppress(OSError):
                os.rmdir(copy)
        del self._stamps[copy]

    def _clean_folder(self, folder: str, keep_in: Path | None, spared: Container[str]) -> None:
        """Leaves only what is up to date."""
        if os.stat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(folder, 0o755)
        with os.scandir(folder) as scanned:
            entries = list(scanned)
        for entry in entries:
            if entry.path in spared:
                continue
            if entry.is_dir(follow_symlinks=False):
                self._clean_subfolder(entry.path, keep_in, spared)
            else:
                self._clean_file(entry.path, keep_in)

    def _clean_subfolder(self, copy: str, keep_in: Path | None, spared: Container[str]) -> None:
        item = self._items.get(copy)
        if keep_in and _is_disposable(copy, item):
            keep_in = None
        self._clean_folder(copy, keep_in, spared)
        if item and item.kind == "folder":
            self._up_to_date.add(copy)
        elif not os.listdir(copy):  # it may hold something that is spared
            os.rmdir(copy)

    def _clean_file(self, copy: str, keep_in: Path | None) -> None:
        item = self._items.get(copy)
        is_untouched = self._is_untouched(copy)
        if is_untouched and item and self._has_same_original(copy, item):
            self._up_to_date.add(copy)
        elif keep_in and not is_untouched and not _equals_original(copy, item):
            kept = keep_in / Path(copy).relative_to(self._root)
            kept.parent.mkdir(parents=True, exist_ok=True)
            os.rename(copy, kept)
        else:
            os.unlink(copy)

    def _write_all(self, copies: list[str]) -> None:
        begun = []
        try:
            for copy in copies:
                if self._stop.is_set():
                    break
                begun.append(copy)
                if self._stamps.pop(copy, None):
                    os.unlink(copy)
                self._write(copy, self._items[copy])
            self._save()
        except OSError:
            self._roll_back(begun)
            raise

    def _roll_back(self, copies: list[str]) -> None:
        """Most likely the disk is full, and the engine needs room to say so."""
        for copy in reversed(copies):
            self._stamps.pop(copy, None)
            remove = os.rmdir if self._items[copy].kind == "folder" else os.unlink
            with contextlib.suppress(OSError):
                remove(copy)
        with contextlib.suppress(OSError):
            self._save()

    def _write(self, copy: str, item: ListedItem) -> None:
        if item.kind == "folder":
            os.makedirs(copy, exist_ok=True)
            self._stamps[copy] = _Stamps(self._stamp_of_original(item), "")
        elif item.status is None:
            self._write_link(copy, item)
        else:
            self._write_file(copy, item, item.status)

    def _write_link(self, copy: str, item: ListedItem) -> None:
        leads_to_folder = os.path.isdir(Path(copy).parent / item.original)
        os.symlink(item.original, copy, target_is_directory=leads_to_folder)
        if item.is_redirected:
            self._rewritten.add(copy)
        self._stamps[copy] = _Stamps(self._stamp_of_original(item), stamp_of(os.lstat(copy)))

    def _write_file(self, copy: str, item: ListedItem, status: os.stat_result) -> None:
        is_small = status.st_size <= LARGEST_TEXT
        try:
            with open(item.original, "rb", buffering=0) as file:
                content = file.read() if is_small else file.read(MAGIC_LENGTH)
        except FileNotFoundError:
            return
        except PermissionError:
            self._listing.unreadable.append(item.original)
            return

        mtime = self._mtime_for(item, status, content)
        may_relocate = is_small and item.kind not in _VERBATIM_KINDS
        relocated = self._relocation.in_file(content) if may_relocate else content
        if relocated == content:
            self._cloner.clone(item.original, copy, content if is_small else None)
        else:
            Path(copy).write_bytes(relocated)
            self._rewritten.add(copy)
            mtime -= _SECOND_NS  # or Python could take the original's bytecode for this file's
        os.chmod(copy, stat.S_IMODE(status.st_mode))
        os.utime(copy, ns=(mtime, mtime))
        self._record_file(copy, item, status)

    def _record_file(self, copy: str, item: ListedItem, status: os.stat_result) -> None:
        original = self._stamp_of_original(item)
        is_settled = status.st_ctime_ns < self._now - _SETTLED_NS
        if not is_settled:
            original += "?"  # this matches no stamp, so the file is written again next time
        self._stamps[copy] = _Stamps(original, stamp_of(os.lstat(copy)))

    def _mtime_for(self, item: ListedItem, status: os.stat_result, first_bytes: bytes) -> int:
        """Sources are newer than anything built from them, so that a build tool takes nothing as done."""
        if item.kind in ("installed", "package"):
            return status.st_mtime_ns
        if item.kind == "ignored" or is_compiled(item.original, first_bytes):
            return min(status.st_mtime_ns, self._made_at - 2 * _SECOND_NS)
        return self._mtime_of_sources

    def _stamp_of_original(self, item: ListedItem) -> str:
        purpose = "work" if item.is_work else "supply"
        if item.status is None:
            link_text = item.original if item.kind == "link" else ""
            return f"{purpose} {item.kind} {link_text}"
        relocation = "" if item.kind in _VERBATIM_KINDS else self._relocation.id
        return f"{purpose} {item.kind} {relocation} {stamp_of(item.status)}"

    def _has_same_original(self, copy: str, item: ListedItem) -> bool:
        return self._stamps[copy].original == self._stamp_of_original(item)

    def _is_untouched(self, copy: str) -> bool:
        """Whether this file or link is still as the mirror wrote it."""
        try:
            return copy in self._stamps and self._stamps[copy].copy == stamp_of(os.lstat(copy))
        except OSError:
            return False

    def _save(self) -> None:
        if self._saved and self._stamps == self._saved:
            return
        record = {"made_at": self._made_at, "rewritten": sorted(self._rewritten), "stamps": self._stamps}
        write_record(self._record, record)


def stamp_of(status: os.stat_result) -> str:
    """No program can set a file's ctime back."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_disposable(folder: str, item: ListedItem | None) -> bool:
    if item and item.is_work:
        return False
    if is_cache(folder):
        return True
    return os.path.basename(folder) == ".git" and is_unused_shared_clone(Path(folder))


def _equals_original(copy: str, item: ListedItem | None) -> bool:
    """As when the owner has applied the agent's work to the project."""
    if item is None or item.status is None or os.path.islink(copy):
        return False
    try:
        return filecmp.cmp(copy, item.original, shallow=False)
    except OSError:
        return False
