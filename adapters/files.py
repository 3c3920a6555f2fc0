"""Writing a file that somebody may be reading."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: Path, text: str | Iterable[str]) -> None:
    """The file keeps its permissions. A link is replaced, so resolve the path first to write through one."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    chunks = [text] if isinstance(text, str) else text
    try:
        temporary.unlink(missing_ok=True)  # a confined agent may have left a link there
        with temporary.open("x", encoding="utf-8", errors="backslashreplace") as file:
            if path.is_file():
                shutil.copymode(path, temporary)
            file.writelines(chunks)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
