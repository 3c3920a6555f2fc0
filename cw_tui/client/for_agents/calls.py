"""The side of a hook or an MCP tool: leave a call for the engine, and wait for the dispatch that answers it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cw_tui.client.launch import ensure_engine
from cw_tui.client.steer.pausing import all_paused
from cw_tui.engine.request import Request
from cw_tui.store import calls
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, latest_run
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

    `first_run` starts the first run of a project that has had none.
    """
    with Store(project) as store:
        request = _request_to_start(latest_run(store), first_run)
        if not _can_be_answered(project, request):
            calls.record(store, source, session, payload, waits=False)
            return None
        call_id = calls.record(store, source, session, payload, waits=True)
        engine = engine_lock(project)

        def is_over() -> bool:
            call = calls.get(store, call_id)
            return call is None or not call.waiting or not engine.is_held()

        try:
            if request:
                ensure_engine(project, request)
            wait_for(project, is_over, timeout)
        finally:
            calls.close(store, call_id, None)
        answered = calls.get(store, call_id)
        return answered.reply if answered else None


def _request_to_start(run: Run | None, first_run: Request | None) -> Request | None:
    """An engine that died is started again. One that ended its run is not."""
    if run is None:
        return first_run
    if run["stop_reason"] is None:
        return Request("revive")
    return None


def _can_be_answered(project: Project, request: Request | None) -> bool:
    if request is None and not engine_lock(project).is_held():
        return False
    config = request.config_file if request else None
    return not all_paused(project, config)
