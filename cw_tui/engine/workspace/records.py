"""What cw remembers about a workspace, as JSON files in its home."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adapters.files import write_atomically


def read_record(file: Path) -> dict[str, Any]:
    """Empty if it is missing or a power cut has damaged it. Every file then counts as somebody's work."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def write_record(file: Path, record: Mapping[str, object]) -> None:
    write_atomically(file, json.dumps(record))
