"""The side of a hook or an MCP tool: leave a call for the engine, and wait for the dispatch that answers it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cw_tui.client.launch import ensure_engine
from cw_tui.client.pausing import all_paused
from cw_tui.engine.run.request import Request
from cw_tui.store import calls
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run
from cw_tui.store.waiting import wait_for


def tell(project: Project, source: str, session: str | None, payload: Mapping[str, Any]) -> None:
    """Stores a call that wants no reply. It is kept for the next run if there is none now."""
    with Store(project) as store:
        calls.record(store, source, session, payload, waits=False)


def ask(
    project: Project,
    source: str,
    session: str | None,
    payload: Mapping[str, Any],
    *,
    timeout: float | None = None,
    first_run: Request | None = None,
) -> str | None:
    """The whip that answers this call, or None to let the agent stop. Raises `Problem`.

    An engine that died is started again. One that ended its run is not: a stop is a stop. `first_run` starts the
    first run of a project that has had none.
    """
    with Store(project) as store:
        run, engine = latest_run(store), engine_lock(project)
        start = first_run if run is None else Request("revive") if run["stop_reason"] is None else None
        config = Path(start.config) if start and start.config else None
        if (start is None and not engine.is_held()) or all_paused(project, config):
            calls.record(store, source, session, payload, waits=False)
            return None
        call = calls.record(store, source, session, payload, waits=True)

        def is_over() -> bool:
            mine = calls.get(store, call)
            return mine is None or not mine.waiting or not engine.is_held()

        try:
            if start:
                ensure_engine(project, start)
            wait_for(project, is_over, timeout)
        finally:
            calls.close(store, call, None)
        answered = calls.get(store, call)
        return answered.reply if answered else None
