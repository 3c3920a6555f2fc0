"""What a listener hands its wakes to, and the options of both."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from cw_tui.config.room import RoomSettings
from cw_tui.config.secrets import Secrets
from cw_tui.rooms.batch import WakeRules
from cw_tui.rooms.health import Mode
from cw_tui.rooms.reader import PushTarget
from cw_tui.rooms.wakes import Wake


class HandlerError(Exception):
    """One try at a wake has failed. If it is `final`, there is no further try."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


class WakeHandler(ABC):
    """What a wake is handed to."""

    mode: Mode
    capacity = 1
    """How many wakes it takes at once. Never more than its hourly budget."""
    acks = True
    """False leaves each wake open until `cw room ack`."""
    failure_notice: str | None = None
    """What the Room is told about a message that is set aside."""

    @abstractmethod
    async def handle(self, wake: Wake) -> str | None:
        """Returns once the work is done, with the reply if there is one. Raises `HandlerError` or `RoomBlocked`."""

    def hourly_budget(self, wake: Wake) -> int | None:
        """The most turns an hour, if this wake counts as one."""
        return None

    async def run_in_background(self) -> None:  # noqa: B027
        """Runs beside the wakes, for as long as the listener does."""


@dataclass(frozen=True)
class ListenerOptions:
    rules: WakeRules
    settings: RoomSettings
    check_every: float
    rearm: bool
    push: PushTarget | None
    cwd: Path
    """Where the owner's commands run."""
    secrets: Secrets
    give_up_at: float | None = None
