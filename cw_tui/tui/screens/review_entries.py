"""What can be reviewed: a backlog as a whole and task by task, or an agent's run as a whole and round by round."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from rich.text import Text

from cw_tui.client.backlog.merge_outlook import MergeOutlook
from cw_tui.core.backlog.answers import summary_of
from cw_tui.core.backlog.task import Task
from cw_tui.core.judging.grades import Grade
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, join_nonempty, listed
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.status import Card, ended_on_its_word
from cw_tui.tui.render import brief, styled, tasks
from cw_tui.tui.render.cards import why_not_working
from cw_tui.tui.render.checks import grade_lines
from cw_tui.tui.render.styled import ALERT, BLANK, QUIET, heading, inline, prose
from cw_tui.tui.view_state import ViewState
from widgets.board import BoardItem
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.engine.output.inbox_items import InboxItem
    from cw_tui.tui.task_feed import TaskSnapshot

PROOFS_SHOWN = 20
ROUNDS_LISTED = 100
TASKS_NAMED = 8


@dataclass(frozen=True)
class ReviewEntry:
    item: BoardItem
    version: object
    """It differs whenever the page would."""
    task: Task | None = field(default=None, compare=False)
    question: InboxItem | None = None
    card: Card | None = field(default=None, compare=False)
    round: Round | None = field(default=None, compare=False)
    is_whole: bool = False


def backlog_entries(backlog: TaskSnapshot) -> list[ReviewEntry]:
    """Those with a question first, as on the board."""
    counts = backlog.counts
    whole = _whole_item("all", Text(), Text(f"{counts['done']}/{counts['total']} landed", QUIET))
    entries = [ReviewEntry(whole, backlog, is_whole=True)]
    for row in backlog.rows:
        task = backlog.tasks.get(row.id)
        if task and task.can_be_reviewed:
            version = (task.commit, task.attempt and task.attempt.commit)
            entries.append(ReviewEntry(tasks.board_item(row), version, task, backlog.question_of.get(task.id)))
    return entries


def agent_entries(view: ViewState) -> list[ReviewEntry]:
    """Each agent's whole run, and the rounds of the selected one that changed something."""
    entries = []
    with Store(view.project) as store:
        for card in view.cards:
            is_selected = view.selected is not None and card["name"] == view.selected["name"]
            rounds = history.rounds(
                store, view.status["run"] or 0, card["assignment"], ROUNDS_LISTED if is_selected else 1
            )
            if rounds:
                entries.append(_whole_entry(card, rounds[-1]))
            if is_selected:
                entries += _round_entries(card, rounds)
    return entries


def about_backlog(backlog: TaskSnapshot, outlook: MergeOutlook | None) -> list[Line]:
    """Can I merge this? `outlook` is None if there is nothing to merge from here."""
    landed = backlog.tasks.in_state(*HAS_LANDED)
    grades = Counter(task.grade for task in landed)
    lines = [*_merge_verdict(backlog, outlook), *prose(backlog.summary)]
    if backlog.is_running:
        lines += prose("The run goes on, so more may land.", QUIET)
    if backlog.record.cause and not backlog.is_running:
        lines += styled.warning(backlog.record.cause)
    lines.append(BLANK)
    for grade in reversed(Grade):
        if grades[grade]:
            ids = listed([f"#{task.id}" for task in landed if task.grade == grade], TASKS_NAMED, ", ")
            lines.append(Line(Text.assemble((f"{grades[grade]} {grade}", "bold"), " ", inline(ids))))
            lines += prose(grade.meaning, QUIET, Text("  "))
    return [*lines, BLANK] if landed else lines


