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
from cw_tui.core.stops import Stop
from cw_tui.engine.own_files import own_paths
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.store import calls, ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.locks import is_serving
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.runs import Mode, Run


@dataclass(frozen=True)
class Opening:
    run: int
    mode: Mode
    loaded: Loaded
    is_new: bool
    earlier: Run | None
    """The latest run, as it was found."""
    warnings: list[str]

    @property
    def after_crash(self) -> bool:
        return self.earlier is not None and self.earlier["stop_reason"] is None


def is_unfinished(run: Run) -> bool:
    return run["stop_reason"] != Stop.DONE and run["mode"] != "errand"


def settings_for(store: Store, request: Request, earlier: Run | None) -> tuple[Loaded, str | None, dict[str, str]]:
    """The settings, the file that was named for them, and the generated files that go with them. Writes nothing."""
    project, source, generated = store.project, request.config, request.generated
    if earlier and not request.generated:
        stored = runs.run_document(store, earlier["id"], "generated")
        keeps_stored = request.intent == "revive" or (request.intent == "errand" and not request.rereads_settings)
        if keeps_stored and earlier["mode"] != "errand" and source in (None, earlier["source"]):
            raw = runs.run_document(store, earlier["id"], "settings")
            return from_raw(raw, "the stored settings", request.overrides), earlier["source"], stored
        goes_on = request.intent != "run" or (is_unfinished(earlier) and request.mode in (None, earlier["mode"]))
        if source is None and goes_on and (request.intent != "run" or not project.settings_file()):
            source = earlier["source"]
        generated = stored if source == earlier["source"] else {}
    for name, text in generated.items():
        if str(project.root / name) == source and (request.generated or not Path(source).exists()):
            return from_raw(json.loads(text), source, request.overrides), source, generated
    overrides = request.overrides
    if (same := _same_job(store, request, source)) and same["plan_flag"]:
        overrides = {"plan": same["plan_flag"], **overrides}
    return load_settings(project, Path(source) if source else None, overrides), source, generated


def _same_job(store: Store, request: Request, source: str | None) -> Run | None:
    """The unfinished plan that this request goes on with, even if a poke or another job came in between."""
    if request.fresh or request.mode == "poke":
        return None
    return next((run for run in runs.unfinished_runs(store) if run["source"] == source), None)


def open_run(store: Store, request: Request) -> Opening:
    earlier, project = runs.latest_run(store), store.project
    loaded, source, generated = settings_for(store, request, earlier)
    mode: Mode = request.mode or (earlier["mode"] if earlier and earlier["mode"] != "errand" else "plan")
    files, same = run_files(project.root, loaded), _same_job(store, request, source)
    own_paths(project, loaded)  # refuses bad ones before anything is stored
    goes_on = earlier
    if request.intent == "errand":
        mode, is_new = (earlier["mode"], False) if earlier else ("errand", True)
    elif earlier and request.intent == "revive" and earlier["mode"] != "errand":
        mode, is_new = earlier["mode"], False
    else:
        is_same_job = bool(earlier and (earlier["mode"], earlier["source"]) == (mode, source))
        # Each `cw poke` counts its own nudges, unless the last one was cut short.
        has_ended = bool(earlier and (not is_unfinished(earlier) or (mode == "poke" and earlier["stop_reason"])))
        is_new = request.fresh or has_ended or not is_same_job
        if is_new and earlier and not has_ended:
            require_owner(project, "Replacing an unfinished run")
        if is_new and same:
            is_new, goes_on = False, same
    if goes_on and not is_new and mode == "plan" and not request.accepts_settings:
        _require_its_agents(store, goes_on, loaded)
    write_generated(project.root, request.generated)
    with store.transaction():
        if goes_on and goes_on is not earlier:
            goes_on = runs.take_up_again(store, goes_on["id"])
        run = goes_on["id"] if goes_on and not is_new else runs.create_run(store, mode, source)
        if is_new:
            runs.update_run(store, run, plan_flag=request.overrides.get("plan"))
        warnings = _withdraw_whips(store, earlier) if earlier and run != earlier["id"] else []
        if is_new or request.intent != "errand" or request.rereads_settings or mode == "errand":
            runs.update_run(store, run, settings=loaded.raw, generated=generated)
            runs.update_run(store, run, pause_file=str(files.pause), report_file=str(files.report))
            runs.enrol_agents(store, run, [agent.name for agent in loaded.agents])
        calls.adopt_strays(store, run)
        if is_new and earlier and is_serving(project):
            for agent in loaded.agents:  # a Room's listener stays bound to its conversation
                runs.save_agent(
                    store, run, agent.name, "memory", runs.load_agent(store, earlier["id"], agent.name, "memory") or {}
                )
    return Opening(run, mode, loaded, is_new, earlier, warnings)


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
    return [f'A whip that was queued for the last run is withdrawn: "{one_line(each["text"], 80)}"' for each in stale]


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


def write_generated(root: Path, generated: dict[str, str]) -> None:
    for name, text in generated.items():
        try:
            create_cyber_dir((root / name).parent)
            (root / name).write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            raise Problem(f"Cannot write {root / name}: {error.strerror}. Check the folder's permissions.") from error


def settings_of_request(project: Project, request: Request) -> Loaded:
    """What an engine would run with."""
    if (store := Store.existing(project)) is None:
        return load_settings(project, Path(request.config) if request.config else None, request.overrides)
    with store:
        return settings_for(store, request, runs.latest_run(store))[0]
