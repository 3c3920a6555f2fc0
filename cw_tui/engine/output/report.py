"""`CW-REPORT.md`: the night in half a minute. It is made from the store alone."""

from __future__ import annotations

import os

from adapters.errors import Problem
from adapters.markdown import bullets, escaped, table
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.stops import Stop, next_step
from cw_tui.core.units import counted, listed, money
from cw_tui.engine.output.agent_report import agent_report
from cw_tui.engine.output.backlog_report import BacklogReport
from cw_tui.engine.output.continue_hint import command_to_continue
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
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.runs import run_document
from cw_tui.store.status import Card, Status, is_only_claimed, read_status

_COLUMNS = ("Agent", "Adapter", "Directory", "Tasks", "Rounds", "Cost", "Verdict", "Evidence", "Stop reason", "Report")


def render_report(store: Store, agent: str | None = None, run: int | None = None, mask: Mask = str) -> str:
    """Also of a run that is still going. What is stored is masked already; `mask` may know more secrets by now."""
    status = read_status(store, run)
    if status["run"] is None or status["mode"] == "errand":
        raise Problem(f"There is no report: no run has been made in {store.project.root}. `cw run` starts one.")
    for card in status["agents"]:
        if card["name"] == agent and status["mode"] != "backlog":  # its workers have no report of their own
            return agent_report(store, status, card, mask)
    return run_report(store, status, mask)


def run_report(store: Store, status: Status, mask: Mask) -> str:
    if status["mode"] == "backlog":
        return BacklogReport(store, status, mask).render()
    run = status["run"] or 0
    cards = status["agents"]
    if len(cards) == 1 and not run_document(store, run, "settings").get("agents"):
        return agent_report(store, status, cards[0], mask)
    result = outcome(status["stop_reason"], status, is_claimed=is_only_claimed(status))
    done = sum(card["stop_reason"] == Stop.DONE for card in cards)
    root = mask(status["project"])
    blocks = [
        f"{HEADING}{escaped(store.project.name)}",
        f"**{result}.** {done} of {counted(len(cards), 'agent')} done.",
        budget_bullets(status),
        table(_COLUMNS, [_agent_row(masked(card, mask), root) for card in cards]),
    ]
    for card in cards:
        blocks += _agent_section(store, run, card, mask)
    if status["stop_reason"]:
        stop = Stop(status["stop_reason"])
        blocks += section("Next", escaped(next_step(stop.advice, command_to_continue(store, run, stop)), 600))
    return document(blocks)


def _agent_row(card: Card, root: str) -> tuple[object, ...]:
    return (
        card["name"],
        card["adapter"],
        f"branch {card['branch']}" if card["branch"] else os.path.relpath(card["cwd"], root),
        ticks(card),
        card["round"],
        money(card["cost_usd"]),
        card["verdict"]["status"] if card["verdict"] else "none",
        card["evidence"] or "none",
        card["stop_reason"] or card["state"],
        os.path.relpath(card["report_file"], root),
    )


def _agent_section(store: Store, run: int, card: Card, mask: Mask) -> list[str]:
    key = card["assignment"]
    card = masked(card, mask)
    lines = worktree_lines(card)
    lines += [f"Accepted: {line}" for line in accepted_lines(store, run, key, mask)]
    if card["stop_reason"] != Stop.DONE:
        lines += [escaped(card["detail"], 600), next_step_of(card)]
        last = history.last_round(store, run, key)
        if last and last["open_tasks"]:
            lines.append(f"Open: {escaped(listed(masked(last['open_tasks'], mask), 5), 600)}")
    title = f"{escaped(card['name'])}: {card['stop_reason'] or card['state']}"
    return section(title, bullets(line for line in lines if line))
