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

# This much output in a row, with no message in it, is a flood.
FLOOD_BYTES = 128 << 20
FLOOD_LINES = 10_000
EXIT_SECONDS = 2.0
_KEPT_STDERR_BYTES = 2 << 10


class JsonRpcChild:
    def __init__(self, process: asyncio.subprocess.Process, mark: str, on_other_line: Callable[[Json], None]) -> None:
        self._process = process
        self._mark = mark
        self._on_other_line = on_other_line
        self._stderr = b""
        self._flooded = False
        self.ended = asyncio.Event()
        self._tasks = [asyncio.create_task(self._read_stderr()), asyncio.create_task(self._end_leftovers())]

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, env: Mapping[str, str], mark: str, on_other_line: Callable[[Json], None]
    ) -> JsonRpcChild:
        """Adds `mark` (`NAME=value`) to its environment. Raises OSError.

        `on_other_line` is called for each line of its output that is not a JSON-RPC message.
        """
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
        return cls(process, mark, on_other_line)

    @property
    def pid(self) -> int:
        return self._process.pid

    async def send(self, message: Json) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def receive(self) -> Json | None:
        """None at the end. A line that is not a message, or is longer than `RECORD_LIMIT`, is skipped."""
        assert self._process.stdout
        skipped_bytes = 0
        skipped_lines = 0
        while skipped_bytes < FLOOD_BYTES and skipped_lines < FLOOD_LINES:
            # Reading buffered data does not yield to the event loop, which the other agents need.
            await asyncio.sleep(0)
            try:
                line = await self._process.stdout.readline()
            except ValueError:
                skipped_bytes += RECORD_LIMIT
                continue
            if not line:
                self.ended.set()
                return None
            message = decoded(line)
            if _is_message(message):
                return _with_error_object(message)
            self._on_other_line(message)
            skipped_bytes += len(line)
            skipped_lines += 1
        self._flooded = True
        self.ended.set()
        return None

    async def close(self) -> None:
        """Closes its input, which tells an agent to exit."""
        assert self._process.stdin
        self.ended.set()
        self._process.stdin.close()

    async def end(self) -> None:
        """Closes its input, and ends it and its descendants unless they exit soon."""
        await self.close()
        try:
            await asyncio.wait(self._tasks, timeout=0 if self._flooded else EXIT_SECONDS)
        finally:
            running_pid = self.pid if self._process.returncode is None else None
            await asyncio.to_thread(end_family, running_pid, self._mark)
            await self._drain_output()
            for task in self._tasks:
                task.cancel()

    def cause(self) -> str:
        """Why the connection ended. Call it after `end`."""
        if self._flooded:
            return "the agent floods its output with text that is not JSON-RPC, and was ended"
        cause = f"the agent's process ended with code {self._process.returncode}"
        stderr = last_lines(self._stderr.decode(errors="replace"))
        return f"{cause}: {stderr}" if stderr else cause

    async def _drain_output(self) -> None:
        """asyncio keeps a pipe open until it has been read to its end."""
        assert self._process.stdout
        with contextlib.suppress(TimeoutError, RuntimeError):
            async with asyncio.timeout(EXIT_SECONDS):
                while await self._process.stdout.read(1 << 20):
                    pass
                await self._process.wait()

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(1 << 20):
            self._stderr = (self._stderr + chunk[-_KEPT_STDERR_BYTES:])[-_KEPT_STDERR_BYTES:]
            await asyncio.sleep(0)

    async def _end_leftovers(self) -> None:
        # A command that it left running would hold the pipes open, and its death would go unnoticed.
        await exited(self.pid, lambda: self._process.returncode is None)
        await asyncio.to_thread(end_family, None, self._mark)


def _is_message(line: Json) -> bool:
    is_call = isinstance(line.get("method"), str)
    is_response = "id" in line and ("result" in line or "error" in line)
    return is_call or is_response


def _with_error_object(message: Json) -> Json:
    """JSON-RPC's `error` is an object, but an agent may send anything there."""
    if isinstance(message.get("error", {}), dict):
        return message
    return {**message, "error": {"message": str(message["error"])}}
