"""The Codex CLI."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from adapters.agents.base.joinable import Look
from adapters.agents.base.transcribed import Moved, Transcribed
from adapters.agents.codex import headless
from adapters.agents.codex.caches import caches_for
from adapters.agents.codex.daemon import Daemon
from adapters.agents.codex.home import Home, role_of, state_at
from adapters.agents.codex.hooks import HOOKS
from adapters.agents.codex.rollout import PendingCall, Refusal, Rollout, last_usage, owner_left_it_read_only
from adapters.agents.codex.settings import owners_sandbox, owners_writable_roots, read_settings
from adapters.agents.codex.window import Window
from adapters.agents.contract import (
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
from adapters.agents.support.handover import Send
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import Transcript, lines_for_people
from adapters.agents.turns import Launch, Turn, turn_environment
from adapters.channels.tmux import TmuxError, pane_of
from adapters.process.commands import run
from adapters.tables import Table

QUEUE_TIMEOUT = 30.0
# A dialog, and a new conversation's first records, come with no event that cw could watch.
LOOK_SECONDS = 1.0


class CodexOptions(Table):
    sandbox: Literal["read-only", "workspace-write", "danger-full-access"] = "workspace-write"
    """For the turns that cw launches; for a mention's, only if you set it. A joined conversation keeps its own."""
    approval_policy: str | None = None
    """For those turns. Codex saves it in the conversation; unset, it refuses whatever needs approval."""
    model: str | None = None
    """For the turns that cw launches."""
    new_session: bool = False
    """Begin the run in a new conversation, unless `agent.session` names one."""
    codex_bin: str = "codex"
    """The program's name or path."""
    env: dict[str, str] = {}
    """Added to its environment. `CODEX_HOME` also tells cw where to read."""


