"""The Room card: how far a seat is online, layer by layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cw_tui.tui.looks.words import ALERT, BLANK, QUIET, brief, dotted, prose, tick
from widgets.board import Frame
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.rooms.status import Layer, SeatStatus

LAYER_COLUMN = 12


def room_lines(seat: SeatStatus) -> list[Line]:
    """Everything, to be wrapped."""
    layers = [
        Line(brief(layer["evidence"]), _layer(name, layer, LAYER_COLUMN)) for name, layer in seat["layers"].items()
    ]
    return [*layers, *(line for fact in seat["summary"] for line in prose(fact, QUIET, Text("  ")))]


def every_seat(seats: Sequence[SeatStatus]) -> list[Line]:
    return [line for seat in seats for line in (BLANK, Line(room_title(seat)), *room_lines(seat))][1:]


def room_title(seat: SeatStatus) -> Text:
    return dotted(Text.assemble(("Room ", QUIET), brief(seat["room_name"], "bold")), brief(seat["name"]))


def room_card(seat: SeatStatus) -> Frame:
    is_faulty = any(layer["ok"] is False for layer in seat["layers"].values())
    return Frame(
        title=room_title(seat),
        badge=Text(f"{'▲' if is_faulty else '●'} {seat['state']}", ALERT if is_faulty else "cyan"),
        rows=[(line.head + line.body, Text()) for line in room_lines(seat)],
        foot=(Text(), Text()),
        border="yellow" if is_faulty else "",
    )


def room_row(seat: SeatStatus) -> Text:
    layers = Text("  ").join(_layer(name, layer) for name, layer in seat["layers"].items())
    backlog = f"{seat['backlog']} waiting  " if seat["backlog"] else ""
    return Text.assemble(("Room  ", QUIET), layers, "  ", (backlog, "yellow"), brief(seat["name"], QUIET))


def _layer(name: str, layer: Layer, width: int = 0) -> Text:
    return Text.assemble(Text("?", QUIET) if layer["ok"] is None else tick(layer["ok"]), " ", name.ljust(width))
