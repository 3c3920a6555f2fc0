"""The plan editor, which shows as you type what cw makes of the plan."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from textual.containers import Horizontal
from textual.timer import Timer
from textual.widget import Widget

from adapters.errors import Problem
from adapters.files import write_atomically
from adapters.text import one_line, plain
from cw_tui.client import control
from cw_tui.client.scaffold import PLAN_TEMPLATE
from cw_tui.config.loading import Loaded
from cw_tui.core.plan.merge import merge_plans
from cw_tui.engine.run.opening import settings_of_request
from cw_tui.engine.run.request import Request
from cw_tui.store.project import Project
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.dialogs.rehearsing import show_rehearsal
from cw_tui.tui.draft import Draft, plan_file
from cw_tui.tui.looks import plan
from cw_tui.tui.pages import plan_path, read_plan
from cw_tui.tui.scene import Scene
from widgets.bars import Note
from widgets.entries import Editor

TYPING_PAUSE = 0.2


class PlanEditor(Dialog):
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]
    DEFAULT_CSS = """
    PlanEditor {
        Horizontal { height: 1fr; border-bottom: solid $primary; }
        Editor { width: 3fr; height: 100%; }
        #outline { width: 2fr; height: 100%; padding-left: 1; border-left: solid $primary; }
        &.narrow #outline { display: none; }
    }
    """

    def __init__(self, project: Project, path: Path, settings: Callable[[], Loaded], running: str | None) -> None:
        """`running` is the agent of an unfinished run whose plan this is; the engine then does the saving."""
        super().__init__(f"Plan: {os.path.relpath(path, project.root)}", keys.PLAN_EDITOR)
        self.add_class("large")
        self._project, self._path, self._settings, self._agent = project, path, settings, running
        on_disk = self._read()
        self._opened = PLAN_TEMPLATE if on_disk is None else plain(on_disk)
        self._conflicts: list[str] = []
        """The lines that the owner was warned of."""
        self._editor = Editor(self._opened)
        self._summary, self._outline = Note(share=0.2), Note(id="outline")
        self._reading: Timer | None = None

    def body(self) -> Iterable[Widget]:
        yield Horizontal(self._editor, self._outline)
        yield self._summary

    def on_mount(self) -> None:
        self._summarise()

    def on_text_area_changed(self) -> None:
        if self._reading:
            self._reading.stop()
        self._reading = self.set_timer(TYPING_PAUSE, self._summarise)

    def action_save(self) -> None:
        self.attempt(self._project, "Saving", lambda: asyncio.to_thread(self._save, self._editor.text))

    def action_preview(self) -> None:
        async def preview() -> None:
            loaded = self._settings()
            await show_rehearsal(self, self._project, loaded, loaded.named(self._agent)[:1], self._editor.text)

        self.attempt(self._project, "Running the verify commands", preview)

    def unsaved(self) -> str | None:
        return None if self._editor.text == self._opened else self._editor.text

    def _read(self) -> str | None:
        return read_plan(self._path) if self._path.exists() else None

    def _summarise(self) -> None:
        self._summary.show(plan.summary(self._editor.text))
        self._outline.show(plan.outline(self._editor.text))

    def _save(self, text: str) -> str:
        merged = merge_plans(self._opened, text, plain(self._read() or self._opened))
        if merged.conflicts not in ([], self._conflicts):
            self._conflicts = merged.conflicts
            line = one_line(merged.conflicts[0], 60)
            raise Problem(f'The line "{line}" was changed while you edited it. ^S again replaces it with yours.')
        if self._agent:
            return control.save_plan(self._project, self._agent, self._opened, text)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path.resolve(), merged.text)
        return f"{self._path.name} is saved."


def editor_for(scene: Scene) -> PlanEditor:
    project, card = scene.project, scene.card
    if scene.is_judged and card and (path := plan_path(card)):
        running = card["name"] if scene.unfinished or scene.alive else None
        return PlanEditor(project, path, lambda: settings_of_request(project, Request("revive", mode=None)), running)
    loaded = Draft(project).loaded()
    return PlanEditor(project, plan_file(project, loaded), lambda: loaded, None)
