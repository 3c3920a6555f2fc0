"""`cw status` as plain text."""

from __future__ import annotations

import os
from collections.abc import Iterator

from adapters.text import one_line
from cw_tui.client import glance
from cw_tui.core.judging.grades import Grade
from cw_tui.core.stops import next_step
from cw_tui.core.units import counted, money, span
from cw_tui.store.status import Card, Status

TREND_ROUNDS = 12
TEXT_LIMIT = 400


def project_text(status: Status) -> str:
    name = os.path.basename(status["project"]) or status["project"]
    lines = [f"{one_line(name)}  {' '.join(glance.standing(status))}"]
    if status["run"] is None:
        hint = 'Start with `cw "<goal>"`, or with `cw init` and `cw run`. `cw status --all` lists every project.'
        return "\n".join(lines if status["engine"]["alive"] else [*lines, hint])
    lines.append(_budget(status))
    if glance.engine_died(status):
        lines.append("The engine ended before the run did; this is its last state. `cw run` goes on from here.")
    for card in sorted(status["agents"], key=lambda card: not card["needs_owner"]):
        lines += ["", _heading(card)]
        lines += [f"  {label:<8} {one_line(text, TEXT_LIMIT)}" for label, text in _facts(card) if text]
    if status["stop_reason"] and status["report_file"] and os.path.exists(status["report_file"]):
        lines += ["", f"Report: {one_line(status['report_file'], TEXT_LIMIT)} (`cw report` prints it)"]
    return "\n".join(lines)


def _budget(status: Status) -> str:
    budget = status["budget"]
    clock = span(budget["seconds"]) + (f"/{span(budget['max_seconds'])}" if budget["max_seconds"] else "")
    cap = "" if budget["max_cost_usd"] is None else f"/{money(budget['max_cost_usd'])}"
    return f"rounds {glance.rounds(budget)}   time {clock}   cost {glance.cost(budget)}{cap}"


def _heading(card: Card) -> str:
    way = " via ".join(filter(None, [card["adapter"], card["channel"]]))
    flag = f"{glance.NEEDS_YOU} needs you: " if card["needs_owner"] else ""
    return one_line(f"{card['name']} ({way})") + f"  {flag}{glance.card_state(card)}"


def _facts(card: Card) -> Iterator[tuple[str, str]]:
    verdict, tasks = card["verdict"], card["tasks"]
    yield "why", card["detail"]
    yield "next", next_step(card["advice"], card["goes_on_with"])
    yield "round", str(card["round"])
    yield "tasks", f"{tasks['done']}/{tasks['total']}" if tasks["total"] else ""
    if verdict:
        reason = "" if verdict["reason"] == card["detail"] else f": {verdict['reason']}"
        yield "verdict", f"{verdict['status']} ({verdict['confidence']:.2f}){reason}"
    if card["evidence"] and (card["round"] or card["stop_reason"]):
        yield "evidence", f"{card['evidence']}: {Grade(card['evidence']).meaning}"
    for change in card["weakened"]:
        yield "changed", change
    for trend in card["verify"]:
        history = trend["history"][-TREND_ROUNDS:]
        word = ("passes" if history[-1] else "fails") if history else "not run yet"
        yield "verify", f"{''.join('✔' if passed else '✖' for passed in history)} {word}: {trend['command']}"
    yield "whip", card["gist"] or card["last_whip"] or ""
    yield "queued", counted(card["queued"], "message") if card["queued"] else ""
    yield "cost", money(card["cost_usd"]) + (f", {card['tokens']:,} tokens" if card["tokens"] else "")
    yield "branch", card["branch"] or ""
