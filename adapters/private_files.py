"""Files that hold a secret."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path


def write_private(path: Path, content: object) -> None:
    """Writes JSON atomically, readable only by the owner."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # created owner-only
        json.dump(content, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
