"""What the report of a whole run and that of one agent have in common."""

from __future__ import annotations

import shlex
import time

from adapters.markdown import bullets, escaped
from cw_tui.core.masking.mask import Mask
from cw_tui.core.sandbox import confined_in_words
from cw_tui.core.stops import Stop, next_step
from cw_tui.core.units import money, span
from cw_tui.store import assignments
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status

HEADING = "# cw report: "


def section(title: str, *blocks: str) -> list[str]:
    """Nothing if it would be empty."""
    filled = [block for block in blocks if block]
    return [f"## {title}", *filled] if filled else []


def document(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def outcome(stop_reason: str | None, status: Status, *, is_claimed: bool) -> str:
    if stop_reason == Stop.DONE:
        return "Claimed" if is_claimed else "Done"
    if stop_reason:
        return f"Not done: {stop_reason} (exit {Stop(stop_reason).exit_code})"
    if status["waiting_until"]:
        return "Not done: waiting for your answer"
    return "Still running" if status["engine"]["alive"] else "Not done: the engine is not running"


def budget_bullets(status: Status) -> str:
    budget = status["budget"]
    began = status["started_at"] or 0
    ended = status["ended_at"] or time.time()
    cost = money(budget["cost_usd"])
    if budget["cost_is_partial"] and budget["cost_usd"]:
        cost = f"at least {cost}"
    if budget["max_cost_usd"] is not None:
        cost += f" of {money(budget['max_cost_usd'])}"
    tokens = f", {budget['tokens']:,} of {budget['max_tokens']:,} tokens" if budget["max_tokens"] else ""
    start = time.strftime("%Y-%m-%d %H:%M", time.localtime(began))
    return bullets(
        [
            f"Run: {status['run']}",
            f"Duration: {span(ended - began)} from {start}, of which {span(budget['seconds'])} working",
            f"Budget: {budget['rounds']} of {budget['max_rounds']} rounds, cost {cost}{tokens}",
            f"Sandbox: {confined_in_words(status['sandbox'])}",
        ]
    )


def worktree_lines(card: Card) -> list[str]:
    if not card["branch"]:
        return []
    folder = escaped(f"`{card['cwd']}`", 1000)
    git = shlex.join(["git", "-C", card["cwd"]])
    start = card["branch"].replace("cw/", "cw/start/", 1)
    take_home = escaped(f"`{git} add -A && {git} diff-index --cached --binary {start} | git apply`", 3000)
    return [
        f"The work is in the worktree {folder}, on the branch {escaped(card['branch'])}. cw has committed nothing.",
        f"To take it home, run this at the top of your checkout: {take_home}",
    ]


def accepted_lines(store: Store, run: int, key: str, mask: Mask) -> list[str]:
    lines = []
    for accepted in assignments.load(store, run, key, "progress").get("accepted", []):
        when = time.strftime("%H:%M", time.localtime(accepted["at"]))
        lines.append(f"Round {accepted['round']}, {when}: {escaped(mask(accepted['what']), 400)}")
    return lines


def next_step_of(card: Card) -> str:
    return escaped(next_step(card["advice"], card["goes_on_with"]), 600)


def ticks(card: Card) -> str:
    return f"{card['tasks']['done']}/{card['tasks']['total']}"
