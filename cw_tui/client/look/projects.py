"""Every project of a machine, each as one entry of a list."""

from __future__ import annotations

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from adapters.errors import Problem
from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.guards import ROUNDS
from cw_tui.store.database import store_problem
from cw_tui.store.project import Project
from cw_tui.store.status import Status, project_status

# A run that ended longer ago than this goes to the end of the list, and leaves the status bar.
RECENT_SECONDS = 24 * 3600
UNKNOWN = "?"
URGENCY = (
    status_words.NEEDS_YOU,
    UNKNOWN,
    status_words.RUNNING,
    status_words.WAITING,
    status_words.PAUSED,
    status_words.STOPPED,
    status_words.CLAIMED,
    status_words.DONE,
    status_words.NO_RUN,
)
HEADINGS = ("PROJECT", "STATE", "TASKS", "ROUNDS", "COST", "")
NAME_LIMIT = 32
MESSAGE_LIMIT = 400
COLUMN_GAP = 2
_NO_FIGURES = ("", "", "")
# In a tally, all states with one of these glyphs count as one.
_TALLY_WORDS = {status_words.NEEDS_YOU: "needs you", status_words.RUNNING: "running", status_words.STOPPED: "stopped"}


class ProjectEntry(NamedTuple):
    host: str | None
    """None is this machine."""
    path: str | None
    """None if the whole host gave no answer."""
    glyph: str
    word: str
    headline: str
    figures: tuple[str, str, str] = _NO_FIGURES
    """Tasks, rounds and cost."""
    at: float = 0
    """When the run ended, or else started."""
    recent: bool = True
    status: Status | None = None
    """None if it could not be read."""


def status_entry(status: Status, host: str | None = None) -> ProjectEntry:
    glyph, word = status_words.run_state(status)
    budget = status["budget"]
    figures = (
        (status_words.tasks(status), status_words.used_of_most(budget, ROUNDS), status_words.cost(budget))
        if status["run"]
        else _NO_FIGURES
    )
    at = float(status["ended_at"] or status["started_at"] or 0)
    is_unfinished = status["engine"]["alive"] or status_words.engine_died(status)
    recent = is_unfinished or time.time() - at < RECENT_SECONDS
    return ProjectEntry(
        host, os.fspath(status["project"]), glyph, word, status_words.headline(status), figures, at, recent, status
    )


def error_entry(host: str | None, path: str | None, message: str) -> ProjectEntry:
    word = "unreadable" if path else "unreachable"
    return ProjectEntry(host, path, UNKNOWN, word, one_line(message, MESSAGE_LIMIT))


def local_entry(project: Project) -> ProjectEntry:
    try:
        return status_entry(project_status(project))
    except sqlite3.Error as error:
        return error_entry(None, str(project.root), str(store_problem(project.store_path, error)))
    except (Problem, OSError) as error:
        return error_entry(None, str(project.root), str(error))


def local_entries() -> list[ProjectEntry]:
    """Without the projects whose folder is gone, unless their engine still runs."""
    entries = []
    for project in Project.known():
        entry = local_entry(project)
        is_engine_running = entry.status and entry.status["engine"]["alive"]
        if is_engine_running or os.path.isdir(project.root):
            entries.append(entry)
    return by_urgency(entries)


def by_urgency(entries: Iterable[ProjectEntry]) -> list[ProjectEntry]:
    """Those that are not recent come last. Among equals, the newest is first."""

    def rank(entry: ProjectEntry) -> tuple[int, float]:
        urgency = URGENCY.index(entry.glyph) if entry.recent else len(URGENCY)
        return urgency, -entry.at

    return sorted(entries, key=rank)


def as_json(entries: Sequence[ProjectEntry]) -> dict[str, Any]:
    statuses = []
    errors = []
    for entry in entries:
        if entry.status:
            statuses.append({**entry.status, "host": entry.host})
        else:
            errors.append({"host": entry.host, "project": entry.path, "message": entry.headline})
    return {"schema": 1, "projects": statuses, "errors": errors}


def tally(entries: Sequence[ProjectEntry]) -> str:
    """Holds no name: tmux would act on a `#` in it."""
    recent = [entry for entry in by_urgency(entries) if entry.recent]
    counts = Counter((entry.glyph, _TALLY_WORDS.get(entry.glyph, entry.word)) for entry in recent)
    parts = []
    for (glyph, word), count in counts.items():
        text = status_words.need_you(count) if glyph == status_words.NEEDS_YOU else f"{count} {word}"
        parts.append(f"{glyph} {text}")
    return " · ".join(parts) or "nothing running"


def table(entries: Sequence[ProjectEntry], *, with_host: bool = False) -> list[list[str]]:
    """The headings and a row for each entry. All cells but the last are padded to their column."""
    rows = [["HOST", *HEADINGS]]
    for entry, name in zip(entries, _short_names(entries), strict=True):
        cells = [entry.host or "here", name, f"{entry.glyph} {entry.word}", *entry.figures]
        rows.append([one_line(cell, NAME_LIMIT) for cell in cells] + [entry.headline])
    if not with_host:
        rows = [row[1:] for row in rows]
    _pad_columns(rows)
    return rows


def _pad_columns(rows: list[list[str]]) -> None:
    from rich.cells import cell_len

    for column in range(len(rows[0]) - 1):
        width = max(cell_len(row[column]) for row in rows) + COLUMN_GAP
        for row in rows:
            row[column] += " " * (width - cell_len(row[column]))


def _short_names(entries: Sequence[ProjectEntry]) -> list[str]:
    """Each project's folder, with its parent where a host has two of that name."""
    counts = Counter((entry.host, _path_tail(entry, 1)) for entry in entries)
    names = []
    for entry in entries:
        name = _path_tail(entry, 1)
        is_unique = counts[entry.host, name] == 1
        names.append(name if is_unique else _path_tail(entry, 2))
    return names


def _path_tail(entry: ProjectEntry, depth: int) -> str:
    parts = (entry.path or "-").replace("\\", "/").split("/")
    return "/".join(parts[-depth:]) or "/"
