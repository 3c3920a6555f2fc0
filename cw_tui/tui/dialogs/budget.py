"""Changing the budget of the run in progress: the shared one, and the selected agent's own limits if it has any."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from textual.widget import Widget

from adapters.errors import UsageProblem
from cw_tui.client.look import status_words
from cw_tui.client.steer import control
from cw_tui.config.loading import from_raw
from cw_tui.config.settings import GuardSettings
from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.core.units import money, span
from cw_tui.store.database import Store
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.dialogs.form import Form, FormField
from cw_tui.tui.dialogs.setting_values import parse_value
from cw_tui.tui.view_state import SpentLimit, ViewState
from widgets.inputs import LineInput

ROUNDS = "max_rounds"
TIME = "max_wall_clock"
COST = "max_cost_usd"
_SHARED_LABELS = {ROUNDS: "Rounds", TIME: "Working time", COST: "Cost in USD"}
_OWN_LABELS = {ROUNDS: "Own rounds", TIME: "Own time", COST: "Own cost"}
_SETTING_OF_STOP = {Stop.MAX_ROUNDS: ROUNDS, Stop.MAX_WALL_CLOCK: TIME, Stop.MAX_COST: COST}
_VALUE_FOR_NO_LIMIT = {TIME: 0, COST: None}


class LimitField(FormField):
    def __init__(self, agent: str | None, setting: str, limit: float | None, used: str) -> None:
        """`agent` is None for a limit of the shared budget."""
        self.agent = agent
        self.setting = setting
        self._initial_text = _format_limit(setting, limit)
        self.input = LineInput(self._initial_text, "no limit" if setting in _VALUE_FOR_NO_LIMIT else "a number")
        labels = _OWN_LABELS if agent else _SHARED_LABELS
        help_text = f"Used so far by {agent}: {used}." if agent else f"Used so far: {used}."
        if setting == TIME:
            help_text += " Write it as 90m or 12h."
        super().__init__(labels[setting], self.input, help_text)

    @property
    def is_changed(self) -> bool:
        return self.input.value.strip() != self._initial_text

    def typed_limit(self) -> object:
        text = self.input.value.strip()
        if text:
            return parse_value(GuardSettings.model_fields[self.setting], text.removeprefix("$"))
        if self.setting not in _VALUE_FOR_NO_LIMIT:
            raise UsageProblem("Rounds always have a limit. Write a number.")
        return _VALUE_FOR_NO_LIMIT[self.setting]


class BudgetForm(Form):
    BINDINGS = keys.bindings(keys.BUDGET_FORM)

    def __init__(self, view: ViewState) -> None:
        card = view.selected
        spent = spent_limit_of(view, card) if card else view.spent_limit
        super().__init__(f"Raise the budget. {spent.message}" if spent else "Budget", keys.BUDGET_FORM)
        self._project = view.project
        shared_fields = _shared_fields(view)
        own_fields = _own_fields(view, card) if card else {}
        self._fields = [*shared_fields.values(), *own_fields.values()]
        if not spent:
            self._field_to_raise = shared_fields[ROUNDS]
        elif view.spent_limit:
            self._field_to_raise = shared_fields[_SETTING_OF_STOP[spent.stop]]
        else:
            self._field_to_raise = own_fields[_SETTING_OF_STOP[spent.stop]]

    def body(self) -> Iterable[Widget]:
        return self._fields

    def on_mount(self) -> None:
        self.set_focus(self._field_to_raise.input)

    def action_submit(self) -> None:
        self.ask_engine(self._project, self._apply)

    def _apply(self) -> str:
        changes: dict[str | None, dict[str, object]] = {}
        for field in self._fields:
            if field.is_changed:
                changes.setdefault(field.agent, {})[field.setting] = field.typed_limit()
        for limits in changes.values():
            from_raw({"guard": limits}, "this form")  # all must be valid before any is applied
        reply = "The budget is as it was."
        for agent, limits in changes.items():
            reply = control.set_limits(self._project, agent, **limits)
        return reply


def spent_limit_of(view: ViewState, card: Card) -> SpentLimit | None:
    """The limit, shared or its own, that holds back this agent's next whip."""
    if not view.is_unfinished:
        return None
    if view.spent_limit:
        return view.spent_limit
    own = Limits(**_own_limits(view, card))
    reached = own.reached(card["round"], view.status["budget"]["seconds"], card["cost_usd"] or 0)
    return SpentLimit(*reached) if reached else None


def _shared_fields(view: ViewState) -> dict[str, LimitField]:
    budget = view.status["budget"]
    return {
        ROUNDS: LimitField(None, ROUNDS, budget["max_rounds"], str(budget["rounds"])),
        TIME: LimitField(None, TIME, budget["max_seconds"], span(budget["seconds"])),
        COST: LimitField(None, COST, budget["max_cost_usd"], status_words.cost(budget)),
    }


def _own_fields(view: ViewState, card: Card) -> dict[str, LimitField]:
    used = {ROUNDS: str(card["round"]), TIME: span(view.status["budget"]["seconds"]), COST: money(card["cost_usd"])}
    limits = _own_limits(view, card)
    return {setting: LimitField(card["name"], setting, limit, used[setting]) for setting, limit in limits.items()}


def _own_limits(view: ViewState, card: Card) -> dict[str, Any]:
    with Store(view.project) as store:
        loaded = from_raw(run_document(store, view.status["run"] or 0, "settings"), "the stored settings")
    names = [agent.name for agent in loaded.agents]
    return loaded.own_limits(names.index(card["name"]))


def _format_limit(setting: str, limit: float | None) -> str:
    if setting == TIME:
        return span(limit) if limit else ""
    return "" if limit is None else f"{limit:.10g}"
