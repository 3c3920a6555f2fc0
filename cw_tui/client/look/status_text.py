"""`cw status` as plain text."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.guards import LIMITS
from cw_tui.core.judging.grades import Grade
from cw_tui.core.stops import next_step
from cw_tui.core.units import counted, money
from cw_tui.store.status import Card, Status

TREND_ROUNDS = 12
TEXT_LIMIT = 400
HOW_TO_START = 'Start with `cw "<goal>"`, or with `cw init` and `cw run`. `cw status --all` lists every project.'


def project_text(status: Status) -> str:
    name = os.path.basename(status["project"]) or status["project"]
    glyph, word = status_words.run_state(status)
    lines = [f"{one_line(name)}  {glyph} {word}"]
    if status["run"] is not None:
        lines += _run_lines(status)
    elif not status["engine"]["alive"]:
        lines.append(HOW_TO_START)
    return "\n".join(lines)


def _run_lines(status: Status) -> list[str]:
    figures = [f"{limit.word} {status_words.used_of_most(status['budget'], limit)}" for limit in LIMITS]
    lines = ["   ".join(figures)]
    if status_words.engine_died(status):
        lines.append("The engine ended before the run did; this is its last state. `cw run` continues from here.")
    for card in sorted(status["agents"], key=lambda card: not card["needs_owner"]):
        lines += ["", _heading(card)]
        lines += [f"  {label:<8} {one_line(text, TEXT_LIMIT)}" for label, text in _rows(card) if text]
    report = status["report_file"]
    if status["stop_reason"] and report and os.path.exists(report):
        lines += ["", f"Report: {one_line(report, TEXT_LIMIT)} (`cw report` prints it)"]
    return lines


def _heading(card: Card) -> str:
    connection = " via ".join(part for part in (card["adapter"], card["channel"]) if part)
    name = one_line(f"{card['name']} ({connection})")
    flag = f"{status_words.NEEDS_YOU} needs you: " if card["needs_owner"] else ""
    return f"{name}  {flag}{status_words.card_state(card)}"


def _rows(card: Card) -> Iterator[tuple[str, str | None]]:
    """Each label with its text. The caller leaves out a row that has none."""
    yield "why", card["detail"]
    yield "next", next_step(card["advice"], card["goes_on_with"])
    yield "round", str(card["round"])
    yield "tasks", _tasks(card)
    yield "verdict", _verdict(card)
    yield "evidence", _evidence(card)
    for change in card["weakened"]:
        yield "changed", change
    for trend in card["verify"]:
        yield "verify", _trend(trend["command"], trend["history"][-TREND_ROUNDS:])
    yield "whip", card["gist"] or card["last_whip"]
    if card["queued"]:
        yield "queued", counted(card["queued"], "message")
    yield "cost", _cost(card)
    yield "branch", card["branch"]


def _tasks(card: Card) -> str:
    tasks = card["tasks"]
    return f"{tasks['done']}/{tasks['total']}" if tasks["total"] else ""


def _verdict(card: Card) -> str:
    verdict = card["verdict"]
    if not verdict:
        return ""
    text = f"{verdict['status']} ({verdict['confidence']:.2f})"
    is_reason_shown_above = verdict["reason"] == card["detail"]
    return text if is_reason_shown_above else f"{text}: {verdict['reason']}"


def _evidence(card: Card) -> str:
    grade = card["evidence"]
    has_worked = card["round"] or card["stop_reason"]
    return f"{grade}: {Grade(grade).meaning}" if grade and has_worked else ""


def _trend(command: str, results: Sequence[bool]) -> str:
    if not results:
        return f"not run yet: {command}"
    marks = "".join("✔" if passed else "✖" for passed in results)
    outcome = "passes" if results[-1] else "fails"
    return f"{marks} {outcome}: {command}"


def _cost(card: Card) -> str:
    amount = money(card["cost_usd"])
    return f"{amount}, {card['tokens']:,} tokens" if card["tokens"] else amount
