"""Which run a request continues, and with which settings. Nothing here writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from cw_tui.config.backlog import with_workers
from cw_tui.config.loading import LoadedSettings, from_raw, from_stored, load_settings
from cw_tui.config.raw import merged
from cw_tui.engine.request import Request
from cw_tui.engine.sandbox.settings import held_to_run, loosening_warnings, with_backlog_default
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, is_unfinished


class RunSettings(NamedTuple):
    loaded: LoadedSettings
    source: str | None
    """The settings file, if it was named and not found by default."""
    generated: dict[str, str]
    warnings: Sequence[str] = ()


def settings_of_request(project: Project, request: Request) -> LoadedSettings:
    """What an engine would run with."""
    store = Store.existing(project)
    if store is None:
        loaded = load_settings(project, request.config_file, request.overrides)
        return with_backlog_default(with_workers(loaded, request.found)) if request.mode == "backlog" else loaded
    with store:
        return settings_for(store, request, runs.latest_run(store)).loaded


def settings_for(store: Store, request: Request, latest: Run | None) -> RunSettings:
    source = source_for(store.project, request, latest)
    if request.is_backlog_errand:
        latest = _latest_backlog(store)
        source = latest["source"]
    if latest and _keeps_stored_settings(request, latest, source):
        raw = runs.run_document(store, latest["id"], "settings")
        loaded = from_stored(raw, request.overrides)
        return RunSettings(loaded, source, runs.run_document(store, latest["id"], "generated"))
    generated = request.generated or _stored_generated_files(store, request, latest, source)
    loaded = _load(store, request, source, generated)
    continued = run_to_continue(store, request, latest, source)
    if continued is None:
        return RunSettings(loaded, source, generated)
    run = continued["id"]
    return RunSettings(held_to_run(store, run, loaded), source, generated, loosening_warnings(store, run, loaded))


def source_for(project: Project, request: Request, latest: Run | None) -> str | None:
    if request.config or request.generated or latest is None:
        return request.config
    if request.intent != "run":
        return latest["source"]
    continues_latest = is_unfinished(latest) and _fits(request, latest)
    return latest["source"] if continues_latest and not project.settings_file() else None


def run_to_continue(store: Store, request: Request, latest: Run | None, source: str | None) -> Run | None:
    if request.is_backlog_errand:
        return _latest_backlog(store)
    if latest is None or request.intent == "errand":
        return latest
    if request.intent == "revive" and latest["mode"] != "errand":
        return latest
    if request.mode != "poke":
        return _unfinished_job(store, request, source)
    # Each `cw poke` counts its own nudges, unless the last one was cut short.
    was_cut_short = latest["mode"] == "poke" and latest["stop_reason"] is None
    return latest if was_cut_short and latest["source"] == source and not request.fresh else None


def _keeps_stored_settings(request: Request, latest: Run, source: str | None) -> bool:
    if latest["mode"] == "backlog" and request.intent == "errand":
        return True
    if request.generated or latest["mode"] == "errand" or source != latest["source"]:
        return False
    return request.intent == "revive" or (request.intent == "errand" and not request.rereads_settings)


def _stored_generated_files(store: Store, request: Request, latest: Run | None, source: str | None) -> dict[str, str]:
    if latest is None:
        return {}
    same_job = latest if source == latest["source"] else _unfinished_job(store, request, source)
    return runs.run_document(store, same_job["id"], "generated") if same_job else {}


def _load(store: Store, request: Request, source: str | None, generated: dict[str, str]) -> LoadedSettings:
    generated_by_path = {str(store.project.root / name): text for name, text in generated.items()}
    if source in generated_by_path and (request.generated or not Path(source).exists()):
        return from_raw(json.loads(generated_by_path[source]), source, request.overrides)
    overrides = request.overrides
    unfinished = _unfinished_job(store, request, source)
    if unfinished and unfinished["plan_flag"]:
        overrides = {"plan": unfinished["plan_flag"], **overrides}
    config = Path(source) if source else None
    if (unfinished["mode"] if unfinished else request.mode) != "backlog":
        return load_settings(store.project, config, overrides)
    record = tasks.load_record(store, unfinished["id"]) if unfinished else tasks.BacklogRecord()
    loaded = load_settings(store.project, config, merged(record.flags, overrides))
    return with_backlog_default(with_workers(loaded, record.found | request.found))


def _unfinished_job(store: Store, request: Request, source: str | None) -> Run | None:
    """The one that this request continues, even if a poke or another job came in between."""
    if request.fresh or request.mode == "poke":
        return None
    for run in runs.unfinished_runs(store):
        if _fits(request, run) and (run["source"] == source or request.mode == "backlog"):
            return run
    return None


def _fits(request: Request, run: Run) -> bool:
    """A backlog goes on unless another file is named."""
    if run["mode"] != "backlog":
        return request.mode in (None, run["mode"])
    return request.mode != "poke" and request.overrides.get("plan", run["plan_flag"]) == run["plan_flag"]


def _latest_backlog(store: Store) -> Run:
    for run in tasks.backlog_runs(store):
        return run
    raise Problem(tasks.no_backlog_message(store.project.root))
