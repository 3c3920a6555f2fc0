"""Headless turns: one process for each dispatch, under a wrapper that lets a later engine adopt it."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import psutil

from adapters.agents.contract import (
    AgentState,
    Context,
    Delivery,
    Dispatch,
    Fault,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.support.failures import is_half_installed
from adapters.agents.support.lenient_json import Json, decoded
from adapters.agents.support.texts import last_lines, whole_line
from adapters.process import wrapper_pool
from adapters.process.commands import Finished, python_module, run
from adapters.process.ending import GRACE_SECONDS, end_family
from adapters.process.identity import exited, runs_with

log = logging.getLogger(__name__)

KEPT_TURNS = 3
# In a confined turn's folder: its stand-in for git, and what there was to say when that was settled.
_SCRATCH = "sandbox"
_NOTICES = "notices"
# How starting a program fails while it updates itself.
_BEING_REPLACED = (errno.ENOENT, errno.ETXTBSY, errno.ENOEXEC, errno.EACCES)

# Set if cw was started from an agent's shell. They would make a new turn look like part of that conversation.
_PARENT_AGENT_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
)


@dataclass(frozen=True)
class Launch:
    """How to start one turn."""

    argv: Sequence[str]
    stdin: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    timeout: float | None = None
    last_events: Sequence[str] = ()
    """The `type`s of JSON line after which the program should exit. It is ended if it is still there after `linger`."""
    linger: float = 10
    jobs_event: str = ""
    """The `subtype` of the JSON line that lists the program's background jobs as `tasks`, each with a `task_id`."""
    job_wait: float = 0
    """How long after a last event each background job may keep the program from exiting."""
    resume_event: str = ""
    """The `subtype` of the JSON line with which it continues after a last event."""
    state: AgentState = field(default_factory=AgentState)
    """Used only if the turn is confined."""


@dataclass(frozen=True)
class Turn:
    id: str
    folder: Path
    running: bool
    exit_code: int | None = None
    ended_by: Literal["timeout", "stop", "lingering", "not-started", "lost"] | None = None
    error: str = ""
    error_number: int | None = None
    jobs: Sequence[Json] = ()
    """The background jobs that were ended with it."""

    @property
    def output(self) -> Path:
        return self.folder / "stdout"

    @property
    def stdout(self) -> str:
        return self._read("stdout")

    @property
    def stderr(self) -> str:
        return self._read("stderr")

    @property
    def began_at(self) -> float:
        return (self.folder / "claim").stat().st_mtime

    @property
    def active_at(self) -> float:
        paths = (self.folder / name for name in ("claim", "stdout", "stderr"))
        return max((path.stat().st_mtime for path in paths if path.exists()), default=0)

    @property
    def found_no_program(self) -> bool:
        """A launcher started, but what it launches is not in place."""
        failed_at_once = self.ended_by is None and bool(self.exit_code) and not self.stdout.strip()
        return failed_at_once and is_half_installed(self.stderr)

    def events(self) -> Iterator[Json]:
        """The lines of stdout that are JSON objects."""
        events = (decoded(line) for line in self.stdout.split("\n"))
        return (event for event in events if event)

    def showing(self, observation: Observation) -> Observation:
        """Adds what the turn itself proves: that the dispatch was seen, the last sign of life, and the output."""
        return replace(
            observation,
            seen=True,
            turn=observation.turn or self.id,
            active_at=max(self.active_at, observation.active_at or 0),
            output=self.output,
            notice=" ".join([observation.notice, *self._read(_NOTICES).splitlines()]).strip(),
        )

    def how_it_ended(self, said: str = "") -> str:
        """The cause, followed by the agent's own words: `said`, or else the end of its standard error."""
        causes = {
            "timeout": "the turn ran past its time limit and was ended",
            "stop": "the turn was stopped",
            "lost": "the turn's process was killed",
            "not-started": f"the agent's program did not start: {self.error}",
        }
        cause = causes.get(self.ended_by or "", f"the agent exited with code {self.exit_code}")
        message = whole_line(said) or last_lines(self.stderr)
        return f"{cause}: {message}" if message else cause

    def _read(self, name: str) -> str:
        try:
            return (self.folder / name).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return ""


