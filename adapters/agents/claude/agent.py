"""Claude Code."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import sys
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import psutil

from adapters.agents.claude import headless
from adapters.agents.claude.home import Home, Process, batch_due_in, live_state
from adapters.agents.claude.hooks import HOOKS
from adapters.agents.claude.transcript import ClaudeTranscript
from adapters.agents.contract import Context, Delivery, Dispatch, Observation, Outcome, Session, State
from adapters.agents.handover import Send
from adapters.agents.joinable import Look
from adapters.agents.programs import find_program
from adapters.agents.transcribed import Moved, Transcribed
from adapters.agents.transcript import lines_for_people
from adapters.agents.turns import Launch, Turn
from adapters.tables import Duration, Table

INBOX_TIMEOUT = 5.0


class ClaudeOptions(Table):
    permission_mode: str = "acceptEdits"
    """For the turns that cw launches. A conversation that cw joins keeps its own."""
    allowed_tools: list[str] | None = None
    """Permission rules for those turns, such as `"Bash(git *)"`. Unset, the verify commands are allowed."""
    model: str | None = None
    """For the turns that cw launches."""
    new_session: bool = False
    """Begin the run in a new conversation, unless `agent.session` names one."""
    background_wait: Duration = 120
    """How long a joined conversation counts as working while only a background command runs."""
    claude_bin: str = "claude"
    """The program's name or path."""
    env: dict[str, str] = {}
    """Added to its environment. `CLAUDE_CONFIG_DIR` also tells cw where to read."""


class Claude(Transcribed):
    Options = ClaudeOptions
    channels = ("headless", "inbox", "hook", "tmux")
    reports: Literal["cost", "tokens", "nothing"] = "cost"
    reader = ClaudeTranscript
    hooks = HOOKS
    prompt = re.compile(r"(?:❯|│? ?>)\s")

    def __init__(self, context: Context) -> None:
        self._options = ClaudeOptions.model_validate(dict(context.options))
        super().__init__(context, self._options.env, new_session=self._options.new_session)
        self._home = Home(self._options.env)

    @staticmethod
    def readable(output: str) -> str:
        return lines_for_people(output, headless.describe)

    async def connect(self) -> None:
        await super().connect()
        # Claude Code tells the cost only of a headless turn, so a cost cap on a joined conversation needs prices.
        self.reports = "cost" if self.channel == "headless" else "tokens"

    def _program(self) -> str:
        remedy = "Install Claude Code, or set agent.options.claude_bin."
        return find_program(self._options.claude_bin, self.context.cwd, self._options.env, remedy)

    def _list(self) -> list[Session]:
        return self._home.sessions()

    def _transcript_path(self, session: str) -> Path | None:
        return self._home.transcript(session)

    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        holders = [process for process in self._home.processes() if process.session == self.session]
        if not holders:
            return Look(recorded, watched=[self._home.registry])
        # Should there be several, one that is busy is the one that matters.
        process = next((holder for holder in holders if holder.headless or holder.status != "idle"), holders[0])
        if not process.headless and self.context.memory.get("window") != process.pid:
            self.context.memory["window"] = process.pid
        transcript = self._transcript if isinstance(self._transcript, ClaudeTranscript) else None
        pending = transcript.pending_call if transcript else ""
        observation = live_state(recorded, process, pending, self._options.background_wait)
        due_in = batch_due_in(process, transcript.recorded_at if transcript else 0)
        if due_in and observation.state is State.IDLE:
            observation = replace(observation, state=State.UNKNOWN, detail="its records are due", look_again=due_in)
        if dispatch and transcript and not recorded.seen and observation.state is not State.IDLE:
            observation = replace(observation, queued=transcript.has_queued(dispatch))
        ways: dict[str, Send] = {}
        if self._takes_messages(process, transcript):
            ways["inbox"] = partial(_post, process)
        path = transcript.path if transcript else self._home.expected_transcript(process)
        # Claude Code tells its model not to take up interrupted work on the word of another session.
        last_resorts = ["inbox"] if observation.state is State.INTERRUPTED else []
        return Look(replace(observation, pid=process.pid), True, ways, last_resorts, [self._home.registry, path])

    async def _moved_on(self) -> Moved | None:
        window = self.context.memory.get("window")
        processes = self._home.processes() if window else []
        if any(process.session == self.session for process in processes):
            return None
        return next((Moved(each.pid, each.session, each.cwd) for each in processes if each.pid == window), None)

    def _takes_messages(self, process: Process, transcript: ClaudeTranscript | None) -> bool:
        """Where permissions are bypassed, a message opens a dialog unless the owner has said to accept them."""
        if not process.inbox or process.headless or sys.platform == "win32":
            return False
        if (inbound := self._home.setting(process.cwd, "crossSessionInbound")) is not None:
            return inbound == "accept"
        if transcript and transcript.permission_mode:
            return transcript.permission_mode != "bypassPermissions"
        started_with = str(self._home.setting(process.cwd, "permissions"))
        with contextlib.suppress(psutil.Error):
            started_with += " ".join(psutil.Process(process.pid).cmdline())
        return "bypassPermissions" not in started_with and "--dangerously-skip-permissions" not in started_with

    def _launch(self, dispatch: Dispatch) -> Launch:
        options = self._options
        argv = [self._program(), "-p", "--output-format=stream-json", "--verbose"]
        if self.session is None:
            self._switch_to(str(uuid.uuid4()), new=True)
        transcript = self._transcript_path(str(self.session))
        # One that has had a transcript is resumed even without it, so that its loss is noticed and handed over.
        begun = transcript or self.context.memory.get("reading", {}).get("begun")
        argv += [f"--{'resume' if begun else 'session-id'}={self.session}"]
        argv += [f"--permission-mode={options.permission_mode}"]
        argv += [f"--model={options.model}"] if options.model else []
        rules = headless.rules_for(self.context.verify) if options.allowed_tools is None else options.allowed_tools
        # As settings, because --allowedTools splits a rule at commas and spaces.
        argv += ["--settings", json.dumps({"permissions": {"allow": rules}})] if rules else []
        self.context.memory["totals"] = list(headless.totals_so_far(transcript))
        return Launch(argv, dispatch.text, options.env, last_events=["result"])

    async def _while_running(self, turn: Turn) -> None:
        # Claude Code lets its owner open a conversation that a turn is writing to. Once they use it, it is theirs.
        self._following.only([self._home.registry])
        for process in self._home.processes():
            if process.session == self.session and not process.headless and process.status == "busy":
                await self._turns.end()

    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        transcript = self._transcript_path(str(self.session))
        return headless.outcome(turn, self.context.memory.get("totals", (0, 0, 0, 0)), transcript)


async def _post(process: Process, dispatch: Dispatch) -> Delivery:
    message = {"type": "user", "session_id": process.session, "message": {"role": "user", "content": dispatch.text}}
    try:
        async with asyncio.timeout(INBOX_TIMEOUT):
            _, writer = await asyncio.open_unix_connection(process.inbox)
    except OSError as error:
        return Delivery(Outcome.RETRYABLE, f"Claude Code's inbox does not answer ({error.strerror or 'timed out'})")
    writer.write(json.dumps(message).encode() + b"\n")
    writer.close()
    # Whether it arrived is for the transcript to say.
    with contextlib.suppress(OSError):
        await asyncio.wait_for(writer.wait_closed(), INBOX_TIMEOUT)
    return Delivery(Outcome.ACCEPTED)
