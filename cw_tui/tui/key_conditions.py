"""When each key applies. A condition returns why its key is unavailable just now, or "" if it is available."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.stops import Stop
from cw_tui.store.status import Card
from cw_tui.tui.view_state import ViewState

KeyCondition = Callable[[ViewState], str]
AVAILABLE = ""
_AFTER_A_BACKLOG = "Press V to review and merge it, or + to add a task."


def always(view: ViewState) -> str:
    return AVAILABLE


def on_latest_run(condition: KeyCondition) -> KeyCondition:
    def check(view: ViewState) -> str:
        return "This is an earlier run. Esc goes back to the latest." if view.is_earlier_run else condition(view)

    return check


def needs_run(view: ViewState) -> str:
    if not view.has_run:
        return "There is no run yet. Press n to start one."
    return AVAILABLE


def needs_judged_run(view: ViewState) -> str:
    if view.has_run and not view.is_judged:
        return "This run has no plan, and nothing is judged. Press H for earlier runs."
    return needs_run(view)


def needs_tasks(view: ViewState) -> str:
    if view.is_backlog:
        return AVAILABLE
    if view.selected and not view.selected["plan"]:
        return "This run has no plan, and so no tasks."
    return needs_agent(view)


def needs_agent(view: ViewState) -> str:
    if view.selected:
        return AVAILABLE
    if not view.has_run:
        return needs_run(view)
    if view.cards:
        return "No agent matches the filter. Esc clears it."
    return "No agent yet."


def needs_running_engine(view: ViewState) -> str:
    if view.is_running:
        return AVAILABLE
    if view.engine_died:
        return "The engine is not running. Press c to start it again."
    if not view.has_run:
        return needs_run(view)
    ended = f"The run has ended ({view.status['stop_reason']})."
    if view.is_backlog:
        return f"{ended} {'Press c to continue it.' if view.is_unfinished else _AFTER_A_BACKLOG}"
    if view.is_unfinished:
        return f"{ended} Press c to continue it, or n for a new one."
    return f"{ended} Press n for a new one."


def needs_seat(view: ViewState) -> str:
    if not view.seats:
        return "This project has no seat in a Room. `cw room join` takes one."
    return AVAILABLE


def _for_selected_agent(condition: Callable[[ViewState, Card], str]) -> KeyCondition:
    @wraps(condition)
    def check(view: ViewState) -> str:
        return condition(view, view.selected) if view.selected else needs_agent(view)

    return check


@_for_selected_agent
def pause(view: ViewState, card: Card) -> str:
    if card["paused"]:
        return f"{card['name']} is paused already. Press r to resume."
    if card["stop_reason"]:
        return f"{card['name']} has stopped, so there is nothing to pause."
    return needs_running_engine(view)


@_for_selected_agent
def resume(view: ViewState, card: Card) -> str:
    if _can_resume(card):
        return AVAILABLE
    if continue_run(view) == AVAILABLE:
        return f"{card['name']} is not paused. Press c to continue."
    return f"{card['name']} is not paused."


def pause_all(view: ViewState) -> str:
    if view.is_running and view.status["status"] == "paused":
        return "All are paused. Press R to resume."
    return needs_running_engine(view)


def resume_all(view: ViewState) -> str:
    if not view.has_run:
        return needs_run(view)
    if not any(_can_resume(card) for card in view.cards):
        return "Nobody is paused."
    return AVAILABLE


def _can_resume(card: Card) -> bool:
    return card["paused"] or card["state"] == "interrupted"


@_for_selected_agent
def whip(view: ViewState, card: Card) -> str:
    if view.lacks_a_task(card):
        return f"{card['name']} has no task to be whipped on. Press T, then w, to speak to a parked or landed one."
    if view.is_judged or view.engine_alive:
        return AVAILABLE
    return "Nothing is running. Press n for a new run."


def whip_all(view: ViewState) -> str:
    if view.is_backlog and not all(map(view.lacks_a_task, view.cards)):
        return AVAILABLE
    return whip(view)


@_for_selected_agent
def continue_run(view: ViewState, card: Card) -> str:
    if view.engine_died or view.has_tasks_after_done:
        return AVAILABLE
    stop = card["stop_reason"]
    if not stop:
        return f"{card['name']} has not stopped."
    if _only_questions_are_left(view):
        return "No task is ready to go on. Press I for those that wait for you."
    if stop == Stop.DONE and view.is_backlog:
        return f"The backlog is done. {_AFTER_A_BACKLOG}"
    if stop == Stop.DONE:
        return f"{card['name']} is done. Press w to give it more to do, or n for a new run."
    if stop in BUDGET_STOPS:
        return f"{Stop(stop).meaning} Press b to raise the budget."
    if stop in (Stop.BLOCKED, Stop.STALLED) and view.spent_limit:
        return f"{view.spent_limit.message} Press b to raise the budget."
    return AVAILABLE


def _only_questions_are_left(view: ViewState) -> bool:
    backlog = view.backlog
    needs_owner = view.status["stop_reason"] == Stop.NEEDS_HUMAN or view.status["waiting_until"]
    if backlog is None or not needs_owner:
        return False
    return bool(backlog.questions) and not (backlog.has_work_for_an_engine or backlog.record.cause)


@_for_selected_agent
def accept(view: ViewState, card: Card) -> str:
    if view.is_backlog:
        return AVAILABLE if view.tasks_needing_owner else "There is nothing to accept: no task awaits your word."
    if not card["weakened"]:
        return f"There is nothing to accept: no change of {card['name']} awaits your word."
    return AVAILABLE


@_for_selected_agent
def decide(view: ViewState, card: Card) -> str:
    if card["state"] != "awaiting-decision":
        return f"Nobody is asking you to judge {card['name']}."
    return needs_running_engine(view)


@_for_selected_agent
def go_to_pane(view: ViewState, card: Card) -> str:
    if not card["pane"]:
        return f"{card['name']} is not in a tmux pane. The Output tab (5) shows its work."
    return AVAILABLE


def budget(view: ViewState) -> str:
    has_follow_up = view.is_judged and any(card["queued"] for card in view.cards)
    if view.is_unfinished or has_follow_up:
        return AVAILABLE
    if view.is_running:
        return "With no plan there is no budget of rounds."
    return needs_running_engine(view)


def edit_plan(view: ViewState) -> str:
    if not view.is_judged:
        return AVAILABLE
    if view.is_backlog:
        return "Edit the task file in your own editor: cw reads it all night. + adds a task, and T lists them."
    if view.selected and not view.selected["plan"]:
        return "This run has no plan."
    return needs_agent(view)


def new_run(view: ViewState) -> str:
    if view.is_running and view.is_judged:
        return "A run is in progress. Press s to stop it first."
    return AVAILABLE


def initialise(view: ViewState) -> str:
    settings_file = view.project.settings_file()
    if settings_file:
        return f"This project has {settings_file.name} already."
    return AVAILABLE


def stop(view: ViewState) -> str:
    if view.engine_died:
        return AVAILABLE
    return needs_running_engine(view)


def select_urgent(view: ViewState) -> str:
    if view.needing_owner or view.tasks_needing_owner or view.run_needs_owner:
        return AVAILABLE
    return "Nobody needs you."
