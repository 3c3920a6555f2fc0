"""Where the settings put cw's own files in a project."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.config.loading import Loaded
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


def run_files(root: Path, loaded: Loaded) -> OwnFiles:
    settings = loaded.settings
    folder = root / settings.journal.dir
    state = settings.runtime.state_file if "state_file" in settings.runtime.model_fields_set else folder / "state.json"
    report, pause = root / settings.journal.report_file, root / settings.guard.pause_file
    return OwnFiles(folder, folder / "journal.jsonl", root / state, report, pause)


def agent_files(root: Path, loaded: Loaded, agent: AgentEntry) -> OwnFiles:
    """A lone agent shares the run's files, apart from its pause file."""
    shared, top = _checked(root, loaded.origin, agent, run_files(root, loaded)), loaded.settings
    folder = root / agent.journal.dir / "agents" / agent.name
    if not loaded.several:
        return OwnFiles(shared.folder, shared.journal, shared.state, shared.report, folder / "PAUSE")

    def own(chosen: str, inherited: str, default: Path) -> Path:
        return default if chosen == inherited else root / chosen

    files = OwnFiles(
        folder,
        folder / "journal.jsonl",
        own(agent.runtime.state_file, top.runtime.state_file, folder / "state.json"),
        own(
            agent.journal.report_file,
            top.journal.report_file,
            shared.report.with_stem(f"{shared.report.stem}-{agent.name}"),
        ),
        own(agent.guard.pause_file, top.guard.pause_file, folder / "PAUSE"),
    )
    return _checked(root, loaded.origin, agent, files)


def _checked(root: Path, origin: str, agent: AgentEntry, files: OwnFiles) -> OwnFiles:
    owners = {os.path.normpath(os.path.join(root, agent.cwd, agent.plan)): "the plan", origin: "the settings"}
    chosen = {"journal.report_file": files.report, "runtime.state_file": files.state, "guard.pause_file": files.pause}
    for key, path in chosen.items():
        is_folder = os.path.isdir(path) and path is not files.pause
        if what := "a folder" if is_folder else owners.get(os.path.normpath(path)):
            raise UsageProblem(f"{key} is {path}, which is {what}. Name a file that cw may overwrite.")
    if _holds_other_data(files.state):
        raise UsageProblem(f"runtime.state_file is {files.state}, which holds something else. Name another file.")
    return files


def _holds_other_data(state: Path) -> bool:
    if ".cyber" in state.parts or not (os.path.isfile(state) and os.access(state, os.R_OK)):
        return False
    with state.open("rb") as file:
        start = file.read(100)
    return bool(start) and not _START_OF_STATE.match(start)
