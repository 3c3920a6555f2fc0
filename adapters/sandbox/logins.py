"""A login that its program saves by replacing the file, which a mount forbids. So the turn gets a copy."""

from __future__ import annotations

import contextlib
import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from adapters.files import write_atomically
from adapters.sandbox.git_files import is_plain_file


@dataclass(frozen=True)
class LentLogin:
    file: str
    copy: str
    checksum: str

    @classmethod
    def of(cls, file: Path, copy: Path) -> LentLogin:
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(file, copy)
        return cls(str(file.resolve()), str(copy), _checksum_of(copy))

    def take_back(self) -> None:
        """Unless the copy is no whole JSON, or somebody has logged in meanwhile."""
        file, copy = Path(self.file), Path(self.copy)
        with contextlib.suppress(FileNotFoundError, PermissionError, ValueError, RecursionError):
            is_renewed = is_plain_file(copy) and _checksum_of(copy) != self.checksum
            if is_renewed and _checksum_of(file) == self.checksum:
                text = copy.read_text(encoding="utf-8")
                json.loads(text)
                write_atomically(file, text)
        with contextlib.suppress(OSError):
            copy.unlink()


def _checksum_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
