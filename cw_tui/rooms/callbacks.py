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
from cw_tui.rooms.listener import Failed, Handler, Options
from cw_tui.rooms.seats import Seat
from cw_tui.rooms.wakes import Wake, Wakes
from cw_tui.store.database import to_json

OUTPUT_LIMIT = 256 << 10


def payload(seat: Seat, wake: Wake) -> Json:
    """In the reference client's shape, so that its scripts keep working."""
    return {
        "wake_id": wake.id,
        "room_id": seat.room_id,
        "member_id": seat.id,
        "trigger": wake.fired[0],
        "fired": wake.fired,
        "from": wake.after,
        "through": wake.through,
        "messages": wake.messages,
        "events": [*({"kind": "message", "sequence": message["sequence"]} for message in wake.messages), *wake.events],
    }


class Printer(Handler):
    mode = "wait"

    def __init__(self, wakes: Wakes, show: Callable[[Json], None], *, acks: bool) -> None:
        self._wakes, self._show, self.acks = wakes, show, acks
        self.printed = False

    async def handle(self, wake: Wake) -> None:
        self._show(payload(self._wakes.seat, wake))
        self.printed = True
        self._wakes.update(wake, status="accepted", accepted_at=wake.accepted_at or time.time())


class Command(Handler):
    mode = "watch"

    def __init__(self, wakes: Wakes, command: str, options: Options, *, replies: bool) -> None:
        self._wakes, self._command, self._replies, self._cwd = wakes, command, replies, options.cwd
        self._secrets = options.secrets
        self._secrets.include_command(command)
        self._timeout, self._per_hour = options.settings.turn_timeout, options.settings.runs_per_hour

    def budget_for(self, wake: Wake) -> int | None:
        return self._per_hour if wake.messages else None

    async def handle(self, wake: Wake) -> str | None:
        seat = self._wakes.seat
        if wake.status == "running":  # a killed listener's run may be going on, and nobody can read its result
            await asyncio.to_thread(end_family, None, f"SHAREDNET_WAKE_ID={wake.id}")
        self._wakes.update(wake, status="running", accepted_at=wake.accepted_at or time.time())
        facts = {
            "ROOM_ID": seat.room_id,
            "MEMBER_ID": seat.id,
            "MESSAGE_COUNT": len(wake.messages),
            "LAST_SEQUENCE": wake.through,
            "WAKE_ID": wake.id,
            "FIRED": ",".join(wake.fired),
        }
        env = {f"SHAREDNET_{name}": str(value) for name, value in facts.items()}
        line = to_json(payload(seat, wake)) + "\n"
        try:
            result = await run(
                self._command, timeout=self._timeout, cwd=self._cwd, env=env, stdin=line, limit=OUTPUT_LIMIT
            )
        except OSError as error:
            raise Failed(f"the command did not start ({error.strerror})") from None
        self._secrets.refresh()
        errors = self._secrets(plain(result.stderr))
        with contextlib.suppress(OSError):  # the work is done, even if nobody reads about it
            print(errors, end="", file=sys.stderr, flush=True)
            if not self._replies:
                print(self._secrets(plain(result.stdout)), end="", flush=True)
        if result.exit_code is None:
            raise Failed(f"the command ran for over {write_duration(self._timeout)} (room.turn_timeout)")
        if not result.ok:
            last_words = one_line(errors[-200:])
            raise Failed(f"the command exited with {result.exit_code}" + (f" ({last_words})" if last_words else ""))
        return result.stdout if self._replies else None
