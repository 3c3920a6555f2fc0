"""Handing a wake to a script: on standard output for `wait`, or to a command for `watch`."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable

from adapters.process.commands import run
from adapters.process.ending import end_family
from adapters.room.wire import Json
from adapters.tables import write_duration
from adapters.text import one_line, plain
from cw_tui.rooms.handler import HandlerError, ListenerOptions, WakeHandler
from cw_tui.rooms.seats import Seat
from cw_tui.rooms.wakes import Wake, Wakes
from cw_tui.store.database import to_json

OUTPUT_LIMIT = 256 << 10


def payload(seat: Seat, wake: Wake) -> Json:
    """In the reference client's shape, so that its scripts keep working."""
    message_events = [{"kind": "message", "sequence": message["sequence"]} for message in wake.messages]
    return {
        "wake_id": wake.id,
        "room_id": seat.room_id,
        "member_id": seat.id,
        "trigger": wake.fired[0],
        "fired": wake.fired,
        "from": wake.after,
        "through": wake.through,
        "messages": wake.messages,
        "events": [*message_events, *wake.events],
    }


class PrintHandler(WakeHandler):
    mode = "wait"

    def __init__(self, wakes: Wakes, show: Callable[[Json], None], *, acks: bool) -> None:
        self._wakes = wakes
        self._show = show
        self.acks = acks
        self.printed = False

    async def handle(self, wake: Wake) -> None:
        self._show(payload(self._wakes.seat, wake))
        self.printed = True
        self._wakes.update(wake, status="accepted", accepted_at=wake.accepted_at or time.time())


class CommandHandler(WakeHandler):
    mode = "watch"

    def __init__(self, wakes: Wakes, command: str, options: ListenerOptions, *, replies: bool) -> None:
        self._wakes = wakes
        self._command = command
        self._replies = replies
        self._cwd = options.cwd
        self._timeout = options.settings.turn_timeout
        self._runs_per_hour = options.settings.runs_per_hour
        self._secrets = options.secrets
        self._secrets.include_command(command)

    def hourly_budget(self, wake: Wake) -> int | None:
        return self._runs_per_hour if wake.messages else None

    async def handle(self, wake: Wake) -> str | None:
        if wake.status == "running":  # a killed listener's command may still run, and nobody can read its result
            await asyncio.to_thread(end_family, None, f"SHAREDNET_WAKE_ID={wake.id}")
        self._wakes.update(wake, status="running", accepted_at=wake.accepted_at or time.time())
        seat = self._wakes.seat
        try:
            result = await run(
                self._command,
                timeout=self._timeout,
                cwd=self._cwd,
                env=_environment(seat, wake),
                stdin=to_json(payload(seat, wake)) + "\n",
                limit=OUTPUT_LIMIT,
            )
        except OSError as error:
            raise HandlerError(f"the command did not start ({error.strerror})") from None
        self._secrets.refresh()
        stderr = self._secrets(plain(result.stderr))
        self._print_output(result.stdout, stderr)
        if result.exit_code is None:
            raise HandlerError(f"the command ran for over {write_duration(self._timeout)} (room.turn_timeout)")
        if not result.ok:
            raise HandlerError(_exit_message(result.exit_code, stderr))
        return result.stdout if self._replies else None

    def _print_output(self, stdout: str, masked_stderr: str) -> None:
        with contextlib.suppress(OSError):  # the work is done, even if nobody reads about it
            print(masked_stderr, end="", file=sys.stderr, flush=True)
            if not self._replies:
                print(self._secrets(plain(stdout)), end="", flush=True)


def _environment(seat: Seat, wake: Wake) -> dict[str, str]:
    return {
        "SHAREDNET_ROOM_ID": seat.room_id,
        "SHAREDNET_MEMBER_ID": seat.id,
        "SHAREDNET_MESSAGE_COUNT": str(len(wake.messages)),
        "SHAREDNET_LAST_SEQUENCE": str(wake.through),
        "SHAREDNET_WAKE_ID": wake.id,
        "SHAREDNET_FIRED": ",".join(wake.fired),
    }


def _exit_message(exit_code: int, stderr: str) -> str:
    message = f"the command exited with {exit_code}"
    end_of_stderr = one_line(stderr[-200:])
    return f"{message} ({end_of_stderr})" if end_of_stderr else message
