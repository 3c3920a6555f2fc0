"""The task board: a row or a card for each task, and all that is known about one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from cw_tui.client.look import status_words
from cw_tui.tui.render import brief, styled
from cw_tui.tui.render.styled import ACCENT, ALERT, BLANK, GOOD, QUIET, inline, prose, spaced
from cw_tui.tui.task_rows import TaskRow
from widgets.board import BoardItem, Column
from widgets.canvas import clickable, truncated
from widgets.card import CardContent
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.core.backlog.backlog import Backlog
    from cw_tui.core.backlog.task import Task

LONGEST_ID = 14
TITLE_SHARE = 0.4
STATE_WIDTH = 9
SIZE_WIDTH = 9
LABEL_WIDTH = 11
REMEMBERED_ROWS = 8192
GLYPHS_AND_STYLES = {
    "needs you": (status_words.NEEDS_YOU, ALERT),
    "working": (status_words.RUNNING, ACCENT),
    "landing": ("◐", "magenta"),
    "ready": (status_words.NO_RUN, ""),
    "waiting": (status_words.NO_RUN, QUIET),
    "finished": (status_words.DONE, GOOD),
    "dropped": (status_words.STOPPED, QUIET),
}
COLUMNS = (
    Column("task", LONGEST_ID + 2, rank=0),
    Column("title", 100, rank=0, max_share=TITLE_SHARE),
    Column("state", STATE_WIDTH, rank=0),
)


def task_lines(rows: Sequence[TaskRow], width: int) -> list[Line]:
    """A table that fits that width."""
    id_width = min(LONGEST_ID, max((cell_len(row.id) for row in rows), default=0) + 1)
    title_width = min(int(width * TITLE_SHARE), max((cell_len(row.title) for row in rows), default=0))
    return [_task_line(row, id_width, title_width) for row in rows]


@lru_cache(REMEMBERED_ROWS)
def board_item(row: TaskRow) -> BoardItem:
    title = inline(row.title)
    card = CardContent(
        title=_id(row),
        badge=spaced(_glyph(row), _state(row), gap=" "),
        rows=[(title, Text()), (_note(row), Text())],
        footer=(Text(), Text()),
        border_style="yellow" if row.group == "needs you" else "",
    )
    return BoardItem(f"#{row.id}", [spaced(_glyph(row), _id(row), gap=" "), title, _state(row)], _note(row), card)


def headline(row: TaskRow) -> list[Line]:
    title = Line(inline(row.title, "bold"), Text.assemble(_id(row), " "))
    return [title, Line(spaced(_state(row), _note(row), gap=" " if row.state == "waiting" else "  "))]


def details(tasks: Backlog, task: Task) -> list[Line]:
    """What follows its headline."""
    needing = [other for other in tasks if task.id in other.after]
    lines = [*_related("Needs", tasks.waited_for([task])), *_related("Needed by", needing)]
    if task.command:
        lines.append(Line(inline(task.command), _label("Verify")))
    for answer in task.answers:
        lines += prose(answer, prefix=_label("You said"))
    if task.text.strip() != task.title:
        lines += [BLANK, *prose(task.text)]
    return lines


def _related(label: str, tasks: Sequence[Task]) -> list[Line]:
    lines = []
    for index, task in enumerate(tasks):
        state = Text(task.state, styled.TASK_STYLES.get(task.state, QUIET))
        lines.append(Line(spaced(inline(f"#{task.id} {task.title}"), state), _label("" if index else label)))
    return lines


def _label(word: str) -> Text:
    return Text(word.ljust(LABEL_WIDTH), QUIET)


@lru_cache(REMEMBERED_ROWS)
def _task_line(row: TaskRow, id_width: int, title_width: int) -> Line:
    is_one_phrase = row.state == "waiting"
    cells = [
        spaced(_glyph(row), truncated(_id(row), id_width, pad=True), gap=" "),
        truncated(inline(row.title), title_width, pad=True),
        Text.assemble(truncated(_state(row), STATE_WIDTH, pad=not is_one_phrase), " ", _note(row)),
    ]
    return Line(clickable(spaced(*cells), "inbox" if row.group == "needs you" else "tasks"), is_cut=True)


def _glyph(row: TaskRow) -> Text:
    if row.state == "claimed":
        return Text(status_words.CLAIMED, "yellow")
    return Text.assemble(GLYPHS_AND_STYLES[row.group])


def _id(row: TaskRow) -> Text:
    return inline(f"#{row.id}", "bold")


def _state(row: TaskRow) -> Text:
    _, style = GLYPHS_AND_STYLES[row.group]
    return Text.assemble((row.state, "yellow" if row.state == "claimed" else style))


def _note(row: TaskRow) -> Text:
    if row.group == "needs you":
        return inline(brief.news(row.note))
    size = styled.line_counts(row.added, row.removed) if row.added or row.removed else Text()
    if size:
        size.pad_right(SIZE_WIDTH - size.cell_len)
    return spaced(size, inline(row.note, QUIET), gap=" ")
