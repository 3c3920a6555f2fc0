"""`cw room status` and `soak`."""

from __future__ import annotations

import argparse
import json

from adapters.errors import UsageProblem
from adapters.files import write_atomically
from cw_tui.cli.common import confirm, project_of, say
from cw_tui.cli.room_common import from_here, seat_of, seated_store, until_terminated
from cw_tui.rooms.seats import NO_SEAT, Seat, all_seats, choose_seat, listener_lock
from cw_tui.rooms.status import room_statuses, seat_status
from cw_tui.store.database import Store
from cw_tui.store.project import create_cyber_dir

MARKS = {True: "✔ ok   ", False: "✖ down ", None: "· open "}


def status(args: argparse.Namespace) -> int:
    if args.seat:
        with seat_of(args) as (store, seat):
            seats = [seat_status(store, seat)]
    else:
        seats = room_statuses(project_of(args))
    if args.json:
        print(json.dumps({"schema": 1, "seats": seats}))
    elif not seats:
        say(NO_SEAT)
    for each in () if args.json else seats:
        say(f"{each['name']} ({each['id']}) in {each['room_name']} at {each['base']}: {each['state']}")
        for name, layer in each["layers"].items():
            say(f"  {name:<11}{MARKS[layer['ok']]}{layer['evidence']}")
        for line in each["summary"]:
            say(f"  {line}")
    return 0


def soak(args: argparse.Namespace) -> int:
    from cw_tui.rooms.joining import client_for, patiently
    from cw_tui.rooms.soak import Soak, Soaker
    from cw_tui.rooms.soak_report import soak_report

    soaks: list[Soak] = []

    async def run(store: Store, prober: Seat, listener: Seat | None) -> None:
        async with client_for(store, prober) as client:
            target = (
                listener.id if listener else _member((await patiently(client.room))["memberships"], prober, args.to)
            )
            soaks.append(observed := Soak(prober, target, listener, args.duration))

            def save() -> None:
                write_atomically(report, soak_report(store, observed))

            save()
            confirm(f"Probing {target} as {prober.name}. The report is {report}.")
            await Soaker(client, store, observed, save).run(args.every, args.patience)

    with seated_store(args) as store:
        prober, listener = _sides(store, args)
        report = from_here(args, args.report) if args.report else store.project.root / ".cyber" / "ROOM-SOAK.md"
        if args.report:
            report.parent.mkdir(parents=True, exist_ok=True)
        else:
            create_cyber_dir(report.parent)
        until_terminated(run(store, prober, listener))
    for each in soaks:
        answered = f"{len(each.probes) - len(each.unanswered)} of {len(each.probes)} probes answered"
        lasted = f"{each.seen_until - each.started_at:.0f} s"
        lasted += ", with a gap in the observation" if each.has_gap else ""
        verdict = "Passed" if each.passed else "Not passed"
        say(f"{verdict} ({each.outcome}): {answered}, {len(each.doubled)} twice, in {lasted}.")
    return 0 if soaks and soaks[0].passed else 1


def _sides(store: Store, args: argparse.Namespace) -> tuple[Seat, Seat | None]:
    """The seat that posts the probes, and the one that they are for, if it is this project's."""
    seats, chosen = all_seats(store), choose_seat(store, args.seat) if args.seat else None
    others = [seat for seat in seats if seat != chosen]
    named = [
        s for s in others if args.to and args.to.removeprefix("@").casefold() in (s.id.casefold(), s.name.casefold())
    ]
    listening = [] if args.to else [seat for seat in others if listener_lock(seat).is_held()]
    if len(targets := named or listening) > 1:
        raise UsageProblem(f"Several seats could be probed. Name one with --to: {', '.join(s.id for s in targets)}.")
    if not targets:
        return choose_seat(store, args.seat), None
    target = targets[0]
    probers = [s for s in seats if s != target and s.room_id == target.room_id and chosen in (None, s)]
    if not probers:
        raise UsageProblem(
            f"A seat does not hear itself, so the probes need a second one in {target.name}'s Room. "
            'Run `cw room join "<invite>" --name probe`, and put its id into room.allow.'
        )
    return probers[0], target


def _member(members: list[dict[str, str]], prober: Seat, wanted: str | None) -> str:
    others = [member for member in members if member["member_id"] != prober.id and member.get("state") == "active"]
    name = wanted and wanted.removeprefix("@").casefold()
    fitting = [m for m in others if name in (None, m["member_id"].casefold(), (m.get("name") or "").casefold())]
    if len(fitting) != 1:
        raise UsageProblem("Name the one member to probe with --to. `cw room whoami` lists their ids.")
    return fitting[0]["member_id"]
