"""The text of the notice that tells how an agent, or the run, has ended."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.text import one_line
from cw_tui.core.units import counted, listed, money
from cw_tui.engine.output.backlog_state import BacklogState, in_words
from cw_tui.engine.output.report_parts import ticks
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status

AGENTS_NAMED = 5
QUESTIONS_NAMED = 3
LINE_LIMIT = 500


def notice_text(store: Store, status: Status, cards: Sequence[Card]) -> str:
    if status["mode"] == "backlog":
        lines = _lines_about_backlog(store, status)
    else:
        most_urgent = sorted(cards, key=lambda card: not card["needs_owner"])[:AGENTS_NAMED]
        lines = [line for card in most_urgent for line in _lines_about(store, status["run"] or 0, card)]
    return "\n".join(one_line(line, LINE_LIMIT) for line in lines)


def _lines_about_backlog(store: Store, status: Status) -> list[str]:
    """The next step comes before the questions, since a long notice is cut."""
    state = BacklogState.read(store, status)
    budget = status["budget"]
    lines = [
        f"{state.summary} {state.cause}",
        f"{counted(budget['rounds'], 'round')}, cost {money(budget['cost_usd'])}.",
        " ".join([state.advice, *map(in_words, state.next_steps)]),
        *(f"{item.subject}: {item.cause}" for item in state.items[:QUESTIONS_NAMED]),
    ]
    return [line for line in lines if line.strip()]


def _lines_about(store: Store, run: int, card: Card) -> list[str]:
    title = f" ({card['title']})" if card["title"] else ""
    lines = [f"{card['name']}: {card['stop_reason']}{title}. {card['detail']}"]
    verdict = card["verdict"]
    if verdict and verdict["reason"] not in card["detail"]:
        lines.append(f"Last verdict: {verdict['reason']}")
    lines.append(f"Tasks {ticks(card)}, {counted(card['round'], 'round')}, cost {money(card['cost_usd'])}.")
    last = history.last_round(store, run, card["assignment"])
    if last and last["open_tasks"]:
        lines.append(f"Open: {listed(last['open_tasks'], 3)}")
    return lines
