"""Changing the shared budget of the run in progress."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from textual.widget import Widget

from cw_tui.client import control, glance
from cw_tui.core.stops import Stop
from cw_tui.core.units import span
from cw_tui.tui import keys
from cw_tui.tui.dialogs.fields import Field, Form
from cw_tui.tui.scene import Scene
from widgets.entries import Entry

_LIMITS = {Stop.MAX_ROUNDS: "max_rounds", Stop.MAX_WALL_CLOCK: "max_wall_clock", Stop.MAX_COST: "max_cost_usd"}


class BudgetForm(Form):
    def __init__(self, scene: Scene) -> None:
        super().__init__("Budget", keys.BUDGET_FORM)
        self._scene, budget = scene, scene.status["budget"]
        cap = budget["max_cost_usd"]
        self._before = {
            "max_rounds": "" if budget["max_rounds"] is None else str(budget["max_rounds"]),
            "max_wall_clock": span(budget["max_seconds"]) if budget["max_seconds"] else "",
            "max_cost_usd": "" if cap is None else f"{cap:g}",
        }
        self._entries = {name: Entry(value, "no limit") for name, value in self._before.items()}

    def body(self) -> Iterable[Widget]:
        budget, entries = self._scene.status["budget"], self._entries
        yield Field("Rounds", entries["max_rounds"], f"Used so far: {budget['rounds']}.")
        yield Field("Working time", entries["max_wall_clock"], f"Used so far: {span(budget['seconds'])}. Such as 12h.")
        yield Field("Cost in USD", entries["max_cost_usd"], f"Spent so far: {glance.cost(budget)}.")

    def on_mount(self) -> None:
        stops = [card["stop_reason"] for card in self._scene.cards]
        spent = next((name for stop, name in _LIMITS.items() if stop in stops), "max_rounds")
        self.set_focus(self._entries[spent])

    def action_submit(self) -> None:
        typed = {name: entry.value.strip() for name, entry in self._entries.items()}
        if changed := {name: text for name, text in typed.items() if text != self._before[name]}:
            self.ask_engine(self._scene.project, partial(self._apply, changed))
        else:
            self.finish("The budget is as it was.")

    def _apply(self, typed: dict[str, str]) -> str:
        from cw_tui.config.loading import from_raw
        from cw_tui.config.settings import GuardSettings
        from cw_tui.tui.options import typed_value

        no_limit = {"max_rounds": "", "max_wall_clock": 0, "max_cost_usd": None}
        limits = {
            name: typed_value(GuardSettings.model_fields[name], text.removeprefix("$")) if text else no_limit[name]
            for name, text in typed.items()
        }
        from_raw({"guard": limits}, "this form")
        return control.set_limits(self._scene.project, **limits)
