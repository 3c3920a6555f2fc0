"""What each tab shows. These functions read the store and files; all but the timeline run in a thread."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from adapters.errors import Problem
from cw_tui.client.look import status_words
from cw_tui.core.units import counted
from cw_tui.store import history, ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import Card
from cw_tui.tui.render import styled
from cw_tui.tui.render.checks import check_lines, grade_lines, question_lines
from cw_tui.tui.render.styled import BLANK, QUIET, prose
from cw_tui.tui.render.timeline import timeline
from cw_tui.tui.view_state import plan_path_of
from widgets.pager import Line

TIMELINE_EVENTS = 200
TAIL_BYTES = 256 << 10
LOG_LINES = 800
NO_TASK = "This worker has no task. The report (6) has each task's evidence, and `cw diff --task ID` its change."


@dataclass(frozen=True)
class PageQuery:
    run: int
    card: Card
    is_backlog: bool
    round: int | None = None
    """None is the latest."""
    most_events: int = TIMELINE_EVENTS

    @property
    def lacks_a_task(self) -> bool:
        return self.is_backlog and not status_words.holds_a_task(self.card)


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
    if query.is_backlog:
        events = [event for event in events if not _is_every_tasks_opening(event)]
    return timeline(events, ledger.recent(store, name, query.most_events))


def _is_every_tasks_opening(event: history.Event) -> bool:
    kind: str = event["kind"]
    is_first_verdict = kind == "verdict" and (event["round"], event["status"]) == (0, "continue")
    return is_first_verdict or kind == "plan-contract"


def _tasks(store: Store, run: int) -> list[Line]:
    from cw_tui.core.backlog.backlog import Backlog
    from cw_tui.store import tasks
    from cw_tui.tui.render.backlog import task_lines

    return task_lines(Backlog(tasks.load(store, run)))


def _plan(store: Store, query: PageQuery) -> list[Line]:
    from cw_tui.config.plan_file import read_plan_text
    from cw_tui.tui.render import plan

    if query.is_backlog:
        return _tasks(store, query.run)
    path = plan_path_of(query.card)
    if path is None:
        return prose("This run has no plan.", QUIET)
    text = read_plan_text(path)  # also a plan that the engine refuses, so that the owner can see what to fix
    return [*plan.summary(text), BLANK, *plan.with_ticks(text)]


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
    grade = grade_lines(record.get("evidence"), record.get("proofs", [])) if record["number"] else []
    return [*grade, *check_lines(record["verify"], query.card["verify"])]


def _diff(store: Store, query: PageQuery, record: history.Round) -> list[Line]:
    from cw_tui.client.look.rounds import round_diff

    diff = styled.diff(asyncio.run(round_diff(store.project, query.run, query.card, record["number"])))
    file_headers = [line for line in diff if line.body.plain.startswith("diff --git ")]
    if file_headers:
        what = "So far this task has" if query.is_backlog else "This round"
        changes = [styled.heading(f"{what} changed {counted(len(file_headers), 'file')}"), *diff]
    elif record["number"] == 0:
        changes = prose("Round 0 is before any work.", QUIET)
    else:
        changes = prose(
            "This round has no verified change." if query.is_backlog else "This round changed nothing.", QUIET
        )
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
        readable = registry.load(adapter).readable if registry.exists(adapter) else Agent.readable
    except Unavailable as error:
        raise Problem(str(error)) from error
    if readable is Agent.readable:
        return output
    whole_records = output[: output.rfind("\n") + 1]
    return readable(whole_records)


def _report(store: Store, query: PageQuery) -> list[Line]:
    from cw_tui.engine.output.report import render_report
    from cw_tui.tui.render.markdown import markdown

    return markdown(render_report(store, query.card["name"]))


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
