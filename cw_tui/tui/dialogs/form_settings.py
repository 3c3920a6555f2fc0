"""The settings that the start form begins with, and where its changes go. A hand-written file is only ever read."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path

from adapters.errors import Problem
from cw_tui.client.start.work_preview import latest_if_backlog
from cw_tui.config.detection.commands import detect_commands
from cw_tui.config.files import read_settings
from cw_tui.config.loading import LoadedSettings, from_raw
from cw_tui.config.plan_file import plan_path
from cw_tui.config.raw import Raw, merged, put_at
from cw_tui.engine.request import Request
from cw_tui.store.project import Project, create_cyber_dir
from cw_tui.store.written import write_keeping_edits
from cw_tui.tui.dialogs.setting_fields import SettingField
from cw_tui.tui.dialogs.setting_values import value_at, with_value

FORM_FILE = ".cyber/ui.config.json"
SHARED_BY_ALL_MODES = ("agent.adapter", "agent.options", "evidence.verify")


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


class BacklogFlags:
    """A backlog takes the form's values as `cw work` takes flags. The form begins with the last backlog's."""

    def __init__(self, project: Project, settings: FormSettings) -> None:
        self.last_file, flags = latest_if_backlog(project)
        is_from_the_form = not settings.hand_written_file and (project.root / FORM_FILE).exists()
        self._unflagged: Raw = {} if is_from_the_form else settings.initial
        """What `cw work` has without flags. It does not read the form's file."""
        self.initial = _with_flags(self._unflagged, flags)
        """For the fields that only a backlog has."""
        self.shared = settings.initial
        """For the other fields."""
        flagged = _with_flags(settings.initial, flags)
        for path in SHARED_BY_ALL_MODES:
            self.shared = with_value(self.shared, path, value_at(flagged, path))

    def of(self, fields: Sequence[SettingField], typed: Raw) -> Raw:
        """With these flags, a run has what the fields show."""
        typed = load_form(typed).raw
        flags: Raw = {}
        for field in fields:
            value = value_at(typed, field.path)
            if field.is_changed or value != value_at(self._unflagged, field.path):
                put_at(flags, field.path, field.default if value is None else value)
        options = value_at(typed, "agent.options")
        if options and value_at(flags, "agent.adapter"):  # another adapter's are dropped with it
            flags = merged(flags, {"agent": {"options": options}})
        return flags


def _with_flags(raw: Raw, flags: Raw) -> Raw:
    with contextlib.suppress(Problem):  # the settings have changed, and no longer go with those flags
        return from_raw(raw, "the settings", flags).raw
    return raw


def load_form(raw: Raw) -> LoadedSettings:
    """Validates settings that were typed into a form."""
    return from_raw(raw, "this form")


def first_agents_plan(project: Project, loaded: LoadedSettings) -> Path:
    agent = loaded.agents[0]
    return plan_path(project.root / agent.cwd, agent.plan)


def _as_json(raw: Raw) -> str:
    return json.dumps(load_form(raw).raw, indent=2, ensure_ascii=False) + "\n"
