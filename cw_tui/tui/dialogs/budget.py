"""Changing the budget of the run in progress: the shared one, and the selected agent's own limits if it has any."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from textual.widget import Widget

from adapters.errors import UsageProblem
from cw_tui.client import control, glance
from cw_tui.config.loading import from_raw
from cw_tui.config.settings import GuardSettings
from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.core.units import money, span
from cw_tui.store.database import Store
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.dialogs.fields import Field, Form
from cw_tui.tui.options import typed_value
from cw_tui.tui.scene import Scene
from widgets.entries import Entry

ROUNDS, TIME, COST = "max_rounds", "max_wall_clock", "max_cost_usd"
_LABELS = {ROUNDS: "Rounds", TIME: "Working time", COST: "Cost in USD"}
_OWN_LABELS = {ROUNDS: "Own rounds", TIME: "Own time", COST: "Own cost"}
_SPENT = {Stop.MAX_ROUNDS: ROUNDS, Stop.MAX_WALL_CLOCK: TIME, Stop.MAX_COST: COST}
_NO_LIMIT = {TIME: 0, COST: None}


class Limit(Field):
    def __init__(self, agent: str | None, setting: str, value: float | None, used: str) -> None:
        self.agent, self.setting = agent, setting
        self._at_first = _written(setting, value)
        self.entry = Entry(self._at_first, "no limit" if setting in _NO_LIMIT else "a number")
        about = f"Used so far{f' by {agent}' if agent else ''}: {used}." + " Write it as 90m or 12h." * (
            setting == TIME
        )
        super().__init__((_OWN_LABELS if agent else _LABELS)[setting], self.entry, about)

    def change(self) -> dict[str, object]:
        if (text := self.entry.value.strip()) == self._at_first:
            return {}
        if not text and self.setting not in _NO_LIMIT:
            raise UsageProblem("Rounds always have a limit. Write a number.")
        info = GuardSettings.model_fields[self.setting]
        return {self.setting: typed_value(info, text.removeprefix("$")) if text else _NO_LIMIT[self.setting]}


class BudgetForm(Form):
    def __init__(self, scene: Scene) -> None:
        self._scene, card, budget = scene, scene.card, scene.status["budget"]
        self._spent = spent_limit(scene, card) if card else scene.spent
        super().__init__(f"Raise the budget. {self._spent[1]}" if self._spent else "Budget", keys.BUDGET_FORM)
        self._limits = [
            Limit(None, ROUNDS, budget["max_rounds"], str(budget["rounds"])),
            Limit(None, TIME, budget["max_seconds"], span(budget["seconds"])),
            Limit(None, COST, budget["max_cost_usd"], glance.cost(budget)),
        ]
        if card:
            used = {ROUNDS: str(card["round"]), TIME: span(budget["seconds"]), COST: money(card["cost_usd"])}
            own = _own_limits(scene, card).items()
            self._limits += [Limit(card["name"], setting, value, used[setting]) for setting, value in own]

    def body(self) -> Iterable[Widget]:
        return self._limits

    def on_mount(self) -> None:
        setting = _SPENT[self._spent[0]] if self._spent else ROUNDS
        shared, *own = (each for each in self._limits if each.setting == setting)
        self.set_focus((own[0] if self._spent and not self._scene.spent else shared).entry)

    def action_submit(self) -> None:
        self.ask_engine(self._scene.project, self._apply)

    def _apply(self) -> str:
        changes: dict[str | None, dict[str, object]] = {}
        for limit in self._limits:
            if change := limit.change():
                changes.setdefault(limit.agent, {}).update(change)
        if not changes:
            return "The budget is as it was."
        for limits in changes.values():
            from_raw({"guard": limits}, "this form")
        return [control.set_limits(self._scene.project, agent, **limits) for agent, limits in changes.items()][-1]


def _written(setting: str, value: float | None) -> str:
    if setting == TIME:
        return span(value) if value else ""
    return "" if value is None else f"{value:.10g}"


def spent_limit(scene: Scene, card: Card) -> tuple[Stop, str] | None:
    """The limit, shared or its own, that holds back this agent's next whip."""
    if scene.spent or not scene.unfinished:
        return scene.spent
    own = Limits(**_own_limits(scene, card))
    return own.reached(card["round"], scene.status["budget"]["seconds"], card["cost_usd"] or 0)


def _own_limits(scene: Scene, card: Card) -> dict[str, Any]:
    with Store(scene.project) as store:
        loaded = from_raw(run_document(store, scene.status["run"] or 0, "settings"), "the stored settings")
    return loaded.own_limits([agent.name for agent in loaded.agents].index(card["name"]))
