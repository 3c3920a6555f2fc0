"""What all the agents of one run share."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from adapters.watch import FileWatcher
from cw_tui.config.loading import Loaded
from cw_tui.config.paths import OwnFiles
from cw_tui.config.secrets import Secrets
from cw_tui.engine.output.copies import Copies
from cw_tui.engine.output.journal import Journal
from cw_tui.engine.run.budget import Budget
from cw_tui.engine.run.request import Request
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Mode


@dataclass
class Shared:
    store: Store
    run: int
    mode: Mode
    request: Request
    loaded: Loaded
    files: OwnFiles
    own_paths: list[str]
    """cw's files in the project, which are nobody's work."""
    log_paths: list[str]
    watcher: FileWatcher
    journal: Journal
    copies: Copies
    budget: Budget
    redact: Secrets
    read_line: Callable[[str], Awaitable[str]] | None
    """Asks at the engine's terminal, where it has one."""
    pause_changed: Callable[[], None]
    is_leaving: bool = False
    sessions: dict[str, str] = field(default_factory=dict)
    """The conversation that each agent is bound to."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    """Wakes the fleet."""

    @property
    def delivers_whips(self) -> bool:
        """Whether the owner's whips are sent with no supervision. A supervising engine holds them to its guards."""
        return self.request.intent == "errand" and self.request.with_whips

    @property
    def project(self) -> Project:
        return self.store.project
