"""DSH's log files: zstd frames of whole JSON lines, of which the last may be half-written."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import zstandard

from adapters.agents.support.lenient_json import Json, decoded
from adapters.tail import RECORD_LIMIT

MAGIC = b"\x28\xb5\x2f\xfd"
# Small, since one block of input can unpack to 30,000 times its size.
_BLOCK = 2 << 10

Wanted = Callable[[bytes], object]


class Frames:
    """Follows a log. When the file is replaced, or shrinks below what was read, it calls `restart` and begins again."""

    def __init__(self, path: Path, wanted: Wanted, restart: Callable[[], None] = lambda: None, offset: int = 0) -> None:
        """An `offset` inside a frame stands for the next one."""
        self.path, self.offset = path, offset
        self._wanted, self._restart = wanted, restart
        self._seen: tuple[int, int, int] | None = None
        self.damaged = False
        """The file ends in something that is no frame, so its last state is not known."""

    def read(self) -> Iterator[Json]:
        """The records of the frames that are new and whole. An unchanged or missing file is not even opened."""
        with contextlib.suppress(OSError):
            status = os.stat(self.path)
            now = status.st_ino, status.st_size, status.st_mtime_ns
            if now == self._seen:
                return
            if status.st_size < self.offset or (self._seen and self._seen[0] != status.st_ino):
                self.offset = 0
                self._restart()
            with open(self.path, "rb") as file:
                yield from self._frames(file, zstandard.ZstdDecompressor())
            self._seen = now

    def _frames(self, file: BinaryIO, decompressor: zstandard.ZstdDecompressor) -> Iterator[Json]:
        start = self.offset
        while True:
            file.seek(start)
            try:
                frame = read_frame(file, decompressor, self._wanted)
            except zstandard.ZstdError:
                self.damaged = True
                if (start := _next_magic(file, start + 1)) < 0:
                    return
                continue
            if frame is None:
                return
            self.offset, self.damaged = (start := file.tell()), False
            yield from frame


def read_frame(file: BinaryIO, decompressor: zstandard.ZstdDecompressor, wanted: Wanted) -> list[Json] | None:
    """Reads the frame at the file's position, and stops behind it. None if it is unfinished. Raises `ZstdError`."""
    frame, records = decompressor.decompressobj(), []
    pieces: list[bytes] = []
    length = 0
    while not frame.eof:
        if not (block := file.read(_BLOCK)):
            return None
        *ends, rest = frame.decompress(block).split(b"\n")
        for end in ends:
            if length + len(end) < RECORD_LIMIT and wanted(line := b"".join([*pieces, end])):
                records.append(decoded(line))
            pieces, length = [], 0
        if (length := length + len(rest)) < RECORD_LIMIT:
            pieces.append(rest)
    file.seek(-len(frame.unused_data), os.SEEK_CUR)
    return records


def last_frames(tail: bytes, decompressor: zstandard.ZstdDecompressor, wanted: Wanted) -> Iterator[list[Json]]:
    """The whole frames in the end of a file, newest first."""
    end = start = len(tail)
    while (start := tail.rfind(MAGIC, 0, start)) >= 0:
        # The four bytes can also stand inside a frame, and then nothing unpacks from there.
        with contextlib.suppress(zstandard.ZstdError):
            if (frame := read_frame(io.BytesIO(tail[start:end]), decompressor, wanted)) is not None:
                end = start
                yield frame


def _next_magic(file: BinaryIO, start: int) -> int:
    file.seek(start)
    while len(block := file.read(1 << 16)) >= len(MAGIC):
        if (found := block.find(MAGIC)) >= 0:
            return start + found
        file.seek(start := start + len(block) - len(MAGIC) + 1)
    return -1
