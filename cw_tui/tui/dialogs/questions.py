"""What the owner is asked before cw acts: stop, accept, and the human judge's decision."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Literal

from rich.text import Text
from textual.widget import Widget

from cw_tui.client.steer import control
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog, PagerDialog
from cw_tui.tui.dialogs.form import FormField
from cw_tui.tui.render.checks import check_lines, question_lines
from cw_tui.tui.render.styled import BLANK, QUIET, heading, prose, task_progress
from cw_tui.tui.view_state import ViewState
from widgets.bars import Note
from widgets.inputs import LineInput
from widgets.pager import Line

ACCEPT_EXPLANATION = (
    "Accepting takes just these changes into the baseline that done is judged by. Refusing whips the agent to undo "
    "them. If you undo them yourself, close this and press c."
)


class StopQuestion(Dialog):
    BINDINGS = keys.bindings(keys.STOP_QUESTION)

    def __init__(self, view: ViewState) -> None:
        super().__init__("Stop the run?", [keys.STOP_RUN, keys.DECLINE])
        self._project = view.project
        self._agent = _agent_that_can_stop_alone(view)
        if self._agent:
            self.key_bar.show([keys.STOP_RUN.hint(), keys.STOP_AGENT.hint(f"only {self._agent}"), keys.DECLINE.hint()])

    def body(self) -> Iterable[Widget]:
        yield Note(*prose("A turn that cw launched is ended. The work is kept, and c continues from here."))

    def action_stop_run(self) -> None:
        self.ask_engine(self._project, partial(control.stop, self._project, None))

    def action_stop_agent(self) -> None:
        if self._agent:
            self.ask_engine(self._project, partial(control.stop, self._project, self._agent))


def _agent_that_can_stop_alone(view: ViewState) -> str | None:
    """The selected agent, if it is at work and not the only one that is."""
    at_work = [card["name"] for card in view.cards if not card["stop_reason"]]
    if not view.selected or not view.engine_alive or len(at_work) < 2:
        return None
    return view.selected["name"] if view.selected["name"] in at_work else None


class AcceptQuestion(PagerDialog):
    BINDINGS = keys.bindings([*keys.ACCEPT_QUESTION, *keys.SCROLL, keys.DECLINE])

    def __init__(self, view: ViewState, card: Card) -> None:
        self._project = view.project
        self._agent = card["name"]
        self._changes = card["weakened"]
        self._diff = ""
        record = _latest_round(view, card)
        if record and record["weakened"]:
            self._changes = record["weakened"]
            self._diff = record["diff"]
        lines = question_lines(self._changes, self._diff)
        if record:
            lines += _answer_lines(record["answer"])
        lines += [BLANK, *prose(ACCEPT_EXPLANATION, QUIET)]
        shown_keys = [*keys.ACCEPT_QUESTION, keys.LINE_DOWN, keys.PAGE_DOWN, keys.DECLINE]
        super().__init__(f"Accept these changes for {card['name']}?", lines, shown_keys)

    def action_accept(self) -> None:
        accept = partial(control.accept_as_shown, self._project, self._agent, self._changes, self._diff)
        self.ask_engine(self._project, accept)

    def action_refuse(self) -> None:
        if not self.is_busy:
            self.next_action = "refuse"
            self.close(None)


class JudgeQuestion(PagerDialog):
    BINDINGS = keys.bindings([*keys.DECISION, *keys.SCROLL_WHILE_TYPING])

    def __init__(self, view: ViewState, card: Card) -> None:
        super().__init__(f"Is {card['name']} done?", _evidence_lines(view, card), keys.DECISION)
        self._project = view.project
        self._agent = card["name"]
        self._whip_input = LineInput(placeholder="your own words, if you like; Enter sends the agent on")

    def body(self) -> Iterable[Widget]:
        yield self.pager
        yield FormField("Whip", self._whip_input)

    def unsaved_input(self) -> str | None:
        return self._whip_input.value.strip() or None

    def action_decide(self, status: Literal["done", "continue", "blocked"]) -> None:
        whip = self._whip_input.value.strip()
        self.ask_engine(self._project, partial(control.decide, self._project, self._agent, status, whip))


def _evidence_lines(view: ViewState, card: Card) -> list[Line]:
    progress = Text.assemble(f"round {card['round']}   tasks ", task_progress(**card["tasks"]))
    lines = [Line(progress), *prose(card["detail"])]
    record = _latest_round(view, card)
    if record and record["number"] == card["round"]:
        lines += [*_answer_lines(record["answer"]), BLANK, *check_lines(record["verify"])]
    return lines


def _latest_round(view: ViewState, card: Card) -> history.Round | None:
    with Store(view.project) as store:
        return history.last_round(store, view.status["run"] or 0, card["assignment"])


def _answer_lines(answer: str) -> list[Line]:
    if not answer.strip():
        return []
    return [BLANK, heading("The agent's last answer"), *prose(answer)]
