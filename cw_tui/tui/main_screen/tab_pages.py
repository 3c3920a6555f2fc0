"""What each tab shows. These functions read the store and files; all but the timeline and the tasks run in a thread."""

from __future__ import annotations

import asyncio
import os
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
from cw_tui.tui.render import styled
from cw_tui.tui.render.key_words import with_keys
from cw_tui.tui.render.styled import BLANK, QUIET, prose
from cw_tui.tui.render.timeline import Timeline
from cw_tui.tui.view_state import ViewState, plan_path_of
from widgets.pager import Line

TIMELINE_EVENTS = 200
TAIL_BYTES = 256 << 10
LOG_LINES = 800
KINDS_WITH_ADVICE = ("stop", "multi-stop", "wait", "approval")
NO_TASK = "This worker has no task. The review (V) has each task's change and its evidence."


@dataclass(frozen=True)
class PageQuery:
    view: ViewState
    run: int
    card: Card
    width: int
    is_expanded: bool
    round: int | None = None
    """None is the latest."""
    most_events: int = TIMELINE_EVENTS

    @property
    def lacks_a_task(self) -> bool:
        return self.view.lacks_a_task(self.card)


@dataclass(frozen=True)
class TabPage:
    read: Callable[[Store, PageQuery], list[Line]]
    watched_file: Callable[[Project, Card], Path | None] = lambda project, card: None
    """The page is read again when this file changes, and when the card does."""
    follows_end: bool = False
    has_rounds: bool = False


def _timeline(store: Store, query: PageQuery) -> list[Line]:
    name = query.card["name"]
    events = history.events(store, query.run, name, limit=query.most_events, with_run=True)
    if query.view.is_backlog and not query.is_expanded:
        events = [event for event in events if not _is_every_tasks_opening(event)]

    def round_of(event: history.Event) -> history.Round | None:
        return history.get_round(store, query.run, event.get("assignment", name), event["round"])

    for event in events:
        if event["kind"] in KINDS_WITH_ADVICE:
            event["summary"] = with_keys(event["summary"], query.view)
    dispatches = [] if query.view.is_earlier_run else ledger.recent(store, name, query.most_events)
    return Timeline(dispatches, round_of, is_expanded=query.is_expanded).lines(events)


def _is_every_tasks_opening(event: history.Event) -> bool:
    kind: str = event["kind"]
    is_first_verdict = kind == "verdict" and (event["round"], event["status"]) == (0, "continue")
    return is_first_verdict or (kind == "start" and event["agent"] is not None)


def _tasks(store: Store, query: PageQuery) -> list[Line]:
    from cw_tui.tui.render.tasks import task_lines

    assert query.view.backlog
    return task_lines(query.view.backlog.rows, query.width) or prose("The task file has no tasks.", QUIET)


def _plan(store: Store, query: PageQuery) -> list[Line]:
    from cw_tui.config.plan_file import read_plan_text
    from cw_tui.tui.render import plan

    path = plan_path_of(query.card)
    if path is None:
        return prose("This run has no plan.", QUIET)
    text = read_plan_text(path)  # also a plan that the engine refuses, so that the owner can see what to fix
    caution = prose("This is the file as it is now, and not as that run left it.", "yellow")
    return [*(caution if query.view.is_earlier_run else []), *plan.summary(text), BLANK, *plan.with_ticks(text)]


def _round_page(read_round: Callable[[Store, PageQuery, history.Round], list[Line]]) -> TabPage:
    """A page that shows one round, under a title that names it."""

    def read(store: Store, query: PageQuery) -> list[Line]:
        if query.lacks_a_task:
            return prose(NO_TASK, QUIET)
        key = query.card["assignment"]
        latest = history.last_round(store, query.run, key)
        if not latest:
            return prose("No round has been judged yet.", QUIET)
        record = latest if query.round is None else history.get_round(store, query.run, key, query.round)
        if record is None:
            return prose(f"There is no record of round {query.round}.", QUIET)
        title = styled.dotted(
            Text(f"round {record['number']} of {latest['number']}", "bold"),
            Text(styled.clock(record["at"])),
            styled.verdict_label(record["verdict"]["status"], record["verdict"]["confidence"]),
            Text.assemble(("[ ]", f"bold {styled.ACCENT}"), (" other rounds", QUIET)),
        )
        return [Line(title), *read_round(store, query, record)]

    return TabPage(read, has_rounds=True)


