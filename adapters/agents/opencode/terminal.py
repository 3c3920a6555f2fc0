"""Reading opencode's terminal interface from a tmux pane, for an opencode that was started without a port."""

from __future__ import annotations

import re
from collections.abc import Sequence

from adapters.channels.screen import InputBox, Screen, without_whitespace

_LOWER_EDGE = re.compile(r"( *)╹▀+")
_LEFT_EDGE = "┃"
_PERMISSION_DIALOG = re.compile(r" *┃ +△ Permission required")
_TITLE_LENGTH = 37


def input_box(screen: Screen) -> InputBox | None:
    """The box is the rows of `┃` above the lower edge: padding, the text, padding, and a line with agent and model.

    None while a dialog replaces the box or has taken the cursor from it, and in shell mode, which runs what is typed.
    """
    rows = screen.rows
    lower_edge = _last_lower_edge(rows)
    if lower_edge is None:
        return None
    bottom, left, right = lower_edge
    top = bottom
    while top > 0 and rows[top - 1].startswith(_LEFT_EDGE, left):
        top -= 1

    has_cursor = top < screen.cursor_y < bottom - 2 and left < screen.cursor_x < right
    if not has_cursor:
        return None
    *typed_rows, mode_row = [row[left + 1 : right] for row in rows[top:bottom]]
    if mode_row.split()[:1] == ["Shell"]:
        return None
    return InputBox(top, without_whitespace("".join(typed_rows)))


def asks_permission(screen: Screen) -> bool:
    rows = screen.rows
    has_dialog = any(_PERMISSION_DIALOG.match(row) for row in rows)
    return has_dialog and _last_lower_edge(rows) is None


def title_matches(pane_title: str, session_title: str) -> bool:
    """opencode names the terminal after the conversation on its screen, and shortens a long title."""
    shortened = session_title[:_TITLE_LENGTH]
    return pane_title in (f"OC | {session_title}", f"OC | {shortened}...", f"OC | {shortened}…")


def _last_lower_edge(rows: Sequence[str]) -> tuple[int, int, int] | None:
    """Its row, its first column and the column after its last."""
    for number in reversed(range(len(rows))):
        edge = _LOWER_EDGE.match(rows[number])
        if edge:
            return number, edge.end(1), edge.end()
    return None
