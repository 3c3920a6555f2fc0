"""Opening the store, and the seat that a command is about."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from adapters.errors import Problem
from cw_tui.rooms.seats import NO_SEAT, Seat, all_seats, choose_seat
from cw_tui.store.database import Store
from cw_tui.store.project import Project


def open_store(project: Project) -> Store:
    store = Store.existing(project)
    if store is None:
        raise Problem(NO_SEAT)
    return store


@contextlib.contextmanager
def open_seat(
    project: Project, name: str | None, fits: Callable[[Store, Seat], bool] | None = None
) -> Iterator[tuple[Store, Seat]]:
    """The seat that is named, else the only one that `fits`, else the only one."""
    with open_store(project) as store:
        fitting = []
        if fits and not name:
            fitting = [seat for seat in all_seats(store) if fits(store, seat)]
        seat = fitting[0] if len(fitting) == 1 else choose_seat(store, name)
        yield store, seat
