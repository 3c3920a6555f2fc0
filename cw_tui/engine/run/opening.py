"""Storing a new run, or making an earlier one the latest again."""

from __future__ import annotations

import time
from dataclasses import dataclass

from adapters.errors import Problem, UsageProblem
from adapters.text import one_line
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.paths import run_files
from cw_tui.config.raw import merged
from cw_tui.config.secrets import mask_without_project
from cw_tui.core.states.dispatch import DispatchError
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import load_ending
from cw_tui.engine.own_files import own_paths
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import RunSettings, run_to_continue, settings_for
from cw_tui.engine.sandbox.settings import require_sandbox, require_settings_out_of_reach
from cw_tui.store import assignments, calls, ledger, runs, tasks, workers
from cw_tui.store.database import Store
from cw_tui.store.locks import is_serving
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.runs import Mode, Run, is_unfinished
from cw_tui.store.written import write_keeping_edits

RUN_HAS_ENDED = DispatchError("failed", "Its run has ended.")
RUN_WAS_REPLACED = DispatchError("failed", "Its run was replaced.")


@dataclass(frozen=True)
class Opening:
    run: int
    mode: Mode
    loaded: LoadedSettings
    own_paths: list[str]
    """cw's files in the project, which are nobody's work."""
    is_new: bool
    after_crash: bool
    warnings: list[str]


def open_run(store: Store, request: Request) -> Opening:
    project = store.project
    latest = runs.latest_run(store)
    settings = settings_for(store, request, latest)
    # Before anything is stored, since a setting may name a file that cw must not overwrite.
    paths = own_paths(project, settings.loaded)
    if request.intent == "run" and settings.loaded.settings.notify.replies:
        from cw_tui.config.replies import require_reply_topic

        require_reply_topic(project.root, settings.loaded.settings.notify)
    if request.supervises:
        require_sandbox(settings.loaded.settings.sandbox, project.root)
    continued = run_to_continue(store, request, latest, settings.source)
    mode = _mode_of(request, continued)
    if mode != "backlog":
        require_settings_out_of_reach(settings.loaded, project.root, settings.source)
    replaced = None if continued == latest else latest
    if replaced:
        _require_right_to_replace(project, replaced, mode)
    if continued:
        _require_right_to_continue(store, request, continued, settings.loaded)

    project.record_identity()
    warnings = [*settings.warnings, *write_generated(project, request.generated)]
    with store.transaction():
        plan_flag = request.overrides.get("plan")
        run = continued["id"] if continued else runs.create_run(store, mode, settings.source, plan_flag)
        if replaced:
            runs.make_latest(store, run)
            warnings += _withdraw_whips(store, replaced)
        if request.supervises or request.rereads_settings or mode == "errand":
            _save_settings(store, run, settings)
        if mode == "backlog" and request.intent == "run":
            _save_flags(store, run, request, settings.source)
        calls.adopt_strays(store, run)
        if latest and not continued and is_serving(project):
            _keep_conversations(store, latest["id"], run, settings.loaded)
    after_crash = latest is not None and latest["stop_reason"] is None
    return Opening(run, mode, settings.loaded, paths, continued is None, after_crash, warnings)


def abandon_earlier_dispatches(store: Store, opening: Opening) -> list[str]:
    """Closes what nobody will see through: an earlier run's whips, and a departed agent's. Returns their wire ids."""
    names = {agent.name for agent in opening.loaded.agents}
    abandoned = []
    with store.transaction():
        for entry in ledger.in_flight(store):
            is_errand = entry["kind"] == "mention" or (entry["kind"] == "owner" and entry["round"] is None)
            is_of_other_run = entry["run"] != opening.run and not is_errand
            if is_of_other_run or entry["agent"] not in names:
                ledger.advance(store, entry["id"], "abandon", RUN_WAS_REPLACED)
                abandoned.append(ledger.wire_id(entry))
    return abandoned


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


def _mode_of(request: Request, continued: Run | None) -> Mode:
    if continued:
        return continued["mode"]
    if not request.supervises:
        return "errand"
    return request.mode or "plan"


def _require_right_to_replace(project: Project, replaced: Run, mode: Mode) -> None:
    only_comes_in_between = mode == "poke" and replaced["stop_reason"] is not None
    if is_unfinished(replaced) and not only_comes_in_between:
        require_owner(project, "Replacing an unfinished run")


def _require_right_to_continue(store: Store, request: Request, run: Run, loaded: LoadedSettings) -> None:
    if request.intent == "run" and request.overrides:
        require_owner(store.project, "Changing an unfinished run's settings")
    if run["mode"] == "plan" and not request.accepts_settings:
        _require_its_agents(store, run["id"], loaded)


def _require_its_agents(store: Store, run: int, loaded: LoadedSettings) -> None:
    """Under another name an agent would get a new baseline."""
    names = {agent.name for agent in loaded.agents}
    for key, worker in assignments.workers_by_key(store, run).items():
        if worker in names or not assignments.load(store, run, key, "baseline"):
            continue
        ending = load_ending(store, run, key)
        if ending is None or ending.stop is not Stop.DONE:
            raise UsageProblem(
                f'The unfinished run has the agent "{worker}", which the settings no longer name. '
                "Put it back, take the change with `cw accept`, or begin anew with `cw run --fresh`."
            )


def _save_settings(store: Store, run: int, settings: RunSettings) -> None:
    files = run_files(store.project.root, settings.loaded)
    runs.update_run(store, run, settings=settings.loaded.raw, generated=settings.generated)
    runs.update_run(store, run, pause_file=str(files.pause), report_file=str(files.report))
    workers.enrol(store, run, [agent.name for agent in settings.loaded.agents])


def _save_flags(store: Store, run: int, request: Request, source: str | None) -> None:
    """So that a bare `cw run` continues a backlog as it was begun."""
    record = tasks.load_record(store, run)
    lasting = {key: value for key, value in request.overrides.items() if key not in ("plan", "runtime")}
    record.flags = merged(record.flags, lasting)
    record.found |= request.found
    tasks.save_record(store, run, record)
    runs.update_run(store, run, source=source)


def _keep_conversations(store: Store, earlier_run: int, run: int, loaded: LoadedSettings) -> None:
    """A Room's listener stays bound to its conversation."""
    for agent in loaded.agents:
        conversation = assignments.load(store, earlier_run, agent.name, "conversation")
        assignments.register(store, run, agent.name, agent.name)
        assignments.save(store, run, agent.name, "conversation", conversation or {})


def _withdraw_whips(store: Store, replaced: Run) -> list[str]:
    """What the owner queued for one job must not be sent in another."""
    if replaced["mode"] == "errand":
        return []
    ended_at = replaced["ended_at"] or time.time()
    warnings = []
    for entry in ledger.queued(store):
        if entry["kind"] == "owner" and entry["created_at"] < ended_at:
            ledger.withdraw(store, entry["id"], RUN_HAS_ENDED)
            text = one_line(mask_without_project(entry["text"]), 80)
            warnings.append(f'A whip that was queued for the last run is withdrawn: "{text}"')
    return warnings
