"""cw's messages name commands. In the panel they name the key that does the same, wherever that key applies now."""

from __future__ import annotations

import re

from rich.text import Text

from cw_tui.tui import keys
from cw_tui.tui.render.styled import ACCENT
from cw_tui.tui.view_state import ViewState

# A command's first words, and the actions that do its job: one of the main screen, then one of the screen it opens.
_ACTIONS = {
    "cw accept": ("accept",),
    "cw answer": ("whip",),
    "cw diff": ("review",),
    "cw inbox": ("inbox",),
    "cw poke": ("continue_run",),
    "cw report": ("tab(5)",),
    "cw resume": ("resume",),
    "cw runs": ("runs",),
    "cw run": ("continue_run",),
    "cw stop": ("stop",),
    "cw tasks": ("tasks",),
    "cw whip": ("whip",),
}
_ACTIONS_IN_A_BACKLOG = _ACTIONS | {
    "cw accept": ("inbox", "accept"),
    "cw answer": ("tasks", "answer"),
    "cw drop": ("tasks", "drop"),
    "cw merge": ("review", "merge"),
    "cw pr": ("review", "pull_request"),
}
_SECOND_KEYS = {shortcut.action: shortcut for shortcut in (*keys.INBOX, *keys.REVIEW)}
_COMMAND = re.compile(r"`(cw [a-z]+)( [^`]*)?`")
_KEY = re.compile(r"\[\S(?: \S)?\]")
_ONLY_FOR_A_SHELL = re.compile(r"`cw status --watch` opens the panel\.|, with the commands that settle it")
_RAISING_A_LIMIT = re.compile(r"(?:Raise `guard\.\w+`|Allow more rounds)\.(?: `cw run[^`]*` continues from here\.)?")


def with_keys(text: str, view: ViewState) -> str:
    """A key is written as `[w]`."""
    budget = keys.MAIN["budget"]
    if budget.is_available(view):
        text = _RAISING_A_LIMIT.sub(f"[{budget.display_names[0]}] raises the budget, and continues from here.", text)
    text = _ONLY_FOR_A_SHELL.sub("", text)
    return _COMMAND.sub(lambda command: _keys_for(command, view) or command[0], text)


def mark_keys(text: Text) -> Text:
    text.highlight_regex(_KEY, f"not dim bold {ACCENT}")
    return text


def _keys_for(command: re.Match[str], view: ViewState) -> str:
    actions = (_ACTIONS_IN_A_BACKLOG if view.is_backlog else _ACTIONS).get(command[1])
    has_no_key = "--fresh" in command[0] or "--max-rounds" in command[0]
    if not actions or has_no_key:
        return ""
    first, *rest = actions
    if not keys.MAIN[first].is_available(view):
        return ""
    shortcuts = [keys.MAIN[first], *(_SECOND_KEYS[action] for action in rest)]
    return f"[{' '.join(shortcut.display_names[0] for shortcut in shortcuts)}]"
