"""Where the settings put cw's own files in a project."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.settings import AgentEntry

_START_OF_STATE = re.compile(rb'\{\s*"version": 1,')


@dataclass(frozen=True)
class OwnFiles:
    folder: Path
    journal: Path
    state: Path
    report: Path
    pause: Path

    def all(self) -> list[Path]:
        return [self.folder / "agents", self.journal, self.state, self.report, self.pause]


def run_files(root: Path, loaded: LoadedSettings) -> OwnFiles:
    settings = loaded.settings
    folder = root / settings.journal.dir
    has_own_state_file = "state_file" in settings.runtime.model_fields_set
    return OwnFiles(
        folder=folder,
        journal=folder / "journal.jsonl",
        state=root / settings.runtime.state_file if has_own_state_file else folder / "state.json",
        report=root / settings.journal.report_file,
        pause=root / settings.guard.pause_file,
    )


def agent_files(root: Path, loaded: LoadedSettings, agent: AgentEntry) -> OwnFiles:
    """A lone agent shares the run's files, apart from its pause file."""
    shared = run_files(root, loaded)
    _refuse_overwriting(shared, root, loaded.origin, agent)
    folder = root / agent.journal.dir / "agents" / agent.name
    if not loaded.several:
        return replace(shared, pause=folder / "PAUSE")

    def own_or_default(own: str, inherited: str, default: Path) -> Path:
        return default if own == inherited else root / own

    top = loaded.settings
    default_report = shared.report.with_stem(f"{shared.report.stem}-{agent.name}")
    files = OwnFiles(
        folder=folder,
        journal=folder / "journal.jsonl",
        state=own_or_default(agent.runtime.state_file, top.runtime.state_file, folder / "state.json"),
        report=own_or_default(agent.journal.report_file, top.journal.report_file, default_report),
        pause=own_or_default(agent.guard.pause_file, top.guard.pause_file, folder / "PAUSE"),
    )
    _refuse_overwriting(files, root, loaded.origin, agent)
    return files


def _refuse_overwriting(files: OwnFiles, root: Path, origin: str, agent: AgentEntry) -> None:
    plan = os.path.normpath(os.path.join(root, agent.cwd, agent.plan))
    owners_files = {plan: "the plan", origin: "the settings"}
    chosen = {"journal.report_file": files.report, "runtime.state_file": files.state, "guard.pause_file": files.pause}
    for key, path in chosen.items():
        is_folder = os.path.isdir(path) and path is not files.pause
        conflict = "a folder" if is_folder else owners_files.get(os.path.normpath(path))
        if conflict:
            raise UsageProblem(f"{key} is {path}, which is {conflict}. Name a file that cw may overwrite.")
    if _holds_other_data(files.state):
        raise UsageProblem(f"runtime.state_file is {files.state}, which holds something else. Name another file.")


def _holds_other_data(state: Path) -> bool:
    is_readable = os.path.isfile(state) and os.access(state, os.R_OK)
    if ".cyber" in state.parts or not is_readable:
        return False
    with state.open("rb") as file:
        start = file.read(100)
    return bool(start) and not _START_OF_STATE.match(start)
