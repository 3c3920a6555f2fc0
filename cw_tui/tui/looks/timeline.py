"""One agent's events, newest first, under the whips that still wait."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from rich.text import Text

from cw_tui.store.history import Event, VerdictRecord
from cw_tui.store.ledger import Entry
from cw_tui.tui.looks.words import ALERT, BAD, GOOD, QUIET, brief, clock, prose, verdict_label
from widgets.pager import Line

_SOURCES = {"whip": "whip", "owner": "your whip", "poke": "poke", "mention": "Room mention"}
_KINDS = {"error": f"bold {BAD}", "warning": ALERT, "guard": ALERT, "approval": ALERT, "stop": "bold", "wait": "yellow"}
_DELIVERY = {"queued": ("queued", "bold yellow"), "pending": ("sending", "yellow"), "blocked": ("not delivered", BAD)}


def timeline(events: Sequence[Event], dispatches: Sequence[Entry]) -> list[Line]:
    entries = {entry["id"]: entry for entry in dispatches}
    told = {event.get("dispatch") for event in events if event["kind"] == "whip"}
    lines = []
    for entry in reversed(dispatches):
        if entry["status"] in ("queued", "pending") and entry["id"] not in told:
            lines += _whip(entry["created_at"], entry["kind"], entry["round"], entry["text"], entry)
    for event in reversed(events):
        at = event["at"] / 1000
        if event["kind"] == "whip":
            lines += _whip(at, event["source"], event.get("round"), event["text"], entries.get(event["dispatch"]))
        elif event["kind"] == "verdict":
            label = Text.assemble((f"round {event['round']} ", "bold"), verdict_label(cast("VerdictRecord", event)))
            lines.append(Line(Text.assemble(label, "  ", brief(event["reason"])), _time(at)))
        else:
            style = _KINDS.get(event["kind"])
            summary = brief(event["summary"], "" if style else QUIET)
            lines.append(Line(Text.assemble(brief(event["kind"], style or QUIET), "  ", summary), _time(at)))
    return lines or prose("Nothing has happened yet.", QUIET)


def _time(at: float) -> Text:
    return Text(f"{clock(at)}  ", QUIET)


def _whip(at: float, source: str, number: int | None, text: str, entry: Entry | None) -> list[Line]:
    label = Text.assemble((f"round {number} " if number else "", "bold"), (_SOURCES.get(source, "whip"), "magenta"))
    if entry:
        label.append("  ").append(*_DELIVERY.get(entry["status"], ("delivered", GOOD)))
        if entry["status"] == "blocked" and entry["error"]:
            label.append(": ").append(brief(entry["error"]))
    time = _time(at)
    margin = Text.assemble(" " * time.cell_len, ("│ ", "magenta"))
    return [Line(label, time), *(Line(line.body, margin, repeat=True) for line in prose(text))]
