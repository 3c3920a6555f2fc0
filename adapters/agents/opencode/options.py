"""The settings of the `opencode` adapter."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from adapters.tables import Table


def _require_provider(model: str) -> str:
    provider, _, name = model.partition("/")
    if not provider or not name:
        raise ValueError('must be written "provider/model", as `opencode models` lists them')
    return model


class OpencodeOptions(Table):
    auto: bool = False
    """Run headless turns with `--auto`, which approves whatever opencode would ask about."""
    agent: str | None = None
    """The opencode agent, such as `build`. By default, and for a whip typed in tmux, the conversation keeps its own."""
    model: Annotated[str, AfterValidator(_require_provider)] | None = None
    """The model, as `provider/model`. By default, and for a whip typed in tmux, the conversation keeps its own."""
    db_path: str | None = None
    """opencode's database, where it is not in the usual place."""
    server_url: str | None = None
    """A running opencode server. By default cw finds the one that has the conversation open."""
    report_limits: bool = True
    """Load a small plugin into headless turns, without which a wait for a usage limit looks like a slow turn."""
    opencode_bin: str = "opencode"
    """The program to run."""
    env: dict[str, str] = {}
    """Variables for opencode. `OPENCODE_SERVER_PASSWORD` is also used to log in to its server."""
