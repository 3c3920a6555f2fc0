"""A child process that speaks JSON-RPC, one message a line. It is a transport for the `acp` package's connection.

The package's own transport trims the environment, leaves stderr unread, buffers a line without limit and ends only
the process itself. This one bounds whatever the child sends, and ends its descendants with it.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from adapters.agents.support.lenient_json import Json, decoded
from adapters.agents.support.texts import last_lines
from adapters.process.commands import DETACHED
from adapters.process.ending import end_family
from adapters.process.identity import exited
from adapters.tail import RECORD_LIMIT

# So much output in a row without one message is a flood.
FLOOD_BYTES, FLOOD_LINES = 128 << 20, 10_000
EXIT_SECONDS = 2.0
_KEPT_ERRORS = 2 << 10


class Peer:
    def __init__(self, process: asyncio.subprocess.Process, mark: str, stray: Callable[[Json], None]) -> None:
        self._process, self._mark, self._stray = process, mark, stray
        self._errors = b""
        self._flooded = False
        self.ended = asyncio.Event()
        self._tasks = [asyncio.create_task(self._drain_errors()), asyncio.create_task(self._clear_up_after_exit())]

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, env: Mapping[str, str], mark: str, stray: Callable[[Json], None]
    ) -> Peer:
        """`mark` (`NAME=value`) goes into its environment. `stray` gets JSON that is no message. Raises OSError."""
        name, _, value = mark.partition("=")
        process = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env={**env, name: value},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            limit=RECORD_LIMIT,
            **DETACHED,
        )
        return cls(process, mark, stray)

    @property
    def pid(self) -> int:
        return self._process.pid

    async def send(self, message: Json) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def receive(self) -> Json | None:
        """None at the end. A line that is no message, or is longer than `RECORD_LIMIT`, is skipped."""
        assert self._process.stdout
        skipped_bytes = skipped_lines = 0
        while skipped_bytes < FLOOD_BYTES and skipped_lines < FLOOD_LINES:
            # Reading what is buffered does not yield, and the other agents must go on.
            await asyncio.sleep(0)
            try:
                line = await self._process.stdout.readline()
            except ValueError:
                skipped_bytes += RECORD_LIMIT
                continue
            if not line:
                break
            message = decoded(line)
            if isinstance(message.get("method"), str) or ("id" in message and message.keys() & {"result", "error"}):
                if not isinstance(message.get("error", {}), dict):
                    message["error"] = {"message": str(message["error"])}
                return message
            self._stray(message)
            skipped_bytes, skipped_lines = skipped_bytes + len(line), skipped_lines + 1
        else:
            self._flooded = True
        self.ended.set()
        return None

    async def close(self) -> None:
        """The end of its input is an agent's sign to leave."""
        assert self._process.stdin
        self.ended.set()
        self._process.stdin.close()

    async def end(self) -> None:
        """Ends whatever has not left soon after `close`."""
        assert self._process.stdout
        await self.close()
        try:
            await asyncio.wait(self._tasks, timeout=0 if self._flooded else EXIT_SECONDS)
        finally:
            await asyncio.to_thread(end_family, self.pid if self._process.returncode is None else None, self._mark)
            # asyncio keeps a pipe open until it has been read to its end.
            with contextlib.suppress(TimeoutError, RuntimeError):
                async with asyncio.timeout(EXIT_SECONDS):
                    while await self._process.stdout.read(1 << 20):
                        pass
                    await self._process.wait()
            for task in self._tasks:
                task.cancel()

    def cause(self) -> str:
        """Why the connection ended. Ask after `end`."""
        if self._flooded:
            return "the agent floods its output with text that is not JSON-RPC, and was ended"
        said = last_lines(self._errors.decode(errors="replace"))
        return ": ".join(filter(None, [f"the agent's process ended with code {self._process.returncode}", said]))

    async def _drain_errors(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(1 << 20):
            self._errors = (self._errors + chunk[-_KEPT_ERRORS:])[-_KEPT_ERRORS:]
            await asyncio.sleep(0)

    async def _clear_up_after_exit(self) -> None:
        # A command that it left running would hold the pipes open, and its death would go unnoticed.
        await exited(self.pid, lambda: self._process.returncode is None)
        await asyncio.to_thread(end_family, None, self._mark)
