"""The runs of a project."""

import json
import time
from typing import Any, Literal, cast

from cw_tui.store.budget import BudgetColumns
from cw_tui.store.database import Store, to_json

# "errand" is a run with no judge, which only carries the owner's whips and Room mentions.
Mode = Literal["plan", "backlog", "poke", "errand"]

KEPT_RUNS = 20


class Run(BudgetColumns):
    id: int
    mode: Mode
    source: str | None
    """The settings file, if it was named and not found by default."""
    plan_flag: str | None
    """What `--plan` named, or a backlog's task file. It holds for the whole run."""
    pause_file: str
    report_file: str
    started_at: float
    ended_at: float | None
    stop_reason: str | None
    engine_pid: int | None
    waiting_until: float | None
    """Set while only questions are left, and the engine waits for replies."""


_COLUMNS = ", ".join(Run.__annotations__)


# A run keeps its number for good. Its position rises when it is continued after another.
_NEXT_POSITION = "(SELECT coalesce(max(position), 0) + 1 FROM runs)"
_LAST_OF_EACH_JOB = (
    "SELECT max(position) FROM runs WHERE mode = 'plan' GROUP BY source"
    " UNION SELECT max(position) FROM runs WHERE mode = 'backlog' GROUP BY plan_flag"
)
_IS_UNFINISHED = f"stop_reason IS NOT 'done' AND position IN ({_LAST_OF_EACH_JOB})"


def latest_run(store: Store) -> Run | None:
    return cast("Run | None", store.one(f"SELECT {_COLUMNS} FROM runs ORDER BY position DESC LIMIT 1"))


def kept_runs(store: Store) -> list[Run]:
    """The latest first."""
    return cast("list[Run]", store.all(f"SELECT {_COLUMNS} FROM runs ORDER BY position DESC"))


def unfinished_runs(store: Store) -> list[Run]:
    """The latest first: the last run of each settings file or task file, unless it is done."""
    return cast("list[Run]", store.all(f"SELECT {_COLUMNS} FROM runs WHERE {_IS_UNFINISHED} ORDER BY position DESC"))


def make_latest(store: Store, run: int) -> None:
    with store.transaction() as db:
        db.execute(f"UPDATE runs SET position = {_NEXT_POSITION} WHERE id = ?", (run,))


def get_run(store: Store, run: int) -> Run:
    return cast("Run", store.one(f"SELECT {_COLUMNS} FROM runs WHERE id = ?", run))


def create_run(store: Store, mode: Mode, source: str | None, plan_flag: str | None = None) -> int:
    with store.transaction() as db:
        query = (
            "INSERT INTO runs (mode, source, plan_flag, started_at, settings, position)"
            f" VALUES (?, ?, ?, ?, '{{}}', {_NEXT_POSITION})"
        )
        run = cast("int", db.execute(query, (mode, source, plan_flag, time.time())).lastrowid)
        _forget_old_runs(store)
    return run


def _forget_old_runs(store: Store) -> None:
    with store.transaction() as db:
        is_old = "id IN (SELECT id FROM runs ORDER BY position DESC LIMIT -1 OFFSET ?)"
        db.execute(f"DELETE FROM runs WHERE {is_old} AND NOT ({_IS_UNFINISHED})", [KEPT_RUNS])
        db.execute(
            "DELETE FROM dispatches WHERE run NOT IN (SELECT id FROM runs) AND kind != 'mention' AND status != 'queued'"
        )


def delete_run(store: Store, run: int) -> None:
    with store.transaction() as db:
        db.execute("UPDATE calls SET run = NULL WHERE run = ?", (run,))
        db.execute("DELETE FROM runs WHERE id = ?", (run,))


def update_run(store: Store, run: int, **columns: object) -> None:
    values = [to_json(value) if isinstance(value, dict) else value for value in columns.values()]
    changes = ", ".join(f"{name} = ?" for name in columns)
    with store.transaction() as db:
        db.execute(f"UPDATE runs SET {changes} WHERE id = ?", [*values, run])


def run_document(store: Store, run: int, which: Literal["settings", "generated", "backlog"]) -> dict[str, Any]:
    """The settings in force, the text of the generated files by their path in the project, or a `BacklogRecord`."""
    (text,) = store.db.execute(f"SELECT {which} FROM runs WHERE id = ?", (run,)).fetchone()
    document: dict[str, Any] = json.loads(text)
    return document


def is_unfinished(run: Run) -> bool:
    return run["stop_reason"] != "done" and run["mode"] != "errand"
