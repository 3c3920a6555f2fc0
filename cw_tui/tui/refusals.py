"""Why a key does not apply just now. Each function gives the reason, or "" if it does."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from cw_tui.core.stops import BUDGET_STOPS, Stop
from cw_tui.store.status import Card
from cw_tui.tui.scene import Scene

Refusal = Callable[[Scene], str]


def never(scene: Scene) -> str:
    return ""


def without_run(scene: Scene) -> str:
    return "There is no run yet. Press n to start one." if scene.status["run"] is None else ""


def without_agent(scene: Scene) -> str:
    if scene.card:
        return ""
    return without_run(scene) or ("No agent matches the filter. Esc clears it." if scene.cards else "No agent yet.")


def _of_agent(refusal: Callable[[Scene, Card], str]) -> Refusal:
    @wraps(refusal)
    def checked(scene: Scene) -> str:
        return refusal(scene, scene.card) if scene.card else without_agent(scene)

    return checked


def _without_engine(scene: Scene) -> str:
    if scene.running:
        return ""
    if scene.engine_died:
        return "The engine is not running. Press c to start it again."
    way_on = "Press c to continue it, or n" if scene.unfinished else "Press n"
    return without_run(scene) or f"The run has ended ({scene.status['stop_reason']}). {way_on} for a new one."


@_of_agent
def pause(scene: Scene, card: Card) -> str:
    if card["paused"]:
        return f"{card['name']} is paused already. Press r to resume."
    return (
        f"{card['name']} has stopped, so there is nothing to pause." if card["stop_reason"] else _without_engine(scene)
    )


@_of_agent
def resume(scene: Scene, card: Card) -> str:
    if _is_held(card):
        return ""
    return f"{card['name']} is not paused." + ("" if carry_on(scene) else " Press c to continue.")


def pause_all(scene: Scene) -> str:
    return _without_engine(scene) or ("All are paused. Press R to resume." * (scene.status["status"] == "paused"))


def resume_all(scene: Scene) -> str:
    return without_run(scene) or ("" if any(map(_is_held, scene.cards)) else "Nobody is paused.")


def _is_held(card: Card) -> bool:
    return card["paused"] or card["state"] == "interrupted"


@_of_agent
def whip(scene: Scene, card: Card) -> str:
    if scene.unfinished or scene.alive:
        return ""
    return f"{'The work is done' if scene.is_judged else 'Nothing is running'}. Press n for a new run."


@_of_agent
def carry_on(scene: Scene, card: Card) -> str:
    if scene.engine_died:
        return ""
    if card["stop_reason"] == Stop.DONE:
        return f"{card['name']} is done. Press {'w to give it more to do' if scene.alive else 'n for a new run'}."
    if card["stop_reason"] in BUDGET_STOPS:
        return f"{Stop(card['stop_reason']).meaning} Press b to raise the budget."
    if card["stop_reason"] in (Stop.BLOCKED, Stop.STALLED) and scene.spent:
        return f"{scene.spent[1]} Press b to raise the budget."
    return "" if card["stop_reason"] else f"{card['name']} has not stopped."


@_of_agent
def accept(scene: Scene, card: Card) -> str:
    return "" if card["weakened"] else f"There is nothing to accept: no change of {card['name']} awaits your word."


@_of_agent
def decide(scene: Scene, card: Card) -> str:
    if card["state"] != "awaiting-decision":
        return f"Nobody is asking you to judge {card['name']}."
    return _without_engine(scene)


@_of_agent
def go_to_pane(scene: Scene, card: Card) -> str:
    return "" if card["pane"] else f"{card['name']} is not in a tmux pane. The Output tab (5) shows its work."


def budget(scene: Scene) -> str:
    return "" if scene.unfinished else _without_engine(scene) or "With no plan there is no budget of rounds."


def edit_plan(scene: Scene) -> str:
    if not scene.is_judged:
        return ""
    return without_agent(scene) or ("" if scene.card and scene.card["plan"] else "This run has no plan.")


def new_run(scene: Scene) -> str:
    return "A run is in progress. Press s to stop it first." if scene.running and scene.is_judged else ""


def initialise(scene: Scene) -> str:
    return f"This project has {found.name} already." if (found := scene.project.settings_file()) else ""


def without_seat(scene: Scene) -> str:
    return "" if scene.seats else "This project has no seat in a Room. `cw room join` takes one."


def stop(scene: Scene) -> str:
    return "" if scene.engine_died else _without_engine(scene)


def nobody_needy(scene: Scene) -> str:
    return "" if scene.needy else "Nobody needs you."
