"""The MCP server's standard input, checked line by line.

The library would keep a line of any length in memory, and skip a broken one without an answer.
"""

from __future__ import annotations

import codecs
import io
import sys
from typing import Any, BinaryIO

from adapters.agents.support import lenient_json

LINE_LIMIT_MB = 4
LINE_LIMIT = LINE_LIMIT_MB << 20
# The library answers this with JSON-RPC's error for a request whose id cannot be read.
INVALID_REQUEST = b'{"jsonrpc": "2.0", "id": null, "method": "unreadable"}\n'


class CheckedInput(io.RawIOBase):
    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self._line = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._line.readinto(buffer)
        if count:
            return count
        self._line = io.BytesIO(self._next_line())
        return self._line.readinto(buffer)

    def _next_line(self) -> bytes:
        line = self._source.readline(LINE_LIMIT + 1)
        if len(line) > LINE_LIMIT:
            while line and not line.endswith(b"\n"):  # skips the rest of it
                line = self._source.readline(LINE_LIMIT)
            return _refuse(f"is over {LINE_LIMIT_MB} MB")
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip() and not lenient_json.decoded(line):
            return _refuse("is not a JSON-RPC message")
        return line


def _refuse(cause: str) -> bytes:
    print(f"cw: A line from the MCP client {cause}, and was refused.", file=sys.stderr)
    return INVALID_REQUEST
