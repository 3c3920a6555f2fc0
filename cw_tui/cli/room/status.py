"""`cw room status`."""

from __future__ import annotations

import argparse
import json

from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say
from cw_tui.client.room.status import seat_statuses
from cw_tui.rooms.seats import NO_SEAT

MARKS = {True: "✔ ok   ", False: "✖ down ", None: "· open "}


def status(args: argparse.Namespace) -> int:
    seats = seat_statuses(project_of(args), args.seat)
    if args.json:
        print(json.dumps({"schema": 1, "seats": seats}))
        return 0
    if not seats:
        say(NO_SEAT)
    for seat in seats:
        say(f"{seat['name']} ({seat['id']}) in {seat['room_name']} at {seat['base']}: {seat['state']}")
        for name, layer in seat["layers"].items():
            say(f"  {name:<11}{MARKS[layer['ok']]}{layer['evidence']}")
        for line in seat["summary"]:
            say(f"  {line}")
    return 0
