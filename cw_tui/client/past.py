"""A project's kept runs and backups, as `cw runs` lists them."""

from __future__ import annotations

from typing import TypedDict

from cw_tui.store import backups
from cw_tui.store.database import Store
from cw_tui.store.runs import kept_runs
from cw_tui.store.status import Status, read_status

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
    rounds: int
    cost_usd: float | None


class BackupEntry(TypedDict):
    backup: int
    at: float
    agents: list[str]
    reason: str
    can_undo: bool


def run_entries(store: Store) -> list[RunEntry]:
    """The latest first."""
    entries: list[RunEntry] = []
    for run in kept_runs(store):
        status = read_status(store, run["id"])
        entries.append(
            {
                "run": run["id"],
                "mode": run["mode"],
                "title": _title(status) or _UNTITLED[run["mode"]],
                "agents": [card["name"] for card in status["agents"]],
                "started_at": run["started_at"],
                "ended_at": run["ended_at"],
                "running": status["status"] != "stopped",
                "stop_reason": run["stop_reason"],
                "exit_code": status["exit_code"],
                "rounds": run["rounds"],
                "cost_usd": status["budget"]["cost_usd"],
            }
        )
    return entries


def backup_entries(store: Store) -> list[BackupEntry]:
    """The latest first."""
    entries: dict[int, BackupEntry] = {}
    for part in reversed(backups.listed(store)):
        entry = BackupEntry(backup=part.number, at=part.at, agents=[], reason=part.reason, can_undo=part.can_undo)
        entries.setdefault(part.number, entry)["agents"].append(part.agent)
    return list(entries.values())


def _title(status: Status) -> str:
    return "; ".join(dict.fromkeys(card["title"] for card in status["agents"] if card["title"]))
