"""Which run an engine takes up, and with which settings."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.text import one_line
from cw_tui.config.loading import Loaded, from_raw, load_settings
from cw_tui.config.paths import run_files
from cw_tui.config.secrets import mask_without_project
from cw_tui.core.stops import Stop
from cw_tui.engine.run.own_files import own_paths
from cw_tui.engine.run.ownership import require_owner
from cw_tui.engine.run.request import Request
from cw_tui.store import calls, ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.locks import is_serving
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.runs import Mode, Run
from cw_tui.store.written import write_keeping_edits


@dataclass(frozen=True)
class Opening:
    run: int
    mode: Mode
    loaded: Loaded
    own_paths: list[str]
    is_new: bool
    after_crash: bool
    warnings: list[str]


def is_unfinished(run: Run) -> bool:
    return run["stop_reason"] != Stop.DONE and run["mode"] != "errand"


def settings_for(store: Store, request: Request, earlier: Run | None) -> tuple[Loaded, str | None, dict[str, str]]:
    """The settings, the file that was named for them, and the generated files that go with them. Writes nothing."""
    project, source, generated = store.project, request.config, request.generated
    if earlier and not request.generated:
        keeps_stored = request.intent == "revive" or (request.intent == "errand" and not request.rereads_settings)
        if keeps_stored and earlier["mode"] != "errand" and source in (None, earlier["source"]):
            raw, stored = (runs.run_document(store, earlier["id"], which) for which in ("settings", "generated"))
            return from_raw(raw, "the stored settings", request.overrides), earlier["source"], stored
        goes_on = request.intent != "run" or (is_unfinished(earlier) and request.mode in (None, earlier["mode"]))
        if source is None and goes_on and (request.intent != "run" or not project.settings_file()):
            source = earlier["source"]
        job = earlier if source == earlier["source"] else _unfinished_plan(store, request, source)
        generated = runs.run_document(store, job["id"], "generated") if job else {}
    for name, text in generated.items():
        if str(project.root / name) == source and (request.generated or not Path(source).exists()):
            return from_raw(json.loads(text), source, request.overrides), source, generated
    overrides = request.overrides
    if (same := _unfinished_plan(store, request, source)) and same["plan_flag"]:
        overrides = {"plan": same["plan_flag"], **overrides}
    return load_settings(project, Path(source) if source else None, overrides), source, generated


def _unfinished_plan(store: Store, request: Request, source: str | None) -> Run | None:
    """The one that this request goes on with, even if a poke or another job came in between."""
    if request.fresh or request.mode == "poke":
        return None
    return next((run for run in runs.unfinished_runs(store) if run["source"] == source), None)


def _run_to_go_on_with(store: Store, request: Request, latest: Run | None, source: str | None) -> Run | None:
    if request.intent == "errand" or (request.intent == "revive" and latest and latest["mode"] != "errand"):
        return latest
    # Each `cw poke` counts its own nudges, unless the last one was cut short.
    if latest and (request.mode, request.fresh, latest["stop_reason"]) == ("poke", False, None):
        return latest if (latest["mode"], latest["source"]) == ("poke", source) else None
    return _unfinished_plan(store, request, source)


def open_run(store: Store, request: Request) -> Opening:
    latest, project = runs.latest_run(store), store.project
    loaded, source, generated = settings_for(store, request, latest)
    # Before anything is stored, since a setting may name a file that cw must not overwrite.
    files, paths = run_files(project.root, loaded), own_paths(project, loaded)
    resumed = _run_to_go_on_with(store, request, latest, source)
    mode: Mode = resumed["mode"] if resumed else "errand" if request.intent == "errand" else request.mode or "plan"
    put_aside = None if resumed == latest else latest
    if put_aside and is_unfinished(put_aside) and not (mode == "poke" and put_aside["stop_reason"]):
        require_owner(project, "Replacing an unfinished run")
    if resumed and request.intent == "run" and request.overrides:
        require_owner(project, "Changing an unfinished run's settings")
    if resumed and mode == "plan" and not request.accepts_settings:
        _require_its_agents(store, resumed, loaded)

    project.record_identity()
    warnings = write_generated(project, request.generated)
    with store.transaction():
        if resumed is None:
            run = runs.create_run(store, mode, source, request.overrides.get("plan"))
        else:
            run = resumed["id"]
            if put_aside:
                runs.take_up_again(store, run)
        warnings += _withdraw_whips(store, put_aside) if put_aside else []
        if request.intent != "errand" or request.rereads_settings or mode == "errand":
            runs.update_run(store, run, settings=loaded.raw, generated=generated)
            runs.update_run(store, run, pause_file=str(files.pause), report_file=str(files.report))
            runs.enrol_agents(store, run, [agent.name for agent in loaded.agents])
        calls.adopt_strays(store, run)
        if latest and not resumed and is_serving(project):
            for agent in loaded.agents:  # a Room's listener stays bound to its conversation
                memory = runs.load_agent(store, latest["id"], agent.name, "memory")
                runs.save_agent(store, run, agent.name, "memory", memory or {})
    after_crash = latest is not None and latest["stop_reason"] is None
    return Opening(run, mode, loaded, paths, resumed is None, after_crash, warnings)


def _require_its_agents(store: Store, run: Run, loaded: Loaded) -> None:
    """Under another name an agent would get a new baseline."""
    for name in set(runs.enrolled(store, run["id"])) - {agent.name for agent in loaded.agents}:
        has_baseline, card = (runs.load_agent(store, run["id"], name, part) for part in ("baseline", "card"))
        if has_baseline and card["stop_reason"] != Stop.DONE:
            raise UsageProblem(
                f'The unfinished run has the agent "{name}", which the settings no longer name. '
                "Put it back, take the change with `cw accept`, or begin anew with `cw run --fresh`."
            )


def _withdraw_whips(store: Store, earlier: Run) -> list[str]:
    """What the owner queued for one job must not be sent in another."""
    ended_at = 0 if earlier["mode"] == "errand" else earlier["ended_at"] or time.time()
    stale = [each for each in ledger.queued(store) if each["kind"] == "owner" and each["created_at"] < ended_at]
    for entry in stale:
        ledger.update(store, entry["id"], status="blocked", error="Its run has ended.", finished_at=time.time())
    texts = [one_line(mask_without_project(each["text"]), 80) for each in stale]
    return [f'A whip that was queued for the last run is withdrawn: "{text}"' for text in texts]


def close_earlier_dispatches(store: Store, opening: Opening) -> list[str]:
    """Closes what nobody will see through: an earlier run's whips, and a departed agent's. Returns their wire ids."""
    names, closed = {agent.name for agent in opening.loaded.agents}, []
    with store.transaction():
        for entry in ledger.in_flight(store):
            is_errand = entry["kind"] == "mention" or (entry["kind"] == "owner" and entry["round"] is None)
            if entry["agent"] not in names or (entry["run"] != opening.run and not is_errand):
                ledger.update(
                    store, entry["id"], status="blocked", error="Its run was replaced.", finished_at=time.time()
                )
                closed.append(ledger.wire_id(entry))
    return closed


def write_generated(project: Project, generated: dict[str, str]) -> list[str]:
    """Returns a warning for each file that somebody had edited."""
    warnings = []
    for name, text in generated.items():
        path = project.root / name
        try:
            create_cyber_dir(path.parent)
            kept = write_keeping_edits(project, path, text)
        except OSError as error:
            raise Problem(f"Cannot write {path}: {error.strerror}. Check the folder's permissions.") from error
        if kept:
            warnings.append(f"{name} was edited, and is written anew. The edited version is kept as {kept.name}.")
    return warnings


def settings_of_request(project: Project, request: Request) -> Loaded:
    """What an engine would run with."""
    if (store := Store.existing(project)) is None:
        return load_settings(project, Path(request.config) if request.config else None, request.overrides)
    with store:
        return settings_for(store, request, runs.latest_run(store))[0]
