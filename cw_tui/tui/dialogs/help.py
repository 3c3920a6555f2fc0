"""Every key, and what the glyphs mean."""

from __future__ import annotations

from rich.text import Text

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Reading
from cw_tui.tui.looks.words import ACCENT, BLANK, QUIET, heading, prose, state, trend
from cw_tui.tui.scene import Scene
from widgets.pager import Line

KEY_COLUMN = 7
SIGNS = ("needs you", "working", "verifying", "silent", "paused", "waiting", "stopped", "done")


def help_dialog(scene: Scene) -> Reading:
    lines = []
    for title, group in (keys.GROUPS | keys.ELSEWHERE).items():
        lines.append(heading(title))
        for key in group:
            head = Text(f" {' '.join(key.shown):<{KEY_COLUMN}} ", f"bold {ACCENT}")
            lines.append(Line(Text(key.help, QUIET if key.refusal(scene) else ""), head))
        lines.append(BLANK)
    results = Text.assemble(trend([False, False, True], 3), " a verify command, oldest round first")
    lines += [heading("Signs"), *(Line(sign, Text(" ")) for sign in (*map(state, SIGNS), results)), BLANK]
    lines += prose("A dim key does not apply just now; press it to see why. ^ is Ctrl.", QUIET)
    return Reading("Keys", lines)
