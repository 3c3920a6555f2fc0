"""The settings that the start form begins with, and where its changes go. A hand-written file is only ever read."""

from __future__ import annotations

import json
from pathlib import Path

from cw_tui.config.files import read_settings
from cw_tui.config.loading import Loaded, Raw, from_raw
from cw_tui.config.plan_file import plan_path
from cw_tui.config.sniffing import sniff
from cw_tui.engine.run.request import Request
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.written import write_keeping_edits

FORM_FILE = ".cyber/ui.config.json"


class Draft:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._file = project.root / FORM_FILE
        self.hand_written = project.settings_file()
        source = self.hand_written or self._file
        self.raw: Raw = from_raw(read_settings(source), str(source)).raw if source.exists() else _sniffed(project.root)

    def loaded(self, raw: Raw | None = None) -> Loaded:
        return from_raw(self.raw if raw is None else raw, "this form")

    def request(self, raw: Raw) -> Request:
        """Unchanged hand-written settings run as they are, so that `cw run` goes on with the same run."""
        if self.hand_written and self.loaded(raw).raw == self.raw:
            return Request(fresh=True)
        return Request(fresh=True, config=str(self._file), generated={FORM_FILE: self._text(raw)})

    def saved(self, raw: Raw) -> Path | None:
        """The file that holds these settings; None if there is nothing to save."""
        if self.loaded(raw).raw == self.raw and (self.hand_written or not self._file.exists()):
            return self.hand_written
        create_cyber_dir(self._file.parent)
        write_keeping_edits(self._project, self._file, self._text(raw))
        return self._file

    def _text(self, raw: Raw) -> str:
        return json.dumps(self.loaded(raw).raw, indent=2, ensure_ascii=False) + "\n"


def plan_file(project: Project, loaded: Loaded, position: int = 0) -> Path:
    agent = loaded.agents[position]
    return plan_path(project.root / agent.cwd, agent.plan)


def _sniffed(root: Path) -> Raw:
    commands = [found.command for found in sniff(root).found]
    return {"evidence": {"verify": commands}} if commands else {}
