"""The text of the notice that tells how an agent, or the run, has ended."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.text import one_line
from cw_tui.core.backlog.answers import with_whole_reason
from cw_tui.core.units import counted, join_nonempty, listed, money
from cw_tui.engine.output.backlog_state import BacklogState, in_words
from cw_tui.engine.output.report_parts import ticks
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status

AGENTS_NAMED = 5
QUESTIONS_NAMED = 20
LINE_LIMIT = 500


def notice_text(store: Store, status: Status, cards: Sequence[Card]) -> str:
    """A question is never cut."""
    if status["mode"] == "backlog":
        state = BacklogState.read(store, status)
        next_steps = " ".join([state.advice, *map(in_words, state.next_steps)])
        questions = listed([f"{item.subject}: {item.asked}" for item in state.items], QUESTIONS_NAMED, "\n")
        return join_nonempty("\n", _backlog_figures(state, status), one_line(next_steps, LINE_LIMIT), questions)
    return "\n".join(_about(store, status["run"] or 0, card) for card in _most_urgent(cards))


def progress_text(store: Store, status: Status) -> str:
    """Of a run that is going."""
    cards = _most_urgent(status["agents"])
    if status["mode"] != "backlog":
        return "\n".join(f"{_state_of(card)} {_figures(card)}" for card in cards)
    with_a_task = [card for card in cards if card["task_id"]]
    return "\n".join([_backlog_figures(BacklogState.read(store, status), status), *map(_state_of, with_a_task)])


def _most_urgent(cards: Sequence[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: not card["needs_owner"])[:AGENTS_NAMED]


def _backlog_figures(state: BacklogState, status: Status) -> str:
    budget = status["budget"]
    outcome = one_line(f"{state.summary} {state.cause}", LINE_LIMIT)
    return f"{outcome}\n{counted(budget['rounds'], 'round')}, cost {money(budget['cost_usd'])}."


def _about(store: Store, run: int, card: Card) -> str:
    last = history.last_round(store, run, card["assignment"])
    detail = with_whole_reason(card["detail"], last["answer"] if last else "")
    lines = []
    verdict = card["verdict"]
    if verdict and verdict["reason"] not in card["detail"]:
        lines.append(f"Last verdict: {verdict['reason']}")
    lines.append(_figures(card))
    if last and last["open_tasks"]:
        lines.append(f"Open: {listed(last['open_tasks'], 3)}")
    return "\n".join([f"{_state_of(card)} {detail}", *(one_line(line, LINE_LIMIT) for line in lines)])


def _state_of(card: Card) -> str:
    state = card["stop_reason"] or ("paused" if card["paused"] else card["state"])
    title = f" ({one_line(card['title'])})" if card["title"] else ""
    return f"{card['name']}: {state}{title}."


def _figures(card: Card) -> str:
    return f"Tasks {ticks(card)}, {counted(card['round'], 'round')}, cost {money(card['cost_usd'])}."
