"""A project's status in a few words, for `cw status`, its one line and the overview. Standard library only."""

from __future__ import annotations

import time

from adapters.text import one_line
from cw_tui.core.guards import COST, ROUNDS, Limit, Limits, Spent
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, listed, money, span
from cw_tui.store.budget import BudgetStatus
from cw_tui.store.status import Card, Status, ended_on_its_word, is_only_claimed

NEEDS_YOU = "▲"
RUNNING = "●"
WAITING = "◔"
PAUSED = "‖"
STOPPED = "■"
CLAIMED = "◇"
DONE = "✔"
NO_RUN = "○"

# Any other stop reason needs the owner.
_STOP_GLYPHS = {Stop.DONE.value: DONE, Stop.STOPPED.value: STOPPED, Stop.ABORTED.value: STOPPED}
_IDLE_GLYPHS = {"paused": PAUSED, "waiting": WAITING}


def engine_died(status: Status) -> bool:
    is_unfinished = status["run"] is not None and status["stop_reason"] is None
    return is_unfinished and not status["engine"]["alive"]


def is_supervising(status: Status) -> bool:
    return status["engine"]["alive"] and status["mode"] != "errand" and not status["stop_reason"]


def needing_owner(status: Status) -> list[Card]:
    return [card for card in status["agents"] if card["needs_owner"]]


def holds_a_task(card: Card) -> bool:
    """Of a backlog's worker."""
    return card["assignment"] != card["name"]


def run_state(status: Status) -> tuple[str, str]:
    """A glyph and a word or two."""
    if status["run"] is None:
        return (RUNNING, "starting") if status["engine"]["alive"] else (NO_RUN, "no run yet")
    if engine_died(status):
        return NEEDS_YOU, "engine not running"
    if is_only_claimed(status):
        return CLAIMED, "claimed"
    reason = status["stop_reason"]
    if reason:
        return _STOP_GLYPHS.get(reason, NEEDS_YOU), reason
    if status.get("waiting_until"):  # an older cw on another machine lacks it
        return NEEDS_YOU, "waiting for you"
    waiting = len(needing_owner(status))
    if waiting:
        return NEEDS_YOU, need_you(waiting)
    return _IDLE_GLYPHS.get(status["status"], RUNNING), status["status"]


def wait_for_replies(status: Status) -> str:
    clock_time = time.strftime("%H:%M", time.localtime(status["waiting_until"]))
    return f"Waiting until {clock_time} for your answer, here or on the reply topic. No working time is used."


def need_you(count: int) -> str:
    return "1 needs you" if count == 1 else f"{count} need you"


def tasks(status: Status) -> str:
    cards = status["agents"][:1] if status["mode"] == "backlog" else status["agents"]  # each has the whole list's
    done = sum(card["tasks"]["done"] for card in cards)
    total = sum(card["tasks"]["total"] for card in cards)
    return f"{done}/{total}" if total else ""


def used(budget: BudgetStatus, limit: Limit) -> str:
    return cost(budget) if limit is COST else limit.format(Spent.from_status(budget).against(limit))


def used_of_most(budget: BudgetStatus, limit: Limit) -> str:
    most = Limits.from_columns(budget).get(limit)
    return used(budget, limit) if most is None else f"{used(budget, limit)}/{limit.format(most)}"


def figures(budget: BudgetStatus) -> list[str]:
    words = [f"{limit.word} {used_of_most(budget, limit)}" for limit in Limits.from_columns(budget).shown]
    return [*words, *filter(None, [until(budget)])]


def until(budget: BudgetStatus) -> str:
    moment = budget["finish_at"]
    return time.strftime("until %H:%M", time.localtime(moment)) if moment else ""


def cost(budget: BudgetStatus) -> str:
    amount = money(budget["cost_usd"])
    is_lower_bound = budget["cost_is_partial"] and budget["cost_usd"] is not None
    return f"{amount}+" if is_lower_bound else amount


def card_state(card: Card) -> str:
    if card["stop_reason"]:
        return "claimed" if ended_on_its_word(card) else card["stop_reason"]
    return ", ".join([card["state"], *_pause_note(card), *_time_notes(card)])


def why(card: Card) -> str:
    verdict_reason = card["verdict"]["reason"] if card["verdict"] else ""
    return card["detail"] or verdict_reason


def headline(status: Status) -> str:
    """The one thing most worth knowing besides the run's state."""
    if engine_died(status):
        return "`cw run` continues from here"
    waiting = needing_owner(status)
    if waiting and status["mode"] == "backlog" and (status["stop_reason"] or status.get("waiting_until")):
        return one_line(why(waiting[0]))  # the others repeat it
    if waiting:
        reasons = [f"{card['name']}: {why(card) or card_state(card)}" for card in waiting]
        return one_line(listed(reasons, 2))
    if status["stop_reason"]:
        return _ended_ago(status["ended_at"])
    notable = _silent_cards(status) or status["agents"]
    states = [f"{card['name']}: {card_state(card)}" for card in notable]
    return one_line(listed(states, 3))


def status_line(status: Status) -> str:
    """Holds no name and no agent's words: tmux would act on a `#` in them."""
    parts = [" ".join(run_state(status))]
    if status["run"] is not None:
        parts += _figures(status)
    return "cw " + " · ".join(parts)


def _figures(status: Status) -> list[str]:
    figures = []
    silent = _silent_cards(status)
    if silent and status["engine"]["alive"]:
        figures.append(f"{counted(len(silent), 'agent')} silent")
    ticks = tasks(status)
    if ticks:
        figures.append(f"tasks {ticks}")
    budget = status["budget"]
    figures.append(f"round {used_of_most(budget, ROUNDS)}")
    if budget["cost_usd"]:
        figures.append(cost(budget))
    return figures


def _pause_note(card: Card) -> list[str]:
    if not card["paused"] or card["state"] == "paused":
        return []
    return ["paused after this turn" if card["state"] == "working" else "paused"]


def _time_notes(card: Card) -> list[str]:
    notes = []
    now = time.time()
    until = card["until"]
    if until and until > now:
        clock_time = time.strftime("%H:%M", time.localtime(until))
        notes.append(f"continues in {span(until - now)}, at {clock_time}")
    if card["silent"] and card["active_at"]:
        notes.append(f"silent for {span(now - card['active_at'])}")
    return notes


def _ended_ago(ended_at: float | None) -> str:
    if not ended_at:
        return ""
    minutes = (time.time() - ended_at) // 60
    return f"ended {span(minutes * 60)} ago" if minutes > 0 else "just ended"


def _silent_cards(status: Status) -> list[Card]:
    return [card for card in status["agents"] if card["silent"]]
