"""The `[room]` table."""

from __future__ import annotations

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field

from adapters.room.wire import is_id
from adapters.tables import Duration, Table


def sender_id(given: str) -> str:
    if not is_id("i", given):
        raise ValueError(
            f"{given!r} is not a sender id such as i_Ab12Cd34Ef. Anyone can take a name, "
            "so use the ids that `cw room whoami` lists"
        )
    return given


def time_zone(given: str) -> str:
    try:
        ZoneInfo(given)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'{given!r} is not a time zone; write one such as "UTC" or "Europe/Berlin"') from None
    return given


class RoomSettings(Table):
    allow: list[Annotated[str, AfterValidator(sender_id)]] = []
    """The ids of the senders whose messages `cw room serve` hands to the agent."""
    turns_per_hour: int = Field(30, ge=1)
    """The most agent turns of one seat that are waiting, running, or ended under an hour ago. Further mentions wait."""
    runs_per_hour: int = Field(600, ge=1)
    """The same for the command of `cw room watch`, counting the runs that carry messages."""
    turn_timeout: Annotated[Duration, Field(gt=0)] = 20 * 60
    """Limits a mention's turn, unless the agent's own limit is shorter, and each run of a `watch` or `check`."""
    max_tries: int = Field(3, ge=1)
    """How often a message is tried before it is set aside."""
    max_backlog: int = Field(20, ge=1)
    """The most mentions in the agent's queue. The rest wait in the Room."""
    timezone: Annotated[str, AfterValidator(time_zone)] = "UTC"
    """The time zone of the triggers `at` and `cron`."""
    poll_interval: Annotated[Duration, Field(gt=0)] = 30
    """How often a listener checks whether the Room was closed and, with push, looks for messages that it missed."""
