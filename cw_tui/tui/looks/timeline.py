"""One agent's events, newest first, under the whips that still wait."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from rich.text import Text

from cw_tui.core.mentions import request_in
from cw_tui.store.history import Event, VerdictRecord
from cw_tui.store.ledger import Entry
from cw_tui.tui.looks.words import ALERT, BAD, GOOD, QUIET, brief, clock, prose, quoted, verdict_label
from widgets.pager import Line

GIST_START = 30
_SOURCES = {"whip": "whip", "owner": "your whip", "poke": "poke", "mention": "Room mention"}
_KINDS = {"error": f"bold {BAD}", "warning": ALERT, "guard": ALERT, "approval": ALERT, "stop": "bold", "wait": "yellow"}
_LABELS = {"evidence": "verify", "plan-reload": "plan", "plan-contract": "plan", "multi-start": "start"}
_ENDINGS = ("guard", "error", "stop", "multi-stop")
_DELIVERY = {"queued": ("queued", "bold yellow"), "pending": ("sending", "yellow"), "blocked": ("not delivered", BAD)}


def timeline(events: Sequence[Event], dispatches: Sequence[Entry]) -> list[Line]:
    entries = {entry["id"]: entry for entry in dispatches}
    told = {event.get("dispatch") for event in events if event["kind"] == "whip"}
    lines = []
    for entry in reversed(dispatches):
        if entry["status"] in ("queued", "pending") and entry["id"] not in told:
            lines += _whip(entry["created_at"], entry["kind"], entry["round"], entry["text"], entry)
    for event in reversed(_without_echoes(events)):
        at = event["at"] / 1000
        if event["kind"] == "whip":
            gist = event["summary"][:GIST_START] if event["source"] == "whip" else ""
            lines += _whip(at, event["source"], event.get("round"), event["text"], entries.get(event["dispatch"]), gist)
        elif event["kind"] == "verdict":
            label = Text.assemble((f"round {event['round']} ", "bold"), verdict_label(cast("VerdictRecord", event)))
            lines.append(Line(Text.assemble(label, "  ", brief(event["reason"])), _time(at)))
        elif event["kind"] in _ENDINGS and event.get("reason"):
            label = brief(f"stop {event['reason']}", _KINDS["error" if event["kind"] == "error" else "stop"])
            lines.append(Line(Text.assemble(label, "  ", brief(event["summary"])), _time(at)))
        else:
            kind: str = _LABELS.get(event["kind"]) or event["kind"]
            style = _KINDS.get(kind)
            summary = brief(event["summary"], "" if style else QUIET)
            lines.append(Line(Text.assemble(brief(kind, style or QUIET), "  ", summary), _time(at)))
    return lines or prose("Nothing has happened yet.", QUIET)


def _without_echoes(events: Sequence[Event]) -> list[Event]:
    """The journal gives one cause as evidence, verdict, guard and stop. Here it stands once."""
    kept: list[Event] = []
    for event in events:
        before = kept[-1] if kept else {"kind": ""}
        if event["kind"] in _ENDINGS and (stop := event.get("reason")):
            if before["kind"] in _ENDINGS and before.get("reason") == stop:
                continue
            said = before["reason"] if before["kind"] == "verdict" else ""
            event = {**event, "summary": event["summary"].removeprefix(f"{stop}: ").replace(said, "")}
        elif event["kind"] == "verdict" and before["kind"] == "evidence" and before["summary"] in event["reason"]:
            kept.pop()
        if event["kind"] not in ("report", "poke-decision"):
            kept.append(event)
    return kept


def _time(at: float) -> Text:
    return Text(f"{clock(at)}  ", QUIET)


def _whip(at: float, source: str, number: int | None, text: str, entry: Entry | None, gist: str = "") -> list[Line]:
    label = Text.assemble((f"round {number} " if number else "", "bold"), (_SOURCES.get(source, "whip"), "magenta"))
    if entry:
        label.append("  ").append(*_DELIVERY.get(entry["status"], ("delivered", GOOD)))
        if entry["status"] == "blocked" and entry["error"]:
            label.append(": ").append(brief(entry["error"]))
    if source == "mention":
        label.append("  ").append(brief(request_in(text)))
        gist = text.rpartition("\n")[2][:GIST_START]
    time = _time(at)
    return [Line(label, time), *quoted(text, time.cell_len, gist)]
