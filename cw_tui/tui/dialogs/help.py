"""Every key, and what the glyphs mean."""

from __future__ import annotations

from collections.abc import Iterable

from rich.text import Text

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import TextDialog
from cw_tui.tui.render import styled
from cw_tui.tui.render.styled import ACCENT, QUIET
from cw_tui.tui.view_state import ViewState
from widgets.pager import Line

KEY_COLUMN_WIDTH = 7
EXPLAINED_STATES = ("needs you", "working", "verifying", "landing", "silent", "paused", "waiting", "stopped", "done")


def help_dialog(view: ViewState) -> TextDialog:
    sections = []
    for title, shortcuts in keys.DOCUMENTED.items():
        sections.append([styled.heading(title), *(_key_line(view, shortcut) for shortcut in shortcuts)])
    sections.append(_glyph_lines())
    sections.append(styled.prose("A dim key does not apply just now; press it to see why. ^ is Ctrl.", QUIET))
    return TextDialog("Keys", styled.with_blank_lines_between(sections))


def screen_help(title: str, shortcuts: Iterable[keys.Shortcut], view: ViewState) -> TextDialog:
    return TextDialog(f"Keys: {title}", [_key_line(view, shortcut) for shortcut in shortcuts])


def _key_line(view: ViewState, shortcut: keys.Shortcut) -> Line:
    names = " ".join(shortcut.display_names).ljust(KEY_COLUMN_WIDTH)
    style = "" if shortcut.is_available(view) else QUIET
    return Line(Text(shortcut.help, style), Text(f" {names} ", f"bold {ACCENT}"))


def _glyph_lines() -> list[Line]:
    examples = [styled.state_label(state) for state in EXPLAINED_STATES]
    results = styled.result_marks([False, False, True], 3)
    examples.append(Text.assemble(results, " a verify command, oldest round first"))
    return [styled.heading("Signs"), *(Line(example, Text(" ")) for example in examples)]
