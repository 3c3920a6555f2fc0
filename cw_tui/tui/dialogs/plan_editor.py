"""The plan editor, which shows as you type how cw reads the plan."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from textual.containers import Horizontal
from textual.timer import Timer
from textual.widget import Widget

from adapters.errors import Problem
from adapters.text import one_line, plain
from cw_tui.client.start.scaffold import PLAN_TEMPLATE
from cw_tui.client.steer import control
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.plan_file import read_plan_text, write_plan_text
from cw_tui.core.plan.merge import merge_plans
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store.project import Project
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.dialogs.dry_run import show_dry_run
from cw_tui.tui.dialogs.form_settings import FormSettings, first_agents_plan, load_form
from cw_tui.tui.render import plan
from cw_tui.tui.view_state import ViewState, plan_path_of
from widgets.bars import Note
from widgets.inputs import TextEditor

TYPING_PAUSE_SECONDS = 0.2


class PlanEditor(Dialog):
    BINDINGS = keys.bindings(keys.PLAN_EDITOR)
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]
    DEFAULT_CSS = """
    PlanEditor {
        Horizontal { height: 1fr; border-bottom: solid $primary; }
        TextEditor { width: 3fr; height: 100%; }
        #outline { width: 2fr; height: 100%; padding-left: 1; border-left: solid $primary; }
        &.narrow #outline { display: none; }
    }
    """

    def __init__(
        self, project: Project, path: Path, load_settings: Callable[[], LoadedSettings], agent: str | None = None
    ) -> None:
        """`agent` is the one in an unfinished run whose plan this is. The engine then does the saving."""
        super().__init__(f"Plan: {os.path.relpath(path, project.root)}", keys.PLAN_EDITOR, large=True)
        self._project = project
        self._path = path
        self._load_settings = load_settings
        self._agent = agent
        on_disk = self._read_plan()
        self._initial_text = PLAN_TEMPLATE if on_disk is None else plain(on_disk)
        self._warned_conflicts: list[str] = []
        self._editor = TextEditor(self._initial_text)
        self._summary = Note(height_share=0.2)
        self._outline = Note(id="outline")
        self._summary_timer: Timer | None = None

    def body(self) -> Iterable[Widget]:
        yield Horizontal(self._editor, self._outline)
        yield self._summary

    def unsaved_input(self) -> str | None:
        return None if self._editor.text == self._initial_text else self._editor.text

    def on_mount(self) -> None:
        self._summarise()

    def on_text_area_changed(self) -> None:
        if self._summary_timer:
            self._summary_timer.stop()
        self._summary_timer = self.set_timer(TYPING_PAUSE_SECONDS, self._summarise)

    def action_save(self) -> None:
        self.start_work(self._project, "Saving", lambda: asyncio.to_thread(self._save, self._editor.text))

    def action_preview(self) -> None:
        self.start_work(self._project, "Running the verify commands", self._preview)

    async def _preview(self) -> None:
        loaded = self._load_settings()
        agents = loaded.named(self._agent)[:1]
        await show_dry_run(self, self._project, Request("revive"), loaded, agents, self._editor.text)

    def _read_plan(self) -> str | None:
        return read_plan_text(self._path) if self._path.exists() else None

    def _summarise(self) -> None:
        self._summary.show(plan.summary(self._editor.text))
        self._outline.show(plan.outline(self._editor.text))

    def _save(self, text: str) -> str:
        on_disk = plain(self._read_plan() or self._initial_text)
        merged = merge_plans(self._initial_text, text, on_disk)
        if merged.conflicts and merged.conflicts != self._warned_conflicts:
            self._warned_conflicts = merged.conflicts
            line = one_line(merged.conflicts[0], 60)
            raise Problem(f'The line "{line}" was changed while you edited it. ^S again replaces it with yours.')
        if self._agent:
            return control.save_plan(self._project, self._agent, self._initial_text, text)
        write_plan_text(self._path, merged.text)
        return f"{self._path.name} is saved."


def plan_editor_for(view: ViewState) -> PlanEditor:
    """For the selected agent's plan, or without one for the plan that a new run would take."""
    project = view.project
    card = view.selected if view.is_judged else None
    path = plan_path_of(card) if card else None
    if not (card and path):
        loaded = load_form(FormSettings(project).initial)
        return PlanEditor(project, first_agents_plan(project, loaded), lambda: loaded)

    def settings_of_run() -> LoadedSettings:
        return settings_of_request(project, Request("revive", mode=None))

    engine_saves = view.is_unfinished or view.engine_alive
    return PlanEditor(project, path, settings_of_run, card["name"] if engine_saves else None)
