"""The Room card: how far a seat is online, layer by layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cw_tui.tui.render.styled import ALERT, QUIET, dotted, inline, prose, result_mark, with_blank_lines_between
from widgets.card import CardContent
from widgets.pager import Line
from widgets.room_cards import SeatView

if TYPE_CHECKING:
    from cw_tui.rooms.status import Layer, SeatStatus

LAYER_COLUMN_WIDTH = 12


def seat_views(seats: Sequence[SeatStatus]) -> list[SeatView]:
    """For the main screen. Seats that only post are shown only if no seat has had a listener."""
    with_listener = [seat for seat in seats if seat["mode"]]
    return [SeatView(_card(seat), _row(seat)) for seat in with_listener or seats]


def all_seat_lines(seats: Sequence[SeatStatus]) -> list[Line]:
    return with_blank_lines_between([Line(_title(seat)), *_details(seat)] for seat in seats)


def _title(seat: SeatStatus) -> Text:
    return dotted(Text.assemble(("Room ", QUIET), inline(seat["room_name"], "bold")), inline(seat["name"]))


def _details(seat: SeatStatus) -> list[Line]:
    lines = []
    for name, layer in seat["layers"].items():
        lines.append(Line(inline(layer["evidence"]), _layer_label(name.ljust(LAYER_COLUMN_WIDTH), layer)))
    for fact in seat["summary"]:
        lines += prose(fact, QUIET, Text("  "))
    return lines


def _card(seat: SeatStatus) -> CardContent:
    is_failing = any(layer["ok"] is False for layer in seat["layers"].values())
    badge = Text(f"▲ {seat['state']}", ALERT) if is_failing else Text(f"● {seat['state']}", "cyan")
    return CardContent(
        title=_title(seat),
        badge=badge,
        rows=[(line.prefix + line.body, Text()) for line in _details(seat)],
        footer=(Text(), Text()),
        border_style="yellow" if is_failing else "",
    )


def _row(seat: SeatStatus) -> Text:
    layers = Text("  ").join(_layer_label(name, layer) for name, layer in seat["layers"].items())
    backlog = f"{seat['backlog']} waiting  " if seat["backlog"] else ""
    return Text.assemble(("Room  ", QUIET), layers, "  ", (backlog, "yellow"), inline(seat["name"], QUIET))


def _layer_label(name: str, layer: Layer) -> Text:
    mark = Text("?", QUIET) if layer["ok"] is None else result_mark(layer["ok"])
    return Text.assemble(mark, " ", name)
