"""DSH, headless or joined through its web API, a custom command or its window."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.agents.base.joinable import CUT_OFF, Look, died
from adapters.agents.base.server_agent import ServerAgent
from adapters.agents.contract import (
    AgentState,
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
from adapters.agents.dsh import actions, headless
from adapters.agents.dsh.conversation import UNFINISHED
from adapters.agents.dsh.install import Install, is_early
from adapters.agents.dsh.listing import list_sessions
from adapters.agents.dsh.options import SANDBOX_MODES, DshOptions
from adapters.agents.dsh.session_log import SessionLog
from adapters.agents.dsh.web_finder import WebFinder
from adapters.agents.programs import filled, find_program
from adapters.agents.support.binding import require_one_channel, same_path
from adapters.agents.support.lenient_json import text
from adapters.agents.support.listeners import AgentServerError
from adapters.agents.turns import Launch, Turn

if TYPE_CHECKING:
    from adapters.agents.dsh.web_client import WebClient
    from adapters.channels.desktop.channel import TypingChannel

CANCEL_SECONDS = 15.0
# How many of the newest conversations are searched for a whip whose turn did not say where it wrote.
SEARCHED_CONVERSATIONS = 5


class Dsh(ServerAgent):
    Options = DshOptions
    channels = ("headless", "http", "human-sim", "custom")
    reports = "tokens"

    def __init__(self, context: Context) -> None:
        self._options = DshOptions.model_validate(dict(context.options))
        super().__init__(context, self._options.whip if context.channel == "auto" else context.channel)
        self._install = Install(self._options, context.project)
        self._web_finder = self._new_web_finder()
        self._typing: TypingChannel | None = None
        self._log: SessionLog | None = None
        self._log_lock = asyncio.Lock()
        self._version: str | None = None

    readable = staticmethod(headless.readable)
    read_action = staticmethod(actions.read_action)

    @property
    def rights(self) -> str:
        return self._install.rights

    def own_state(self) -> AgentState:
        return self._install.state_for_turn()

    async def probe(self) -> Availability:
        finder = self._new_web_finder()
        try:
            installed, web = await asyncio.gather(self._install.probe(), finder.find(None, search=True))
        except Unavailable as error:
            return Availability(False, detail=str(error))
        finally:
            await finder.close()
        is_ready = {
            "headless": installed.usable,
            "http": web is not None,
            "human-sim": bool(self._options.human_sim.window_match.model_fields_set),
            "custom": bool(self._options.command),
        }
        channels = tuple(name for name in self.channels if is_ready[name])
        detail = installed.detail or str(finder.error or "")
        return Availability(bool(channels), installed.version, channels, detail)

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
        skipped = self._typing.skip_if_overdue(dispatch) if self._typing else None
        return skipped or await super().observe(dispatch)

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        """A prompt does not close a question, so the waiting turn is cancelled and the answer opens the next."""
        look = await self._look(dispatch)
        if look.observation.seen:
            return Delivery(Outcome.ACCEPTED)
        if not await self._cancel_turn_in(State.AWAITING_INPUT):
            return None
        return await self.deliver(dispatch)

    async def settle_approval(self, *, approve: bool) -> bool:
        if approve:
            return False
        return await self._cancel_turn_in(State.AWAITING_APPROVAL)

    async def require_no_leftover_rights(self) -> None:
        """A conversation keeps the sandbox that it began with, and DSH has no flag to change that."""
        log = await self._read_log()
        kept = await asyncio.to_thread(log.sandbox_mode) if log else ""
        granted = self._install.sandbox_mode
        if _allows_more(kept, than=granted):
            raise Unavailable(
                f'DSH would resume this conversation as "{kept}", and a mention may have only "{granted}". '
                f'Serve the Room with --session new, or set agent.options.permission_mode = "{kept}".'
            )

    async def close(self) -> None:
        await super().close()
        await self._web_finder.close()

    def _new_web_finder(self) -> WebFinder:
        return WebFinder(self._options, self._install.home, may_try_default_port=self._wanted_channel == "http")

    async def _is_early_version(self) -> bool:
        if self._version is None:
            installed = await self._install.probe()
            self._version = installed.version
        return is_early(self._version)

    # Connecting

    async def _require_reachable(self, look: Look) -> None:
        log = await self._read_log()
        needs_web = look.open or self._wanted_channel == "http"
        if self._wanted_channel == "custom":
            self._custom_launch("")
        elif self._wanted_channel == "human-sim":
            if not log:
                raise NoSession(f"DSH has no conversation in {self.context.cwd} to type into. Begin one in its window.")
        elif needs_web and self._web_finder.error:
            raise Unavailable(str(self._web_finder.error))
        elif not look.open:
            await self._prepare_headless(log)

    async def _prepare_headless(self, log: SessionLog | None) -> None:
        """A conversation that cannot be resumed is dropped, unless the owner has named it."""
        self._install.argv()  # raises if DSH is missing
        if log is None or await self._can_resume_headless(log):
            return
        if self.context.session != "latest":
            raise Unavailable(
                f"DSH cannot resume {log.id} headless, since it comes from its web interface or another "
                'version. Start `dsh web`, or set agent.adapter = "dsh-jsonrpc".'
            )
        self.session = None

    async def _can_resume_headless(self, log: SessionLog) -> bool:
        header = log.conversation.header
        if header.get("agentPreset"):
            return False
        return bool(header.get("version")) or await self._is_early_version()

    # Observing the conversation

    async def _read_log(self) -> SessionLog | None:
        memory = self.context.memory
        async with self._log_lock:
            if not self.session:
                self._log = None
                return None
            if self._log is None or self._log.id != self.session:
                self._log = SessionLog(self._install.home, self.session, memory.get("starts"))
            await asyncio.to_thread(self._log.read)
            if self._log.starts != memory.get("starts"):
                memory["starts"] = dict(self._log.starts)
            return self._log

    async def _look(self, dispatch: Dispatch | None) -> Look:
        log = await self._read_log()
        holder = await self._find_holder(log) if log else None
        self._follower.files(log.folders_to_watch if log else ())
        web = await self._find_web(holder)
        pid = holder
        if web and not holder:
            pid = self._web_finder.pid
        self._follower.processes([pid] if pid else ())
        is_open = bool(holder or web) or self._wanted_channel == "human-sim"
        if self._wanted_channel == "auto":
            self._channel = "http" if is_open else "headless"
        return self._look_at_log(log, dispatch, holder=holder, pid=pid, is_open=is_open)

    async def _find_holder(self, log: SessionLog) -> int | None:
        holder = log.holder
        if not holder and log.conversation.is_running:
            await self._read_log()  # DSH may have ended its turn and exited since the log was read
        return holder

    async def _find_web(self, holder: int | None) -> WebClient | None:
        """The web service, if it answers and is the way to this conversation."""
        if not self._may_join or self._wanted_channel not in ("auto", "http"):
            return None
        # A conversation that cw runs headless stays so until somebody opens it.
        if "bound by" in self.context.memory and not holder:
            return None
        return await self._web_finder.find(holder, search=bool(self.session) or self._wanted_channel == "http")

    def _look_at_log(
        self, log: SessionLog | None, dispatch: Dispatch | None, *, holder: int | None, pid: int | None, is_open: bool
    ) -> Look:
        if log is None:
            return Look(Observation(State.IDLE), is_open)
        now = replace(log.observation(dispatch), pid=pid, transcript=log.file)
        if not log.exists:
            # The web service writes a new conversation's log only at its first prompt.
            now = replace(now, look_again=0.2) if is_open else replace(now, state=State.GONE)
        elif now.state in UNFINISHED and not holder:
            now = _unfinished_without_holder(now, log, is_open=is_open)
        elif self._was_cancelled_by_cw(now, log):
            now = replace(now, state=State.IDLE)
        elif holder and _waits_for_subagent(now, log):
            now = replace(now, state=State.WORKING, detail="a subagent is still working")
        return Look(replace(now, queued=self._is_queued(now, dispatch, holder)), is_open)

    def _was_cancelled_by_cw(self, now: Observation, log: SessionLog) -> bool:
        return now.state is State.INTERRUPTED and self.context.memory.get("cancelled") == [log.id, now.turn]

    def _is_queued(self, now: Observation, dispatch: Dispatch | None, holder: int | None) -> bool:
        if dispatch is None or now.seen:
            return False
        if self._typing and self._typing.entered(dispatch):
            return True
        return now.queued and bool(holder)

    async def _cancel_turn_in(self, state: State) -> bool:
        """True if the turn was in that state, and has now ended."""
        look = await self._look(None)
        if look.observation.state is not state or self._log is None:
            return False
        web = await self._find_web(self._log.holder)
        if web is None:
            return False
        self.context.memory["cancelled"] = [self._log.id, look.observation.turn]
        try:
            await web.cancel(self._log.id)
            async with asyncio.timeout(CANCEL_SECONDS):
                while (await self._look(None)).observation.state in UNFINISHED:
                    await asyncio.sleep(0.05)
        except (AgentServerError, TimeoutError):
            return False
        return True

    # Observing a turn that cw launched

    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        opened = headless.opened_session(turn)
        if opened:
            return opened
        if turn.running:
            return None
        # Neither a custom command nor an early DSH says which conversation it wrote to.
        if self._wanted_channel == "custom" or await self._is_early_version():
            return await self._search_for_tag(dispatch.tag)
        return None

    async def _search_for_tag(self, tag: str) -> str | None:
        here = [session for session in await self.sessions() if same_path(session.cwd, self.context.cwd)]
        for session in here[:SEARCHED_CONVERSATIONS]:
            log = SessionLog(self._install.home, session.id)
            await asyncio.to_thread(log.read)
            if log.conversation.has_received(tag):
                return session.id
        return None

    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        log = await self._read_log()
        self._follower.files([turn.output])
        usage = log.observation(None).usage if log else None
        return Observation(State.WORKING, usage=usage)

    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        if recorded.seen:
            was_killed = turn.ended_by in ("timeout", "stop", "lost") and not recorded.pid
            if recorded.state is State.GONE or was_killed:
                return died(recorded, turn.how_it_ended())
            return recorded
        has_succeeded = turn.exit_code == 0 and not turn.ended_by
        if self._wanted_channel == "custom" and has_succeeded:
            return self._after_custom_command(turn, recorded)
        return headless.failed_start(turn, recorded, resuming=bool(self.session))

    def _after_custom_command(self, turn: Turn, recorded: Observation) -> Observation:
        """The command may exit before DSH has logged the whip."""
        may_still_arrive = time.time() < turn.active_at + self.in_flight_seconds
        if recorded.queued or may_still_arrive:
            return replace(recorded, state=State.WORKING, look_again=1)
        return died(recorded, "agent.options.command succeeded, but DSH's log does not show the whip")

    # Sending

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        # A service whose process is known, and which accepted the last call, need not be looked for again.
        if self._web_finder.error or not self._web_finder.pid:
            self._web_finder.invalidate()
        look = await self._look(dispatch)
        refusal = self._hold_if_not_ready(look) if look.open else None
        if refusal:
            return refusal
        if self._typing:
            return await self._typing.deliver(dispatch)
        if self._wanted_channel == "custom":
            return await self._turns.start(dispatch, self._custom_launch(dispatch.text))
        if not look.open and self._may_launch:
            return await self._turns.start(dispatch, await self._headless_launch(dispatch.text, self._log))
        return await self._send_over_web(dispatch, look)

    async def _send_over_web(self, dispatch: Dispatch, look: Look) -> Delivery:
        web = await self._find_web(self._log.holder if self._log else None)
        if web:
            return await self._through_server(dispatch, self._post_prompt(web, dispatch))
        if self._web_finder.error:
            return self._web_finder.error.delivery
        return Delivery(Outcome.RETRYABLE, f"another DSH (pid {look.observation.pid}) has the conversation open")

    async def _post_prompt(self, web: WebClient, dispatch: Dispatch) -> bool:
        if not self.session:
            self.session = await web.create_session(self.context.cwd)
        await web.prompt(self.session, f"cw-{dispatch.id}", dispatch.text)
        return True

    async def _headless_launch(self, whip: str, log: SessionLog | None) -> Launch:
        argv = self._install.argv("--profile", self._options.profile)
        if await self._is_early_version():
            # The space keeps a whip that starts with a dash from being read as a flag.
            return Launch([*argv, f" {whip}"], env=self._install.env, state=self.own_state())
        argv.append("--json")
        cwd = None
        if log:
            argv.append(f"--session-id={log.id}")
            recorded_cwd = text(log.conversation.header, "cwd")
            cwd = Path(recorded_cwd) if recorded_cwd else None
        return Launch(argv, stdin=whip, env=self._install.env, cwd=cwd, last_events=["final"], state=self.own_state())

    def _custom_launch(self, whip: str) -> Launch:
        command = self._options.command
        if not command:
            raise Unavailable(
                'The custom channel needs agent.options.command, such as ["send", "{session}", "{text}"].'
            )
        name, *arguments = filled(command, text=whip, session=self.session or "", cwd=self.context.cwd)
        program = find_program(name, self.context.cwd, self._install.env, "Correct agent.options.command.")
        takes_text = any("{text}" in part for part in command)
        return Launch([program, *arguments], stdin=None if takes_text else whip, env=self._install.env)


def _unfinished_without_holder(now: Observation, log: SessionLog, *, is_open: bool) -> Observation:
    if not log.has_lock_file:
        if is_open:
            return now
        detail = "this DSH keeps no lock file, so cw cannot tell a running turn from a dead one"
        return replace(now, state=State.UNKNOWN, detail=detail)
    if not is_open:
        return replace(now, state=State.GONE, detail=CUT_OFF)
    if now.seen:
        return died(now, CUT_OFF)
    return replace(now, state=State.IDLE, detail="")


def _waits_for_subagent(now: Observation, log: SessionLog) -> bool:
    return now.state is State.IDLE and log.has_running_subagent


def _allows_more(mode: str, *, than: str) -> bool:
    """False if either sandbox mode is unknown."""
    if mode not in SANDBOX_MODES or than not in SANDBOX_MODES:
        return False
    return SANDBOX_MODES.index(mode) > SANDBOX_MODES.index(than)
