"""`cw status` as plain text."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from adapters.text import one_line
from cw_tui.client.look import status_words
from cw_tui.core.judging.grades import Grade
from cw_tui.core.sandbox import confined_in_words
from cw_tui.core.stops import Stop, next_step
from cw_tui.core.units import counted, money
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card, Status

TREND_ROUNDS = 12
TEXT_LIMIT = 400
HOW_TO_START = 'Start with `cw "<goal>"`, or with `cw init` and `cw run`. `cw status --all` lists every project.'
_OPEN_STATES = ("parked", "working", "landing", "ready", "waiting")
# Counted by SQLite: loading the tasks would take longer than all the rest.
_TASK_COUNTS = """
    SELECT json_extract(record, '$.state'), count(*), sum(json_array_length(record, '$.landing.review') > 0)
    FROM tasks WHERE run = ? AND json_array_length(record, '$.parts') = 0 GROUP BY 1
"""

Rows = Iterable[tuple[str, str | None]]
"""Each label with its text. A row that has none is left out."""


def project_text(status: Status, project: Project | None = None) -> str:
    """Without `project`, which may be on another machine, a backlog shows only what its cards say."""
    name = os.path.basename(status["project"]) or status["project"]
    glyph, word = status_words.run_state(status)
    lines = [f"{one_line(name)}  {glyph} {word}"]
    if status["run"] is not None:
        lines += _run_lines(status, project)
    elif not status["engine"]["alive"]:
        lines.append(HOW_TO_START)
    return "\n".join(lines)


def _run_lines(status: Status, project: Project | None) -> list[str]:
    lines = ["   ".join(status_words.figures(status["budget"]))]
    if "sandbox" in status:  # an older cw on another machine lacks it
        lines.append(f"sandbox: {confined_in_words(status['sandbox'])}")
    if status_words.engine_died(status):
        lines.append("The engine ended before the run did; this is its last state. `cw run` continues from here.")
    if status.get("waiting_until"):  # an older cw on another machine lacks it
        lines.append(status_words.wait_for_replies(status))
    cards = sorted(status["agents"], key=lambda card: not card["needs_owner"])
    if status["mode"] == "backlog" and project:
        lines += _backlog_lines(project, status, cards)
    elif status["mode"] == "backlog":
        lines += _worker_lines(_without_repeated_endings(cards))
    else:
        lines += [line for card in cards for line in _block(_heading(card), _rows(card))]
    report = status["report_file"]
    if status["stop_reason"] and report and os.path.exists(report):
        lines += ["", f"Report: {one_line(report, TEXT_LIMIT)} (`cw report` prints it)"]
    return lines


def _block(heading: str, rows: Rows) -> list[str]:
    return ["", heading, *(f"  {label:<8} {one_line(text, TEXT_LIMIT)}" for label, text in rows if text)]


def _backlog_lines(project: Project, status: Status, cards: list[Card]) -> list[str]:
    with Store(project) as store:
        record = run_document(store, status["run"] or 0, "backlog")
        found = store.db.execute(_TASK_COUNTS, [status["run"]]).fetchall()
    counts = Counter({state: count for state, count, _ in found})
    counts["to review"] = sum(reviews or 0 for state, _, reviews in found if state == "landed")
    is_over = status["stop_reason"] or status["waiting_until"]
    outcome = record.get("outcome", "") if is_over else ""
    cause = record.get("cause", "") if status["stop_reason"] else ""
    rows = [("tasks", _task_counts(counts)), ("why", cause)]
    rows += [("next", step) for step in _backlog_steps(status, counts, record["advice"] if cause else "")]
    lines = _block(one_line(f"Backlog on {record.get('branch') or 'its branch'}"), rows)
    if status["stop_reason"] == Stop.DONE:
        return lines
    with_own_trouble = [card for card in cards if card["needs_owner"] and card["detail"] not in outcome]
    return lines + _worker_lines(_without_repeated_endings(with_own_trouble) if outcome else cards)


def _without_repeated_endings(cards: list[Card]) -> list[Card]:
    by_ending: dict[str, Card] = {}
    for card in cards:
        by_ending.setdefault(card["detail"] if card["stop_reason"] else card["name"], card)
    return list(by_ending.values())


def _worker_lines(cards: list[Card]) -> list[str]:
    return [line for card in cards for line in _block(_heading(card), _worker_rows(card))]


def _task_counts(counts: Counter[str]) -> str:
    landed = counts["landed"] + counts["merged"]
    total = landed + sum(counts[state] for state in _OPEN_STATES)
    others = [f"{counts[what]} {what}" for what in ("merged", "to review", *_OPEN_STATES, "dropped") if counts[what]]
    return ", ".join([f"{landed} of {total} landed", *others])


def _backlog_steps(status: Status, counts: Counter[str], advice: str) -> list[str]:
    steps = []
    if counts["parked"] or counts["to review"]:
        steps.append("`cw inbox` shows what waits for you.")
    if not status["stop_reason"]:
        return steps
    if counts["ready"] or counts["working"] or counts["landing"] or advice:
        commands = [card["goes_on_with"] for card in status["agents"] if card["goes_on_with"]]
        steps.append(next_step("" if "`cw inbox`" in advice else advice, commands[0] if commands else "cw run"))
    if counts["landed"] and not counts["to review"]:
        steps.append("`cw diff --all` shows the work, and `cw merge` takes it.")
    return steps


def _worker_rows(card: Card) -> Rows:
    if not status_words.holds_a_task(card):
        return [("why", card["detail"]), ("next", next_step(card["advice"], card["goes_on_with"]))]
    return [("task", card["title"]), *(row for row in _rows(card) if row[0] not in ("tasks", "branch"))]


def _heading(card: Card) -> str:
    connection = " via ".join(part for part in (card["adapter"], card["channel"]) if part)
    name = one_line(f"{card['name']} ({connection})")
    flag = f"{status_words.NEEDS_YOU} needs you: " if card["needs_owner"] else ""
    return f"{name}  {flag}{status_words.card_state(card)}"


def _rows(card: Card) -> Rows:
    yield "fallback", card.get("fallback", "")  # an older cw on another machine lacks it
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
