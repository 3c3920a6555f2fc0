"""One agent's events as a conversation: what cw asked, what the agent answered, and what that changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rich.text import Text

from cw_tui.core.backlog.answers import summary_of, with_reason_in_words
from cw_tui.core.mentions import request_in
from cw_tui.core.units import listed, one_spaced, shortened
from cw_tui.store.history import Event, Round
from cw_tui.store.ledger import Entry
from cw_tui.tui.render import brief, styled
from cw_tui.tui.render.styled import ACCENT, ALERT, BAD, GOOD, QUIET, TASK_STYLES, inline, prose, spaced
from widgets.pager import Line

SPEAKER_WIDTH = 8
# A whip's main line is recognised by its first so many characters.
GIST_LENGTH = 30
SHORT_MESSAGE = 240
NAMES_SHOWN = 4
SPEAKERS = {"whip": "cw", "poke": "cw", "owner": "you", "mention": "Room"}
KIND_LABELS = {
    "plan-reload": "plan",
    "plan-contract": "plan",
    "multi-start": "start",
    "approval": "asks",
    "fallback": "agent",
}
KIND_STYLES = {
    "error": f"bold {BAD}",
    "warning": ALERT,
    "guard": ALERT,
    "approval": ALERT,
    "wait": "yellow",
    "fallback": "yellow",
}
STOP_KINDS = ("guard", "error", "stop", "multi-stop")
HIDDEN_KINDS = ("report", "poke-decision", "evidence")
DELIVERY_LABELS = {
    "queued": ("queued", "bold yellow"),
    "pending": ("sending", "yellow"),
    "blocked": ("not delivered", BAD),
}


class Timeline:
    """Oldest first. `is_expanded` gives whips and answers whole, and each verdict."""

    def __init__(
        self, dispatches: Sequence[Entry], round_of: Callable[[Event], Round | None], *, is_expanded: bool
    ) -> None:
        self._dispatches = {entry["id"]: entry for entry in dispatches}
        self._round_of = round_of
        self._is_expanded = is_expanded
        self._told_rounds: set[tuple[str | None, int]] = set()

    def lines(self, events: Sequence[Event]) -> list[Line]:
        shown = _without_repeats([event for event in events if self._is_shown(event)])
        lines = []
        for index, event in enumerate(shown):
            lines += self._event_lines(event, shown[index + 1 : index + 2])
        for entry in self._waiting_dispatches(events):
            lines += self._whip_lines(entry["created_at"], entry["kind"], entry["round"], entry["text"], entry)
        return lines or prose("Nothing has happened yet.", QUIET)

    def _is_shown(self, event: Event) -> bool:
        is_routine = event["kind"] == "plan-contract" or event["summary"].startswith("The plan changed: ")
        return event["kind"] not in HIDDEN_KINDS and (self._is_expanded or not is_routine)

    def _waiting_dispatches(self, events: Sequence[Event]) -> list[Entry]:
        """Those that are not delivered, and that have no event yet."""
        with_event = {event.get("dispatch") for event in events if event["kind"] == "whip"}
        undelivered = [entry for entry in self._dispatches.values() if entry["status"] in ("queued", "pending")]
        return [entry for entry in undelivered if entry["id"] not in with_event]

    def _event_lines(self, event: Event, following: Sequence[Event]) -> list[Line]:
        at = event["at"] / 1000
        if event["kind"] == "whip":
            entry = self._dispatches.get(event["dispatch"])
            return self._whip_lines(at, event["source"], event.get("round"), event["text"], entry, event["summary"])
        if event["kind"] == "verdict":
            is_told_next = any(_follows_from(event, later) for later in following)
            verdict = [] if is_told_next and not self._is_expanded else [self._verdict_line(event)]
            return _stamped(at, [*self._round_lines(event), *verdict])
        label, text = _label_and_text(event)
        return _stamped(at, [Line(text, label)])

    def _whip_lines(
        self, at: float, source: str, number: int | None, text: str, entry: Entry | None, gist: str = ""
    ) -> list[Line]:
        speaker = _speaker(SPEAKERS.get(source, "cw"), "bold magenta")
        is_own = SPEAKERS.get(source) == "cw"
        facts = spaced(Text(f"round {number}" if number else "", QUIET), _delivery(entry, is_own=is_own))
        if self._is_expanded:
            quoted = styled.quoted_whip(text, SPEAKER_WIDTH, gist[:GIST_LENGTH] if is_own else "")
            return _stamped(at, [Line(facts, speaker), *quoted])
        if is_own:
            return _stamped(at, [Line(spaced(facts, inline(brief.whip(gist or text))), speaker, is_cut=True)])
        words = request_in(text) if source == "mention" else text
        return _stamped(at, [Line(spaced(facts, inline(_short(words))), speaker)])

    def _round_lines(self, event: Event) -> list[Line]:
        """Once for each round, although it may be judged again."""
        key = (event.get("assignment"), event["round"])
        record = None if key in self._told_rounds else self._round_of(event)
        self._told_rounds.add(key)
        if record is None:
            return []
        if record["number"] == 0:
            return [] if all(check["passed"] for check in record["verify"]) else _test_lines(record)
        return [*self._answer_lines(record["answer"]), *_file_lines(record), *_test_lines(record)]

    def _answer_lines(self, answer: str) -> list[Line]:
        speaker = _speaker("agent", f"bold {ACCENT}")
        words = summary_of(with_reason_in_words(answer))
        if not words:
            return prose("(no words)", QUIET, speaker)
        return prose(words if self._is_expanded else _short(words), prefix=speaker)

    def _verdict_line(self, event: Event) -> Line:
        if self._is_expanded:
            words = spaced(styled.verdict_label(event["status"], event["confidence"]), inline(event["reason"]))
        else:
            status = inline(event["status"], styled.VERDICT_STYLES.get(event["status"], ""))
            words = spaced(status, inline(brief.reason(event["reason"])))
        return Line(words, _speaker("verdict", QUIET))


def _speaker(word: str, style: str) -> Text:
    return Text.assemble(inline(word, style), " " * max(1, SPEAKER_WIDTH - len(word)))


def _stamped(at: float, lines: Sequence[Line]) -> list[Line]:
    """The time stands before the first line."""
    stamp = Text(f"{styled.clock(at)} ", QUIET)
    indent = " " * stamp.cell_len
    return [
        line._replace(prefix=Text.assemble(indent if index else stamp, line.prefix)) for index, line in enumerate(lines)
    ]


def _short(message: str) -> str:
    return shortened(one_spaced(message), SHORT_MESSAGE)


def _follows_from(verdict: Event, event: Event) -> bool:
    """A whip says what a verdict to continue did, and a task's end what its last one did."""
    if event["kind"] == "whip":
        return verdict["status"] == "continue" and SPEAKERS.get(event["source"]) == "cw"
    return event["kind"] == "task" and event.get("state") in ("landed", "parked")