def _verify(store: Store, query: PageQuery, record: history.Round) -> list[Line]:
    from cw_tui.tui.render.checks import check_lines, grade_lines

    grade = grade_lines(record.get("evidence"), record.get("proofs", [])) if record["number"] else []
    return [*grade, *check_lines(record["verify"], query.card["verify"])]


def _diff(store: Store, query: PageQuery, record: history.Round) -> list[Line]:
    from cw_tui.client.look.rounds import round_diff
    from cw_tui.tui.render.checks import question_lines
    from cw_tui.tui.render.diff import read_diff

    diff = read_diff(asyncio.run(round_diff(store.project, query.run, query.card, record["number"])))
    if diff.files:
        what = "So far this task has" if query.view.is_backlog else "This round"
        changes = [styled.heading(f"{what} changed {counted(len(diff.files), 'file')}"), *diff.lines]
    elif record["number"] == 0:
        changes = prose("Round 0 is before any work.", QUIET)
    elif query.view.is_backlog:
        changes = prose("This round has no verified change.", QUIET)
    else:
        changes = prose("This round changed nothing. The review (V) has the whole run's change.", QUIET)
    if record["weakened"]:
        return [*question_lines(record["weakened"], record["diff"]), BLANK, *changes]
    return changes


def _output_file(project: Project, card: Card) -> Path | None:
    return Path(card["output"]) if card["output"] else None


def _output(store: Store, query: PageQuery) -> list[Line]:
    if query.lacks_a_task:
        return prose(NO_TASK, QUIET)
    path = _output_file(store.project, query.card)
    output = _tail(path) if path else ""
    if output:
        output = _readable_output(output, query.card["adapter"])
    if output.strip():
        return prose(output)
    latest = history.last_round(store, query.run, query.card["assignment"])
    if latest and latest["answer"]:
        return [*prose("No output yet from this turn. The last answer was:", QUIET), *prose(latest["answer"])]
    return prose("No output yet.", QUIET)


def _readable_output(output: str, adapter: str) -> str:
    """An adapter whose agent prints records turns them into text."""
    from adapters.agents import registry
    from adapters.agents.contract import Agent, Unavailable

    try:
        readable = registry.load_or_base(adapter).readable
    except Unavailable as error:
        raise Problem(str(error)) from error
    if readable is Agent.readable:
        return output
    whole_records = output[: output.rfind("\n") + 1]
    return readable(whole_records)


def _report(store: Store, query: PageQuery) -> list[Line]:
    from cw_tui.engine.output.report import render_report
    from cw_tui.tui.render.markdown import markdown

    return markdown(render_report(store, query.card["name"], query.run), lambda text: with_keys(text, query.view))


def _log(store: Store, query: PageQuery) -> list[Line]:
    text = _tail(store.project.log_path)
    return prose(text)[-LOG_LINES:] if text else prose("The engine's log is empty.", QUIET)


def _tail(path: Path) -> str:
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - TAIL_BYTES))
            text = file.read(TAIL_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""
    if size <= TAIL_BYTES:
        return text
    whole_lines = text.partition("\n")[2]
    return whole_lines or text


TIMELINE = TabPage(_timeline)
TASKS = TabPage(_tasks)
DIFF = _round_page(_diff)
# In the order of `keys.TAB_CONTENTS`.
PAGES = {
    "Timeline": TIMELINE,
    "Plan": TabPage(_plan, lambda project, card: plan_path_of(card)),
    "Verify": _round_page(_verify),
    "Diff": DIFF,
    "Output": TabPage(_output, _output_file, follows_end=True),
    "Report": TabPage(_report),
    "Log": TabPage(_log, lambda project, card: project.log_path, follows_end=True),
}