def program_missing(turn: Turn) -> Observation:
    return turn.showing(Observation(State.ERROR, fault=Fault.PROGRAM_MISSING, detail=turn.how_it_ended()))


def turn_environment(context: Context, extra: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _PARENT_AGENT_VARIABLES}
    return {**inherited, "PWD": str(context.cwd), **extra, **context.env}


async def confined_argv(
    context: Context, argv: Sequence[str], env: Mapping[str, str], state: AgentState, folder: Path
) -> Sequence[str]:
    """`argv` itself, unless there is a sandbox. Call `settle` on the folder afterwards. Raises `Unavailable`."""
    if context.sandbox is None:
        return argv
    try:
        return await asyncio.to_thread(context.sandbox.confine, argv, {**env, **context.env}, state, folder / _SCRATCH)
    except OSError as error:
        raise Unavailable(f"cw cannot set up the sandbox ({error}). Check disk space and permissions.") from error


async def settle(folder: Path) -> str:
    """After a confined program has ended, brings its commits over. Returns what the owner should know."""
    if not (folder / _SCRATCH).exists():
        return ""
    from adapters.sandbox.visit import is_unsettled, leave

    if not is_unsettled(folder / _SCRATCH):
        return ""
    return "\n".join(await asyncio.to_thread(leave, folder / _SCRATCH))


async def run_beside_turns(context: Context, argv: Sequence[str], env: Mapping[str, str], timeout: float) -> Finished:
    """For a command that may run what the agent wrote. It is confined if the turns are. Raises OSError."""
    folder = context.state_dir / f"command-{os.getpid()}"
    try:
        argv = await confined_argv(context, argv, env, AgentState(), folder)
        return await run(argv, cwd=context.cwd, env={**env, **context.env}, timeout=timeout)
    finally:
        await settle(folder)
        shutil.rmtree(folder, ignore_errors=True)


