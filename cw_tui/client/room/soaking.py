"""`cw room soak`: which seat probes which member, and where the report goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import UsageProblem
from adapters.files import write_atomically
from adapters.room.wire import Json
from cw_tui.client.room.seating import open_store
from cw_tui.client.room.termination import run_until_terminated
from cw_tui.rooms.joining import client_for
from cw_tui.rooms.retrying import with_retries
from cw_tui.rooms.seats import Seat, all_seats, choose_seat, listener_lock
from cw_tui.rooms.soak import Soak, SoakRunner
from cw_tui.rooms.soak_report import soak_report
from cw_tui.store.database import Store
from cw_tui.store.project import Project, create_cyber_dir


@dataclass(frozen=True)
class SoakFlags:
    seat: str | None
    to: str | None
    duration: float
    every: float
    patience: float
    report: Path | None


def run_soak(project: Project, flags: SoakFlags, confirm: Callable[[str], None]) -> Soak | None:
    """None if it was terminated before it began."""
    soak: Soak | None = None

    async def probe(store: Store, prober: Seat, listener: Seat | None, report: Path) -> None:
        nonlocal soak
        async with client_for(store, prober) as client:
            if listener:
                target = listener.id
            else:
                room = await with_retries(client.room)
                target = _member_to_probe(room["memberships"], prober, flags.to)
            started = Soak(prober, target, listener, flags.duration)
            soak = started

            def save() -> None:
                write_atomically(report, soak_report(store, started))

            save()
            confirm(f"Probing {target} as {prober.name}. The report is {report}.")
            await SoakRunner(client, store, started, save).run(flags.every, flags.patience)

    with open_store(project) as store:
        prober, listener = _choose_seats(store, flags)
        report = _prepare_report_path(project, flags.report)
        run_until_terminated(probe(store, prober, listener, report))
    return soak


def _prepare_report_path(project: Project, named: Path | None) -> Path:
    if named:
        named.parent.mkdir(parents=True, exist_ok=True)
        return named
    create_cyber_dir(project.root / ".cyber")
    return project.root / ".cyber" / "ROOM-SOAK.md"


def _choose_seats(store: Store, flags: SoakFlags) -> tuple[Seat, Seat | None]:
    """The seat that posts the probes, and the one that they are for, if it is this project's."""
    seats = all_seats(store)
    named_prober = choose_seat(store, flags.seat) if flags.seat else None
    listener = _seat_to_probe([seat for seat in seats if seat != named_prober], flags.to)
    if listener is None:
        return choose_seat(store, flags.seat), None
    for prober in [named_prober] if named_prober else seats:
        if prober != listener and prober.room_id == listener.room_id:
            return prober, listener
    raise UsageProblem(
        f"A seat does not hear itself, so the probes need a second one in {listener.name}'s Room. "
        'Run `cw room join "<invite>" --name probe`, and put its id into room.allow.'
    )


def _seat_to_probe(seats: list[Seat], wanted: str | None) -> Seat | None:
    if wanted:
        matching = [seat for seat in seats if _is_called(wanted, seat.id, seat.name)]
    else:
        matching = [seat for seat in seats if listener_lock(seat).is_held()]
    if len(matching) > 1:
        ids = ", ".join(seat.id for seat in matching)
        raise UsageProblem(f"Several seats could be probed. Name one with --to: {ids}.")
    return matching[0] if matching else None


def _member_to_probe(members: list[Json], prober: Seat, wanted: str | None) -> str:
    active = [member for member in members if member.get("state") == "active"]
    matching = [member for member in active if member["member_id"] != prober.id]
    if wanted:
        matching = [member for member in matching if _is_called(wanted, member["member_id"], member.get("name") or "")]
    if len(matching) != 1:
        raise UsageProblem("Name the one member to probe with --to. `cw room whoami` lists their ids.")
    return str(matching[0]["member_id"])


def _is_called(wanted: str, member_id: str, name: str) -> bool:
    return wanted.removeprefix("@").casefold() in (member_id.casefold(), name.casefold())