class Codex(Transcribed):
    Options = CodexOptions
    channels = ("headless", "daemon", "queue", "hook", "tmux")
    reports = "tokens"
    reader = Rollout
    hooks = HOOKS
    prompt = re.compile(r"›\s")

    def __init__(self, context: Context) -> None:
        self._options = CodexOptions.model_validate(dict(context.options))
        super().__init__(context, self._options.env, new_session=self._options.new_session)
        self._home = Home(self._options.env)
        self._daemon = Daemon(self._home.daemon_socket)
        self._window = Window(context, self._home, self._daemon)

    @property
    def rights(self) -> str:
        caches = ", ".join(map(str, self._caches()))
        policy = self._options.approval_policy
        given = f"in a headless turn, the {self._options.sandbox} sandbox"
        given += f", which may also write {caches}" if caches else ""
        return given + (f", and the approval policy {policy}" if policy else "")

    @staticmethod
    def readable(output: str) -> str:
        return lines_for_people(output, headless.describe)

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        answered = self._may_join and self.session and await self._daemon.answer(self.session, dispatch.text)
        return Delivery(Outcome.ACCEPTED) if answered else None

    async def settle_approval(self, *, approve: bool) -> bool:
        thread = self.session if self._may_join else None
        return bool(thread and await self._daemon.settle_approval(thread, approve=approve))

    def _channels_here(self) -> tuple[str, ...]:
        return tuple(name for name in self.channels if name != "daemon" or self._home.daemon_socket.exists())

    @property
    def _rollout(self) -> Rollout | None:
        return self._transcript if isinstance(self._transcript, Rollout) else None

    def _program(self) -> str:
        remedy = "Install Codex, or set agent.options.codex_bin."
        return find_program(self._options.codex_bin, self.context.cwd, self._options.env, remedy)

    def _list(self) -> list[Session]:
        return self._home.sessions()

    def _transcript_path(self, session: str) -> Path | None:
        return self._home.rollout(session)

    def _subagents_usage(self, transcript: Transcript) -> list[Usage | None]:
        return [last_usage(rollout) for rollout in self._home.subagent_rollouts(transcript.meter)]

    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        thread, rollout = str(self.session), self._rollout
        watched = [self._home.locks, *([rollout.path] if rollout else [])]
        if (holder := self._home.holder(thread)) is None:
            return Look(recorded, watched=watched)
        role, recorded = role_of(holder), replace(recorded, pid=holder)
        if role == "exec":
            detail = "another program is running a turn in this conversation"
            return Look(replace(recorded, state=State.WORKING, fault=None, detail=detail), True, watched=watched)
        self._window.note(thread, holder)
        exact = await self._daemon.state(thread) if role == "app-server" else None
        if exact in (State.AWAITING_APPROVAL, State.AWAITING_INPUT):
            # The call that it waits on may have come since the rollout was read.
            recorded = replace(await self._recorded(dispatch), pid=holder)
        waiting = self._home.queued(thread)
        queued = bool(dispatch and not recorded.seen and any(dispatch.tag in message for message in waiting))
        now = replace(recorded, queued=queued, look_again=None if rollout else LOOK_SECONDS)
        call = rollout.pending_call if rollout else None
        if exact not in (None, State.IDLE) or (now.state is State.WORKING and call):
            state = await self._busy_state(call, holder, exact)
            detail = call.description if call and state is not State.WORKING else ""
            now = replace(now, state=state, fault=None, detail=detail, look_again=LOOK_SECONDS)
        elif waiting and now.state is State.IDLE:
            now = replace(
                now, state=State.WORKING, detail="a queued message is about to start", look_again=LOOK_SECONDS
            )
        ways: dict[str, Send] = {}
        if exact:
            ways["daemon"] = partial(self._daemon.start_turn, thread)
        # After an interruption the queue stands still until some other turn has run.
        if rollout and recorded.state is not State.INTERRUPTED:
            ways["queue"] = self._enqueue
        return Look(now, True, ways, watched=watched)

    async def _busy_state(self, call: PendingCall | None, holder: int, exact: State | None) -> State:
        if exact and exact is not State.IDLE:
            return exact
        if exact or call is None:
            return State.WORKING
        if not call.question and (pane := await pane_of(holder)):
            with contextlib.suppress(TmuxError):
                if "Action Required" in (await pane.view()).title:
                    return State.AWAITING_APPROVAL
        return state_at(call, holder)

    async def _enqueue(self, dispatch: Dispatch) -> Delivery:
        thread = str(self.session)
        try:
            argv = [self._program(), "queue", f"--thread={thread}", f"--message={dispatch.text}"]
            result = await run(argv, cwd=self.context.cwd, env=self._options.env, timeout=QUEUE_TIMEOUT)
        except (Unavailable, OSError, ValueError) as error:
            return Delivery(Outcome.RETRYABLE, f"`codex queue` does not start: {error}")
        # One that timed out may have stored the message first, and another channel would then double it.
        if result.ok or result.exit_code is None:
            return Delivery(Outcome.ACCEPTED)
        return Delivery(Outcome.RETRYABLE, f"`codex queue` failed: {whole_line(result.stderr)}")

    async def _moved_on(self) -> Moved | None:
        # No conversation can be left in mid-turn, whereas a subagent's new thread looks like any other at first.
        busy = self._rollout and self._rollout.last_turn.state is State.WORKING
        return await self._window.moved_from(self.session) if self.session and not busy else None

    def _is_on_screen(self, holder: int) -> bool:
        return next((thread.id for thread in self._home.opened_by(holder)), None) == self.session

    def _terminals(self, holder: int) -> list[int]:
        return self._window.terminals(holder)

    async def _launch(self, dispatch: Dispatch) -> Launch:
        options, text = self._options, dispatch.text
        argv = [self._program(), "exec", "--json", "--skip-git-repo-check", f"--cd={self.context.cwd}"]
        argv += await self._mention_sandbox() if dispatch.is_mention else self._whip_sandbox()
        argv += [f"--model={options.model}"] if options.model else []
        argv += ["-c", f"approval_policy={json.dumps(options.approval_policy)}"] if options.approval_policy else []
        if self.session and not self.context.memory.get("reading", {}).get("begun"):
            self._switch_to(None)  # it was closed before its first prompt, so Codex has kept nothing of it
        if self.session:
            # `exec` merges its prompt into the first queued message, and loses a second one.
            waiting = self._home.queued(self.session)
            if len(waiting) > 1:
                remedy = f"Run `codex resume {self.session}`, so that none is lost."
                raise Unavailable(f"Messages wait in Codex's queue. {remedy}")
            text = "Go on." if any(dispatch.tag in message for message in waiting) else text
            argv += ["resume", self.session]
        return Launch([*argv, "-"], text, options.env, last_events=["turn.completed", "turn.failed"])

    def _caches(self) -> list[Path]:
        if self._options.sandbox != "workspace-write":
            return []
        return caches_for(self.context.verify, self.context.cwd, turn_environment(self.context, self._options.env))

    def _whip_sandbox(self) -> list[str]:
        flags = [f"--sandbox={self._options.sandbox}"]
        for cache in self._caches():
            # Every command fails in a sandbox that has a writable folder which does not exist.
            with contextlib.suppress(OSError):
                cache.mkdir(parents=True, exist_ok=True)
                flags.append(f"--add-dir={cache}")
        return flags

    async def _mention_sandbox(self) -> list[str]:
        cwd, rollout = self.context.cwd, self._rollout
        settings = await read_settings(self._program(), cwd, turn_environment(self.context, self._options.env))
        was_read_only = await asyncio.to_thread(owner_left_it_read_only, rollout.path) if rollout else False
        if "sandbox" in self._options.model_fields_set:
            sandbox = f"--sandbox={self._options.sandbox}"
        elif was_read_only:
            sandbox = "--sandbox=read-only"
        else:
            sandbox = await owners_sandbox(settings, cwd)
        return [sandbox, owners_writable_roots(settings)]

    async def _while_running(self, turn: Turn) -> None:
        # Only once for a turn: its thread may since have been replaced.
        if self.context.memory.get("named_by") != turn.id and (thread := headless.thread_started(turn)):
            if thread != self.session:
                self._switch_to(thread, new=True)
            self.context.memory["named_by"] = turn.id

    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        await self._while_running(turn)
        recorded = await self._read_transcript()
        rollout = self._rollout if self._rollout and self._rollout.shows(dispatch) else None
        ending = headless.outcome(turn, self.session or "", replace(recorded, seen=bool(rollout)))
        if not rollout or rollout.sandbox == "danger-full-access":
            return ending
        refusals = (_explained(refusal, rollout.sandbox, self.context.cwd) for refusal in rollout.refusals)
        return replace(ending, denied="\n".join(dict.fromkeys(refusals)))


def _explained(refusal: Refusal, sandbox: str, cwd: Path) -> str:
    if sandbox == "read-only":
        remedy = 'set agent.options.sandbox = "workspace-write"'
    elif refusal.path and not Path(refusal.path).is_relative_to(cwd):
        folder = Path(refusal.path).parent
        remedy = f"""add "{folder}" to sandbox_workspace_write.writable_roots in Codex's config.toml"""
    else:
        remedy = 'set agent.options.sandbox = "danger-full-access"'
    return f"Codex was refused `{refusal.command}`. To allow it, {remedy}."
