"""The settings that the start form begins with, and where its changes go. A hand-written file is only ever read."""

from __future__ import annotations

import json
from pathlib import Path

from cw_tui.config.detection.commands import detect_commands
from cw_tui.config.files import read_settings
from cw_tui.config.loading import LoadedSettings, from_raw
from cw_tui.config.plan_file import plan_path
from cw_tui.config.raw import Raw
from cw_tui.engine.request import Request
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.written import write_keeping_edits

FORM_FILE = ".cyber/ui.config.json"


class FormSettings:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._form_file = project.root / FORM_FILE
        self.hand_written_file = project.settings_file()
        self.initial = self._read_initial()

    def start_request(self, typed: Raw) -> Request:
        """Unchanged hand-written settings run as they are, so that `cw run` continues the same run."""
        if self.hand_written_file and self._is_unchanged(typed):
            return Request(fresh=True)
        return Request(fresh=True, config=str(self._form_file), generated={FORM_FILE: _as_json(typed)})

    def save(self, typed: Raw) -> Path | None:
        """Returns the file that holds these settings; None if there is nothing to save."""
        if self._is_unchanged(typed):
            if self.hand_written_file:
                return self.hand_written_file
            if not self._form_file.exists():
                return None
        create_cyber_dir(self._form_file.parent)
        write_keeping_edits(self._project, self._form_file, _as_json(typed))
        return self._form_file

    def _is_unchanged(self, typed: Raw) -> bool:
        return load_form(typed).raw == self.initial

    def _read_initial(self) -> Raw:
        source = self.hand_written_file or self._form_file
        if source.exists():
            return from_raw(read_settings(source), str(source)).raw
        commands = [found.command for found in detect_commands(self._project.root).found]
        return {"evidence": {"verify": commands}} if commands else {}


def load_form(raw: Raw) -> LoadedSettings:
    """Validates settings that were typed into a form."""
    return from_raw(raw, "this form")


def first_agents_plan(project: Project, loaded: LoadedSettings) -> Path:
    agent = loaded.agents[0]
    return plan_path(project.root / agent.cwd, agent.plan)


def _as_json(raw: Raw) -> str:
    return json.dumps(load_form(raw).raw, indent=2, ensure_ascii=False) + "\n"
