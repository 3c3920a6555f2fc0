"""opencode, headless or joined through its server or its tmux pane."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.agents.base.joinable import Look, as_prompt, died
from adapters.agents.base.served import Served
from adapters.agents.contract import (
    STOPPED,
    Availability,
    Context,
    Delivery,
    Dispatch,
    Fault,
    NoSession,
    Observation,
    Outcome,
    Session,
    State,
    Unavailable,
)
from adapters.agents.opencode import headless, terminal
from adapters.agents.opencode.holders import Holder, Holders, listed
from adapters.agents.opencode.liveness import settled
from adapters.agents.opencode.messages import Phase
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.opencode.processes import running
from adapters.agents.opencode.store import OpencodeStore
from adapters.agents.programs import ask_version, find_program
from adapters.agents.support.listeners import ServerFault
from adapters.agents.turns import Turn
from adapters.channels.tmux import Pane, Typist, View, in_foreground, pane_of

if TYPE_CHECKING:
    from adapters.agents.opencode.server import Server

# opencode would compact and overflow for ever, at a model call each time.
OVERFLOWS = 3
LINGER_SECONDS = 10
LISTING_SECONDS = 2.5
NO_WAY_IN = (
    "The conversation is open in an opencode that cw cannot reach. "
    "Start it with `opencode --port 4096` or in tmux, or close it."
)


class Opencode(Served):
    Options = OpencodeOptions
    channels = ("headless", "server", "tmux")
    reports = "cost"

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.channel)
        self._options = options = OpencodeOptions.model_validate(dict(context.options))
        self._env = dict(options.env)
        if options.db_path:
            self._env["OPENCODE_DB"] = str(context.project / os.path.expanduser(options.db_path))
        self._store = OpencodeStore({**os.environ, **self._env})
        self._holders = Holders(self._store, options, {**os.environ, **self._env}, context)
        self._held_by: list[Holder] = []
        self._busy: Server | None = None

    readable = staticmethod(headless.readable)

    @property
    def rights(self) -> str:
        return "whatever it asks for in a headless turn (--auto)" if self._options.auto else ""

    async def probe(self) -> Availability:
        try:
            program = self._program()
        except Unavailable as fault:
            return Availability(False, detail=str(fault))
        installed, others = await asyncio.gather(
            ask_version([program, "--version"], self._env),
            asyncio.to_thread(running, self._store.path, program, self.context.env),
        )
        ready = {"server": self._options.server_url or any(other.url for other in others), "tmux": shutil.which("tmux")}
        channels = tuple(name for name in self.channels if ready.get(name, True))
        return replace(installed, channels=channels) if installed.usable else installed

    async def sessions(self) -> list[Session]:
        def list_them() -> list[Session]:
            with contextlib.closing(OpencodeStore({**os.environ, **self._env})) as store:
                return list(listed(store, running(store.path, self._options.opencode_bin, self.context.env)))

        sessions = await asyncio.to_thread(list_them)
        return [await self._as_served(each) if each.open and each.state is State.WORKING else each for each in sessions]

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        look = await self._look(dispatch)
        if look.observation.seen:
            return Delivery(Outcome.ACCEPTED)
        if not (self._busy and self._may_join):
            return None
        return await self._through_server(dispatch, self._busy.answer(self._family(), dispatch.text))

    async def settle_approval(self, *, approve: bool) -> bool:
        await self._look(None)
        with contextlib.suppress(ServerFault):
            return bool(self._busy and self._may_join and await self._busy.settle(self._family(), approve=approve))
        return False

    async def pane(self) -> tuple[str, str] | None:
        for holder in self._held_by:
            if holder.program and (pane := await pane_of(holder.program.process.pid)) and pane.socket:
                return pane.socket, pane.target
        return None

    async def close(self) -> None:
        await super().close()
        await self._holders.close()
        self._store.close()

    def _program(self) -> str:
        remedy = "Install it with `npm install -g opencode-ai`, or set agent.options.opencode_bin."
        return find_program(self._options.opencode_bin, self.context.cwd, self._env, remedy)

    def _conversation(self) -> Session:
        """Before there is one, a stand-in for it."""
        stored = self._store.session(self.session) if self.session else None
        return stored or Session("", State.IDLE, str(self.context.cwd), "", 0)

    def _family(self) -> list[str]:
        return self._store.family(self.session or "")

    async def _as_served(self, session: Session) -> Session:
        """Only its server knows that a turn waits for a permission or for a usage limit."""
        env = {**os.environ, **self._env}
        holders = Holders(store := OpencodeStore(env), self._options, env, self.context)
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                for holder in await holders.of(session, any_server=False):
                    if holder.server and (now := await holder.server.activity(session.id, store.family(session.id))):
                        return replace(session, state=now.state)
        except (ServerFault, TimeoutError):
            pass
        finally:
            await holders.close()
            store.close()
        return session

    async def _check_way_in(self, look: Look) -> None:
        if not look.open and not self._may_launch:
            raise NoSession(
                f'agent.channel = "{self._wanted_channel}" needs an opencode that is open in {self.context.cwd}. '
                'Start one, or set the channel to "auto".'
            )
        if not look.open:
            self._program()
        for holder in self._held_by:
            if holder.server and self._may_join:
                try:
                    await holder.server.check()
                except ServerFault as fault:
                    raise Unavailable(str(fault)) from fault
            elif holder.program and holder.program.command != "run" and not (holder.server or holder.pane):
                raise Unavailable(NO_WAY_IN)

    async def _look(self, dispatch: Dispatch | None) -> Look:
        self._following.files(self._store.files)
        look = await self._look_once(dispatch)
        if look.observation.state is State.GONE or (not look.open and not self._may_launch):
            self._holders.forget()
            look = await self._look_once(dispatch)
        if self._wanted_channel == "auto":
            served = all(holder.server for holder in self._held_by)
            self._channel = "headless" if not look.open else "server" if served else "tmux"
        return look

    async def _look_once(self, dispatch: Dispatch | None) -> Look:
        session = self._conversation()
        # A conversation that cw runs headless stays so until somebody opens it.
        any_server = self._wanted_channel == "server" or bool(
            self._may_join and session.id and "bound by" not in self.context.memory
        )
        self._held_by = holders = await self._holders.of(session, any_server=any_server)
        if not self._may_join:
            self._held_by = holders = [holder for holder in holders if holder.program]
        pids = [holder.program.process.pid for holder in holders if holder.program]
        self._following.processes(pids)
        if self.session and not session.id:
            return Look(Observation(State.GONE, detail=f"opencode no longer has the conversation {self.session}"))
        # In this order, so that the state is never older than the sight of the dispatch.
        seen = bool(dispatch and self._store.shows(session.id, dispatch.tag, self._since()))
        activity = await self._activity(session.id)
        reading = self._store.read(session.id)
        if activity:
            recorded = reading.observation
            observation = replace(
                activity, turn=recorded.turn, last_user_message=recorded.last_user_message, active_at=recorded.active_at
            )
        else:
            observation = await settled(reading, holders)
        if observation.state is State.GONE and holders:
            # The turn died with an earlier process, and the present one can go on.
            observation = died(observation, observation.detail) if seen else replace(observation, state=State.IDLE)
        usage = self._store.usage(session.id)
        return Look(replace(observation, seen=seen, usage=usage, pid=next(iter(pids), None)), open=bool(holders))

    async def _activity(self, session: str) -> Observation | None:
        self._busy = None
        for server in (holder.server for holder in self._held_by if holder.server):
            server.listen(self.context.wake)
            try:
                if activity := await server.activity(session, self._family()):
                    self._busy = server
                    return activity
            except ServerFault as fault:
                return Observation(State.UNKNOWN, detail=str(fault), look_again=self.context.poll_interval)
        return None

    def _since(self) -> float:
        """No dispatch of this run is older, so a long conversation need not be searched for one."""
        return float(self.context.memory.setdefault("since", time.time() - 60))

    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        return self.session or self._store.opened_by(dispatch.tag, self._since())

    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        self._following.files([*self._store.files, turn.output])
        self._channel = "headless"
        if not self.session:
            return Observation(State.WORKING)
        reading = self._store.read(self.session)
        active_at, is_ours = reading.observation.active_at, dispatch.tag in reading.observation.last_user_message
        # It prints no last event, so only the store tells that it should have exited.
        left = (active_at or 0) + LINGER_SECONDS - time.time() if is_ours and reading.phase is Phase.OVER else None
        if (is_ours and reading.overflows >= OVERFLOWS) or (left is not None and left <= 0):
            await self._turns.end()
            self.context.wake()
        waiting = headless.waiting(turn, time.time()) or Observation(State.WORKING)
        return replace(
            waiting, usage=self._store.usage(self.session), active_at=active_at, look_again=left and max(left, 0.1)
        )

    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        if not recorded.seen:
            return headless.failed_start(turn, recorded, self._store.path, lost=recorded.state is State.GONE)
        reading = self._store.read(self.session or "")
        if reading.overflows >= OVERFLOWS:
            detail = "the context overflows again after each compaction"
            return replace(recorded, state=State.ERROR, fault=Fault.CONTEXT_FULL, detail=detail)
        waiting = headless.waiting(turn, turn.active_at) if turn.ended_by == "timeout" else None
        if waiting and waiting.state is State.LIMITED and not self._held_by:
            return replace(waiting, resumes_itself=False, usage=recorded.usage)
        if recorded.state is State.GONE or (turn.ended_by and reading.phase is not Phase.OVER and not self._held_by):
            return died(recorded, headless.cause(turn))
        return recorded

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        self._holders.forget()
        look, session = await self._look_for(dispatch), self._conversation()
        if held := self._held(look):
            return held
        prompt = self._store.read(session.id).prompt
        if not look.open:
            program, cwd = self._program(), Path(session.cwd)
            launch = headless.launch(program, self._options, self._env, self.session, cwd, dispatch.text, prompt)
            return await self._turns.start(dispatch, launch)
        # A program without a server would not notice a turn that another one runs.
        holder = next((holder for holder in self._held_by if not holder.server), self._held_by[0])
        if holder.server and self._wanted_channel != "tmux":
            return await self._through_server(dispatch, self._prompt(holder.server, dispatch, prompt))
        if holder.program and self._wanted_channel != "server":
            pid = holder.program.process.pid
            if pane := holder.pane or await pane_of(pid):
                return await self._type(pid, pane, dispatch)
        return Delivery(Outcome.RETRYABLE, NO_WAY_IN)

    async def _prompt(self, server: Server, dispatch: Dispatch, last_prompt: dict[str, object]) -> bool:
        if not self.session:
            self.session = await server.create_session()
        await server.prompt(self.session, dispatch.text, headless.choices(self._options, last_prompt))
        return True

    async def _type(self, pid: int, pane: Pane, dispatch: Dispatch) -> Delivery:
        async def hindrance(view: View) -> str:
            if not await in_foreground(pid, view):
                return "the pane is at a shell or another program, not at opencode"
            if not terminal.shows(view.title, self._conversation().title):
                return "the pane's title does not name this conversation"
            return "" if (await self._look(None)).observation.state in STOPPED else "the agent is no longer idle"

        typist = Typist(pane, terminal.input_box, self.context.memory, hindrance)
        return await self._handover.through("tmux", typist.deliver, as_prompt(dispatch))
