"""What the owner is asked before cw acts: stop, accept, and the human judge's decision."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Literal

from rich.text import Text
from textual.widget import Widget

from cw_tui.client import control
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog, Reading
from cw_tui.tui.dialogs.fields import Field
from cw_tui.tui.looks import words
from cw_tui.tui.looks.checks import check_lines
from cw_tui.tui.looks.words import BLANK, QUIET, heading, prose
from cw_tui.tui.pages import open_questions
from cw_tui.tui.scene import Scene
from widgets.bars import Note
from widgets.entries import Entry
from widgets.pager import Line, Pager

WAYS_OUT = (
    "Accepting takes just these changes into the baseline that done is judged by. Refusing whips the agent to undo "
    "them. If you undo them yourself, close this and press c."
)


class StopQuestion(Dialog):
    def __init__(self, scene: Scene) -> None:
        self._scene, card = scene, scene.card
        others = [other for other in scene.cards if other is not card and not other["stop_reason"]]
        self._only = card["name"] if card and not card["stop_reason"] and others and scene.alive else None
        whole, one = keys.STOP_QUESTION[:2]
        super().__init__("Stop the run?", [key for key in keys.STOP_QUESTION if self._only or key is not one])
        if self._only:
            self.key_bar.show([whole.hint(), one.hint(f"only {self._only}"), keys.DECLINE.hint()])

    def body(self) -> Iterable[Widget]:
        yield Note(*prose("A turn that cw launched is ended. The work is kept, and c goes on from here."))

    def action_stop(self, only_selected: bool) -> None:
        project = self._scene.project
        self.ask_engine(project, partial(control.stop, project, self._only if only_selected else None))


class AcceptQuestion(Reading):
    def __init__(self, scene: Scene, card: Card) -> None:
        self._project, self._agent = scene.project, card["name"]
        record = _latest_round(scene, card)
        self._shown = (record["weakened"], record["diff"]) if record and record["weakened"] else (card["weakened"], "")
        lines = [
            *open_questions(*self._shown),
            *_answer(record["answer"] if record else ""),
            BLANK,
            *prose(WAYS_OUT, QUIET),
        ]
        super().__init__(f"Accept these changes for {card['name']}?", lines, keys.ACCEPT_QUESTION)

    def action_accept(self) -> None:
        self.ask_engine(self._project, partial(control.accept_as_shown, self._project, self._agent, *self._shown))

    def action_refuse(self) -> None:
        if not self.is_busy:
            self.leads_to = "refuse"
            self.finish(None)


class Decision(Dialog):
    def __init__(self, scene: Scene, card: Card) -> None:
        paging = [keys.Key(key.keys.split()[-1], key.action, key.label, key.help) for key in keys.SCROLL]
        super().__init__(f"Is {card['name']} done?", [*keys.DECISION, *paging], shown=keys.DECISION)
        self.add_class("large")
        self._scene, self._card = scene, card
        self._entry = Entry(placeholder="your own words, if you like; Enter sends the agent on")

    def body(self) -> Iterable[Widget]:
        card, pager = self._card, Pager()
        record = _latest_round(self._scene, card)
        tasks = Text.assemble(f"round {card['round']}   tasks ", words.progress(**card["tasks"]))
        lines = [Line(tasks), *prose(card["detail"])]
        if record and record["number"] == card["round"]:
            lines += [*_answer(record["answer"]), BLANK, *check_lines(record["verify"])]
        pager.show(lines)
        yield pager
        yield Field("Whip", self._entry)

    def unsaved(self) -> str | None:
        return self._entry.value.strip() or None

    def action_decide(self, status: Literal["done", "continue", "blocked"]) -> None:
        project, prompt = self._scene.project, self._entry.value.strip()
        self.ask_engine(project, partial(control.decide, project, self._card["name"], status, prompt))


def _latest_round(scene: Scene, card: Card) -> history.Round | None:
    with Store(scene.project) as store:
        return history.last_round(store, scene.status["run"] or 0, card["name"])


def _answer(answer: str) -> list[Line]:
    return [BLANK, heading("The agent's last answer"), *prose(answer)] if answer.strip() else []
