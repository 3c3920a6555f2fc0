"""A project's seats. The token, the progress and the binding of each are stored separately."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.private_files import write_private
from adapters.room.errors import RoomBlocked
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import Lock
from cw_tui.store.project import Project, state_home

NO_POSITION = -1
"""The position of a seat whose token is saved, but which has not yet learnt where the Room's log ends."""
NO_SEAT = 'This project has no seat in a Room. Run `cw room join "<invite>" --name NAME`.'
_TABLES_BY_SEAT = ("room_bindings", "room_wakes", "room_outbox", "room_turns", "room_timers", "room_faults")


@dataclass(frozen=True)
class Seat:
    id: str
    name: str
    base: str
    room_id: str
    room_name: str


def all_seats(store: Store) -> list[Seat]:
    rows = store.all("SELECT id, name, base, room_id, room_name FROM room_seats ORDER BY rowid")
    return [Seat(**row) for row in rows]


def choose_seat(store: Store, wanted: str | None) -> Seat:
    """`wanted` is a name or an id. Without one, the project must have only one seat."""
    seats = all_seats(store)
    if not seats:
        raise Problem(NO_SEAT)
    matching = [seat for seat in seats if wanted is None or _is_called(store.project, seat, wanted)]
    if len(matching) == 1:
        return matching[0]
    cause = "Several seats fit" if matching else f'There is no seat "{wanted}"'
    choices = ", ".join(f"{seat.name} ({seat.id})" for seat in matching or seats)
    raise UsageProblem(f"{cause}. Name one with --seat: {choices}.")


def _is_called(project: Project, seat: Seat, name_or_id: str) -> bool:
    ids = [seat.id, *former_ids(project, seat)]
    return name_or_id in ids or name_or_id.casefold() == seat.name.casefold()


def save_seat(store: Store, seat: Seat, token: str, replaced: Seat | None) -> None:
    write_private(_token_file(store.project, seat), {"base": seat.base, "token": token})
    if replaced:
        _take_over(store, seat, replaced)
        return
    with store.transaction() as db:
        values = (seat.id, seat.name, seat.base, seat.room_id, seat.room_name, NO_POSITION, NO_POSITION)
        db.execute("INSERT INTO room_seats VALUES (?, ?, ?, ?, ?, ?, ?, '{}')", values)


def _take_over(store: Store, seat: Seat, replaced: Seat) -> None:
    """A seat takes over the position, the work and the binding of the one that it replaces."""
    project = store.project
    write_private(_former_ids_file(project, seat), [*former_ids(project, replaced), replaced.id])
    with store.transaction() as db:
        query = "UPDATE room_seats SET id = ?, name = ?, room_name = ?, health = '{}' WHERE id = ?"
        db.execute(query, (seat.id, seat.name, seat.room_name, replaced.id))
        for table in _TABLES_BY_SEAT:
            db.execute(f"UPDATE {table} SET seat = ? WHERE seat = ?", (seat.id, replaced.id))
    _delete_files(project, replaced)


def former_ids(project: Project, seat: Seat) -> list[str]:
    """The ids of the seats that it has replaced. Their mentions are its own, and so are their posts."""
    path = _former_ids_file(project, seat)
    return list(json.loads(path.read_bytes())) if path.exists() else []


def token_of(project: Project, seat: Seat) -> str:
    path = _token_file(project, seat)
    remedy = "Run `cw room join` again."
    try:
        saved = json.loads(path.read_bytes())
        base = saved["base"]
        token = str(saved["token"])
    except (OSError, ValueError, LookupError, TypeError):
        raise RoomBlocked(f"The seat's token file {path} is missing or damaged. {remedy}") from None
    if base != seat.base:
        raise RoomBlocked(f"The seat's token belongs to {base}, and is not sent to {seat.base}. {remedy}")
    return token


def withdraw(store: Store, seat: Seat, wake: str | None = None) -> None:
    """Takes one wake, or all, out of the agent's queue. The row stays, since the engine may be about to take it."""
    query = (
        "SELECT id FROM dispatches WHERE status = 'queued'"
        " AND id IN (SELECT receipt FROM room_wakes WHERE seat = ? AND id = coalesce(?, id))"
    )
    with store.transaction():
        for row in store.all(query, seat.id, wake):
            ledger.withdraw(store, row["id"])


def forget_seat(store: Store, seat: Seat) -> None:
    with as_listener(seat), store.transaction() as db:
        withdraw(store, seat)
        for table in _TABLES_BY_SEAT:
            db.execute(f"DELETE FROM {table} WHERE seat = ?", (seat.id,))
        db.execute("DELETE FROM room_seats WHERE id = ?", (seat.id,))
    _delete_files(store.project, seat)


def listener_lock(seat: Seat) -> Lock:
    """Outside the project's own state, so that it also keeps out a listener in a copy of that state."""
    folder = state_home() / "seats"
    folder.mkdir(mode=0o700, exist_ok=True)
    digest = hashlib.sha256(f"{seat.base} {seat.id}".encode()).hexdigest()
    return Lock(folder / f"{digest[:16]}.lock")


@contextmanager
def as_listener(seat: Seat) -> Iterator[None]:
    lock = listener_lock(seat)
    if not lock.acquire():
        raise Problem(
            f'The seat "{seat.name}" already has a listener, and two would ack each other\'s messages. '
            "Stop that one (`cw room status` shows it), or join again under another name."
        )
    try:
        yield
    finally:
        lock.release()


def listener_log(project: Project, seat: Seat) -> Path:
    """The log of a listener that runs in the background."""
    return project.state_dir / "seats" / f"{seat.id}.log"


def _delete_files(project: Project, seat: Seat) -> None:
    for path in (_token_file(project, seat), _former_ids_file(project, seat)):
        path.unlink(missing_ok=True)


def _former_ids_file(project: Project, seat: Seat) -> Path:
    return project.state_dir / "seats" / f"{seat.id}.former"


def _token_file(project: Project, seat: Seat) -> Path:
    return project.state_dir / "seats" / f"{seat.id}.json"
