"""Making a folder hold what a listing says, by writing only what differs."""

from __future__ import annotations

import contextlib
import filecmp
import json
import os
import stat
import threading
import time
import zlib
from collections.abc import Container
from pathlib import Path

from adapters.cloning import Cloner
from adapters.git.repository import is_only_lent
from cw_tui.engine.workspace.folders import is_cache
from cw_tui.engine.workspace.links import is_compiled
from cw_tui.engine.workspace.listing import Item, Listing
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.relocation import Relocation

# A larger file is not searched for paths.
_LARGEST_TEXT = 1 << 20
# A file changed this lately may change again within one tick of the file system's clock.
_SETTLED_NS = 50 * 10**6
_SECOND = 10**9
_VERBATIM = ("source", "package")


class Mirror:
    """Its record has two stamps for each file that it wrote: the original's and the copy's."""

    def __init__(self, root: Path, record: Path, listing: Listing, stop: threading.Event) -> None:
        self._root, self._record, self._listing, self._stop = root, record, listing, stop
        self._items = listing.items
        self._relocation = Relocation(listing.copies)
        self._relocation_id = zlib.crc32(json.dumps(listing.copies, sort_keys=True).encode())
        self._cloner = Cloner()
        self._now = time.time_ns()
        stored = read_record(record)
        self._stamps: dict[str, list[str]] = stored.get("stamps", {})
        self._rewritten: set[str] = set(stored.get("rewritten", ()))
        self._made_at: int = stored.get("made_at", self._now - 2 * _SECOND)
        self._sources_at = self._now if stored else self._made_at
        self._current: set[str] = set()

    @property
    def rewritten(self) -> list[str]:
        """The files that git sees, and in which a path was turned to the copy."""
        return sorted(copy for copy in self._rewritten if copy in self._items and self._items[copy].is_work)

    def reset(self, keep_in: Path | None, spared: Container[str]) -> None:
        """Leaves nothing but the listing. What others wrote is moved to `keep_in`, or with None deleted."""
        self._root.mkdir(exist_ok=True)
        self._sweep(str(self._root), keep_in, spared)
        self._stamps = {copy: stamps for copy, stamps in self._stamps.items() if copy in self._current}
        self._rewritten &= self._current
        self._write_all([copy for copy in self._items if copy not in self._current])

    def top_up(self) -> None:
        """Follows the original in what git does not see, except where somebody has changed the copy."""
        for copy in sorted(self._stamps.keys() - self._items.keys(), reverse=True):
            if not self._stamps[copy][0].startswith("work"):
                self._withdraw(copy)
        blocked, outdated = set[str](), []
        for copy, item in self._items.items():
            is_new = copy not in self._stamps and not os.path.lexists(copy)
            if os.path.dirname(copy) in blocked:
                blocked.add(copy)
            elif is_new and not item.is_work:
                outdated.append(copy)
            elif item.kind == "folder":
                if os.path.islink(copy) or not os.path.isdir(copy):
                    blocked.add(copy)
            elif not item.is_work and self._is_untouched(copy) and self._stamps[copy][0] != self._stamp_of(item):
                outdated.append(copy)
        self._write_all(outdated)

    def _withdraw(self, copy: str) -> None:
        if self._is_untouched(copy):
            os.unlink(copy)
        elif os.path.realpath(copy) == copy:
            with contextlib.suppress(OSError):
                os.rmdir(copy)
        del self._stamps[copy]

    def _sweep(self, folder: str, keep_in: Path | None, spared: Container[str]) -> None:
        if os.stat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(folder, 0o755)
        with os.scandir(folder) as listed:
            entries = list(listed)
        for entry in entries:
            copy, item = entry.path, self._items.get(entry.path)
            if copy in spared:
                continue
            if entry.is_dir(follow_symlinks=False):
                is_precious = keep_in is not None and not _is_disposable(copy, item)
                self._sweep(copy, keep_in if is_precious else None, spared)
                if item and item.kind == "folder":
                    self._current.add(copy)
                else:
                    os.rmdir(copy)
            elif self._is_untouched(copy):
                if item and self._stamps[copy][0] == self._stamp_of(item):
                    self._current.add(copy)
                else:
                    os.unlink(copy)
            elif keep_in and not _is_same(copy, item):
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
            self._take_back(begun)
            raise

    def _take_back(self, copies: list[str]) -> None:
        """Most likely the disk is full, and the engine needs room to say so."""
        for copy in reversed(copies):
            self._stamps.pop(copy, None)
            with contextlib.suppress(OSError):
                (os.rmdir if self._items[copy].kind == "folder" else os.unlink)(copy)
        with contextlib.suppress(OSError):
            self._save()

    def _write(self, copy: str, item: Item) -> None:
        if item.kind == "folder":
            os.makedirs(copy, exist_ok=True)
            self._stamps[copy] = [self._stamp_of(item), ""]
            return
        if item.facts is None:
            os.symlink(item.original, copy, target_is_directory=os.path.isdir(Path(copy).parent / item.original))
            if item.is_redirected:
                self._rewritten.add(copy)
        elif not self._write_file(copy, item, item.facts):
            return
        is_settled = item.facts is None or item.facts.st_ctime_ns < self._now - _SETTLED_NS
        self._stamps[copy] = [self._stamp_of(item) + ("" if is_settled else "?"), _stamp(os.lstat(copy))]

    def _write_file(self, copy: str, item: Item, facts: os.stat_result) -> bool:
        try:
            with open(item.original, "rb", buffering=0) as file:
                content = file.read() if facts.st_size <= _LARGEST_TEXT else None
                start = file.read(4) if content is None else content
        except FileNotFoundError:
            return False
        except PermissionError:
            self._listing.unreadable.append(item.original)
            return False
        relocated = content if content is None or item.kind in _VERBATIM else self._relocation.in_file(content)
        changed_at = self._time_for(item, facts, start)
        if relocated is None or relocated == content:
            self._cloner.clone(item.original, copy, content)
        else:
            Path(copy).write_bytes(relocated)
            self._rewritten.add(copy)
            changed_at -= _SECOND  # or Python could take the original's bytecode for this file's
        os.chmod(copy, stat.S_IMODE(facts.st_mode))
        os.utime(copy, ns=(changed_at, changed_at))
        return True

    def _time_for(self, item: Item, facts: os.stat_result, start: bytes) -> int:
        """Sources are newer than anything built from them, so that a build tool takes nothing as done."""
        if item.kind in ("installed", "package"):
            return facts.st_mtime_ns
        if item.kind == "ignored" or is_compiled(item.original, start):
            return min(facts.st_mtime_ns, self._made_at - 2 * _SECOND)
        return self._sources_at

    def _stamp_of(self, item: Item) -> str:
        owner = "work" if item.is_work else "supply"
        if item.facts is None:
            return f"{owner} {item.kind} {item.original if item.kind == 'link' else ''}"
        relocation = "" if item.kind in _VERBATIM else self._relocation_id
        return f"{owner} {item.kind} {relocation} {_stamp(item.facts)}"

    def _is_untouched(self, copy: str) -> bool:
        try:
            return copy in self._stamps and self._stamps[copy][1] == _stamp(os.lstat(copy))
        except OSError:
            return False

    def _save(self) -> None:
        record = {"made_at": self._made_at, "rewritten": sorted(self._rewritten), "stamps": self._stamps}
        write_record(self._record, record)


def _stamp(facts: os.stat_result) -> str:
    """No program can set a file's ctime back."""
    return f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def _is_disposable(folder: str, item: Item | None) -> bool:
    if item and item.is_work:
        return False
    return is_cache(folder) or (os.path.basename(folder) == ".git" and is_only_lent(Path(folder)))


def _is_same(copy: str, item: Item | None) -> bool:
    """As when the owner has taken the work home."""
    if item is None or item.facts is None or os.path.islink(copy):
        return False
    try:
        return filecmp.cmp(copy, item.original, shallow=False)
    except OSError:
        return False
