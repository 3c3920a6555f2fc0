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
from cw_tui.client import glance
from cw_tui.store.database import store_problem
from cw_tui.store.project import Project
from cw_tui.store.status import Status, project_status

# After this, how a run ended is history: it sinks to the end of the list and leaves the status bar.
RECENT_SECONDS = 24 * 3600
UNKNOWN = "?"
HEADINGS = ("PROJECT", "STATE", "TASKS", "ROUNDS", "COST", "")
NAME_LIMIT = 32


class Entry(NamedTuple):
    host: str | None
    """None is this machine."""
    path: str | None
    """None if the whole host gave no answer."""
    glyph: str
    word: str
    news: str
    figures: tuple[str, str, str] = ("", "", "")
    """Tasks, rounds and cost."""
    at: float = 0
    recent: bool = True
    status: Status | None = None


def entry_of(status: Status, host: str | None = None) -> Entry:
    glyph, word = glance.standing(status)
    budget = status["budget"]
    figures = (glance.tasks(status), glance.rounds(budget), glance.cost(budget)) if status["run"] else ("", "", "")
    at = float(status["ended_at"] or status["started_at"] or 0)
    recent = status["engine"]["alive"] or glance.engine_died(status) or time.time() - at < RECENT_SECONDS
    return Entry(host, os.fspath(status["project"]), glyph, word, glance.news(status), figures, at, recent, status)


def fault(host: str | None, path: str | None, message: str) -> Entry:
    return Entry(host, path, UNKNOWN, "unreadable" if path else "unreachable", one_line(message, 400))


def local_entry(project: Project) -> Entry:
    try:
        return entry_of(project_status(project))
    except sqlite3.Error as error:
        return fault(None, str(project.root), str(store_problem(project.store_path, error)))
    except (Problem, OSError) as error:
        return fault(None, str(project.root), str(error))


def local_entries() -> list[Entry]:
    """Without the projects whose folder is gone, unless their engine still runs."""
    return by_urgency(
        entry
        for project in Project.known()
        for entry in [local_entry(project)]
        if os.path.isdir(project.root) or (entry.status and entry.status["engine"]["alive"])
    )


def by_urgency(entries: Iterable[Entry]) -> list[Entry]:
    order = (glance.NEEDS_YOU, UNKNOWN, *glance.URGENCY)
    return sorted(entries, key=lambda entry: (not entry.recent, order.index(entry.glyph) * entry.recent, -entry.at))


def as_json(entries: Sequence[Entry]) -> dict[str, Any]:
    return {
        "schema": 1,
        "projects": [{**entry.status, "host": entry.host} for entry in entries if entry.status],
        "errors": [{"host": e.host, "project": e.path, "message": e.news} for e in entries if not e.status],
    }


def tally(entries: Sequence[Entry]) -> str:
    """Holds no name, like `glance.line`."""
    words = {glance.NEEDS_YOU: "needs you", glance.RUNNING: "running", glance.STOPPED: "stopped"}
    counts = Counter((e.glyph, words.get(e.glyph, e.word)) for e in by_urgency(entries) if e.recent)
    parts = [
        f"{glyph} {count} {word if count == 1 else word.replace('needs', 'need')}"
        for (glyph, word), count in counts.items()
    ]
    return " · ".join(parts) or "nothing running"


def table(entries: Sequence[Entry], *, with_host: bool = False) -> list[list[str]]:
    """The headings and a row for each entry, with the cells padded to their column."""
    from rich.cells import cell_len

    namesakes = Counter((entry.host, _name(entry, 1)) for entry in entries)
    rows = [[*["HOST"] * with_host, *HEADINGS]]
    for entry in entries:
        name = _name(entry, 1 if namesakes[entry.host, _name(entry, 1)] == 1 else 2)
        cells = [*[entry.host or "here"] * with_host, name, f"{entry.glyph} {entry.word}", *entry.figures]
        rows.append([*(one_line(cell, NAME_LIMIT) for cell in cells), entry.news])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)][:-1]
    return [
        [*(cell + " " * (width - cell_len(cell) + 2) for cell, width in zip(row, widths, strict=False)), row[-1]]
        for row in rows
    ]


def _name(entry: Entry, depth: int) -> str:
    return "/".join((entry.path or "-").replace("\\", "/").split("/")[-depth:]) or "/"
