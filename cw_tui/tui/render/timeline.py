"""One agent's events, newest first, under the whips that still wait."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rich.text import Text

from cw_tui.core.mentions import request_in
from cw_tui.store.history import Event
from cw_tui.store.ledger import Entry
from cw_tui.tui.render.styled import (
    ALERT,
    BAD,
    GOOD,
    QUIET,
    TASK_STYLES,
    clock,
    inline,
    prose,
    quoted_whip,
    verdict_label,
)
from widgets.pager import Line

# A whip's main line is recognised by its first so many characters.
GIST_LENGTH = 30
SOURCE_LABELS = {"whip": "whip", "owner": "your whip", "poke": "poke", "mention": "Room mention"}
KIND_LABELS = {"evidence": "verify", "plan-reload": "plan", "plan-contract": "plan", "multi-start": "start"}
KIND_STYLES = {
    "error": f"bold {BAD}",
    "warning": ALERT,
    "guard": ALERT,
    "approval": ALERT,
    "stop": "bold",
    "wait": "yellow",
}
STOP_KINDS = ("guard", "error", "stop", "multi-stop")
HIDDEN_KINDS = ("report", "poke-decision")
DELIVERY_LABELS = {
    "queued": ("queued", "bold yellow"),
    "pending": ("sending", "yellow"),
    "blocked": ("not delivered", BAD),
}


def timeline(events: Sequence[Event], dispatches: Sequence[Entry]) -> list[Line]:
    lines = []
    for entry in reversed(_waiting_dispatches(events, dispatches)):
        lines += _whip_lines(entry["created_at"], entry["kind"], entry["round"], entry["text"], entry)
    dispatches_by_id = {entry["id"]: entry for entry in dispatches}
    for event in reversed(_without_repeats(events)):
        lines += _event_lines(event, dispatches_by_id)
    return lines or prose("Nothing has happened yet.", QUIET)


def _waiting_dispatches(events: Sequence[Event], dispatches: Sequence[Entry]) -> list[Entry]:
    """Those that are not delivered, and that have no event yet."""
    with_event = {event.get("dispatch") for event in events if event["kind"] == "whip"}
    undelivered = [entry for entry in dispatches if entry["status"] in ("queued", "pending")]
    return [entry for entry in undelivered if entry["id"] not in with_event]


def _without_repeats(events: Sequence[Event]) -> list[Event]:
    """The journal gives one cause as evidence, verdict, guard and stop. The timeline gives it once."""
    kept: list[Event] = []
    for event in events:
        previous = kept[-1] if kept else {"kind": ""}
        if _stop_reason(event):
            if _stop_reason(previous) != _stop_reason(event):
                kept.append(_with_short_summary(event, previous))
        elif _repeats_evidence(event, previous):
            kept[-1] = event
        elif event["kind"] not in HIDDEN_KINDS:
            kept.append(event)
    return kept


def _stop_reason(event: Event) -> str | None:
    return event.get("reason") if event["kind"] in STOP_KINDS else None


def _repeats_evidence(event: Event, previous: Event) -> bool:
    return event["kind"] == "verdict" and previous["kind"] == "evidence" and previous["summary"] in event["reason"]


def _with_short_summary(stop: Event, previous: Event) -> Event:
    summary = stop["summary"].removeprefix(f"{stop['reason']}: ")
    if previous["kind"] == "verdict":
        summary = summary.replace(previous["reason"], "")
    return {**stop, "summary": summary}


def _event_lines(event: Event, dispatches: Mapping[str, Entry]) -> list[Line]:
    at = event["at"] / 1000
    if event["kind"] == "whip":
        gist = event["summary"][:GIST_LENGTH] if event["source"] == "whip" else ""
        entry = dispatches.get(event["dispatch"])
        return _whip_lines(at, event["source"], event.get("round"), event["text"], entry, gist)
    label, text = _label_and_text(event)
    return [Line(Text.assemble(label, "  ", text), _time(at))]


def _label_and_text(event: Event) -> tuple[Text, Text]:
    if event["kind"] == "verdict":
        verdict = verdict_label(event["status"], event["confidence"])
        return Text.assemble((f"round {event['round']} ", "bold"), verdict), inline(event["reason"])
    if event["kind"] == "task":
        return _task_label_and_text(event)
    if _stop_reason(event):
        style = KIND_STYLES["error" if event["kind"] == "error" else "stop"]
        return inline(f"stop {event['reason']}", style), inline(event["summary"])
    kind: str = KIND_LABELS.get(event["kind"]) or event["kind"]
    if kind in KIND_STYLES:
        return inline(kind, KIND_STYLES[kind]), inline(event["summary"])
    return inline(kind, QUIET), inline(event["summary"], QUIET)


def _task_label_and_text(event: Event) -> tuple[Text, Text]:
    style = f"bold {TASK_STYLES.get(event.get('state') or '', '')}".strip()
    if "task" not in event:
        return Text("tasks", style), inline(event["summary"])
    return inline(f"task {event['task']}", style), inline(event["summary"].removeprefix(f"Task {event['task']} "))


def _whip_lines(
    at: float, source: str, round_number: int | None, text: str, entry: Entry | None, gist: str = ""
) -> list[Line]:
    label = Text()
    if round_number:
        label.append(f"round {round_number} ", "bold")
    label.append(SOURCE_LABELS.get(source, "whip"), "magenta")
    if entry:
        label.append("  ").append(_delivery(entry))
    if source == "mention":
        label.append("  ").append(inline(request_in(text)))
        last_line = text.rpartition("\n")[2]
        gist = last_line[:GIST_LENGTH]
    time = _time(at)
    return [Line(label, time), *quoted_whip(text, time.cell_len, gist)]


def _delivery(entry: Entry) -> Text:
    label = Text.assemble(DELIVERY_LABELS.get(entry["status"], ("delivered", GOOD)))
    if entry["status"] == "blocked" and entry["error"]:
        label.append(": ").append(inline(entry["error"]))
    return label


def _time(at: float) -> Text:
    return Text(f"{clock(at)}  ", QUIET)