class Turns:
    """One agent's turns. It wakes the engine when one of them ends."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = context.state_dir / "turns"
        self._followed: dict[str, asyncio.Task[None]] = {}

    async def start(self, dispatch: Dispatch, launch: Launch) -> Delivery:
        """Starting the same dispatch again does nothing, unless its program could not be started."""
        folder = self._root / dispatch.id
        earlier = await self._read_turn(dispatch)
        if earlier and earlier.ended_by != "not-started":
            return Delivery(Outcome.ACCEPTED)
        if earlier:
            shutil.rmtree(folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            argv = await confined_argv(self._context, launch.argv, launch.env, launch.state, folder)
        except Unavailable as error:
            return error.delivery

        job = json.dumps(self._wrapper_job(dispatch, replace(launch, argv=argv), folder)).encode()
        await asyncio.to_thread(wrapper_pool.send_job, wrapper_pool.take_wrapper(), job)
        wrapper_pool.prepare_spare()
        # Not awaited: some disks take a millisecond for each folder, and a confined turn leaves a dozen.
        asyncio.get_running_loop().run_in_executor(None, self._delete_old_turns, folder)

        turn = await self._read_turn(dispatch)
        if turn is None:
            return Delivery(Outcome.RETRYABLE, f"the turn could not be recorded in {self._root}; is the disk full?")
        if turn.ended_by == "not-started":
            return Delivery(Outcome.BLOCKED, turn.how_it_ended(), program_missing=turn.error_number in _BEING_REPLACED)
        return Delivery(Outcome.ACCEPTED)

    async def launched(self, dispatch: Dispatch | None) -> Turn | None:
        """None unless the agent's program was started for this dispatch."""
        if dispatch is None:
            return None
        turn = await self._read_turn(dispatch)
        if turn is None or turn.ended_by == "not-started":
            return None
        return turn

    async def end(self) -> None:
        """Ends whatever turn is running."""
        for folder in self._root.glob("*"):
            claim = _read_json(folder / "claim")
            if claim and not (folder / "exit").exists():
                await _stop_wrapper(claim)
                await asyncio.to_thread(end_family, None, _process_mark(folder.name))
            if claim:
                await self._settle(folder)

    def close(self) -> None:
        for task in self._followed.values():
            task.cancel()
        self._followed.clear()
        wrapper_pool.end_spare()

    def _wrapper_job(self, dispatch: Dispatch, launch: Launch, folder: Path) -> Json:
        """What `adapters/process/wrapper.py` reads from its stdin."""
        cwd = launch.cwd or self._context.cwd
        return {
            "folder": str(folder),
            "argv": list(launch.argv),
            "stdin": launch.stdin,
            "cwd": str(cwd),
            "env": turn_environment(self._context, {**launch.env, "PWD": str(cwd), "CW_DISPATCH": dispatch.id}),
            "timeout": self._context.turn_timeout if launch.timeout is None else launch.timeout,
            "last_events": list(launch.last_events),
            "linger": launch.linger,
            "jobs_event": launch.jobs_event,
            "job_wait": launch.job_wait,
            "resume_event": launch.resume_event,
            "mark": _process_mark(dispatch.id),
            "ender": python_module("adapters.process.ending"),
            "engine": os.getpid(),
            "settler": self._context.sandbox and [*python_module("adapters.sandbox.visit"), str(folder / _SCRATCH)],
        }

    async def _settle(self, folder: Path) -> None:
        notices = "" if self._context.reading_only else await settle(folder)
        if notices:
            (folder / _NOTICES).write_text(notices, encoding="utf-8", errors="replace")

    async def _read_turn(self, dispatch: Dispatch) -> Turn | None:
        """None if no wrapper has claimed this dispatch. A running turn is followed from here on."""
        folder = self._root / dispatch.id
        claim = _read_json(folder / "claim")
        if claim is None:
            return None
        # In this order, because the wrapper writes `exit` and then dies.
        is_alive = _is_wrapper_alive(claim)
        outcome = _read_json(folder / "exit")
        if outcome:
            await self._settle(folder)
            return Turn(dispatch.id, folder, running=False, **outcome)
        if is_alive:
            if dispatch.id not in self._followed:
                self._followed[dispatch.id] = asyncio.create_task(self._wake_at_exit(dispatch.id, claim))
            return Turn(dispatch.id, folder, running=True)
        # The agent may have outlived its wrapper, and the next turn must not run beside it.
        await asyncio.to_thread(end_family, None, _process_mark(dispatch.id))
        await self._settle(folder)
        with contextlib.suppress(OSError):
            (folder / "exit").write_text(json.dumps({"ended_by": "lost"}), encoding="utf-8")
        return Turn(dispatch.id, folder, running=False, ended_by="lost")

    async def _wake_at_exit(self, dispatch_id: str, claim: Json) -> None:
        try:
            await _wait_for_wrapper(claim)
        except Exception:  # a turn that nobody follows would hold the agent for hours
            log.exception("Cannot wait for a turn's end; looking again in a second.")
            await asyncio.sleep(1)
        wrapper_pool.reap()
        del self._followed[dispatch_id]
        self._context.wake()

    def _delete_old_turns(self, keep: Path) -> None:
        with contextlib.suppress(FileNotFoundError):  # the call for the turn before is still at work
            others = [folder for folder in self._root.iterdir() if folder != keep]
            others.sort(key=lambda folder: folder.stat().st_mtime)
            for folder in others[:-KEPT_TURNS]:
                shutil.rmtree(folder, ignore_errors=True)


def _process_mark(dispatch_id: str) -> str:
    """What every process of the turn has in its environment."""
    return f"CW_DISPATCH={dispatch_id}"


def _is_wrapper_alive(claim: Json) -> bool:
    return runs_with(claim["pid"], claim["token"])


async def _wait_for_wrapper(claim: Json) -> None:
    await exited(claim["pid"], lambda: _is_wrapper_alive(claim))


async def _stop_wrapper(claim: Json) -> None:
    if not _is_wrapper_alive(claim):
        return
    with contextlib.suppress(psutil.Error, TimeoutError):
        psutil.Process(claim["pid"]).terminate()
        async with asyncio.timeout(3 * GRACE_SECONDS):
            await _wait_for_wrapper(claim)


def _read_json(path: Path) -> Json | None:
    try:
        record: Json = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return record
