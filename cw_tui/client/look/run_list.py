"""A project's kept runs and backups, as `cw runs` lists them."""

from __future__ import annotations

import os
from typing import TypedDict

from cw_tui.client.look import status_words
from cw_tui.store import backups
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, kept_runs, run_document
from cw_tui.store.status import Status, is_only_claimed, read_status

_UNTITLED = {"plan": "a plan", "poke": "a poke", "errand": "your whips and mentions"}


class RunEntry(TypedDict):
    run: int
    mode: str
    title: str
    agents: list[str]
    started_at: float
    ended_at: float | None
    running: bool
    stop_reason: str | None
    exit_code: int | None
    claimed: bool
    """It is done on nothing but an agent's word."""
    rounds: int
    cost_usd: float | None


class BackupEntry(TypedDict):
    backup: int
    at: float
    agents: list[str]
    reason: str
    can_undo: bool


def runs_and_backups(project: Project) -> tuple[list[RunEntry], list[BackupEntry]]:
    store = Store.existing(project)
    if store is None:
        return [], []
    with store:
        return run_entries(store), backup_entries(store)


def run_entries(store: Store) -> list[RunEntry]:
    """The latest first."""
    return [_run_entry(store, run, read_status(store, run["id"])) for run in kept_runs(store)]


def backup_entries(store: Store) -> list[BackupEntry]:
    """The latest first. The store has a row for each agent of a backup."""
    entries: dict[int, BackupEntry] = {}
    for row in reversed(backups.listed(store)):
        if row.number not in entries:
            entries[row.number] = BackupEntry(
                backup=row.number, at=row.at, agents=[], reason=row.reason, can_undo=row.can_undo
            )
        entries[row.number]["agents"].append(row.assignment)
    return list(entries.values())


def _run_entry(store: Store, run: Run, status: Status) -> RunEntry:
    title = _backlog_title(store, run, status) if run["mode"] == "backlog" else _title(status)
    return {
        "run": run["id"],
        "mode": run["mode"],
        "title": title or _UNTITLED[run["mode"]],
        "agents": [card["name"] for card in status["agents"]],
        "started_at": run["started_at"],
        "ended_at": run["ended_at"],
        "running": status["status"] != "stopped",
        "stop_reason": run["stop_reason"],
        "exit_code": status["exit_code"],
        "claimed": is_only_claimed(status),
        "rounds": run["rounds"],
        "cost_usd": status["budget"]["cost_usd"],
    }


def _backlog_title(store: Store, run: Run, status: Status) -> str:
    file = os.path.relpath(run["plan_flag"] or ".", store.project.root)
    branch = run_document(store, run["id"], "backlog").get("branch")
    landed = status_words.tasks(status)
    return f"{file}: {landed} on {branch}" if landed and branch else file


def _title(status: Status) -> str:
    titles = [card["title"] for card in status["agents"] if card["title"]]
    return "; ".join(dict.fromkeys(titles))
