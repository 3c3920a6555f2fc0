"""The adapter for the Codex CLI."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from adapters.agents.base.joinable import Look
from adapters.agents.base.transcript_agent import TranscriptAgent, WindowSwitch
from adapters.agents.codex import headless
from adapters.agents.codex.actions import action_of
from adapters.agents.codex.daemon import Daemon
from adapters.agents.codex.home import CodexHome
from adapters.agents.codex.hooks import HOOKS
from adapters.agents.codex.options import CodexOptions
from adapters.agents.codex.processes import role_of, state_during
from adapters.agents.codex.rollout import PendingCall, Rollout, last_usage
from adapters.agents.codex.sandbox import CodexSandbox
from adapters.agents.codex.window import CodexWindow
from adapters.agents.contract import (
    AgentState,
    Context,
    Delivery,
    Dispatch,
    Observation,
    Outcome,
    Session,
    State,
    Unavailable,
    Usage,
)
from adapters.agents.programs import find_program
from adapters.agents.support.actions import newest_action_in
from adapters.agents.support.handover import Send
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import readable_events
from adapters.agents.turns import Launch, Turn
from adapters.channels.tmux import TmuxError, pane_of
from adapters.process.commands import run

QUEUE_TIMEOUT = 30.0
# For a dialog, and for a new conversation's first records: they come with no event that cw could watch.
POLL_SECONDS = 1.0
_LACKS_OWN_SANDBOX = "lacks own sandbox"


class Codex(TranscriptAgent[Rollout]):
    Options = CodexOptions
    channels = ("headless", "daemon", "queue", "hook", "tmux")
    reports = "tokens"
    reader = Rollout
    hooks = HOOKS
    prompt = re.compile(r"›\s")

    def __init__(self, context: Context) -> None:
        self._options = CodexOptions.model_validate(dict(context.options))
        super().__init__(context, self._options.env, new_session=self._options.new_session)
        self._home = CodexHome(self._options.env)
        self._daemon = Daemon(self._home.daemon_socket)
        self._window = CodexWindow(context, self._home, self._daemon)
        self._sandbox = CodexSandbox(context, self._options)

    @property
    def rights(self) -> str:
        if self._sandbox.yields_to_cw:
            return "every command"
        rights = f"in a headless turn, the {self._options.sandbox} sandbox"
        caches = self._sandbox.writable_caches()
        if caches:
            rights += f", which may also write {', '.join(map(str, caches))}"
        if self._options.approval_policy:
            rights += f", and the approval policy {self._options.approval_policy}"
        return rights

    @staticmethod
    def readable(output: str) -> str:
        return readable_events(output, headless.describe)

    @staticmethod
    def read_action(file: Path, session: str | None) -> str:
        return newest_action_in(file, action_of)

    def own_state(self) -> AgentState:
        return self._home.state_for_turn()

    async def close(self) -> None:
        await super().close()
        memory = self.context.memory
        may_restore = self.context.sandbox and not self.context.reading_only
        if may_restore and self.session and memory.get(_LACKS_OWN_SANDBOX):
            with contextlib.suppress(Unavailable):
                is_restored = await self._sandbox.restore_own_sandbox(self._program(), self.session, self.own_state())
                memory[_LACKS_OWN_SANDBOX] = not is_restored

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        if not (self._may_join and self.session):
            return None
        was_answered = await self._daemon.answer(self.session, dispatch.text)
        return Delivery(Outcome.ACCEPTED) if was_answered else None

    async def settle_approval(self, *, approve: bool) -> bool:
        if not (self._may_join and self.session):
            return False
        return await self._daemon.settle_approval(self.session, approve=approve)

    def _available_channels(self) -> tuple[str, ...]:
        if self._home.daemon_socket.exists():
            return self.channels
        return tuple(name for name in self.channels if name != "daemon")

    def _program(self) -> str:
        remedy = "Install Codex, or set agent.options.codex_bin."
        return find_program(self._options.codex_bin, self.context.cwd, self._options.env, remedy)

    def _list_sessions(self) -> list[Session]:
        return self._home.sessions()

    def _transcript_path(self, session: str) -> Path | None:
        return self._home.rollout(session)

    def _subagents_usage(self, transcript: Rollout) -> list[Usage | None]:
        return [last_usage(rollout) for rollout in self._home.subagent_rollouts(transcript.meter)]

    # A conversation that is open

    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        thread = str(self.session)
        watched = [self._home.locks]
        if self._transcript:
            watched.append(self._transcript.path)
        holder = self._home.holder(thread)
        if holder is None:
            return Look(recorded, watched=watched)

        role = role_of(holder)
        if role == "exec":
            detail = "another program is running a turn in this conversation"
            working = replace(recorded, state=State.WORKING, fault=None, detail=detail, pid=holder)
            return Look(working, open=True, watched=watched)

        self._window.remember(thread, holder)
        daemon_state = await self._daemon.state(thread) if role == "app-server" else None
        if daemon_state in (State.AWAITING_APPROVAL, State.AWAITING_INPUT):
            # The call that it waits on may have been recorded since the rollout was read.
            recorded = await self._read_transcript(dispatch)

        queue = self._home.queued(thread)
        is_queued = dispatch is not None and not recorded.seen and _is_in_queue(dispatch, queue)
        now = await self._live_state(recorded, holder, daemon_state, has_queue=bool(queue))
        return Look(
            replace(now, pid=holder, queued=is_queued),
            open=True,
            channels=self._channels_to(thread, recorded, is_on_daemon=daemon_state is not None),
            watched=watched,
        )

    async def _live_state(
        self, recorded: Observation, holder: int, daemon_state: State | None, *, has_queue: bool
    ) -> Observation:
        """Corrects the rollout, which shows neither a dialog nor the queue."""
        call = self._transcript.pending_call if self._transcript else None
        if daemon_state and daemon_state is not State.IDLE:
            return _busy(recorded, daemon_state, call)
        if recorded.state is State.WORKING and call:
            # A daemon knows of every dialog, so with one there is nothing to guess.
            state = State.WORKING if daemon_state else await _guess_state(call, holder)
            return _busy(recorded, state, call)
        if recorded.state is State.IDLE and has_queue:
            detail = "a queued message is about to start"
            return replace(recorded, state=State.WORKING, detail=detail, look_again=POLL_SECONDS)
        return replace(recorded, look_again=None if self._transcript else POLL_SECONDS)

    def _channels_to(self, thread: str, recorded: Observation, *, is_on_daemon: bool) -> dict[str, Send]:
        channels: dict[str, Send] = {}
        if is_on_daemon:
            channels["daemon"] = partial(self._daemon.start_turn, thread)
        # After an interruption, Codex takes nothing from its queue until some other turn has run.
        if self._transcript and recorded.state is not State.INTERRUPTED:
            channels["queue"] = self._enqueue
        return channels

    async def _enqueue(self, dispatch: Dispatch) -> Delivery:
        try:
            argv = [self._program(), "queue", f"--thread={self.session}", f"--message={dispatch.text}"]
            result = await run(argv, cwd=self.context.cwd, env=self._options.env, timeout=QUEUE_TIMEOUT)
        except (Unavailable, OSError, ValueError) as error:
            return Delivery(Outcome.RETRYABLE, f"`codex queue` does not start: {error}")
        # One that timed out may have stored the message first, and another channel would then double it.
        timed_out = result.exit_code is None
        if result.ok or timed_out:
            return Delivery(Outcome.ACCEPTED)
        return Delivery(Outcome.RETRYABLE, f"`codex queue` failed: {whole_line(result.stderr)}")

    async def _window_switch(self) -> WindowSwitch | None:
        # The owner cannot switch during a turn, and a subagent's new thread looks like a switch at first.
        is_in_turn = self._transcript and self._transcript.last_turn.state is State.WORKING
        if is_in_turn or not self.session:
            return None
        return await self._window.switch_from(self.session)

    def _is_on_screen(self, holder: int) -> bool:
        newest = next(self._home.opened_by(holder), None)
        return newest is not None and newest.id == self.session

    def _terminals(self, holder: int) -> list[int]:
        return self._window.terminals(holder)

    # Headless turns

    async def _launch(self, dispatch: Dispatch) -> Launch:
        argv = [self._program(), "exec", *await self._exec_flags(dispatch)]
        if self.session and not self._bound.has_existed:
            self._switch_to(None)  # it was closed before its first prompt, so Codex has kept nothing of it
        prompt = dispatch.text
        if self.session:
            prompt = self._prompt_for_resume(self.session, dispatch)
            argv += ["resume", self.session]
        launch = Launch(
            [*argv, "-"], stdin=prompt, env=self._options.env, last_events=["turn.completed", "turn.failed"]
        )
        return await self._for_sandbox(launch, dispatch) if self.context.sandbox else launch

    async def _for_sandbox(self, launch: Launch, dispatch: Dispatch) -> Launch:
        await self._sandbox.prepare_home(self._program(), self._home)
        has_own_sandbox = dispatch.is_mention or not self._sandbox.yields_to_cw
        self.context.memory[_LACKS_OWN_SANDBOX] = not has_own_sandbox
        # It sees no queue in there, so the prompt is always the whip itself.
        return replace(launch, stdin=dispatch.text, state=replace(self.own_state(), has_own_sandbox=has_own_sandbox))

    async def _exec_flags(self, dispatch: Dispatch) -> list[str]:
        flags = ["--json", "--skip-git-repo-check", f"--cd={self.context.cwd}"]
        if dispatch.is_mention:
            flags += await self._sandbox.mention_flags(self._program(), self._transcript)
        else:
            # A login shell sets PATH anew on Debian, and the agent would miss the environment that the checks have.
            flags += [*self._sandbox.whip_flags(), "--config=allow_login_shell=false"]
        if self._options.model:
            flags.append(f"--model={self._options.model}")
        if self._options.approval_policy:
            flags += ["-c", f"approval_policy={json.dumps(self._options.approval_policy)}"]
        return flags

    def _prompt_for_resume(self, thread: str, dispatch: Dispatch) -> str:
        """`exec` merges its prompt into the first queued message, and loses a second one."""
        queue = self._home.queued(thread)
        if len(queue) > 1:
            raise Unavailable(f"Messages wait in Codex's queue. Run `codex resume {thread}`, so that none is lost.")
        return "Go on." if _is_in_queue(dispatch, queue) else dispatch.text

    async def _while_running(self, turn: Turn) -> None:
        self._bind_started_thread(turn)

    def _bind_started_thread(self, turn: Turn) -> None:
        """Once for each turn, so that looking at it again does not undo `replace_session`."""
        if self.context.memory.get("named_by") == turn.id:
            return
        thread = headless.started_thread(turn)
        if thread is None:
            return
        if thread != self.session:
            self._switch_to(thread, new=True)
        self.context.memory["named_by"] = turn.id

    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        self._bind_started_thread(turn)
        recorded = await self._read_transcript(dispatch)
        ending = headless.outcome(turn, self.session or "", recorded)
        if self._transcript and recorded.seen:
            return replace(ending, denied=self._sandbox.explain_refusals(self._transcript))
        return ending


def _is_in_queue(dispatch: Dispatch, queue: list[str]) -> bool:
    return any(dispatch.tag in message for message in queue)


def _busy(recorded: Observation, state: State, call: PendingCall | None) -> Observation:
    is_at_dialog = state is not State.WORKING
    detail = call.description if call and is_at_dialog else ""
    return replace(recorded, state=state, fault=None, detail=detail, look_again=POLL_SECONDS)


async def _guess_state(call: PendingCall, holder: int) -> State:
    if not call.question and await _title_asks_for_approval(holder):
        return State.AWAITING_APPROVAL
    return state_during(call, holder)


async def _title_asks_for_approval(holder: int) -> bool:
    pane = await pane_of(holder)
    if pane:
        with contextlib.suppress(TmuxError):
            return "Action Required" in (await pane.view()).title
    return False
