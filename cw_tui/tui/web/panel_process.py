"""The panel process behind one browser tab."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from textual.binding import Binding
from textual.driver import Driver
from textual.drivers.web_driver import WebDriver
from textual.messages import ExitApp
from textual.widgets import Input, TextArea

from adapters.errors import Problem
from adapters.text import plain
from cw_tui.store.project import Project
from cw_tui.tui import themes
from cw_tui.tui.app import Panel

# An engine that is started from here would pass these on to the agents and the verify commands.
SET_BY_TEXTUAL_SERVE = (
    "TEXTUAL_DRIVER",
    "TEXTUAL_FPS",
    "TEXTUAL_COLOR_SYSTEM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLUMNS",
    "ROWS",
)
# The alternate screen, no cursor, mouse reports and bracketed paste, as Textual's driver sets them at its start.
TERMINAL_MODES = "\x1b[?1049h\x1b[?25l\x1b[?1003h\x1b[?1006h\x1b[?2004h"
SET_TITLE = "\x1b]2;"


class BrowserDriver(WebDriver):
    """Outlives the page's terminal, but not the server. A driver has its app only as `_app`."""

    _title_sequence = ""

    def write(self, data: str) -> None:
        if data.startswith(SET_TITLE):
            self._title_sequence = data
        super().write(data)

    def on_meta(self, packet_type: str, payload: dict[str, object]) -> None:
        if packet_type == "repaint":
            self._app.call_later(self._repaint)  # this is the input thread
        else:
            super().on_meta(packet_type, payload)

    def run_input_thread(self) -> None:
        super().run_input_thread()
        self._app.post_message(ExitApp())  # the input ends also when the server is killed

    def _repaint(self) -> None:
        self.write(TERMINAL_MODES + self._title_sequence)
        self._app.refresh()


class BrowserPanel(Panel):
    """The app's bindings come before those of any screen. page/keys.js says which keys arrive as these."""

    BINDINGS = [
        Binding("ctrl+c", "copy_selection", priority=True),
        Binding("ctrl+j", "new_line", priority=True),
    ]

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        if not self.no_color:
            self.register_theme(themes.BROWSER_DEFAULT)
            self.mutate_reactive(Panel.theme)

    def get_driver_class(self) -> type[Driver]:
        return BrowserDriver

    def action_copy_selection(self) -> None:
        field = self.focused
        if isinstance(field, Input | TextArea) and field.selected_text:
            self.copy_to_clipboard(field.selected_text)

    def action_new_line(self) -> None:
        editor = self.focused
        if isinstance(editor, TextArea) and not editor.read_only:
            editor.replace("\n", *editor.selection, maintain_selection_offset=False)


def main(project_root: str) -> None:
    columns = int(os.environ["COLUMNS"])
    rows = int(os.environ["ROWS"])
    for name in SET_BY_TEXTUAL_SERVE:
        os.environ.pop(name, None)
    try:
        BrowserPanel(Project(Path(project_root))).run(size=(columns, rows))
    except Problem as problem:
        sys.exit(f"cw: {plain(str(problem))}")


if __name__ == "__main__":
    main(sys.argv[1])
