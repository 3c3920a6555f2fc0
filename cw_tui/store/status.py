"""A project's state at a glance: what `cw status --json` prints and the panel draws."""

import json
import os
import time
from typing import Literal, NotRequired, TypedDict

from adapters.errors import Problem
from cw_tui.core.sandbox import NOTHING_CONFINED, Confined
from cw_tui.core.stops import Stop
from cw_tui.store.budget import NO_BUDGET, BudgetStatus, budget_status
from cw_tui.store.database import Store
from cw_tui.store.history import Tasks, TestCounts, VerdictRecord
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, kept_runs, latest_run
from cw_tui.store.sandbox import confined_in

SILENT_SECONDS = 600
# What the cards of earlier releases lack.
CARD_DEFAULTS = {
    "fallback": "",
    "task": "",
    "task_id": None,
    "turn_started_at": None,
    "landing_place": None,
    "transcript": None,
}


class Trend(TypedDict):
    command: str
    history: list[bool]
    """The last rounds, oldest first."""
    tests: NotRequired[TestCounts]
    """Of the latest round."""


class Card(TypedDict):
    """One worker, with the assignment that it holds. The engine derives it, and never reads it back."""

    name: str
    assignment: str
    """Its key. That of a plan or a poke is the worker's name."""
    adapter: str
    """Of the agent that works, which may be a fallback."""
    fallback: str
    """Why a fallback has the work. Empty while the worker's own agent has it."""
    channel: str
    session: str | None
    cwd: str
    branch: str | None
    """Set if the agent has its own worktree."""
    plan: str | None
    title: str
    task: str
    """A plan's first open task, or the title of the backlog's task in hand."""
    task_id: str | None
    """In a backlog only."""
    landing_place: int | None
    """Its task's place in the merge queue. 1 is being landed now."""
    state: str
    """The agent's own `State`, or the engine's `Phase`."""
    detail: str
    """Why it waits, or why it stopped."""
    advice: str
    """What the owner can do about it."""
    goes_on_with: str | None
    """The command that continues an agent that has stopped."""
    needs_owner: bool
    until: float | None
    """When the wait ends: a usage limit, a back-off or a time window."""
    paused: bool
    """Also while its last turn is still running."""
    stop_reason: str | None
    round: int
    tasks: Tasks
    verdict: VerdictRecord | None
    evidence: str | None
    """The grade: `proven`, `checked` or `claimed`. None before the first round, and while a check fails."""
    weakened: list[str]
    """What `cw accept` would accept. The latest round has the diff."""
    verify: list[Trend]
    last_whip: str | None
    gist: str
    """The last whip's own instruction in one line, without the standing text around it."""
    queued: int
    cost_usd: float | None
    """None is unknown."""
    tokens: int
    turn_started_at: float | None
    """Set only while a turn runs."""
    active_at: float | None
    silent: bool
    """Working, with no sign of life for ten minutes."""
    output: str | None
    """The file that the latest turn wrote, which the adapter's `readable` renders."""
    transcript: str | None
    """The agent's own records of the turn that runs, which the adapter's `read_action` takes in place of `output`."""
    pane: list[str] | None
    """The tmux socket and pane."""
    process: list[float] | None
    """The pid and start time of a joined agent."""
    pause_file: str
    report_file: str


class Engine(TypedDict):
    alive: bool
    pid: int | None


class Status(TypedDict):
    schema: Literal[1]
    project: str
    run: int | None
    """None before the first run."""
    mode: str | None
    status: str
    """`running`, `paused`, `waiting` or `stopped`."""
    stop_reason: str | None
    """None while it runs, and also if the engine died."""
    exit_code: int | None
    started_at: float | None
    ended_at: float | None
    waiting_until: float | None
    """Set while only questions are left, and the engine waits for replies."""
    report_file: str | None
    engine: Engine
    budget: BudgetStatus
    sandbox: Confined
    agents: list[Card]


def project_status(project: Project, number: int | None = None) -> Status:
    store = Store.existing(project)
    if store is None:
        return _without_run(project, alive=False)
    with store:
        return read_status(store, number)


