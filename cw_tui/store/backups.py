"""Files that no round's checkpoint holds: what a rewind replaced, and the owner's edits between turns."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from cw_tui.store.database import Store, to_json


class Backup(NamedTuple):
    """Of one assignment's folder. A rewind of several folders makes several, with one number."""

    number: int
    at: float
    run: int | None
    """It is dropped with this run. What a rewind replaced is kept for good."""
    assignment: str
    folder: str
    reason: str
    can_undo: bool
    """It is from a rewind that `--undo` has not taken back."""
    tree: str
    """In the assignment's checkpoints: the whole folder, or with `files` just their contents."""
    files: dict[str, Any] | None = None


def next_number(store: Store) -> int:
    number: int = store.db.execute("SELECT coalesce(max(number), 0) + 1 FROM backups").fetchone()[0]
    return number


def save(store: Store, backup: Backup) -> None:
    row = backup._asdict() | {"folder": to_json(backup.folder), "files": to_json(backup.files)}
    placeholders = ", ".join(f":{name}" for name in row)
    with store.transaction() as db:
        db.execute(f"INSERT OR REPLACE INTO backups VALUES ({placeholders})", row)


def listed(store: Store) -> list[Backup]:
    """Oldest first, and without their files."""
    columns = ", ".join(Backup._fields[:-1])
    return [_backup(row) for row in store.all(f"SELECT {columns} FROM backups ORDER BY number")]


def numbered(store: Store, number: int) -> list[Backup]:
    return [_backup(row) for row in store.all("SELECT * FROM backups WHERE number = ?", number)]


def mark_undone(store: Store, number: int) -> None:
    with store.transaction() as db:
        db.execute("UPDATE backups SET can_undo = 0 WHERE number = ?", (number,))


def _backup(row: dict[str, Any]) -> Backup:
    row["folder"] = json.loads(row["folder"])
    row["files"] = json.loads(row.get("files", "null"))
    row["can_undo"] = bool(row["can_undo"])
    return Backup(**row)
