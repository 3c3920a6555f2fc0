"""How far a project's seats are online."""

from __future__ import annotations

from cw_tui.client.room.seating import open_seat
from cw_tui.rooms.status import SeatStatus, room_statuses, seat_status
from cw_tui.store.project import Project


def seat_statuses(project: Project, seat_name: str | None) -> list[SeatStatus]:
    """That of the named seat, else of all."""
    if not seat_name:
        return room_statuses(project)
    with open_seat(project, seat_name) as (store, seat):
        return [seat_status(store, seat)]
