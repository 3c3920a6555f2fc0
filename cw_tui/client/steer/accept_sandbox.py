"""`cw accept` after the settings have loosened an unfinished run's sandbox."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.loading import load_settings
from cw_tui.config.sandbox import check_paths
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.engine.sandbox.settings import loosenings, sandbox_of
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project


def accept_sandbox(project: Project, request: Request) -> str | None:
    """None if there is no such change. It takes nothing else and runs nothing, so the owner can still undo it."""
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        run = runs.latest_run(store)
        if run is None or not sandbox_of(store, run["id"]).is_on:
            return None
        source = request.config or run["source"]
        config = Path(source) if source and Path(source).exists() else None
        loaded = load_settings(project, config, request.overrides)
        changes = loosenings(store, run["id"], loaded)
        if not changes:
            return None
        require_owner(project, "Loosening the sandbox")
        if engine_lock(project).is_held():
            raise Problem(
                "The settings loosen the sandbox of a running engine. Undo that, or `cw stop` and then accept."
            )
        check_paths(loaded.settings.sandbox, project.root)
        accepted = loaded.settings.sandbox.with_switches_of(sandbox_of(store, run["id"]))
        settings = runs.run_document(store, run["id"], "settings")
        runs.update_run(store, run["id"], settings=settings | {"sandbox": accepted.model_dump(exclude_defaults=True)})
        if run["mode"] == "backlog":
            _forget_flag(store, run["id"])
    return "\n".join(["Accepted for the sandbox:", *(f"- {change}" for change in changes), "`cw run` continues."])


def _forget_flag(store: Store, run: int) -> None:
    """`--sandbox` would overrule the settings at each start."""
    record = tasks.load_record(store, run)
    record.flags.pop("sandbox", None)
    tasks.save_record(store, run, record)
