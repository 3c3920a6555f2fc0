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
from adapters.agents.base.server_agent import ServerAgent
from adapters.agents.contract import (
    STOPPED,
    AgentState,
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
from adapters.agents.opencode import actions, headless, terminal
from adapters.agents.opencode.holders import Holder, HolderFinder, sessions_with_state
from adapters.agents.opencode.liveness import infer_state
from adapters.agents.opencode.messages import Phase, StoredTurn
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.opencode.processes import find_running
from adapters.agents.opencode.state import prepare_settings_folders, state_for_turn
from adapters.agents.opencode.store import OpencodeStore
from adapters.agents.programs import ask_version, find_program
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.listeners import AgentServerError
from adapters.agents.turns import Turn
from adapters.channels.tmux import Pane, PaneView, Typist, in_foreground, pane_of

if TYPE_CHECKING:
    from adapters.agents.opencode.server import ServerClient

# opencode would compact and overflow for ever, at a model call each time.
MAX_OVERFLOWS = 3
# How long `opencode run` may stay alive after its turn has ended.
LINGER_SECONDS = 10
LISTING_SECONDS = 2.5
UNREACHABLE = (
    "The conversation is open in an opencode that cw cannot reach. "
    "Start it with `opencode --port 4096` or in tmux, or close it."
)


class Opencode(ServerAgent):
    Options = OpencodeOptions
    channels = ("headless", "server", "tmux")
    reports = "cost"

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.channel)
        self._options = OpencodeOptions.model_validate(dict(context.options))
        self._env = dict(self._options.env)
        if self._options.db_path:
            self._env["OPENCODE_DB"] = str(context.project / os.path.expanduser(self._options.db_path))
        self._store = OpencodeStore(self._full_env())
        self._finder = HolderFinder(self._store, self._options, self._full_env(), context)
        self._holders: list[Holder] = []
        self._busy_server: ServerClient | None = None

    readable = staticmethod(headless.readable)
    read_action = staticmethod(actions.read_action)

    @property
    def rights(self) -> str:
        return "whatever it asks for in a headless turn (--auto)" if self._options_for(is_mention=False).auto else ""

    def own_state(self) -> AgentState:
        if self.context.sandbox:
            prepare_settings_folders(self.context.cwd)
        return state_for_turn(self._full_env(), self._store.path)

    async def probe(self) -> Availability:
        try:
            program = self._find_executable()
        except Unavailable as error:
            return Availability(False, detail=str(error))
        installed, running = await asyncio.gather(
            ask_version([program, "--version"], self._env),
            asyncio.to_thread(find_running, self._store.path, program, self.context.env),
        )
        if not installed.usable:
            return installed
        channels = ["headless"]
        if self._options.server_url or any(opencode.url for opencode in running):
            channels.append("server")
        if shutil.which("tmux"):
            channels.append("tmux")
        return replace(installed, channels=tuple(channels))

    async def sessions(self) -> list[Session]:
        stored = await asyncio.to_thread(self._stored_sessions)
        return [await self._with_state_from_server(session) for session in stored]

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        look = await self._look(dispatch)
        if look.observation.seen:
            return Delivery(Outcome.ACCEPTED)
        if not self._busy_server or not self._may_join:
            return None
        request = self._busy_server.answer_question(self._family(), dispatch.text)
        return await self._through_server(dispatch, request)

    async def settle_approval(self, *, approve: bool) -> bool:
        await self._look(None)
        if not self._busy_server or not self._may_join:
            return False
        try:
            return await self._busy_server.answer_permission(self._family(), approve=approve)
        except AgentServerError:
            return False

    async def pane(self) -> tuple[str, str] | None:
        for pid in self._holder_pids():
            pane = await pane_of(pid)
            if pane and pane.socket:
                return pane.socket, pane.target
        return None

    async def close(self) -> None:
        await super().close()
        await self._finder.close()
        self._store.close()

    def _options_for(self, *, is_mention: bool) -> OpencodeOptions:
        skips_approvals = self.context.skips_approvals and not is_mention
        if skips_approvals and "auto" not in self._options.model_fields_set:
            return self._options.model_copy(update={"auto": True})
        return self._options

    def _full_env(self) -> dict[str, str]:
        return {**os.environ, **self._env}

    def _find_executable(self) -> str:
        remedy = "Install it with `npm install -g opencode-ai`, or set agent.options.opencode_bin."
        return find_program(self._options.opencode_bin, self.context.cwd, self._env, remedy)

    def _conversation(self) -> Session:
        """A placeholder with an empty id if there is none, or none any more."""
        stored = self._store.session(self.session) if self.session else None
        return stored or Session("", State.IDLE, str(self.context.cwd), "", 0)

    def _family(self) -> list[str]:
        return self._store.family(self.session or "")

    def _holder_pids(self) -> list[int]:
        return [holder.program.pid for holder in self._holders if holder.program]

    def _search_since(self) -> float:
        """No dispatch of this run is older, so only the end of a long conversation is searched for one."""
        return float(self.context.memory.setdefault("since", time.time() - 60))

    # Listing

    def _stored_sessions(self) -> list[Session]:
        """Runs in a thread, so it needs a connection of its own."""
        with contextlib.closing(OpencodeStore(self._full_env())) as store:
            running = find_running(store.path, self._options.opencode_bin, self.context.env)
            return list(sessions_with_state(store, running))

    async def _with_state_from_server(self, session: Session) -> Session:
        """Only its server knows that a working turn waits for a permission or for a usage limit."""
        if not session.open or session.state is not State.WORKING:
            return session
        store = OpencodeStore(self._full_env())
        finder = HolderFinder(store, self._options, self._full_env(), self.context)
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                for server in _servers_of(await finder.find(session, any_server=False)):
                    activity = await server.activity(session.id, store.family(session.id))
                    if activity:
                        return replace(session, state=activity.state)
        except (AgentServerError, TimeoutError):
            pass
        finally:
            await finder.close()
            store.close()
        return session

    # Observing the conversation

    async def _require_reachable(self, look: Look) -> None:
        if not look.open:
            if not self._may_launch:
                raise NoSession(
                    f'agent.channel = "{self._wanted_channel}" needs an opencode that is open in {self.context.cwd}. '
                    'Start one, or set the channel to "auto".'
                )
            self._find_executable()
        for holder in self._holders:
            if holder.is_unreachable:
                raise Unavailable(UNREACHABLE)
            if holder.server and self._may_join:
                try:
                    await holder.server.check()
                except AgentServerError as error:
                    raise Unavailable(str(error)) from error

    async def _look(self, dispatch: Dispatch | None) -> Look:
        self._follower.files(self._store.files)
        look = await self._look_once(dispatch)
        lacks_holder = not look.open and not self._may_launch
        if look.observation.state is State.GONE or lacks_holder:
            # The cached process scan may have missed an opencode that has just started.
            self._finder.invalidate()
            look = await self._look_once(dispatch)
        if self._wanted_channel == "auto":
            self._channel = self._auto_channel(look)
        return look

    def _auto_channel(self, look: Look) -> str:
        if not look.open:
            return "headless"
        if all(holder.server for holder in self._holders):
            return "server"
        return "tmux"

    async def _look_once(self, dispatch: Dispatch | None) -> Look:
        session = self._conversation()
        holders = await self._find_holders(session)
        self._holders = holders
        pids = self._holder_pids()
        self._follower.processes(pids)
        if self.session and not session.id:
            return Look(Observation(State.GONE, detail=f"opencode no longer has the conversation {self.session}"))

        # The tag is looked for first, so that the state is never older than the sight of the dispatch.
        seen = dispatch is not None and self._store.has_tag(session.id, dispatch.tag, self._search_since())
        observation = await self._current_state(session, holders)
        if observation.state is State.GONE and holders:
            # The turn died with an earlier process, and the present one can continue the conversation.
            observation = died(observation, observation.detail) if seen else replace(observation, state=State.IDLE)
        pid = pids[0] if pids else None
        usage = self._store.usage(session.id)
        observation = replace(observation, seen=seen, usage=usage, pid=pid, transcript=self._store.path)
        return Look(observation, open=bool(holders))

    async def _find_holders(self, session: Session) -> list[Holder]:
        # A conversation that cw runs headless stays so until somebody opens it.
        runs_headless = "bound by" in self.context.memory
        may_adopt_server = self._may_join and bool(session.id) and not runs_headless
        holders = await self._finder.find(session, any_server=self._wanted_channel == "server" or may_adopt_server)
        if self._may_join:
            return holders
        return [holder for holder in holders if holder.program]

    async def _current_state(self, session: Session, holders: list[Holder]) -> Observation:
        activity = await self._server_activity(session.id)
        stored = self._store.last_turn(session.id)
        if activity is None:
            return await infer_state(stored, holders)
        recorded = stored.observation
        return replace(
            activity, turn=recorded.turn, last_user_message=recorded.last_user_message, active_at=recorded.active_at
        )

    async def _server_activity(self, session: str) -> Observation | None:
        self._busy_server = None
        for server in _servers_of(self._holders):
            server.listen(self.context.wake)
            try:
                activity = await server.activity(session, self._family())
            except AgentServerError as error:
                return Observation(State.UNKNOWN, detail=str(error), look_again=self.context.poll_interval)
            if activity:
                self._busy_server = server
                return activity
        return None

    # Observing a headless turn

    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        return self.session or self._store.session_with_tag(dispatch.tag, self._search_since())

    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        self._follower.files([*self._store.files, turn.output])
        self._channel = "headless"
        if not self.session:
            return Observation(State.WORKING)
        stored = self._store.last_turn(self.session)
        look_again = None
        transcript = None
        if dispatch.tag in stored.observation.last_user_message:
            transcript = self._store.path
            look_again = await self._end_if_stuck(stored)
        observation = headless.retry_wait(turn, time.time()) or Observation(State.WORKING)
        usage = self._store.usage(self.session)
        active_at = stored.observation.active_at
        return replace(observation, usage=usage, active_at=active_at, look_again=look_again, transcript=transcript)

    async def _end_if_stuck(self, stored: StoredTurn) -> float | None:
        """Ends a process that keeps overflowing, or outlives its turn. Returns the seconds until the next check."""
        is_stuck = stored.overflows >= MAX_OVERFLOWS
        next_check = None
        # opencode prints no last event, so only the database tells that it should have exited.
        if stored.phase is Phase.OVER:
            seconds_left = (stored.observation.active_at or 0) + LINGER_SECONDS - time.time()
            is_stuck = is_stuck or seconds_left <= 0
            next_check = max(seconds_left, 0.1)
        if is_stuck:
            await self._turns.end()
            self.context.wake()
        return next_check

    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        if not recorded.seen:
            return headless.failed_start(turn, recorded, self._store.path)
        stored = self._store.last_turn(self.session or "")
        if stored.overflows >= MAX_OVERFLOWS:
            detail = "the context overflows again after each compaction"
            return replace(recorded, state=State.ERROR, fault=Fault.CONTEXT_FULL, detail=detail)
        limit = self._limit_at_timeout(turn)
        if limit:
            return replace(limit, resumes_itself=False, usage=recorded.usage)
        was_cut_off = bool(turn.ended_by) and stored.phase is not Phase.OVER and not self._holders
        if recorded.state is State.GONE or was_cut_off:
            return died(recorded, headless.exit_cause(turn))
        return recorded

    def _limit_at_timeout(self, turn: Turn) -> Observation | None:
        """The usage limit that the turn was waiting out when its time ran out."""
        if turn.ended_by != "timeout" or self._holders:
            return None
        wait = headless.retry_wait(turn, turn.active_at)
        return wait if wait and wait.state is State.LIMITED else None

    # Sending

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        self._finder.invalidate()
        look = await self._look_for(dispatch)
        session = self._conversation()
        refusal = self._hold_if_not_ready(look)
        if refusal:
            return refusal
        last_prompt = self._store.last_turn(session.id).prompt
        if look.open:
            return await self._send_to_holder(dispatch, last_prompt)
        program = self._find_executable()
        cwd = Path(session.cwd)
        options = self._options_for(is_mention=dispatch.is_mention)
        launch = headless.launch(program, options, self._env, self.session, cwd, dispatch.text, last_prompt)
        return await self._turns.start(dispatch, replace(launch, state=self.own_state()))

    async def _send_to_holder(self, dispatch: Dispatch, last_prompt: Json) -> Delivery:
        # A program without a server comes first, since it would not notice a turn that another one runs.
        holder = min(self._holders, key=lambda holder: holder.server is not None)
        if holder.server and self._wanted_channel != "tmux":
            return await self._through_server(dispatch, self._post_prompt(holder.server, dispatch, last_prompt))
        if holder.program and self._wanted_channel != "server":
            pane = holder.pane or await pane_of(holder.program.pid)
            if pane:
                return await self._type_into(pane, holder.program.pid, dispatch)
        return Delivery(Outcome.RETRYABLE, UNREACHABLE)

    async def _post_prompt(self, server: ServerClient, dispatch: Dispatch, last_prompt: Json) -> bool:
        if not self.session:
            self.session = await server.create_session()
        await server.prompt(self.session, dispatch.text, headless.prompt_settings(self._options, last_prompt))
        return True

    async def _type_into(self, pane: Pane, pid: int, dispatch: Dispatch) -> Delivery:
        async def why_not_type(view: PaneView) -> str:
            if not await in_foreground(pid, view):
                return "the pane is at a shell or another program, not at opencode"
            if not terminal.title_matches(view.title, self._conversation().title):
                return "the pane's title does not name this conversation"
            look = await self._look(None)
            if look.observation.state not in STOPPED:
                return "the agent is no longer idle"
            return ""

        typist = Typist(pane, terminal.input_box, self.context.memory, why_not_type)
        return await self._handover.through("tmux", typist.deliver, as_prompt(dispatch))


def _servers_of(holders: list[Holder]) -> list[ServerClient]:
    return [holder.server for holder in holders if holder.server]