def _file_lines(record: Round) -> list[Line]:
    files = record.get("files")
    if files is None:
        return []
    more = record.get("file_count", 0) - NAMES_SHOWN
    names = ", ".join(files[:NAMES_SHOWN]) + (f" (and {more} more)" if more > 0 else "")
    return [Line(inline(names) or Text("none changed", QUIET), _speaker("files", QUIET))]


def _test_lines(record: Round) -> list[Line]:
    results = []
    for check in record["verify"]:
        name = inline(brief.short_command(check["command"]))
        results.append(
            spaced(Text.assemble(styled.result_mark(check["passed"]), " ", name), styled.tests_passing(check))
        )
    if not results:
        return []
    changes = {"now failing": (record.get("broken"), BAD), "now passing": (record.get("fixed"), GOOD)}
    for words, (tests, style) in changes.items():
        if tests:
            names = listed([brief.test_name(test) for test in tests], NAMES_SHOWN, ", ")
            results.append(Text.assemble((f"{words} ", style), inline(names)))
    return [Line(styled.dotted(*results), _speaker("checks", QUIET))]


def _without_repeats(events: Sequence[Event]) -> list[Event]:
    """The journal gives one cause as verdict, guard and stop. The timeline gives it once."""
    kept: list[Event] = []
    for event in events:
        previous = kept[-1] if kept else {"kind": ""}
        if not _stop_reason(event):
            kept.append(event)
        elif _stop_reason(previous) != _stop_reason(event):
            kept.append(_with_short_summary(event, previous))
    return kept


def _stop_reason(event: Event) -> str | None:
    return event.get("reason") if event["kind"] in STOP_KINDS else None


def _with_short_summary(stop: Event, previous: Event) -> Event:
    summary = stop["summary"].removeprefix(f"{stop['reason']}: ")
    if previous["kind"] == "verdict":
        summary = summary.replace(previous["reason"], "")
    return {**stop, "summary": summary}


def _label_and_text(event: Event) -> tuple[Text, Text]:
    if event["kind"] == "task":
        return _task_label_and_text(event)
    if _stop_reason(event):
        style = KIND_STYLES["error"] if event["kind"] == "error" else "bold"
        return _speaker("stop", style), spaced(inline(event["reason"], style), inline(event["summary"]))
    style = KIND_STYLES.get(event["kind"], QUIET)
    label = _speaker(KIND_LABELS.get(event["kind"]) or event["kind"], style)
    return label, inline(event["summary"], QUIET if style == QUIET else "")


def _task_label_and_text(event: Event) -> tuple[Text, Text]:
    style = f"bold {TASK_STYLES.get(event.get('state') or '', '')}".strip()
    if "task" not in event:
        return _speaker("tasks", style), inline(event["summary"])
    return _speaker(f"#{event['task']}", style), inline(event["summary"].removeprefix(f"Task {event['task']} "))


def _delivery(entry: Entry | None, *, is_own: bool) -> Text:
    """That one of cw's own whips has arrived goes without saying."""
    if entry is None:
        return Text()
    label = Text.assemble(DELIVERY_LABELS.get(entry["status"], ("" if is_own else "delivered", GOOD)))
    if entry["status"] == "blocked" and entry["error"]:
        label.append(": ").append(inline(entry["error"]))
    return label
