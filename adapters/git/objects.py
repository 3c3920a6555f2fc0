"""Reading and writing the objects of a private store. It is never packed, so each object is one compressed file."""

from __future__ import annotations

import hashlib
import os
import zlib
from pathlib import Path

_FASTEST = 1


class Objects:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has(self, id: str) -> bool:
        return self._file(id).is_file()

    def read(self, id: str) -> bytes:
        """Raises `OSError` or `zlib.error` if it is missing or damaged."""
        _header, _, content = zlib.decompress(self._file(id).read_bytes()).partition(b"\0")
        return content

    def write(self, kind: bytes, content: bytes) -> str:
        """Returns its id."""
        whole = b"%b %d\0%b" % (kind, len(content), content)
        id = hashlib.sha1(whole).hexdigest()
        if not self.has(id):
            file = self._file(id)
            file.parent.mkdir(exist_ok=True)
            draft = file.with_name(f"tmp_obj_{os.getpid()}")  # `git prune` removes a leftover of this name
            draft.write_bytes(zlib.compress(whole, _FASTEST))
            draft.replace(file)
        return id

    def _file(self, id: str) -> Path:
        return self._folder.joinpath(id[:2], id[2:])


def borrow_objects(objects: Path, lender: Path) -> None:
    """Git then finds the lender's objects too. `Objects` does not."""
    alternates = objects / "info" / "alternates"
    alternates.parent.mkdir(parents=True, exist_ok=True)
    alternates.write_bytes(bytes(lender.resolve()) + b"\n")
