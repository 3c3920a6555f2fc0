"""The report of one agent."""

from __future__ import annotations

import time
from collections.abc import Sequence

from adapters.markdown import bullets, escaped, fenced, table
from adapters.text import one_line
from cw_tui.core.judging.grades import Grade
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.units import counted, listed, money
from cw_tui.engine.output.report_parts import (
    HEADING,
    accepted_lines,
    budget_bullets,
    document,
    next_step_of,
    outcome,
    section,
    ticks,
    worktree_lines,
)
from cw_tui.store import assignments, history
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.status import Card, Status, ended_on_its_word

ROUNDS_SHOWN = 40
TASKS_SHOWN = 200
EXPLANATIONS_SHOWN = 3
ANSWER_SHOWN = 1500
OUTPUT_LINES_SHOWN = 15


def agent_report(store: Store, status: Status, card: Card, mask: Mask) -> str:
    run = status["run"] or 0
    key = card["assignment"]
    card = masked(card, mask)
    rounds = masked(history.rounds(store, run, key, ROUNDS_SHOWN), mask)
    last = rounds[-1] if rounds else None
    result = outcome(card["stop_reason"], status, is_claimed=ended_on_its_word(card))
    blocks = [
        f"{HEADING}{escaped(card['title'] or card['name'])}",
        f"**{result}.** {escaped(card['detail'], 600)}".strip(),
        f"{budget_bullets(status)}\n{bullets(_summary(card, last))}",
        *section("Next", next_step_of(card)),
        *section("Changes that need your word", *_questions(card, rounds)),
        *section("What you accepted", bullets(accepted_lines(store, run, key, mask))),
        *section("Notes", _notes(last)),
        *section("Who worked on it", _changes_of_agent(store, run, key, mask)),
        *section("Finished tasks", _finished_tasks(store, run, key, mask)),
        *section("Open tasks", _open_tasks(last)),
        *section("Not sent", _not_sent(card)),
        *section("Checks", *_checks(card, last)),
        *section("Rounds", _rounds_table(rounds)),
        *section("Last answer", _answer(last)),
    ]
    return document(blocks)


def _summary(card: Card, last: Round | None) -> list[str]:
    agent = f"{escaped(card['name'])} ({escaped(card['adapter'])}, {escaped(card['channel'])})"
    tokens = f", {card['tokens']:,} tokens" if card["tokens"] else ""
    lines = [f"Agent: {agent}, {counted(card['round'], 'round')}, cost {money(card['cost_usd'])}{tokens}"]
    if card["tasks"]["total"]:
        lines.append(f"Tasks: {ticks(card)}")
    return [*lines, *_evidence(last), *worktree_lines(card), *_final_verdict(card)]


def _evidence(last: Round | None) -> list[str]:
    grade = last.get("evidence") if last else None
    if not (last and grade):
        return []
    line = f"Evidence: **{grade}**, {Grade(grade).meaning}"
    proofs = escaped(listed(last.get("proofs", []), 3, ", "), 400)
    return [f"{line}: {proofs}" if proofs else line]


def _final_verdict(card: Card) -> list[str]:
    verdict = card["verdict"]
    if not verdict:
        return []
    line = f"Final verdict: {verdict['status']} ({verdict['judge']} judge, {verdict['confidence']:.2f})"
    is_said_already = verdict["reason"] in card["detail"]
    return [line if is_said_already else f"{line}. {escaped(verdict['reason'], 600)}"]


def _questions(card: Card, rounds: Sequence[Round]) -> list[str]:
    if not (rounds and card["weakened"]):
        return []
    blocks = [bullets(escaped(question, 400) for question in card["weakened"])]
    if rounds[-1]["diff"]:
        blocks.append(fenced(rounds[-1]["diff"], "diff"))
    for record in _explanations(rounds[:-1]):
        blocks += [f"In round {record['number']}, the agent said:", _answer(record)]
    return blocks


def _explanations(rounds: Sequence[Round]) -> list[Round]:
    """The rounds in which the agent answered for a change: the one that made it, or the next if it was asked."""
    places = set()
    for place in range(1, len(rounds)):
        record = rounds[place]
        new_questions = set(record["weakened"]) - set(rounds[place - 1]["weakened"])
        agent_was_asked = new_questions - set(record.get("review", []))
        if new_questions:
            places.add(place + 1 if agent_was_asked else place)
    answered = [record for place, record in enumerate(rounds) if place in places and record["answer"].strip()]
    return answered[-EXPLANATIONS_SHOWN:]


def _notes(last: Round | None) -> str:
    return bullets(escaped(note, 400) for note in last["notes"]) if last else ""


def _changes_of_agent(store: Store, run: int, key: str, mask: Mask) -> str:
    progress = assignments.load(store, run, key, "progress") or {}
    return bullets(escaped(mask(change), 400) for change in progress.get("reserve", {}).get("changes", []))


def _finished_tasks(store: Store, run: int, key: str, mask: Mask) -> str:
    grades = assignments.task_grades(store, run, key)
    rows = [(mask(task), grade) for task, grade in grades.items()]
    return table(("Task", "Evidence"), rows[:TASKS_SHOWN]) if rows else ""


def _open_tasks(last: Round | None) -> str:
    if not (last and last["open_tasks"]):
        return ""
    lines = [escaped(task) for task in last["open_tasks"]]
    more = last["tasks"]["total"] - last["tasks"]["done"] - len(lines)
    if more:
        lines.append(f"and {more} more")
    return bullets(lines)


def _not_sent(card: Card) -> str:
    if not card["queued"]:
        return ""
    return f"{counted(card['queued'], 'message')} still queued; they go first when the run continues."


def _checks(card: Card, last: Round | None) -> list[str]:
    if not (last and card["verify"]):
        return []
    rows = [(trend["command"], _marks(trend["history"]), _trend(trend["history"])) for trend in card["verify"]]
    blocks = [table(("Command", "History", "Result"), rows)]
    for check in last["verify"]:
        output = check["output"].strip()
        if output and not check["passed"]:
            last_lines = "\n".join(output.split("\n")[-OUTPUT_LINES_SHOWN:])
            blocks += [f"{escaped(check['command'])} printed:", fenced(last_lines)]
    return blocks


def _marks(passes: Sequence[bool]) -> str:
    return "".join("✔" if passed else "✖" for passed in passes)


def _trend(passes: Sequence[bool]) -> str:
    if passes[-1]:
        return "always green" if all(passes) else "turned green"
    return "was green, still failing" if any(passes) else "still failing"


def _rounds_table(rounds: Sequence[Round]) -> str:
    return table(("Round", "Time", "Verdict", "Reason", "Next whip"), map(_round_row, rounds)) if rounds else ""


def _round_row(record: Round) -> tuple[object, ...]:
    verdict = record["verdict"]
    return (
        record["number"],
        time.strftime("%H:%M:%S", time.localtime(record["at"])),
        f"{verdict['status']} {verdict['confidence']:.2f}",
        verdict["reason"],
        one_line(record["gist"], 80),
    )


def _answer(record: Round | None) -> str:
    return fenced(record["answer"][-ANSWER_SHOWN:]) if record and record["answer"] else ""
