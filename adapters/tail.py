"""Reading a JSONL file that another program is appending to, in flat memory however large it is.

Only whole lines count, so a half-written record is read when it is complete. Lines that are no JSON object, or are
longer than `RECORD_LIMIT`, are skipped. `wanted` sees a line's bytes first, and saves parsing what is of no interest.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from adapters.agents.support.lenient_json import Json, decoded

LineFilter = Callable[[bytes], object]

RECORD_LIMIT = 8 << 20
LOOK_BACK = 64 << 20
_FIRST_BLOCK, _BLOCK = 8 << 10, 1 << 20


def _everything(line: bytes) -> bool:
    return True


class Tail:
    """Follows a file from `offset`. When the file shrinks or is replaced, it calls `restart` and begins again."""

    def __init__(
        self, path: Path, offset: int = 0, wanted: LineFilter = _everything, restart: Callable[[], None] = lambda: None
    ) -> None:
        self.path, self.offset = path, offset
        self._wanted, self._restart = wanted, restart
        self._inode: int | None = None
        self._size = offset
        self._oversize = False

    def read(self) -> Iterator[Json]:
        """The records that are new since the last call. An unchanged or missing file is not even opened."""
        try:
            status = os.stat(self.path)
            if status.st_size < self._size or self._inode not in (None, status.st_ino):
                self.offset, self._size, self._oversize = 0, 0, False
                self._restart()
            self._inode = status.st_ino
            if status.st_size != self._size:
                with open(self.path, "rb") as file:
                    yield from self._records(file)
                    self._size = file.tell()
        except OSError:
            return

    def _records(self, file: BinaryIO) -> Iterator[Json]:
        file.seek(self.offset)
        while line := file.readline(RECORD_LIMIT):
            whole = line.endswith(b"\n")
            if not whole and len(line) < RECORD_LIMIT:
                return
            skipped, self._oversize = self._oversize or not whole, not whole
            self.offset += len(line)
            if not skipped and (record := _parse(line, self._wanted)) is not None:
                yield record


def backwards(path: Path | str, wanted: LineFilter = _everything, limit: int = LOOK_BACK) -> Iterator[tuple[int, Json]]:
    """The records in about the last `limit` bytes, newest first, each with the offset at which it starts."""
    try:
        with open(path, "rb", buffering=0) as file:
            for offset, line in _lines_backwards(file, limit):
                if (record := _parse(line, wanted)) is not None:
                    yield offset, record
    except OSError:
        return


def start_of_last(path: Path, found: Callable[[Json], object], wanted: LineFilter = _everything) -> int:
    """Where to begin following: at the last record that is `found`, else as far back as is worth reading."""
    try:
        earliest = max(0, path.stat().st_size - LOOK_BACK)
    except OSError:
        return 0
    for earliest, record in backwards(path, wanted):  # noqa: B007
        if found(record):
            break
    return earliest


def _lines_backwards(file: BinaryIO, limit: int) -> Iterator[tuple[int, bytes]]:
    position = size = file.seek(0, os.SEEK_END)
    step = _FIRST_BLOCK
    # The part of a line that lies after `position`. None for one to skip: half-written, or too long.
    rest: bytes | None = None
    while position and size - position < limit:
        start = max(0, position - step)
        file.seek(start)
        block = file.read(position - start)
        end = len(block)
        while (newline := block.rfind(b"\n", 0, end)) >= 0:
            if rest is not None and end - newline - 1 + len(rest) < RECORD_LIMIT:
                yield start + newline + 1, block[newline + 1 : end] + rest
            rest, end = b"", newline
        rest = block[:end] + rest if rest is not None and end + len(rest) < RECORD_LIMIT else None
        position, step = start, min(4 * step, _BLOCK)
    if rest and not position:
        yield 0, rest


def _parse(line: bytes, wanted: LineFilter) -> Json | None:
    return (decoded(line.decode("utf-8-sig", errors="replace")) or None) if wanted(line) else None
