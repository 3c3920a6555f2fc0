"""A kept run's report, made again from the store."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.client.pausing import known_agent
from cw_tui.config.loading import from_raw
from cw_tui.config.secrets import Secrets
from cw_tui.engine.output.report import render_report
from cw_tui.engine.output.report_file import is_the_owners, save_report
from cw_tui.store.database import Store
from cw_tui.store.runs import run_document
from cw_tui.store.status import Status, read_status


def report_text(store: Store, agent: str | None, run: int | None) -> str:
    status = read_status(store, run)
    if agent:
        known_agent(agent, (card["name"] for card in status["agents"]))
    return render_report(store, agent, run, _secrets(store, status))


def save_reports(store: Store, agent: str | None, run: int | None, file: str | None) -> list[str]:
    """To `file`, or else to where the run wrote them. Returns the warnings."""
    project, status = store.project, read_status(store, run)
    paths: dict[str | None, Path] = {card["name"]: Path(card["report_file"]) for card in status["agents"]}
    if file:
        paths = {agent: project.root / Path(file).expanduser()}
        if is_the_owners(project, paths[agent]):
            raise UsageProblem(f"{paths[agent]} exists, and is no report of cw's. Name another file, or delete it.")
    elif agent:
        paths = {agent: paths[agent]}
    else:
        paths[None] = Path(status["report_file"] or "")
    secrets = _secrets(store, status)
    saved = [save_report(project, path, render_report(store, whose, run, secrets)) for whose, path in paths.items()]
    return list(dict.fromkeys(each.warning for each in saved if each.warning))


def _secrets(store: Store, status: Status) -> Secrets:
    settings = run_document(store, status["run"], "settings") if status["run"] else {}
    return Secrets(store.project.root, from_raw(settings, "the stored settings"))
