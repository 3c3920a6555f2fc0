"""Where DSH keeps a conversation: `HOME/sessions/PROJECT/ID/`, with a log and a lock file.

Paths are strings here, since a listing handles thousands of them and `Path` is slow.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

LOCK_FILE = "session.lock"
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl\.zstd")


def session_folders(home: Path) -> Iterator[str]:
    for project in _subfolders(str(home / "sessions")):
        yield from _subfolders(project)


def find_session_folder(home: Path, session: str) -> Path | None:
    for project in _subfolders(str(home / "sessions")):
        folder = Path(project, session)
        if folder.is_dir():
            return folder
    return None


def newest_log(folder: str) -> str | None:
    """DSH leaves the old file in place when it moves a conversation to a newer format."""
    try:
        names = os.listdir(folder)
    except OSError:
        return None
    name_by_version = {}
    for name in names:
        found = _LOG_NAME.fullmatch(name)
        if found:
            name_by_version[int(found[1] or 0)] = name
    if not name_by_version:
        return None
    return os.path.join(folder, name_by_version[max(name_by_version)])


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir()]
    except OSError:
        return []
