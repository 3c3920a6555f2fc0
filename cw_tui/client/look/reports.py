"""A kept run's report, made again from the store. `run=None` means the latest."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.client.agent_names import agent_names, require_agent
from cw_tui.config.loading import from_stored
from cw_tui.config.secrets import Secrets
from cw_tui.engine.output.report import render_report
from cw_tui.engine.output.report_file import is_the_owners, save_report
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import run_document
from cw_tui.store.status import Status, read_status

ReportPaths = dict[str | None, Path]
"""By agent. None is the report of the whole run."""


def report_text(project: Project, agent: str | None, run: int | None) -> str:
    with _open_store(project) as store:
        status = read_status(store, run)
        if agent:
            require_agent(agent, agent_names(status))
        return render_report(store, agent, run, _secrets(store, status))


def save_reports(project: Project, agent: str | None, run: int | None, file: str | None) -> list[str]:
    """To `file`, or else to where the run wrote them. Returns the warnings."""
    warnings = []
    with _open_store(project) as store:
        status = read_status(store, run)
        paths = {agent: _named_path(project, file)} if file else _original_paths(status, agent)
        secrets = _secrets(store, status)
        for name, path in paths.items():
            saved = save_report(project, path, render_report(store, name, run, secrets))
            if saved.warning and saved.warning not in warnings:
                warnings.append(saved.warning)
    return warnings


def _open_store(project: Project) -> Store:
    store = Store.existing(project)
    if store is None:
        raise Problem(f"There is no report: no run has been made in {project.root}. `cw run` starts one.")
    return store


def _named_path(project: Project, file: str) -> Path:
    path = project.root / Path(file).expanduser()
    if is_the_owners(project, path):
        raise UsageProblem(f"{path} exists, and is not a report that cw wrote. Name another file, or delete it.")
    return path


def _original_paths(status: Status, agent: str | None) -> ReportPaths:
    if status["mode"] == "backlog":
        return {None: Path(status["report_file"] or "")}
    paths: ReportPaths = {card["name"]: Path(card["report_file"]) for card in status["agents"]}
    if agent:
        return {agent: paths[agent]}
    paths[None] = Path(status["report_file"] or "")
    return paths


def _secrets(store: Store, status: Status) -> Secrets:
    settings = run_document(store, status["run"], "settings") if status["run"] else {}
    return Secrets(store.project.root, from_stored(settings))
