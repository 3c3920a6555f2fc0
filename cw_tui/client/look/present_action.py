"""What a working agent is doing now, from its own stream or transcript. It is slow to import, and it blocks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from adapters.agents import registry
from adapters.text import one_line, plain
from cw_tui.config.loading import from_stored
from cw_tui.config.secrets import Secrets
from cw_tui.store.status import Card

ACTION_LIMIT = 200


class ActionReader:
    def __init__(self, root: Path, stored_settings: dict[str, Any]) -> None:
        self._secrets = Secrets(root, from_stored(stored_settings))

    def read(self, card: Card, file: Path) -> str:
        adapter = registry.load_or_base(card["adapter"])
        text = _from_inside(card["cwd"], plain(adapter.read_action(file, card["session"])))
        if not text.strip():
            return ""
        self._secrets.include(Path(card["cwd"]))  # also reads a `.env` that the agent has just written
        last_line = self._secrets(text).rstrip().rpartition("\n")[2]
        return one_line(last_line, ACTION_LIMIT)


def _from_inside(folder: str, text: str) -> str:
    """Without the folder at the start of paths, and without the `cd` that leads there."""
    name = re.escape(folder)
    return re.sub(rf"""\bcd ["']?{name}/?["']? && |(?<![\w./-]){name}[/\\](?=\S)""", "", text)
