"""An agent that stays running between whips, as a child of the engine, and talks over its pipes.

Such a turn cannot outlive the engine. What is known of it is kept in `memory["turn"]`. So the next engine continues
the conversation, and sends the same dispatch again only if the agent never showed any sign of having received it.

A confined one is started anew for each turn, since git's stand-in in the sandbox is settled only once it has ended.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import logging
import time
import uuid
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.agents.base.joinable import JoinableAgent
from adapters.agents.contract import (
    STOPPED,
    Agent,
    AgentState,
    Context,
    Delivery,
    Dispatch,
    Fault,
    Observation,
    Outcome,
    ProgramMissing,
    State,
    Unavailable,
    Usage,
)
from adapters.agents.support.binding import choose_session, named_session
from adapters.agents.support.failures import is_half_installed
from adapters.agents.support.jsonrpc_child import JsonRpcChild
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import whole_line
from adapters.agents.turns import confined_argv, settle, turn_environment
from adapters.process.ending import end_family

CANCEL_SECONDS = 5.0
# How long an agent's own store may lag behind what it says on the pipe.
STORE_SECONDS = 3.0
OUTPUT_CAP = 4 << 20
TOOL_MARK = "> "
"""Begins a tool call's line in the output."""
_STORED_FIELDS = ("state", "fault", "detail", "answer", "denied", "until", "notice")


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    start_timeout: float

    @property
    def label(self) -> str:
        """The command as error messages show it."""
        return " ".join([Path(self.argv[0]).name, *self.argv[1:]])


class NotResumed(Exception):
    def __init__(self, reason: str, fault: Fault = Fault.SESSION_LOST) -> None:
        super().__init__(reason)
        self.fault = fault


