"""DSH, headless or joined through its web API, a custom command or its window."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.agents.base.joinable import CUT_OFF, Look, died
from adapters.agents.base.served import Served
from adapters.agents.contract import (
    Availability,
    Context,
    Delivery,
    Dispatch,
    NoSession,
    Observation,
    Outcome,
    Session,
    State,
    Unavailable,
)
from adapters.agents.dsh import headless
from adapters.agents.dsh.install import Install, is_early
from adapters.agents.dsh.logs import Log, list_sessions
from adapters.agents.dsh.options import SANDBOX_MODES, DshOptions
from adapters.agents.dsh.service import Service
from adapters.agents.programs import filled, find_program
from adapters.agents.support.binding import require_one_channel, same_path
from adapters.agents.support.lenient_json import text
from adapters.agents.support.listeners import ServerFault
from adapters.agents.turns import Launch, Turn

if TYPE_CHECKING:
    from adapters.agents.dsh.web import Web
    from adapters.channels.desktop.channel import TypingChannel

CANCEL_SECONDS = 15.0
UNFINISHED = (State.WORKING, State.AWAITING_APPROVAL, State.AWAITING_INPUT)


class Dsh(Served):
    Options = DshOptions
    channels = ("headless", "http", "human-sim", "custom")
    reports = "tokens"

    def __init__(self, context: Context) -> None:
        self._options = options = DshOptions.model_validate(dict(context.options))
        super().__init__(context, options.whip if context.channel == "auto" else context.channel)
        self._install = Install(options, context.project)
        self._service = Service(options, self._install.home, insisted=self._wanted_channel == "http")
        self._typing: TypingChannel | None = None
        self._log: Log | None = None
        self._reading = asyncio.Lock()
        self._version: str | None = None

    readable = staticmethod(headless.readable)

    @property
    def rights(self) -> str:
        return self._install.rights

    async def probe(self) -> Availability:
        service = Service(self._options, self._install.home, insisted=self._wanted_channel == "http")
        try:
            installed, web = await asyncio.gather(self._install.probe(), service.reach(None, search=True))
        except Unavailable as fault:
            return Availability(False, detail=str(fault))
        finally:
            await service.close()
        window = self._options.human_sim.window_match.model_fields_set
        ready = {"headless": installed.usable, "http": web, "human-sim": window, "custom": self._options.command}
        channels = tuple(name for name in self.channels if ready[name])
        return Availability(bool(channels), installed.version, channels, installed.detail or str(service.fault or ""))

    async def sessions(self) -> list[Session]:
        return await asyncio.to_thread(list_sessions, self._install.home)

    async def connect(self) -> None:
        require_one_channel(self.context, self._options.whip)
        if self._wanted_channel == "human-sim" and not self.context.reading_only:
            from adapters.channels.desktop.channel import TypingChannel

            self._typing = TypingChannel(self.context, self._options.human_sim)
            await self._typing.connect()
        await super().connect()

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        return (self._typing and self._typing.skipping(dispatch)) or await super().observe(dispatch)

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        """A prompt does not release a question, so the waiting turn is cancelled and the answer opens the next."""
        if (await self._look(dispatch)).observation.seen:
            return Delivery(Outcome.ACCEPTED)
        return await self.deliver(dispatch) if await self._cancel(State.AWAITING_INPUT) else None

    async def settle_approval(self, *, approve: bool) -> bool:
        return not approve and await self._cancel(State.AWAITING_APPROVAL)

    async def require_no_leftover_rights(self) -> None:
        """A conversation keeps the sandbox that it began with, and DSH has no flag to change that."""
        log = await self._read()
        kept = await asyncio.to_thread(log.sandbox_mode) if log else ""
        granted = self._install.sandbox_mode
        if {kept, granted} <= set(SANDBOX_MODES) and SANDBOX_MODES.index(kept) > SANDBOX_MODES.index(granted):
            raise Unavailable(
                f'DSH would resume this conversation as "{kept}", and a mention may have only "{granted}". '
                f'Serve the Room with --session new, or set agent.options.permission_mode = "{kept}".'
            )

    async def close(self) -> None:
        await super().close()
        await self._service.close()

    async def _check_way_in(self, look: Look) -> None:
        log = await self._read()
        if self._wanted_channel == "custom":
            self._custom_launch("")
        elif self._wanted_channel == "human-sim":
            if not log:
                raise NoSession(f"DSH has no conversation in {self.context.cwd} to type into. Begin one in its window.")
        elif self._service.fault and (look.open or self._wanted_channel == "http"):
            raise Unavailable(str(self._service.fault))
        elif not look.open:
            self._install.argv()
            if log and not await self._resumable(log):
                if self.context.session != "latest":
                    raise Unavailable(
                        f"DSH cannot resume {log.id} headless, since it comes from its web interface or another "
                        'version. Start `dsh web`, or set agent.adapter = "dsh-jsonrpc".'
                    )
                self.session = None

    async def _read(self) -> Log | None:
        async with self._reading:
            if not self.session:
                self._log = None
            elif self._log is None or self._log.id != self.session:
                self._log = Log(self._install.home, self.session, self.context.memory.get("starts"))
            if log := self._log:
                await asyncio.to_thread(log.read)
                if log.starts != self.context.memory.get("starts"):
                    self.context.memory["starts"] = dict(log.starts)
            return log

    async def _look(self, dispatch: Dispatch | None) -> Look:
        log = await self._read()
        holder = log.holder if log else None
        if log and not holder and log.conversation.running:
            await self._read()  # it may have ended its turn and left between those two looks
        self._following.files(log.watched if log else ())
        served = await self._web(holder) is not None
        pid = holder or (self._service.pid if served else None)
        self._following.processes([pid] if pid else ())
        is_open = bool(holder) or served or self._wanted_channel == "human-sim"
        if self._wanted_channel == "auto":
            self._channel = "http" if is_open else "headless"
        if log is None:
            return Look(Observation(State.IDLE), is_open)
        now = replace(log.observation(dispatch), pid=pid)
        if not log.exists:
            # The web service writes a new session's log only at its first prompt.
            now = replace(now, look_again=0.2) if is_open else replace(now, state=State.GONE)
        elif now.state in UNFINISHED and not holder:
            now = self._without_holder(now, log, is_open=is_open)
        elif now.state is State.INTERRUPTED and self.context.memory.get("cancelled") == [log.id, now.turn]:
            now = replace(now, state=State.IDLE)
        elif now.state is State.IDLE and holder and log.subagent_running:
            now = replace(now, state=State.WORKING, detail="a subagent is still working")
        typed = bool(dispatch and self._typing and self._typing.entered(dispatch))
        return Look(replace(now, queued=not now.seen and (typed or (now.queued and bool(holder)))), is_open)

    def _without_holder(self, now: Observation, log: Log, *, is_open: bool) -> Observation:
        if not log.has_lock:
            detail = "this DSH keeps no lock file, so cw cannot tell a running turn from a dead one"
            return now if is_open else replace(now, state=State.UNKNOWN, detail=detail)
        gone = replace(now, state=State.GONE, detail=CUT_OFF)
        if not is_open:
            return gone
        return died(now, gone.detail) if now.seen else replace(now, state=State.IDLE, detail="")

    async def _web(self, holder: int | None) -> Web | None:
        """The web service, where it answers and is the way to this conversation."""
        # A conversation that cw runs headless stays so until somebody opens it.
        own = "bound by" in self.context.memory and not holder
        if not self._may_join or self._wanted_channel not in ("auto", "http") or own:
            return None
        return await self._service.reach(holder, search=bool(self.session) or self._wanted_channel == "http")

    async def _cancel(self, waiting: State) -> bool:
        now = (await self._look(None)).observation
        if now.state is not waiting or not self._log or not (web := await self._web(self._log.holder)):
            return False
        self.context.memory["cancelled"] = [self._log.id, now.turn]
        with contextlib.suppress(ServerFault, TimeoutError):
            await web.cancel(self._log.id)
            async with asyncio.timeout(CANCEL_SECONDS):
                while (await self._look(None)).observation.state in UNFINISHED:
                    await asyncio.sleep(0.05)
            return True
        return False

    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        if opened := headless.opened_session(turn):
            return opened
        if turn.running or (self._wanted_channel != "custom" and not is_early(await self._installed_version())):
            return None
        # Neither a custom command nor an early DSH says which conversation it wrote to.
        for session in [s for s in await self.sessions() if same_path(s.cwd, self.context.cwd)][:5]:
            log = Log(self._install.home, session.id)
            await asyncio.to_thread(log.read)
            if log.conversation.shows(dispatch.tag):
                return session.id
        return None

    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        log = await self._read()
        self._following.files([turn.output])
        return Observation(State.WORKING, usage=log.observation(None).usage if log else None)

    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        if recorded.seen:
            cut_off = recorded.state is State.GONE or (
                turn.ended_by in ("timeout", "stop", "lost") and not recorded.pid
            )
            return died(recorded, turn.how_it_ended()) if cut_off else recorded
        if self._wanted_channel == "custom" and turn.exit_code == 0 and not turn.ended_by:
            if recorded.queued or time.time() < turn.active_at + self.in_flight_seconds:
                return replace(recorded, state=State.WORKING, look_again=1)
            return died(recorded, "agent.options.command succeeded, but DSH's log does not show the whip")
        return headless.failed_start(turn, recorded, resuming=bool(self.session))

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        # A service that holds the conversation and took the last call need not be looked for again.
        if self._service.fault or not self._service.pid:
            self._service.forget()
        look, log = await self._look(dispatch), self._log
        if look.open and (held := self._held(look)):
            return held
        if self._typing:
            return await self._typing.deliver(dispatch)
        if self._wanted_channel == "custom":
            return await self._turns.start(dispatch, self._custom_launch(dispatch.text))
        if not look.open and self._may_launch:
            return await self._turns.start(dispatch, await self._headless_launch(dispatch.text, log))
        if web := await self._web(log.holder if log else None):
            return await self._through_server(dispatch, self._prompt(web, dispatch))
        if self._service.fault:
            return self._service.fault.delivery
        return Delivery(Outcome.RETRYABLE, f"another DSH (pid {look.observation.pid}) has the conversation open")

    async def _prompt(self, web: Web, dispatch: Dispatch) -> bool:
        if not self.session:
            self.session = await web.create_session(self.context.cwd)
        await web.prompt(self.session, f"cw-{dispatch.id}", dispatch.text)
        return True

    async def _headless_launch(self, whip: str, log: Log | None) -> Launch:
        argv = self._install.argv("--profile", self._options.profile)
        if is_early(await self._installed_version()):
            # Led by a space, a whip that starts with a dash is no flag.
            return Launch([*argv, f" {whip}"], env=self._install.env)
        resume = [f"--session-id={log.id}"] if log else []
        cwd = log and text(log.conversation.header, "cwd")
        return Launch([*argv, "--json", *resume], whip, self._install.env, Path(cwd) if cwd else None, None, ["final"])

    def _custom_launch(self, whip: str) -> Launch:
        if not self._options.command:
            raise Unavailable(
                'The custom channel needs agent.options.command, such as ["send", "{session}", "{text}"].'
            )
        name, *arguments = filled(self._options.command, text=whip, session=self.session or "", cwd=self.context.cwd)
        program = find_program(name, self.context.cwd, self._install.env, "Correct agent.options.command.")
        takes_text = any("{text}" in part for part in self._options.command)
        return Launch([program, *arguments], None if takes_text else whip, self._install.env)

    async def _resumable(self, log: Log) -> bool:
        header = log.conversation.header
        return not header.get("agentPreset") and (
            bool(header.get("version")) or is_early(await self._installed_version())
        )

    async def _installed_version(self) -> str:
        if self._version is None:
            self._version = (await self._install.probe()).version
        return self._version
