"""The commands and subagents that a joined Claude Code still runs in the background when its Stop hook is called."""

from __future__ import annotations

import time
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from typing import Any

from adapters.agents.contract import Call
from adapters.agents.support import lenient_json
from adapters.agents.support.texts import whole_line

# Unlike a command, which may be a server.
_ENDS_BY_ITSELF = ("subagent", "workflow")


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    ends_by_itself: bool


def running_jobs(call: Call) -> list[Job]:
    return [
        Job(
            lenient_json.text(task, "id"),
            lenient_json.text(task, "command") or lenient_json.text(task, "description"),
            task.get("type") in _ENDS_BY_ITSELF,
        )
        for task in lenient_json.tables(dict(call.payload), "background_tasks")
        if task.get("status") in ("running", "pending")
    ]


def first_waited_for(jobs: Iterable[Job], call: Call, memory: MutableMapping[str, Any]) -> dict[str, float]:
    """When a stop first showed each job. So a server is waited for once, and not after every turn."""
    known = memory.get("jobs", {})
    since = {job.id: known.get(job.id, call.at) for job in jobs}
    if since != known:
        memory["jobs"] = since
    return since


def seconds_left(since: Iterable[float], wait: float) -> float:
    return max(since, default=0) + wait - time.time()


def listed_jobs(names: Iterable[str]) -> str:
    return ", ".join(f"`{whole_line(name)}`" for name in names)
