"""The commands and subagents that a joined Claude Code still runs in the background when its Stop hook is called."""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from typing import Any

from adapters.agents.contract import Call
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import whole_line

# Unlike a command, which may be a server.
_ENDS_BY_ITSELF = ("subagent", "workflow")


@dataclass(frozen=True)
class BackgroundJob:
    id: str
    name: str
    ends_by_itself: bool


def running_jobs(call: Call) -> list[BackgroundJob]:
    tasks = lenient_json.tables(dict(call.payload), "background_tasks")
    return [_job_of(task) for task in tasks if task.get("status") in ("running", "pending")]


def _job_of(task: Json) -> BackgroundJob:
    return BackgroundJob(
        id=lenient_json.text(task, "id"),
        name=lenient_json.text(task, "command") or lenient_json.text(task, "description"),
        ends_by_itself=task.get("type") in _ENDS_BY_ITSELF,
    )


def first_seen_times(jobs: Iterable[BackgroundJob], call: Call, memory: MutableMapping[str, Any]) -> list[float]:
    """When a stop first showed each job. It is stored, so that cw waits for a server once and not after every turn."""
    stored = memory.get("jobs", {})
    first_seen = {job.id: stored.get(job.id, call.at) for job in jobs}
    if first_seen != stored:
        memory["jobs"] = first_seen
    return list(first_seen.values())


def listed_jobs(names: Iterable[str]) -> str:
    return ", ".join(f"`{whole_line(name)}`" for name in names)
