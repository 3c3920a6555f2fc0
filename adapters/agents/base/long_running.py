"""An agent that stays running between whips, as a child of the engine, and is spoken to over its pipes.

Such a turn cannot outlive the engine. What is known of it is kept in the agent's memory, so that the next engine
resumes the conversation and sends the same dispatch again only if the agent never showed any sign of having it.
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

from adapters.agents.base.joinable import Joinable
from adapters.agents.contract import (
    STOPPED,
    Agent,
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
from adapters.agents.support.binding import choose_session
from adapters.agents.support.failures import is_half_installed
from adapters.agents.support.jsonrpc_child import Peer
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import whole_line
from adapters.agents.turns import turn_environment
from adapters.process.ending import end_family

CANCEL_SECONDS = 5.0
# How long an agent's own store may lag behind what it says on the pipe.
STORE_SECONDS = 3.0
OUTPUT_CAP = 4 << 20
_KEPT = ("state", "fault", "detail", "answer", "denied", "until")


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    start_timeout: float


class NotResumed(Exception):
    def __init__(self, reason: str, fault: Fault = Fault.SESSION_LOST) -> None:
        super().__init__(reason)
        self.fault = fault


class Resident(Agent):
    def __init__(self, context: Context, records: Agent | None) -> None:
        """`records` is the adapter that reads this agent's own store, where cw has one. It shares the context."""
        super().__init__(context)
        self._records = records
        self.reports = records.reports if records else "nothing"
        self._peer: Peer | None = None
        self._turn: asyncio.Task[None] | None = None
        self._progress = Observation(State.WORKING)
        self._stopped_because = ""
        self._limited_until = 0.0
        self._output = context.state_dir / "output.txt"

    @abstractmethod
    def _program(self) -> Program:
        """Raises `Unavailable`."""

    @abstractmethod
    async def _open(self, peer: Peer) -> None:
        """Greets the agent, and resumes the session or makes one. Raises `NotResumed`."""

    @abstractmethod
    async def _prompt(self, dispatch: Dispatch) -> Observation:
        """Runs one turn to its end."""

    @abstractmethod
    async def _hang_up(self) -> None:
        """Closes the connection that `_open` made."""

    async def _cancel(self) -> bool:
        """Asks the agent to end its turn. False where it has no way to be asked."""
        return False

    def _stray(self, line: Json) -> None:
        """A line of the agent's output that is no message."""

    def _usage(self) -> Usage | None:
        return None

    async def connect(self) -> None:
        self._program()
        # In a rehearsal, that process belongs to the engine that is running.
        if (left := self.context.memory.get("peer")) and not self._peer and not self.context.reading_only:
            await asyncio.to_thread(end_family, None, left)
        if "session" in self.context.memory:
            return
        wanted = self.context.session
        if self._records and wanted != "new":
            chosen = choose_session(replace(self.context, join=False), await self._records.sessions())
            self.session = chosen.id if chosen else None
        elif isinstance(wanted, str):
            # The protocol does not tell whether a conversation is open elsewhere, so none is picked on a guess.
            self.session = None if wanted in ("latest", "new") else wanted
        else:
            raise Unavailable('This agent\'s conversations cannot be searched. Set agent.session to an id, or "new".')

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if self._turn and self._turn.done() and not self._turn.cancelled():
            self._turn.result()  # a fault of cw's own must not pass for a whip that went astray
        recorded = await self._recorded(dispatch)
        turn = self.context.memory.get("turn", {})
        ours = dispatch is not None and turn.get("id") == dispatch.id
        seen = ours and (turn["seen"] or bool(recorded and recorded.seen))
        if self._turn and not self._turn.done():
            now, seen = self._progress, ours
        elif recorded and recorded.pid and recorded.state not in STOPPED:
            now = recorded
        elif seen and (ended := turn.get("ended")):
            now = Observation(
                **ended | {"state": State(ended["state"]), "fault": ended["fault"] and Fault(ended["fault"])}
            )
        elif seen:
            now = Observation(State.ERROR, fault=Fault.PASSING, detail="the turn was cut off when cw's engine stopped")
        else:
            now = Observation(State.IDLE, answer=recorded.answer if recorded else "")
        usage = recorded.usage if recorded else self._usage()
        if not (dispatch and seen):
            return replace(now, usage=usage)
        active_at = self._output.stat().st_mtime if self._output.exists() else None
        now = replace(now, turn=dispatch.id, last_user_message=dispatch.text, active_at=active_at, output=self._output)
        return replace(now, seen=True, usage=usage)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        now = await self.observe(dispatch)
        if now.seen:
            return Delivery(Outcome.ACCEPTED)
        if now.state is not State.IDLE:
            return Delivery(Outcome.RETRYABLE, "the agent is still working")
        recorded = await self._recorded(None)
        if recorded and recorded.pid not in (None, self._peer and self._peer.pid):
            return Delivery(Outcome.RETRYABLE, f"another program (pid {recorded.pid}) has the conversation open")
        self.context.state_dir.mkdir(parents=True, exist_ok=True)
        self._output.write_bytes(b"")
        try:
            if dispatch.is_mention and isinstance(self._records, Joinable):
                await self._records.require_no_leftover_rights()
            await self._start()
        except Unavailable as fault:
            return fault.delivery
        except NotResumed as refusal:
            self._finish(dispatch, Observation(State.ERROR, fault=refusal.fault, detail=whole_line(str(refusal))))
            return Delivery(Outcome.ACCEPTED)
        self.context.memory["turn"] = {"id": dispatch.id, "seen": False}
        self._progress, self._stopped_because, self._limited_until = Observation(State.WORKING), "", 0.0
        self._turn = asyncio.create_task(self._run(dispatch))
        self._turn.add_done_callback(lambda _: self.context.wake())
        return Delivery(Outcome.ACCEPTED)

    async def replace_session(self) -> bool:
        await self._stop_peer()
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
        await self._stop_peer()
        if self._records:
            await self._records.close()

    def _heard(self, shown: str = "") -> None:
        """The agent has the dispatch. `shown` is added to the output that the panel shows."""
        if not (turn := self.context.memory.get("turn", {"seen": True}))["seen"]:
            self.context.memory["turn"] = turn | {"seen": True}
        if self._progress.state is not State.WORKING:
            self._progress = Observation(State.WORKING)
            self.context.wake()
        if shown:
            with contextlib.suppress(OSError), self._output.open("ab") as file:
                if file.tell() > OUTPUT_CAP:
                    file.truncate(0)
                file.write(shown[-OUTPUT_CAP:].encode(errors="replace"))

    def _waits(self, now: Observation) -> None:
        """The agent waits to try its model again."""
        self._progress, self._limited_until = now, now.until or self._limited_until
        self.context.wake()

    async def _start(self) -> None:
        if self._peer and not self._peer.ended.is_set():
            return
        await self._stop_peer()
        program = self._program()
        # In a thread, since it takes a second. The package logs a traceback for each message that it drops.
        await asyncio.to_thread(importlib.import_module, "acp")
        logging.getLogger("acp").setLevel(logging.CRITICAL)
        from acp import RequestError

        self.context.memory["peer"] = mark = f"CW_PEER={uuid.uuid4().hex}"
        env = turn_environment(self.context, {**program.env, "PWD": str(program.cwd)})
        name, opened = " ".join([Path(program.argv[0]).name, *program.argv[1:]]), False
        try:
            self._peer = peer = await Peer.start(program.argv, program.cwd, env, mark, self._stray)
        except OSError as error:
            raise ProgramMissing(f"`{name}` does not start ({error}). Check agent.options.") from error
        try:
            async with asyncio.timeout(program.start_timeout or None):
                await self._open(peer)
            opened = True
        except TimeoutError as error:
            remedy = "Check that it speaks this protocol, or raise agent.options.start_timeout."
            raise Unavailable(f"`{name}` gave no answer in {program.start_timeout:g} s. {remedy}") from error
        except ConnectionError as error:
            await self._stop_peer()
            kind = ProgramMissing if is_half_installed(peer.cause()) else Unavailable
            raise kind(f"`{name}` does not start: {peer.cause()}. Run it by hand to see why.") from error
        except (RequestError, ValueError) as error:
            raise Unavailable(f"`{name}` does not start a conversation: {whole_line(str(error))}") from error
        finally:
            if not opened:
                await self._stop_peer()

    async def _run(self, dispatch: Dispatch) -> None:
        peer, prompt = self._peer, asyncio.create_task(self._prompt(dispatch))
        assert peer
        try:
            limit = left = self.context.turn_timeout
            while not (await asyncio.wait([prompt], timeout=left or None))[0]:
                # Waiting out a usage limit is no part of the turn's time.
                if (left := self._limited_until + limit - time.time()) <= 0:
                    await self._interrupt(prompt, "the turn ran past its time limit and was ended")
                    break
            ended = await prompt
            if not self._stopped_because:
                ended = await self._explained(ended, dispatch)
        except ConnectionError:
            await self._stop_peer()
            ended = Observation(State.ERROR, fault=Fault.FAILED, detail=peer.cause())
        finally:
            prompt.cancel()
        if self._stopped_because:
            ended = replace(ended, state=State.ERROR, fault=Fault.FAILED, detail=self._stopped_because)
        self._finish(dispatch, ended)

    async def _interrupt(self, turn: asyncio.Task[object], reason: str) -> None:
        self._stopped_because = reason
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                if await self._cancel():
                    await asyncio.wait([turn])
        # Even after a cancel, since only this ends the commands that the turn has left running.
        await self._stop_peer()

    async def _explained(self, ended: Observation, dispatch: Dispatch) -> Observation:
        """The store has what the pipe leaves out: an error's status, and the last step's tokens."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STORE_SECONDS):
                while recorded := await self._recorded(dispatch):
                    if recorded.seen and recorded.state in (State.ERROR, State.LIMITED) and ended.fault is Fault.FAILED:
                        return replace(ended, state=recorded.state, fault=recorded.fault, until=recorded.until)
                    if recorded.seen and recorded.state in STOPPED:
                        break
                    await asyncio.sleep(0.05)
        return ended

    async def _recorded(self, dispatch: Dispatch | None) -> Observation | None:
        with contextlib.suppress(Unavailable):
            return await self._records.observe(dispatch) if self._records and self.session else None
        return None

    def _finish(self, dispatch: Dispatch, ended: Observation) -> None:
        kept = {name: getattr(ended, name) for name in _KEPT}
        self.context.memory["turn"] = {"id": dispatch.id, "seen": True, "ended": kept}
        self.context.wake()

    async def _stop_peer(self) -> None:
        peer, self._peer = self._peer, None
        if peer:
            await self._hang_up()
            await peer.end()


def reading(context: Context, options: Mapping[str, object], cwd: Path) -> Context:
    """The context for a resident's `records`."""
    return replace(context, options=options, cwd=cwd, channel="headless", join=False)
