"""Writing into the project without destroying anything that cw did not write itself."""

from __future__ import annotations

import hashlib
import os
from itertools import count
from pathlib import Path

from adapters.files import write_atomically
from cw_tui.store.project import Project


def is_as_cw_left_it(project: Project, path: Path) -> bool:
    """Also true of a file that is missing or empty, where there is nothing to lose."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file():
        return False
    record = _record_of(project, path)
    return not path.stat().st_size or (record.exists() and record.read_text() == _checksum(path))


def write_keeping_edits(project: Project, path: Path, text: str) -> Path | None:
    """If somebody else wrote what is there, that gets another name, which is returned."""
    kept = None
    if not is_as_cw_left_it(project, path):
        if path.is_file() and path.read_text(encoding="utf-8-sig", errors="replace") == text:
            return None
        names = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
        kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    write_atomically(path, text)
    project.create_state_dir()
    record = _record_of(project, path)
    record.parent.mkdir(exist_ok=True)
    record.write_text(_checksum(path))
    return kept


def _record_of(project: Project, path: Path) -> Path:
    name = os.fsencode(os.path.relpath(path, project.root))
    return project.state_dir / "written" / hashlib.sha256(name).hexdigest()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
