"""Where a report is saved: never over the owner's writing, and never where git would commit it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from adapters.git.excluding import exclude
from cw_tui.engine.output.report_parts import HEADING
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.written import is_as_cw_left_it, write_keeping_edits

DEFAULT_STEM = "CW-REPORT"


class Saved(NamedTuple):
    path: Path
    warning: str = ""


def save_report(project: Project, path: Path, text: str) -> Saved:
    """Raises `OSError`."""
    if project.root.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    warning = _reason_to_avoid(project, path)
    if warning:
        path = project.root / ".cyber" / path.name
        create_cyber_dir(path.parent)
    kept = write_keeping_edits(project, path, text)
    if kept:
        exclude(kept)
        warning = f"{warning} {path.name} was not as cw had left it, so that version is kept as {kept.name}.".strip()
    return Saved(path, warning)


def is_the_owners(project: Project, path: Path) -> bool:
    """A report that was only annotated is not: left in place, it would pass for the next run's."""
    return not is_as_cw_left_it(project, path) and not is_a_report(path)


def is_a_report(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(HEADING)) == HEADING


def _reason_to_avoid(project: Project, path: Path) -> str:
    if is_the_owners(project, path):
        return f"{path} is a file of yours, so the report goes to .cyber/."
    # Whoever chose another name, and committed that file, wants the report in git.
    if not exclude(path) and path.name.startswith(DEFAULT_STEM):
        return (
            f"git would commit {path}, and a report quotes the conversation, so it goes to .cyber/. "
            f"`git rm --cached {path.name}` stops git from tracking it."
        )
    return ""
