"""Reading a JSONL file that another program is appending to, in flat memory however large it is.

Only whole lines count, so a half-written record is read when it is complete. Lines that are not a JSON object, or are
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
_FIRST_BLOCK = 8 << 10
_LARGEST_BLOCK = 1 << 20


def _everything(line: bytes) -> bool:
    return True


class Tail:
    """Follows a file from `offset`. When the file shrinks or is replaced, it calls `restart` and begins again."""

    def __init__(
        self, path: Path, offset: int = 0, wanted: LineFilter = _everything, restart: Callable[[], None] = lambda: None
    ) -> None:
        self.path = path
        self.offset = offset
        self._wanted = wanted
        self._restart = restart
        self._inode: int | None = None
        self._size = offset
        self._is_inside_long_line = False

    def read(self) -> Iterator[Json]:
        """The records that are new since the last call. An unchanged or missing file is not even opened."""
        try:
            status = os.stat(self.path)
            was_replaced = self._inode is not None and self._inode != status.st_ino
            if was_replaced or status.st_size < self._size:
                self.offset = 0
                self._size = 0
                self._is_inside_long_line = False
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
            has_newline = line.endswith(b"\n")
            is_half_written = not has_newline and len(line) < RECORD_LIMIT
            if is_half_written:
                return
            is_whole_line = has_newline and not self._is_inside_long_line
            self._is_inside_long_line = not has_newline
            self.offset += len(line)
            if is_whole_line and self._wanted(line):
                record = _parse(line)
                if record:
                    yield record


def backwards(path: Path | str, wanted: LineFilter = _everything, limit: int = LOOK_BACK) -> Iterator[tuple[int, Json]]:
    """The records in about the last `limit` bytes, newest first, each with the offset at which it starts."""
    try:
        with open(path, "rb", buffering=0) as file:
            for offset, line in _lines_backwards(file, limit):
                record = _parse(line) if wanted(line) else None
                if record:
                    yield offset, record
    except OSError:
        return


def start_of_last(path: Path, found: Callable[[Json], object], wanted: LineFilter = _everything) -> int:
    """Where to begin following: at the last record that is `found`, else as far back as is worth reading."""
    try:
        earliest = max(0, path.stat().st_size - LOOK_BACK)
    except OSError:
        return 0
    for offset, record in backwards(path, wanted):
        earliest = offset
        if found(record):
            break
    return earliest


def _blocks_backwards(file: BinaryIO, limit: int) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. The first blocks are small, since most callers stop after a few lines."""
    size = file.seek(0, os.SEEK_END)
    end = size
    length = _FIRST_BLOCK
    while end > 0 and size - end < limit:
        start = max(0, end - length)
        file.seek(start)
        yield start, file.read(end - start)
        end = start
        length = min(4 * length, _LARGEST_BLOCK)


def _lines_backwards(file: BinaryIO, limit: int) -> Iterator[tuple[int, bytes]]:
    # The end of a line that began before the last block. None for a line to skip: half-written, or too long.
    line_end: bytes | None = None
    for start, block in _blocks_backwards(file, limit):
        end = len(block)
        while (newline := block.rfind(b"\n", 0, end)) >= 0:
            line = _join_within_limit(block[newline + 1 : end], line_end)
            if line is not None:
                yield start + newline + 1, line
            line_end = b""
            end = newline
        line_end = _join_within_limit(block[:end], line_end)
        if start == 0 and line_end:
            yield 0, line_end


def _join_within_limit(beginning: bytes, line_end: bytes | None) -> bytes | None:
    if line_end is None or len(beginning) + len(line_end) >= RECORD_LIMIT:
        return None
    return beginning + line_end


def _parse(line: bytes) -> Json:
    return decoded(line.decode("utf-8-sig", errors="replace"))
