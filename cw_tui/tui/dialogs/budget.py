"""Changing the budget of the run in progress: the shared one, and the selected agent's own limits if it has any."""

from __future__ import annotations

from collections.abc import Iterable

from textual.widget import Widget

from cw_tui.client.look import status_words
from cw_tui.client.steer import control
from cw_tui.client.steer.limits import own_limit_reached, own_limits_of, require_room, spent_by
from cw_tui.config.loading import LoadedSettings, from_stored
from cw_tui.config.settings import GuardSettings
from cw_tui.core.guards import LIMITS, ROUNDS, TIME, Limit, Limits, Reached
from cw_tui.core.units import span
from cw_tui.store.database import Store
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card, project_status
from cw_tui.tui import keys
from cw_tui.tui.dialogs.form import Form, FormField
from cw_tui.tui.dialogs.setting_values import parse_value
from cw_tui.tui.view_state import ViewState
from widgets.inputs import LineInput


class LimitField(FormField):
    def __init__(self, agent: str | None, limit: Limit, most: float | None, used: str) -> None:
        """`agent` is None for a limit of the shared budget."""
        self.agent = agent
        self.limit = limit
        self._initial_text = _as_typed(limit, most)
        self.input = LineInput(self._initial_text, "a number" if limit is ROUNDS else "no limit")
        help_text = f"Used so far by {agent}: {used}." if agent else f"Used so far: {used}."
        if limit is TIME:
            help_text += " Write it as 90m or 12h."
        super().__init__(f"Own {limit.word}" if agent else limit.label, self.input, help_text)

    @property
    def is_changed(self) -> bool:
        return self.input.value.strip() != self._initial_text

    def typed_limit(self) -> object:
        text = self.input.value.strip()
        if not text:
            return None
        return parse_value(GuardSettings.model_fields[self.limit.setting], text.removeprefix("$"))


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
            self._field_to_raise = shared_fields[spent.limit]
        else:
            self._field_to_raise = own_fields[spent.limit]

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
                changes.setdefault(field.agent, {})[field.limit.setting] = field.typed_limit()
        status = project_status(self._project)
        for agent, limits in changes.items():
            require_room(status, agent, limits)  # all must be valid before any is applied
        reply = "The budget is as it was."
        for agent, limits in changes.items():
            reply = control.set_limits(self._project, agent, **limits)
        return reply


def spent_limit_of(view: ViewState, card: Card) -> Reached | None:
    """The limit, shared or its own, that holds back this agent's next whip."""
    if not view.is_unfinished:
        return None
    if view.spent_limit:
        return view.spent_limit
    return own_limit_reached(view.status, _stored_settings(view), card["name"])


def _shared_fields(view: ViewState) -> dict[Limit, LimitField]:
    budget = view.status["budget"]
    limits = Limits.from_columns(budget)
    return {limit: LimitField(None, limit, limits.get(limit), status_words.used(budget, limit)) for limit in LIMITS}


def _own_fields(view: ViewState, card: Card) -> dict[Limit, LimitField]:
    name = card["name"]
    spent = spent_by(view.status, name)
    own = own_limits_of(_stored_settings(view), name)
    limits = [limit for limit in LIMITS if limit.setting in own]
    return {limit: LimitField(name, limit, own[limit.setting], limit.format(spent[limit.measure])) for limit in limits}


def _stored_settings(view: ViewState) -> LoadedSettings:
    with Store(view.project) as store:
        return from_stored(run_document(store, view.status["run"] or 0, "settings"))


def _as_typed(limit: Limit, most: float | None) -> str:
    if limit is TIME:
        return span(most) if most else ""
    return "" if most is None else f"{most:.16g}"
