"""What each tab shows. These functions read the store and files; all but the timeline run in a thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from adapters.errors import Problem
from cw_tui.core.units import counted
from cw_tui.store import history, ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import Card
from cw_tui.tui.looks import words
from cw_tui.tui.looks.checks import check_lines, grade_lines
from cw_tui.tui.looks.timeline import timeline
from cw_tui.tui.looks.words import BLANK, QUIET, clock, dotted, prose
from widgets.pager import Line

TIMELINE_EVENTS = 200
TAIL_BYTES = 256 << 10
LOG_LINES = 800


@dataclass(frozen=True)
class Subject:
    run: int
    card: Card
    round: int | None = None
    """None is the latest."""
    events: int = TIMELINE_EVENTS


@dataclass(frozen=True)
class Page:
    read: Callable[[Store, Subject], list[Line]]
    file: Callable[[Project, Card], Path | None] = lambda project, card: None
    """It is read again when this changes, and when the card does."""
    follows: bool = False
    has_rounds: bool = False


def plan_path(card: Card) -> Path | None:
    return Path(card["cwd"], card["plan"]) if card["plan"] else None


def read_plan(path: Path) -> str:
    """Also one that the engine refuses, so that it can be seen and mended."""
    from cw_tui.config.plan_file import read_plan_text

    return read_plan_text(path)


def open_questions(items: list[str], diff: str) -> list[Line]:
    lines = [line for item in items for line in words.warning(item)]
    return [*lines, BLANK, *words.diff(diff)] if diff else lines


def _timeline(store: Store, subject: Subject) -> list[Line]:
    name = subject.card["name"]
    events = history.events(store, subject.run, name, limit=subject.events, with_run=True)
    return timeline(events, ledger.recent(store, name, subject.events))


def _plan(store: Store, subject: Subject) -> list[Line]:
    from cw_tui.tui.looks import plan

    if (path := plan_path(subject.card)) is None:
        return prose("This run has no plan.", QUIET)
    text = read_plan(path)
    return [*plan.summary(text), BLANK, *plan.with_ticks(text)]


def _of_round(read: Callable[[Store, Subject, history.Round], list[Line]]) -> Page:
    def with_title(store: Store, subject: Subject) -> list[Line]:
        name = subject.card["name"]
        if not (latest := history.last_round(store, subject.run, name)):
            return prose("No round has been judged yet.", QUIET)
        record = latest if subject.round is None else history.get_round(store, subject.run, name, subject.round)
        if record is None:
            return prose(f"There is no record of round {subject.round}.", QUIET)
        title = dotted(
            Text(f"round {record['number']} of {latest['number']}", "bold"),
            Text(clock(record["at"])),
            words.verdict_label(record["verdict"]),
            Text.assemble(("[ ]", f"bold {words.ACCENT}"), (" other rounds", QUIET)),
        )
        return [Line(title), *read(store, subject, record)]

    return Page(with_title, has_rounds=True)


def _verify(store: Store, subject: Subject, record: history.Round) -> list[Line]:
    grade = grade_lines(record.get("evidence"), record.get("proofs", [])) if record["number"] else []
    return [*grade, *check_lines(record["verify"], subject.card["verify"])]


def _diff(store: Store, subject: Subject, record: history.Round) -> list[Line]:
    from cw_tui.client.rounds import round_diff

    changes = words.diff(asyncio.run(round_diff(store.project, subject.run, subject.card, record["number"])))
    if files := sum(line.body.plain.startswith("diff --git ") for line in changes):
        changes.insert(0, words.heading(f"This round changed {counted(files, 'file')}"))
    else:
        changes = prose("This round changed nothing." if record["number"] else "Round 0 is before any work.", QUIET)
    return [*open_questions(record["weakened"], record["diff"]), BLANK, *changes] if record["weakened"] else changes


def _output_file(project: Project, card: Card) -> Path | None:
    return Path(card["output"]) if card["output"] else None


def _output(store: Store, subject: Subject) -> list[Line]:
    from adapters.agents import registry
    from adapters.agents.contract import Agent, Unavailable

    card = subject.card
    if (path := _output_file(store.project, card)) and (text := _tail(path)):
        try:
            readable = registry.load(card["adapter"]).readable if registry.exists(card["adapter"]) else Agent.readable
        except Unavailable as fault:
            raise Problem(str(fault)) from fault
        if readable is not Agent.readable:
            text = readable(text[: text.rfind("\n") + 1])  # half a record cannot be read
        if text.strip():
            return prose(text)
    latest = history.last_round(store, subject.run, card["name"])
    if latest and latest["answer"]:
        return [*prose("No output yet from this turn. The last answer was:", QUIET), *prose(latest["answer"])]
    return prose("No output yet.", QUIET)


def _report(store: Store, subject: Subject) -> list[Line]:
    from cw_tui.engine.output.report import render_report
    from cw_tui.tui.looks.markdown import markdown

    return markdown(render_report(store, subject.card["name"]))


def _log(store: Store, subject: Subject) -> list[Line]:
    text = _tail(store.project.log_path)
    return prose(text)[-LOG_LINES:] if text else prose("The engine's log is empty.", QUIET)


def _tail(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, 2) - TAIL_BYTES))
            text = file.read(TAIL_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""
    return (text.partition("\n")[2] or text) if start else text


PAGES = {
    "Timeline": Page(_timeline),
    "Plan": Page(_plan, lambda project, card: plan_path(card)),
    "Verify": _of_round(_verify),
    "Diff": _of_round(_diff),
    "Output": Page(_output, _output_file, follows=True),
    "Report": Page(_report),
    "Log": Page(_log, lambda project, card: project.log_path, follows=True),
}
