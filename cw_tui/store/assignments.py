"""The assignments of a run, each under its own key. Each part of one is a JSON document."""

import json
from typing import Any, Literal

from cw_tui.store.database import Store, to_json

AssignmentPart = Literal["ending", "overview", "progress", "baseline", "conversation", "owners_plan"]


def register(store: Store, run: int, key: str, worker: str) -> None:
    """One that is stored already keeps all its parts."""
    query = "INSERT INTO assignments (run, key, worker) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET worker = ?"
    with store.transaction(durable=False, ring=False) as db:
        db.execute(query, (run, key, worker, worker))


def workers_by_key(store: Store, run: int) -> dict[str, str]:
    """Without the assignments of workers that have left the settings."""
    query = (
        "SELECT key, worker FROM assignments JOIN workers ON workers.run = assignments.run AND name = worker"
        " WHERE assignments.run = ? AND position IS NOT NULL ORDER BY position"
    )
    return {row["key"]: row["worker"] for row in store.all(query, run)}


def load(store: Store, run: int, key: str, part: AssignmentPart) -> Any:
    """None if there is no such assignment."""
    row = store.one(f"SELECT {part} FROM assignments WHERE run = ? AND key = ?", run, key)
    return json.loads(row[part]) if row else None


def task_grades(store: Store, run: int, key: str) -> dict[str, str]:
    """Of a plan's finished tasks, by their text."""
    grades: dict[str, str] = (load(store, run, key, "progress") or {}).get("trail", {}).get("grades", {})
    return grades


def save(store: Store, run: int, key: str, part: AssignmentPart, value: object) -> None:
    with store.transaction() as db:
        db.execute(f"UPDATE assignments SET {part} = ? WHERE run = ? AND key = ?", (to_json(value), run, key))
