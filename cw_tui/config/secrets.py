"""The secrets of one project."""

from __future__ import annotations

from pathlib import Path

from adapters.notify.network import spellings
from cw_tui.config.keys import known_secrets
from cw_tui.config.loading import Loaded
from cw_tui.core.secrets import Redactor


class Secrets:
    """Call it to mask a text. Do that where the text enters cw, before it is cut or escaped."""

    def __init__(self, root: Path, loaded: Loaded) -> None:
        self._folders = [root]
        self._loaded = loaded
        self.refresh()

    def __call__(self, text: str) -> str:
        return self._redactor(text)

    def include(self, folder: Path) -> None:
        """An agent's folder, which may lie outside the project."""
        self._folders.append(folder)
        self.refresh()

    def refresh(self) -> None:
        """Call it once a turn or a command has run, before its output is masked: it may have written a `.env`."""
        judges = [agent.judge for agent in self._loaded.agents]
        variables = [variable for folder in self._folders for variable in known_secrets(folder, judges)]
        for settings in (self._loaded.settings, *self._loaded.agents):
            addresses = filter(None, [settings.notify.webhook, *settings.notify.urls])
            variables += [("NOTIFY_SECRET", text) for address in addresses for text in spellings(address)]
        self._redactor = Redactor(variables)
