"""`CW-REPORT.md`: the night in half a minute. It is made from the store alone."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Sequence

from adapters.errors import Problem
from adapters.markdown import bullets, escaped, fenced, table
from adapters.text import one_line
from cw_tui.core.judging.grades import Grade
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.stops import Stop, next_step
from cw_tui.core.units import counted, listed, money, span
from cw_tui.engine.run.resume_hint import command_to_go_on
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.runs import load_agent, run_document
from cw_tui.store.status import Card, Status, ended_on_its_word, is_only_claimed, read_status

HEADING = "# cw report: "
ROUNDS_SHOWN = 40
TASKS_SHOWN = 200
EXPLANATIONS_SHOWN = 3


def render_report(store: Store, agent: str | None = None, run: int | None = None, mask: Mask = str) -> str:
    """Also of a run that is still going. What is stored is masked already; `mask` may know more secrets by now."""
    status = read_status(store, run)
    if status["run"] is None or status["mode"] == "errand":
        raise Problem(f"There is no report: no run has been made in {store.project.root}. `cw run` starts one.")
    for card in status["agents"]:
        if card["name"] == agent:
            return agent_report(store, status, card, mask)
    return run_report(store, status, mask)


def run_report(store: Store, status: Status, mask: Mask) -> str:
    cards, root = status["agents"], status["project"]
    if len(cards) == 1 and not run_document(store, status["run"] or 0, "settings").get("agents"):
        return agent_report(store, status, cards[0], mask)
    cards, root = masked(cards, mask), mask(root)
    outcome = _outcome(status["stop_reason"], status, is_claimed=is_only_claimed(status))
    done = sum(card["stop_reason"] == Stop.DONE for card in cards)
    parts = [
        f"{HEADING}{escaped(store.project.name)}",
        f"**{outcome}.** {done} of {counted(len(cards), 'agent')} done.",
        _budget(status),
        table(
            (
                "Agent",
                "Adapter",
                "Directory",
                "Tasks",
                "Rounds",
                "Cost",
                "Verdict",
                "Evidence",
                "Stop reason",
                "Report",
            ),
            (
                (
                    card["name"],
                    card["adapter"],
                    f"branch {card['branch']}" if card["branch"] else os.path.relpath(card["cwd"], root),
                    _ticks(card),
                    card["round"],
                    money(card["cost_usd"]),
                    card["verdict"]["status"] if card["verdict"] else "none",
                    card["evidence"] or "none",
                    card["stop_reason"] or card["state"],
                    os.path.relpath(card["report_file"], root),
                )
                for card in cards
            ),
        ),
    ]
    for card, name in zip(cards, (card["name"] for card in status["agents"]), strict=True):
        lines = _whereabouts(card) + [f"Accepted: {line}" for line in _accepted(store, status, name, mask)]
        if card["stop_reason"] != Stop.DONE:
            last = masked(history.last_round(store, status["run"] or 0, name), mask)
            lines += [escaped(card["detail"], 600), _next_step(card)]
            lines += [f"Open: {escaped(listed(last['open_tasks'], 5), 600)}"] if last and last["open_tasks"] else []
        if any(lines):
            parts += [
                f"## {escaped(card['name'])}: {card['stop_reason'] or card['state']}",
                bullets(filter(None, lines)),
            ]
    if status["stop_reason"]:
        stop = Stop(status["stop_reason"])
        parts += ["## Next", escaped(next_step(stop.advice, command_to_go_on(store, status["run"] or 0, stop)), 600)]
    return "\n\n".join(parts) + "\n"


def agent_report(store: Store, status: Status, card: Card, mask: Mask) -> str:
    rounds = masked(history.rounds(store, status["run"] or 0, card["name"], ROUNDS_SHOWN), mask)
    accepted = _accepted(store, status, card["name"], mask)
    trail = load_agent(store, status["run"] or 0, card["name"], "progress").get("trail", {})
    grades = [(mask(task), grade) for task, grade in trail.get("grades", {}).items()]
    card = masked(card, mask)
    last, verdict = rounds[-1] if rounds else None, card["verdict"]
    outcome = _outcome(card["stop_reason"], status, is_claimed=ended_on_its_word(card))
    tokens = f", {card['tokens']:,} tokens" if card["tokens"] else ""
    facts = [
        f"Agent: {escaped(card['name'])} ({escaped(card['adapter'])}, {escaped(card['channel'])}), "
        f"{counted(card['round'], 'round')}, cost {money(card['cost_usd'])}{tokens}",
        *([f"Tasks: {_ticks(card)}"] if card["tasks"]["total"] else []),
        *_evidence(last),
        *_whereabouts(card),
    ]
    if verdict:
        reason = "" if verdict["reason"] in card["detail"] else f". {escaped(verdict['reason'], 600)}"
        facts.append(
            f"Final verdict: {verdict['status']} ({verdict['judge']} judge, {verdict['confidence']:.2f}){reason}"
        )
    parts = [
        f"{HEADING}{escaped(card['title'] or card['name'])}",
        f"**{outcome}.** {escaped(card['detail'], 600)}".strip(),
        f"{_budget(status)}\n{bullets(facts)}",
    ]
    if step := _next_step(card):
        parts += ["## Next", step]
    if last and card["weakened"]:
        parts += ["## Changes that need your word", bullets(escaped(item, 400) for item in card["weakened"])]
        parts += [fenced(last["diff"], "diff")] if last["diff"] else []
        for each in _explanations(rounds[:-1]):
            parts += [f"In round {each['number']}, the agent said:", fenced(each["answer"][-1500:])]
    if accepted:
        parts += ["## What you accepted", bullets(accepted)]
    if last and last["notes"]:
        parts += ["## Notes", bullets(escaped(note, 400) for note in last["notes"])]
    if grades:
        parts += ["## Finished tasks", table(("Task", "Evidence"), grades[:TASKS_SHOWN])]
    if last and last["open_tasks"]:
        more = last["tasks"]["total"] - last["tasks"]["done"] - len(last["open_tasks"])
        parts += [
            "## Open tasks",
            bullets([*map(escaped, last["open_tasks"]), *([f"and {more} more"] if more else [])]),
        ]
    if card["queued"]:
        parts += [
            "## Not sent",
            f"{counted(card['queued'], 'message')} still queued; they go first when the run goes on.",
        ]
    if last and card["verify"]:
        trends = (
            (each["command"], "".join("✔" if ok else "✖" for ok in each["history"]), _trend(each["history"]))
            for each in card["verify"]
        )
        parts += ["## Checks", table(("Command", "History", "Result"), trends)]
        for check in (check for check in last["verify"] if not check["passed"] and check["output"].strip()):
            parts += [
                f"{escaped(check['command'])} printed:",
                fenced("\n".join(check["output"].strip().split("\n")[-15:])),
            ]
    if rounds:
        parts += ["## Rounds", table(("Round", "Time", "Verdict", "Reason", "Next whip"), map(_round_row, rounds))]
    if last and last["answer"]:
        parts += ["## Last answer", fenced(last["answer"][-1500:])]
    return "\n\n".join(parts) + "\n"


def notice_text(store: Store, status: Status, cards: Sequence[Card]) -> str:
    lines = []
    for card in sorted(cards, key=lambda card: not card["needs_owner"])[:5]:
        last, reason = (
            history.last_round(store, status["run"] or 0, card["name"]),
            card["verdict"]["reason"] if card["verdict"] else "",
        )
        title = f" ({card['title']})" if card["title"] else ""
        lines += [
            f"{card['name']}: {card['stop_reason']}{title}. {card['detail']}",
            "" if reason in card["detail"] else f"Last verdict: {reason}",
            f"Tasks {_ticks(card)}, {counted(card['round'], 'round')}, cost {money(card['cost_usd'])}.",
            f"Open: {listed(last['open_tasks'], 3)}" if last and last["open_tasks"] else "",
        ]
    return "\n".join(one_line(line, 500) for line in lines if line)


def _accepted(store: Store, status: Status, agent: str, mask: Mask) -> list[str]:
    lines = []
    for each in load_agent(store, status["run"] or 0, agent, "progress").get("accepted", []):
        when = time.strftime("%H:%M", time.localtime(each["at"]))
        lines.append(f"Round {each['round']}, {when}: {escaped(mask(each['what']), 400)}")
    return lines


def _explanations(rounds: Sequence[Round]) -> list[Round]:
    """The rounds in which the agent answered for a change: the one that made it, or the next if it was asked."""
    found = []
    for earlier, this, following in zip(rounds, rounds[1:], [*rounds[2:], None], strict=False):
        new = set(this["weakened"]) - set(earlier["weakened"])
        explaining = following if new - set(this.get("review", [])) else this
        if new and explaining and explaining["answer"].strip():
            found.append(explaining)
    return list({each["number"]: each for each in found}.values())[-EXPLANATIONS_SHOWN:]


def _evidence(last: Round | None) -> list[str]:
    if not (last and (grade := last.get("evidence"))):
        return []
    proofs = escaped(listed(last.get("proofs", []), 3, ", "), 400)
    return [f"Evidence: **{grade}**, {Grade(grade).meaning}" + (f": {proofs}" if proofs else "")]


def _next_step(card: Card) -> str:
    return escaped(next_step(card["advice"], card["goes_on_with"]), 600)


def _outcome(stop_reason: str | None, status: Status, *, is_claimed: bool) -> str:
    if stop_reason == Stop.DONE and is_claimed:
        return "Claimed"
    if stop_reason:
        return "Done" if stop_reason == Stop.DONE else f"Not done: {stop_reason} (exit {Stop(stop_reason).exit_code})"
    return "Still running" if status["engine"]["alive"] else "Not done: the engine is not running"


def _budget(status: Status) -> str:
    budget, began = status["budget"], status["started_at"] or 0
    ended = status["ended_at"] or time.time()
    cap = f" of {money(budget['max_cost_usd'])}" if budget["max_cost_usd"] is not None else ""
    at_least = "at least " if budget["cost_is_partial"] and budget["cost_usd"] else ""
    cost = f"{at_least}{money(budget['cost_usd'])}{cap}"
    start = time.strftime("%Y-%m-%d %H:%M", time.localtime(began))
    return bullets(
        [
            f"Run: {status['run']}",
            f"Duration: {span(ended - began)} from {start}, of which {span(budget['seconds'])} working",
            f"Budget: {budget['rounds']} of {budget['max_rounds']} rounds, cost {cost}",
        ]
    )


def _whereabouts(card: Card) -> list[str]:
    if not card["branch"]:
        return []
    folder = escaped(f"`{card['cwd']}`", 1000)
    git, start = shlex.join(["git", "-C", card["cwd"]]), card["branch"].replace("cw/", "cw/start/", 1)
    take_home = escaped(f"`{git} add -A && {git} diff-index --cached --binary {start} | git apply`", 3000)
    return [
        f"The work is in the worktree {folder}, on the branch {escaped(card['branch'])}. cw has committed nothing.",
        f"To take it home, run this at the top of your checkout: {take_home}",
    ]


def _ticks(card: Card) -> str:
    return f"{card['tasks']['done']}/{card['tasks']['total']}"


def _trend(passes: Sequence[bool]) -> str:
    if passes[-1]:
        return "always green" if all(passes) else "turned green"
    return "was green, still failing" if any(passes) else "still failing"


def _round_row(record: Round) -> tuple[object, ...]:
    verdict, when = record["verdict"], time.strftime("%H:%M:%S", time.localtime(record["at"]))
    return (
        record["number"],
        when,
        f"{verdict['status']} {verdict['confidence']:.2f}",
        verdict["reason"],
        one_line(record["gist"], 80),
    )
