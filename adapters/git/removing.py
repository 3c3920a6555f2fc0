"""Deleting whatever lies at a path."""

from __future__ import annotations

import os
import stat
from pathlib import Path


def remove_tree(path: Path) -> None:
    """It follows no link. Unlike `shutil.rmtree` it gets into read-only folders, such as those of Go's modules."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    os.chmod(path, stat.S_IRWXU)
    for entry in path.iterdir():
        remove_tree(entry)
    path.rmdir()
