"""DSH's log files: zstd frames of whole JSON lines, of which the last frame may be half-written."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from adapters.agents.support.lenient_json import Json, decoded
from adapters.tail import RECORD_LIMIT, LineFilter

FRAME_MAGIC = b"\x28\xb5\x2f\xfd"
# Small, since one block of input can unpack to 30,000 times its size.
_UNPACK_BLOCK = 2 << 10
_SEARCH_BLOCK = 64 << 10


class _FileStamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int


class FrameTail:
    """Follows a log. When the file is replaced, or shrinks below what was read, it calls `restart` and begins again."""

    def __init__(
        self, path: Path, wanted: LineFilter, restart: Callable[[], None] = lambda: None, offset: int = 0
    ) -> None:
        """If `offset` is inside a frame, reading begins at the next one."""
        self.path = path
        self.offset = offset
        self.is_damaged = False
        """The file ends in something that is not a frame, so its last state is not known."""
        self._wanted = wanted
        self._restart = restart
        self._last_stamp: _FileStamp | None = None

    def read(self) -> Iterator[Json]:
        """The records of the frames that are new and whole. An unchanged or missing file is not even opened."""
        with contextlib.suppress(OSError):
            status = os.stat(self.path)
            stamp = _FileStamp(status.st_ino, status.st_size, status.st_mtime_ns)
            if stamp == self._last_stamp:
                return
            was_replaced = self._last_stamp is not None and self._last_stamp.inode != stamp.inode
            if was_replaced or stamp.size < self.offset:
                self.offset = 0
                self._restart()
            with open(self.path, "rb") as file:
                yield from self._new_records(file)
            self._last_stamp = stamp

    def _new_records(self, file: BinaryIO) -> Iterator[Json]:
        decompressor = zstandard.ZstdDecompressor()
        start: int | None = self.offset
        while start is not None:
            file.seek(start)
            try:
                records = _read_frame(file, decompressor, self._wanted)
            except zstandard.ZstdError:
                self.is_damaged = True
                start = _find_frame_start(file, start + 1)
                continue
            if records is None:
                return
            start = file.tell()
            self.offset = start
            self.is_damaged = False
            yield from records


def last_frames(tail: bytes, decompressor: zstandard.ZstdDecompressor, wanted: LineFilter) -> Iterator[list[Json]]:
    """The records of each whole frame in the end of a file, newest frame first."""
    start = len(tail)
    end = len(tail)
    while (start := tail.rfind(FRAME_MAGIC, 0, start)) >= 0:
        try:
            records = _read_frame(io.BytesIO(tail[start:end]), decompressor, wanted)
        except zstandard.ZstdError:
            continue  # the four bytes can also occur inside a frame
        if records is not None:
            end = start
            yield records


def _read_frame(file: BinaryIO, decompressor: zstandard.ZstdDecompressor, wanted: LineFilter) -> list[Json] | None:
    """Reads the frame at the file's position, and stops behind it. None if it is unfinished. Raises `ZstdError`."""
    frame = decompressor.decompressobj()
    records = []
    # The beginning of a line that spans blocks. Past the limit its pieces are counted, but not kept.
    pieces: list[bytes] = []
    length = 0
    while not frame.eof:
        block = file.read(_UNPACK_BLOCK)
        if not block:
            return None
        *line_ends, unfinished = frame.decompress(block).split(b"\n")
        for line_end in line_ends:
            if length + len(line_end) < RECORD_LIMIT:
                line = b"".join([*pieces, line_end])
                if wanted(line):
                    records.append(decoded(line))
            pieces = []
            length = 0
        length += len(unfinished)
        if length < RECORD_LIMIT:
            pieces.append(unfinished)
    file.seek(-len(frame.unused_data), os.SEEK_CUR)
    return records


def _find_frame_start(file: BinaryIO, start: int) -> int | None:
    while True:
        file.seek(start)
        block = file.read(_SEARCH_BLOCK)
        if len(block) < len(FRAME_MAGIC):
            return None
        found = block.find(FRAME_MAGIC)
        if found >= 0:
            return start + found
        # Blocks overlap, since the magic bytes may span two.
        start += len(block) - len(FRAME_MAGIC) + 1
