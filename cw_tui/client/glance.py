"""A project's status in a few words, for `cw status`, its one line and the overview. Standard library only."""

from __future__ import annotations

import time

from adapters.text import one_line
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, listed, money, span
from cw_tui.store.status import Budget, Card, Status, ended_on_its_word, is_only_claimed

NEEDS_YOU, RUNNING, WAITING, PAUSED, STOPPED, DONE, NO_RUN = "▲", "●", "◔", "‖", "■", "✔", "○"
CLAIMED = "◇"
# What needs the owner comes first.
URGENCY = (NEEDS_YOU, RUNNING, WAITING, PAUSED, STOPPED, CLAIMED, DONE, NO_RUN)


def engine_died(status: Status) -> bool:
    return status["run"] is not None and not status["engine"]["alive"] and status["stop_reason"] is None


def is_supervising(status: Status) -> bool:
    return status["engine"]["alive"] and status["mode"] != "errand" and not status["stop_reason"]


def needing_owner(status: Status) -> list[Card]:
    return [card for card in status["agents"] if card["needs_owner"]]


def standing(status: Status) -> tuple[str, str]:
    """A glyph and a word or two."""
    if status["run"] is None:
        return (RUNNING, "starting") if status["engine"]["alive"] else (NO_RUN, "no run yet")
    if engine_died(status):
        return NEEDS_YOU, "engine not running"
    if is_only_claimed(status):
        return CLAIMED, "claimed"
    if reason := status["stop_reason"]:
        calm = {Stop.DONE.value: DONE, Stop.STOPPED.value: STOPPED, Stop.ABORTED.value: STOPPED}
        return calm.get(reason, NEEDS_YOU), reason
    if needy := len(needing_owner(status)):
        return NEEDS_YOU, f"{needy} need{'s' * (needy == 1)} you"
    return {"paused": PAUSED, "waiting": WAITING}.get(status["status"], RUNNING), status["status"]


def tasks(status: Status) -> str:
    done, total = (sum(card["tasks"][part] for card in status["agents"]) for part in ("done", "total"))
    return f"{done}/{total}" if total else ""


def rounds(budget: Budget) -> str:
    return str(budget["rounds"]) + ("" if budget["max_rounds"] is None else f"/{budget['max_rounds']}")


def cost(budget: Budget) -> str:
    is_lower_bound = budget["cost_is_partial"] and budget["cost_usd"] is not None
    return money(budget["cost_usd"]) + "+" * is_lower_bound


def card_state(card: Card) -> str:
    if card["stop_reason"]:
        return "claimed" if ended_on_its_word(card) else card["stop_reason"]
    words = [card["state"]]
    if card["paused"] and card["state"] != "paused":
        words.append("paused after this turn" if card["state"] == "working" else "paused")
    if card["until"] and (left := card["until"] - time.time()) > 0:
        words.append(f"goes on in {span(left)}, at {time.strftime('%H:%M', time.localtime(card['until']))}")
    if card["silent"] and card["active_at"]:
        words.append(f"silent for {span(time.time() - card['active_at'])}")
    return ", ".join(words)


def why(card: Card) -> str:
    return card["detail"] or (card["verdict"]["reason"] if card["verdict"] else "")


def news(status: Status) -> str:
    """The one thing most worth knowing besides the standing."""
    cards = status["agents"]
    if engine_died(status):
        return "`cw run` goes on from here"
    if needy := needing_owner(status):
        return one_line(listed([f"{card['name']}: {why(card) or card_state(card)}" for card in needy], 2))
    if status["stop_reason"]:
        minutes = (time.time() - status["ended_at"]) // 60 if status["ended_at"] else None
        return "" if minutes is None else f"ended {span(minutes * 60)} ago" if minutes > 0 else "just ended"
    notable = [card for card in cards if card["silent"]] or cards
    return one_line(listed([f"{card['name']}: {card_state(card)}" for card in notable], 3))


def line(status: Status) -> str:
    """Holds no name and no agent's words: tmux would act on a `#` in them."""
    parts = [" ".join(standing(status))]
    if status["run"] is not None:
        parts += [f"{counted(silent, 'agent')} silent"] if (silent := _silent(status)) else []
        parts += [f"tasks {ticks}"] if (ticks := tasks(status)) else []
        parts += [f"round {rounds(status['budget'])}"]
        parts += [cost(status["budget"])] if status["budget"]["cost_usd"] else []
    return "cw " + " · ".join(parts)


def _silent(status: Status) -> int:
    return sum(card["silent"] for card in status["agents"]) if status["engine"]["alive"] else 0