class LongRunningAgent(Agent):
    def __init__(self, context: Context, records: Agent | None) -> None:
        """`records` is the adapter that reads this agent's own store, where cw has one. It shares the context."""
        super().__init__(context)
        self._records = records
        self.reports = records.reports if records else "nothing"
        self._child: JsonRpcChild | None = None
        self._turn: asyncio.Task[None] | None = None
        self._progress = Observation(State.WORKING)
        self._stopped_because = ""
        self._limited_until = 0.0
        self._notice = ""
        self._output = context.state_dir / "output.txt"

    @abstractmethod
    def _program(self) -> Program:
        """Raises `Unavailable`."""

    @abstractmethod
    async def _open(self, child: JsonRpcChild) -> None:
        """Does the protocol's handshake, and loads the conversation or starts one. Raises `NotResumed`."""

    @abstractmethod
    async def _prompt(self, dispatch: Dispatch) -> Observation:
        """Runs one turn to its end."""

    @abstractmethod
    async def _disconnect(self) -> None:
        """Closes the connection that `_open` made."""

    async def _cancel(self) -> bool:
        """Asks the agent to end its turn. False where it has no way to be asked."""
        return False

    def _on_other_line(self, line: Json) -> None:
        """Called for a line of the agent's output that is not a JSON-RPC message."""

    def _usage(self) -> Usage | None:
        return None

    def _own_state(self) -> AgentState:
        return self._records.own_state() if isinstance(self._records, JoinableAgent) else AgentState()

    @property
    def can_be_confined(self) -> bool:
        return True

    @property
    def _is_turn_running(self) -> bool:
        return self._turn is not None and not self._turn.done()

    async def connect(self) -> None:
        self._program()  # raises if it is missing
        await self._end_leftover_child()
        if "session" not in self.context.memory:
            self.session = await self._choose_session()

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if self._turn and self._turn.done() and not self._turn.cancelled():
            self._turn.result()  # raises an error of cw's own, which must not pass for a lost whip
        recorded = await self._recorded(dispatch)
        seen = self._was_received(dispatch, recorded)
        now = self._current_state(recorded, seen=seen)
        usage = recorded.usage if recorded else self._usage()
        if dispatch is None or not seen:
            return replace(now, usage=usage)
        return replace(
            now,
            seen=True,
            usage=usage,
            turn=dispatch.id,
            last_user_message=dispatch.text,
            active_at=self._output.stat().st_mtime if self._output.exists() else None,
            output=self._output,
        )

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        now = await self.observe(dispatch)
        if now.seen:
            return Delivery(Outcome.ACCEPTED)
        if now.state is not State.IDLE:
            return Delivery(Outcome.RETRYABLE, "the agent is still working")
        other_pid = await self._other_holder()
        if other_pid is not None:
            return Delivery(Outcome.RETRYABLE, f"another program (pid {other_pid}) has the conversation open")

        self.context.state_dir.mkdir(parents=True, exist_ok=True)
        self._output.write_bytes(b"")
        try:
            if dispatch.is_mention and isinstance(self._records, JoinableAgent):
                await self._records.require_no_leftover_rights()
            await self._ensure_child()
        except Unavailable as error:
            return error.delivery
        except NotResumed as error:
            self._store_ending(dispatch, Observation(State.ERROR, fault=error.fault, detail=whole_line(str(error))))
            return Delivery(Outcome.ACCEPTED)
        self._start_turn(dispatch)
        return Delivery(Outcome.ACCEPTED)

    @classmethod
    def read_action(cls, file: Path, session: str | None) -> str:
        return f"\n{super().read_action(file, session)}".replace(f"\n{TOOL_MARK}", "\n")

    async def replace_session(self) -> bool:
        await self._stop_child()
        self.session = None
        return True

    async def end_turn(self) -> None:
        if self._turn and not self._turn.done():
            await self._interrupt(self._turn, "the turn was stopped")
            await asyncio.wait([self._turn])

    async def close(self) -> None:
        if self._turn:
            self._turn.cancel()
            await asyncio.wait([self._turn])
        await self._stop_child()
        if self._records:
            await self._records.close()

    def _record_activity(self, shown: str = "") -> None:
        """Records that the agent has the dispatch and is working. `shown` is added to the panel's output."""
        turn = self.context.memory.get("turn")
        if turn and not turn["seen"]:
            self.context.memory["turn"] = turn | {"seen": True}
        if self._progress.state is not State.WORKING:
            self._progress = Observation(State.WORKING)
            self.context.wake()
        if shown:
            with contextlib.suppress(OSError), self._output.open("ab") as file:
                if file.tell() > OUTPUT_CAP:
                    file.truncate(0)
                file.write(shown[-OUTPUT_CAP:].encode(errors="replace"))

    def _record_retry_wait(self, now: Observation) -> None:
        """Records that the agent is waiting to try its model again."""
        self._progress = now
        if now.until:
            self._limited_until = now.until
        self.context.wake()

    async def _end_leftover_child(self) -> None:
        """Ends the child of an earlier engine. In a dry run it belongs to the engine that is running, and stays."""
        mark = self.context.memory.get("peer")
        if mark and not self._child and not self.context.reading_only:
            await asyncio.to_thread(end_family, None, mark)
            await self._settle()

    async def _settle(self) -> None:
        self._notice = await settle(self.context.state_dir) or self._notice

    async def _choose_session(self) -> str | None:
        if self._records and self.context.session != "new":
            chosen = choose_session(replace(self.context, join=False), await self._records.sessions())
            return chosen.id if chosen else None
        if not isinstance(self.context.session, str):
            raise Unavailable('This agent\'s conversations cannot be searched. Set agent.session to an id, or "new".')
        # The protocol does not tell whether a conversation is open elsewhere, so none is picked on a guess.
        return named_session(self.context)

    def _was_received(self, dispatch: Dispatch | None, recorded: Observation | None) -> bool:
        turn = self.context.memory.get("turn", {})
        if dispatch is None or turn.get("id") != dispatch.id:
            return False
        is_in_store = recorded is not None and recorded.seen
        return self._is_turn_running or turn["seen"] or is_in_store

    def _current_state(self, recorded: Observation | None, *, seen: bool) -> Observation:
        if self._is_turn_running:
            return self._progress
        if recorded and recorded.pid and recorded.state not in STOPPED:
            return recorded  # a turn that this engine did not start
        if not seen:
            return Observation(State.IDLE, answer=recorded.answer if recorded else "")
        ending = self.context.memory["turn"].get("ended")
        if ending:
            return _load_ending(ending)
        return Observation(State.ERROR, fault=Fault.PASSING, detail="the turn was cut off when cw's engine stopped")

    async def _other_holder(self) -> int | None:
        """The pid of another program that has the conversation open."""
        recorded = await self._recorded(None)
        own_pid = self._child.pid if self._child else None
        if recorded is None or recorded.pid == own_pid:
            return None
        return recorded.pid

    async def _ensure_child(self) -> None:
        """Starts the agent's program, unless it is running. Raises `Unavailable` or `NotResumed`."""
        if self._child and not self._child.ended.is_set():
            return
        await self._stop_child()
        program = self._program()
        # In a thread, since it takes a second. The package logs a traceback for each message that it drops.
        await asyncio.to_thread(importlib.import_module, "acp")
        logging.getLogger("acp").setLevel(logging.CRITICAL)

        mark = f"CW_PEER={uuid.uuid4().hex}"
        self.context.memory["peer"] = mark
        env = turn_environment(self.context, {**program.env, "PWD": str(program.cwd)})
        argv = await confined_argv(self.context, program.argv, program.env, self._own_state(), self.context.state_dir)
        try:
            self._child = await JsonRpcChild.start(argv, program.cwd, env, mark, self._on_other_line)
        except OSError as error:
            raise ProgramMissing(f"`{program.label}` does not start ({error}). Check agent.options.") from error
        try:
            await self._open_or_explain(self._child, program)
        except BaseException:
            await self._stop_child()
            raise

    async def _open_or_explain(self, child: JsonRpcChild, program: Program) -> None:
        from acp import RequestError

        name = program.label
        try:
            async with asyncio.timeout(program.start_timeout or None):
                await self._open(child)
        except TimeoutError as error:
            remedy = "Check that it speaks this protocol, or raise agent.options.start_timeout."
            raise Unavailable(f"`{name}` gave no answer in {program.start_timeout:g} s. {remedy}") from error
        except ConnectionError as error:
            await self._stop_child()  # the cause is known only after that
            error_type = ProgramMissing if is_half_installed(child.cause()) else Unavailable
            raise error_type(f"`{name}` does not start: {child.cause()}. Run it by hand to see why.") from error
        except (RequestError, ValueError) as error:
            raise Unavailable(f"`{name}` does not start a conversation: {whole_line(str(error))}") from error

    def _start_turn(self, dispatch: Dispatch) -> None:
        self.context.memory["turn"] = {"id": dispatch.id, "seen": False}
        self._progress = Observation(State.WORKING)
        self._stopped_because = ""
        self._limited_until = 0.0
        self._turn = asyncio.create_task(self._run_turn(dispatch))
        self._turn.add_done_callback(lambda _: self.context.wake())

    async def _run_turn(self, dispatch: Dispatch) -> None:
        child = self._child
        assert child
        prompt = asyncio.create_task(self._prompt(dispatch))
        try:
            if not await self._ends_in_time(prompt):
                await self._interrupt(prompt, "the turn ran past its time limit and was ended")
            ended = await prompt
            if not self._stopped_because:
                ended = await self._corrected_by_store(ended, dispatch)
        except ConnectionError:
            await self._stop_child()
            ended = Observation(State.ERROR, fault=Fault.FAILED, detail=child.cause())
        finally:
            prompt.cancel()
        if self._stopped_because:
            ended = replace(ended, state=State.ERROR, fault=Fault.FAILED, detail=self._stopped_because)
        if self.context.sandbox:
            await self._stop_child()
        notice, self._notice = self._notice, ""
        self._store_ending(dispatch, replace(ended, notice=notice))

    async def _ends_in_time(self, prompt: asyncio.Task[Observation]) -> bool:
        limit = self.context.turn_timeout
        seconds_left = limit
        while True:
            done, _ = await asyncio.wait([prompt], timeout=seconds_left or None)
            if done:
                return True
            # The wait for a usage limit to reset does not count as the turn's time.
            seconds_left = self._limited_until + limit - time.time()
            if seconds_left <= 0:
                return False

    async def _interrupt(self, turn: asyncio.Task[object], reason: str) -> None:
        self._stopped_because = reason
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                if await self._cancel():
                    await asyncio.wait([turn])
        # Even after a cancel, since only this ends the commands that the turn has left running.
        await self._stop_child()

    async def _corrected_by_store(self, ended: Observation, dispatch: Dispatch) -> Observation:
        """Waits for the agent's store, which has what the pipe leaves out: an error's status, and the last tokens."""
        recorded = await self._wait_for_recorded_end(dispatch)
        has_no_known_cause = ended.fault is Fault.FAILED
        if has_no_known_cause and recorded and recorded.state in (State.ERROR, State.LIMITED):
            return replace(ended, state=recorded.state, fault=recorded.fault, until=recorded.until)
        return ended

    async def _wait_for_recorded_end(self, dispatch: Dispatch) -> Observation | None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STORE_SECONDS):
                while recorded := await self._recorded(dispatch):
                    if recorded.seen and recorded.state in STOPPED:
                        return recorded
                    await asyncio.sleep(0.05)
        return None

    async def _recorded(self, dispatch: Dispatch | None) -> Observation | None:
        """What the agent's own store says, where cw can read it."""
        if not (self._records and self.session):
            return None
        try:
            return await self._records.observe(dispatch)
        except Unavailable:
            return None

    def _store_ending(self, dispatch: Dispatch, ended: Observation) -> None:
        ending = {name: getattr(ended, name) for name in _STORED_FIELDS}
        self.context.memory["turn"] = {"id": dispatch.id, "seen": True, "ended": ending}
        self.context.wake()

    async def _stop_child(self) -> None:
        child = self._child
        self._child = None
        if child:
            await self._disconnect()
            await child.end()
            await self._settle()


def _load_ending(stored: Json) -> Observation:
    fields = dict(stored)
    fields["state"] = State(stored["state"])
    fields["fault"] = Fault(stored["fault"]) if stored["fault"] else None
    return Observation(**fields)


def records_context(context: Context, options: Mapping[str, object], cwd: Path) -> Context:
    """The context for the adapter that reads a long-running agent's own store."""
    return replace(context, options=options, cwd=cwd, channel="headless", join=False)