def about_task(task: Task, question: InboxItem | None) -> list[Line]:
    landing = task.present_landing
    attempt = task.attempt
    lines = [Line(inline(task.title, "bold"), Text.assemble(inline(f"#{task.id}", "bold"), " "))]
    if question:
        lines += styled.warnings(question.changes or [question.cause])
    if landing is None:
        lines += [*prose(f"It is {task.state}: this work is not on the branch.", "yellow"), BLANK]
    else:
        lines += grade_lines(landing.evidence, landing.proofs, PROOFS_SHOWN)
        lines += _section("These tests failed before it too", landing.still_failing)
        lines += _section("Notes", landing.notes)
    summary = (landing and landing.summary) or (attempt and (attempt.summary or summary_of(attempt.last_answer)))
    lines += _words_of_agent("The agent's summary", summary or "")
    lines += _section("The agent decided alone", attempt.decisions if attempt else [])
    return [*lines, *_section("You answered", task.answers), *_section("You approved", task.approved)]


def about_rounds(card: Card, record: Round, *, is_whole: bool) -> list[Line]:
    if is_whole:
        lines = [heading(join_nonempty(": ", card["name"], card["title"])), *_agents_verdict(card)]
    else:
        lines = [heading(f"Round {record['number']} of {card['name']}"), *prose(record["verdict"]["reason"])]
    lines += styled.warnings(record["weakened"])
    lines += grade_lines(record.get("evidence"), record.get("proofs", []), PROOFS_SHOWN) or [BLANK]
    return [*lines, *_words_of_agent("The agent's last answer" if is_whole else "The agent's answer", _answer(record))]


def _answer(record: Round) -> str:
    return summary_of(record["answer"]) if record["number"] else ""


def _merge_verdict(backlog: TaskSnapshot, outlook: MergeOutlook | None) -> list[Line]:
    to_review = backlog.labels_to_review
    if outlook is None:
        return prose("There is nothing to merge from here.", "bold")
    if outlook.conflicts:
        files = listed(outlook.conflicts, TASKS_NAMED, ", ")
        return prose(f"It conflicts with {outlook.target} in {files}.", "bold", Text("▲ ", ALERT))
    if to_review:
        return prose(f"Review {listed(to_review, TASKS_NAMED, ', ')} before you merge.", "bold", Text("▲ ", ALERT))
    words = f"{counted(len(backlog.unmerged), 'task')} to merge into {outlook.target}, and none awaits review."
    return prose(words, "bold", Text("✔ ", styled.GOOD))


def _agents_verdict(card: Card) -> list[Line]:
    why = why_not_working(card)
    if card["stop_reason"] == Stop.DONE and not ended_on_its_word(card):
        return styled.success(why)
    return styled.warning(f"Not done. {why}".strip())


def _whole_item(name: str, state: Text, note: Text) -> BoardItem:
    return BoardItem(name, [inline(f"Σ {name}", "bold"), Text("The whole run", "bold"), state], note)


def _whole_entry(card: Card, last: Round) -> ReviewEntry:
    note = Text(counted(card["round"], "round"), QUIET)
    state = Text(card["evidence"] or "done") if card["stop_reason"] == Stop.DONE else Text("not done", "yellow")
    item = _whole_item(card["name"], state, note)
    return ReviewEntry(item, (last, card["stop_reason"], card["detail"]), card=card, round=last, is_whole=True)


def _round_entries(card: Card, rounds: Sequence[Round]) -> list[ReviewEntry]:
    entries = []
    for before, record in pairwise(rounds):
        if record["base"] != record["tree"]:
            passed = all(check["passed"] for check in record["verify"])
            state = Text(record.get("evidence") or "") if passed else Text("red", styled.BAD)
            cells = [Text(f"  round {record['number']}"), inline(brief.whip(before["gist"])), state]
            item = BoardItem(f"round {record['number']}", cells, inline(", ".join(record.get("files", [])), QUIET))
            entries.append(ReviewEntry(item, record, card=card, round=record))
    return entries


def _section(title: str, sentences: Sequence[str]) -> list[Line]:
    if not sentences:
        return []
    return [heading(title), *(Line(inline(sentence), Text("- ", QUIET)) for sentence in sentences), BLANK]


def _words_of_agent(title: str, words: str) -> list[Line]:
    """Each line is marked, so that an agent's words cannot pass for cw's."""
    if not words:
        return []
    margin = Text("│ ", styled.ACCENT)
    return [heading(title), *(Line(line.body, margin, repeat_prefix=True) for line in prose(words)), BLANK]
