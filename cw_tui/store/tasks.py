"""The tasks of a backlog run, and what the run works on."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cw_tui.core.backlog.task import Task
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.runs import Run


@dataclass
class BacklogRecord:
    """The run's `plan_flag` has the task file's path."""

    flags: dict[str, Any] = field(default_factory=dict)
    """What the owner typed, in the shape of a settings file. It holds for the whole run."""
    found: dict[str, Any] = field(default_factory=dict)
    """The agent and the verify commands that cw chose, for as long as the settings name none."""
    title: str = ""
    branch: str = ""
    owners_branch: str = ""
    """The one that was checked out when the run began."""
    start: str = ""
    """The owner's commit that the branch stands on."""
    opened_at: float = 0
    """When an engine last began or continued it."""
    byproducts: dict[str, str] = field(default_factory=dict)
    """The digests of the files that the checks create, by their paths from the top of the repository."""
    outcome: str = ""
    """How the run last ended: the counts of its tasks, and then the cause."""
    cause: str = ""
    advice: str = ""


def load_record(store: Store, run: int) -> BacklogRecord:
    return BacklogRecord(**runs.run_document(store, run, "backlog"))


def save_record(store: Store, run: int, record: BacklogRecord) -> None:
    runs.update_run(store, run, backlog=asdict(record))


def backlog_runs(store: Store) -> list[Run]:
    """The latest first."""
    return [run for run in runs.kept_runs(store) if run["mode"] == "backlog"]


def no_backlog_message(root: Path) -> str:
    return f"There has been no backlog run in {root}. `cw work FILE` starts one."


def load(store: Store, run: int) -> list[Task]:
    return [Task.from_json(json.loads(record)) for record in records(store, run)]


def records(store: Store, run: int) -> list[str]:
    """Each task as JSON."""
    return [record for (record,) in store.db.execute("SELECT record FROM tasks WHERE run = ?", (run,))]


def get(store: Store, run: int, id: str) -> Task | None:
    row = store.one("SELECT record FROM tasks WHERE run = ? AND id = ?", run, json.dumps(id))
    return Task.from_json(json.loads(row["record"])) if row else None


def save(store: Store, run: int, tasks: Iterable[Task]) -> None:
    rows = [(run, json.dumps(task.id), json.dumps(task, default=vars)) for task in tasks]
    with store.transaction() as db:
        db.executemany("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?)", rows)
