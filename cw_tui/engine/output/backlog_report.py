"""The report of a backlog run: what landed, what needs the owner and what to type, and then each task."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from adapters.markdown import bullets, escaped, fenced, table
from cw_tui.core.backlog.task import Landing, Task
from cw_tui.core.judging.grades import Grade
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.core.units import counted, cut_middle, join_nonempty, listed, money
from cw_tui.engine.output.backlog_state import BacklogState, in_words
from cw_tui.engine.output.inbox_items import InboxItem
from cw_tui.engine.output.report_parts import HEADING, budget_bullets, document, outcome, section
from cw_tui.store.database import Store
from cw_tui.store.status import Status

LINES_AT_THE_TOP = 10
# Beyond these, a task with nothing for the owner to check gets a row and no section.
PLAIN_SECTIONS = 100
QUOTE_LIMIT = 4000
_COLUMNS = ("Task", "Title", "State", "Commit", "Grade", "Rounds", "Cost")


class BacklogReport:
    def __init__(self, store: Store, status: Status, mask: Mask) -> None:
        self._project_name = store.project.name
        self._status = status
        self._mask = mask
        self._state = BacklogState.read(store, status)
        self._item_of = {item.id: item for item in self._state.items if item.tasks}

    def render(self) -> str:
        state = self._state
        result = outcome(self._status["stop_reason"], self._status, is_claimed=False)
        in_full, in_brief = self._sort_tasks()
        blocks = [
            f"{HEADING}{self._line(state.record.title or self._project_name)}",
            f"**{result}.** {self._line(join_nonempty(' ', state.summary, state.cause), 1000)}",
            *section("Landed", _first_of(state.landed, map(self._landed_line, state.landed))),
            *section("Needs you", _first_of(state.items, map(self._item_line, state.items))),
            *section("Next", self._next()),
            *section("The run", budget_bullets(self._status)),
            *section("Tasks", *(block for task in in_full for block in self._task_section(task))),
            *section("Other tasks", table(_COLUMNS, map(self._row, in_brief)) if in_brief else ""),
        ]
        return document(blocks)

    def _line(self, text: str, limit: int = 200) -> str:
        return escaped(self._mask(text), limit)

    def _quoted(self, lead: str, text: str, language: str = "text") -> list[str]:
        return [lead, fenced(cut_middle(self._mask(text), QUOTE_LIMIT), language)] if text.strip() else []

    def _landed_line(self, task: Task) -> str:
        notes = [
            task.grade or "",
            "merged" if task.state == "merged" else "",
            "to review" if task.awaits_review else "",
        ]
        note = join_nonempty(", ", *notes)
        return join_nonempty(" ", f"Task {escaped(task.id)}: {self._line(task.title, 100)}", note and f"({note})")

    def _item_line(self, item: InboxItem) -> str:
        title = f" ({self._line(item.title, 60)})" if item.title else ""
        return f"{escaped(item.subject)}{title}: {self._line(item.cause, 300)}"

    def _next(self) -> str:
        lines = [self._state.advice, *map(in_words, self._state.next_steps)]
        return bullets(self._line(line, 600) for line in lines if line) or "Nothing is left to do."

    def _sort_tasks(self) -> tuple[list[Task], list[Task]]:
        """Those that get a section, and those that get a row."""
        in_full = []
        in_brief = []
        plain_left = PLAIN_SECTIONS
        for task in self._state.tasks:
            has_begun = task.attempt is not None or task.landing is not None
            if task.id in self._item_of or _has_decisions(task):
                in_full.append(task)
            elif has_begun and plain_left:
                in_full.append(task)
                plain_left -= 1
            else:
                in_brief.append(task)
        return in_full, in_brief

    def _task_section(self, task: Task) -> list[str]:
        landing = task.present_landing or Landing()
        summary = landing.summary or (task.attempt.summary if task.attempt else "")
        item = self._item_of.get(task.id)
        return [
            f"### {escaped(task.id)}: {self._line(task.title)}",
            bullets([_facts(task), *self._evidence(landing), *self._decisions(task)]),
            *(self._question(item) if item else self._quoted("The agent's summary:", summary)),
        ]

    def _evidence(self, landing: Landing) -> list[str]:
        lines = [f"Note: {self._line(note, 400)}" for note in landing.notes]
        if not landing.evidence:
            return lines
        grade = f"Evidence: **{landing.evidence}**, {Grade(landing.evidence).meaning}"
        return [join_nonempty(": ", grade, self._line(listed(landing.proofs, 3, ", "), 400)), *lines]

    def _decisions(self, task: Task) -> list[str]:
        by_whom = {
            "The agent decided alone": task.attempt.decisions if task.attempt else [],
            "You answered": task.answers,
            "You approved": task.approved,
        }
        return [f"{who}: {self._line(text, 1000)}" for who, texts in by_whom.items() for text in texts]

    def _question(self, item: InboxItem) -> list[str]:
        return [
            *self._quoted("It waits for you:", item.question),
            *self._quoted("The change in question:", item.diff, "diff"),
            bullets(self._line(in_words(action), 600) for action in item.actions),
        ]

    def _row(self, task: Task) -> Sequence[object]:
        spent = (task.attempt.rounds, money(task.attempt.cost_usd)) if task.attempt else ("", "")
        return task.id, self._mask(task.title), task.state, _short_commit(task), task.grade or "", *spent


def _first_of(things: Sequence[object], lines: Iterable[str]) -> str:
    shown = list(islice(lines, LINES_AT_THE_TOP))
    more = len(things) - len(shown)
    return bullets([*shown, f"and {more:,} more, below"] if more else shown)


def _has_decisions(task: Task) -> bool:
    return bool(task.answers or task.approved or (task.attempt and task.attempt.decisions))


def _facts(task: Task) -> str:
    facts = [f"**{task.state}**"]
    if task.state in HAS_LANDED:
        facts.append(f"commit `{_short_commit(task)}`" if task.commit else "no commit")
    if task.attempt:
        facts += [counted(task.attempt.rounds, "round"), f"cost {money(task.attempt.cost_usd)}"]
        facts.append(f"by {escaped(task.attempt.worker)}")
    return ", ".join(facts)


def _short_commit(task: Task) -> str:
    return (task.commit or "")[:10]
