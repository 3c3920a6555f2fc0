"""The settings of a backlog run: its workers, and the limits of its tasks."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.config.loading import LoadedSettings, from_raw
from cw_tui.config.plan_file import plan_path
from cw_tui.config.raw import Raw, merged


def with_workers(loaded: LoadedSettings, found: Raw) -> LoadedSettings:
    """One of `[[agents]]` for each worker. `found` holds what cw chose, and fills only what the settings leave open."""
    raw = loaded.raw
    first = loaded.agents[0]
    if "evidence" in found and not first.evidence.verify:
        raw = merged(raw, {"evidence": found["evidence"]})
    if "agent" in found and loaded.settings.agent.adapter == "auto":
        raw = merged(raw, {"agent": found["agent"]})
    if not loaded.several:
        numbers = range(1, loaded.settings.backlog.workers + 1)
        shared = {key: value for key, value in raw.get("agent", {}).items() if key != "name"}
        raw = raw | {"agent": shared, "agents": [{"name": f"{first.name[:60]}-{number}"} for number in numbers]}
    complete = from_raw(raw, loaded.origin)
    _require_one_job(complete)
    return replace(complete, overruled=loaded.overruled, unused_module=loaded.unused_module)


def task_file_of(root: Path, loaded: LoadedSettings) -> Path:
    first = loaded.agents[0]
    return plan_path(root / first.cwd, first.plan)


def task_file_name(root: Path, path: Path) -> str:
    """It is part of each task's fingerprint, so it is the same on every system."""
    return os.path.relpath(path, root).replace(os.sep, "/")


def checks_at_once(loaded: LoadedSettings) -> int:
    return loaded.settings.backlog.max_checks or min(len(loaded.agents), _cores())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _require_one_job(loaded: LoadedSettings) -> None:
    first, *others = loaded.agents
    for agent in others:
        for key in ("cwd", "plan", "evidence"):
            if getattr(agent, key) != getattr(first, key):
                raise UsageProblem(
                    f"In {loaded.origin}, {agent.name} and {first.name} differ in `{key}`. "
                    "The workers of a backlog share it, so set it once, outside [[agents]]."
                )