def read_status(store: Store, number: int | None = None) -> Status:
    """Of the run with that number, or else of the latest."""
    alive = engine_lock(store.project).is_held()
    store.db.execute("SAVEPOINT glance")  # the run and its cards as of one moment
    try:
        run = latest_run(store)
        if run and number not in (None, run["id"]):
            run = _kept_run(store, number)
            alive = False
        cards = _cards(store, run) if run else []
    finally:
        store.db.execute("RELEASE glance")
    if run is None:
        return _without_run(store.project, alive=alive)
    return {
        "schema": 1,
        "project": str(store.project.root),
        "run": run["id"],
        "mode": run["mode"],
        "status": _run_state(run, cards) if alive else "stopped",
        "stop_reason": run["stop_reason"],
        "exit_code": Stop(run["stop_reason"]).exit_code if run["stop_reason"] else None,
        "started_at": run["started_at"],
        "ended_at": run["ended_at"],
        "waiting_until": run["waiting_until"] if alive else None,
        "report_file": run["report_file"],
        "engine": {"alive": alive, "pid": run["engine_pid"] if alive else None},
        "budget": budget_status(run, alive=alive, is_partial=any(card["cost_usd"] is None for card in cards)),
        "sandbox": confined_in(store, run["id"]),
        "agents": cards,
    }


def ended_on_its_word(card: Card) -> bool:
    """Done, with nothing behind it but what the agent said. That is never shown as a verified done."""
    is_owners_verdict = card["verdict"] is not None and card["verdict"]["judge"] == "human"
    return card["stop_reason"] == Stop.DONE and card["evidence"] == "claimed" and not is_owners_verdict


def is_only_claimed(status: Status) -> bool:
    return status["stop_reason"] == Stop.DONE and any(map(ended_on_its_word, status["agents"]))


def _kept_run(store: Store, number: int | None) -> Run:
    for run in kept_runs(store):
        if run["id"] == number:
            return run
    raise Problem(f"There is no run {number}. `cw runs` lists those that are kept.")


def _cards(store: Store, run: Run) -> list[Card]:
    rows = store.all("SELECT card FROM workers WHERE run = ? AND position IS NOT NULL ORDER BY position", run["id"])
    queued = dict(store.db.execute("SELECT agent, count(*) FROM dispatches WHERE status = 'queued' GROUP BY agent"))
    all_paused = os.path.exists(run["pause_file"])
    cards: list[Card] = [CARD_DEFAULTS | json.loads(row["card"]) for row in rows if row["card"] != "{}"]
    for card in cards:
        card["queued"] = queued.get(card["name"], 0)
        card["paused"] = all_paused or os.path.exists(card["pause_file"])
        card["silent"] = card["state"] == "working" and _is_silent(card)
    return cards


def _is_silent(card: Card) -> bool:
    """The engine does not follow a turn's output, so the file is asked as well."""
    since = time.time() - SILENT_SECONDS
    if card["active_at"] is None or card["active_at"] > since:
        return False
    output = card["output"]
    if not output or not os.path.exists(output):
        return True
    return os.path.getmtime(output) <= since


def _run_state(run: Run, cards: list[Card]) -> str:
    if run["stop_reason"]:
        return "stopped"
    if run["waiting_until"]:
        return "waiting"
    live = [card for card in cards if not card["stop_reason"]]
    if not live:
        return "running"
    unpaused = [card for card in live if not card["paused"]]
    if not unpaused:
        return "paused"
    if all(card["state"] in ("waiting", "limited") for card in unpaused):
        return "waiting"
    return "running"


def _without_run(project: Project, *, alive: bool) -> Status:
    return {
        "schema": 1,
        "project": str(project.root),
        "run": None,
        "mode": None,
        "status": "stopped",
        "stop_reason": None,
        "exit_code": None,
        "started_at": None,
        "ended_at": None,
        "waiting_until": None,
        "report_file": None,
        "engine": {"alive": alive, "pid": None},
        "budget": NO_BUDGET.copy(),
        "sandbox": NOTHING_CONFINED.copy(),
        "agents": [],
    }
