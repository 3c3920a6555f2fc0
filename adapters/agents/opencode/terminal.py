"""opencode's terminal interface in a tmux pane, for one that was started without a port."""

from __future__ import annotations

import re

from adapters.channels.screen import Box, Screen, squeezed

_LOWER_EDGE = re.compile(r"( *)╹▀+")
_PERMISSION = re.compile(r" *┃ +△ Permission required")
_TITLE_LENGTH = 37


def input_box(screen: Screen) -> Box | None:
    """The rows of `┃` above the edge: padding, the text, padding, and a line that names agent and model.

    None while a dialog replaces the box or has taken the cursor from it, and in shell mode, which runs what is typed.
    """
    rows = screen.rows
    edges = [(number, found) for number, row in enumerate(rows) if (found := _LOWER_EDGE.match(row))]
    if not edges:
        return None
    bottom, edge = edges[-1]
    left, top = edge.end(1), bottom
    while top and rows[top - 1][left : left + 1] == "┃":
        top -= 1
    if not top < screen.cursor_y < bottom - 2 or not left < screen.cursor_x < edge.end():
        return None
    *typed, mode = (row[left + 1 : edge.end()] for row in rows[top:bottom])
    return None if mode.split()[:1] == ["Shell"] else Box(top, squeezed("".join(typed)))


def asks_permission(screen: Screen) -> bool:
    return any(map(_PERMISSION.match, screen.rows)) and not any(map(_LOWER_EDGE.match, screen.rows))


def shows(pane_title: str, session_title: str) -> bool:
    """opencode names the terminal after the conversation on its screen, cutting a long title short."""
    cut = session_title[:_TITLE_LENGTH]
    return pane_title in (f"OC | {session_title}", f"OC | {cut}...", f"OC | {cut}…")
