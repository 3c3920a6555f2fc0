"""Claude Code."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import sys
import time
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import psutil

from adapters.agents.base.joinable import Look
from adapters.agents.base.transcribed import Moved, Transcribed
from adapters.agents.claude import headless, permissions
from adapters.agents.claude.home import FLUSH_SECONDS, Home, Process, batch_due_in, live_state
from adapters.agents.claude.hooks import HOOKS
from adapters.agents.claude.jobs import first_waited_for, listed_jobs, running_jobs, seconds_left
from adapters.agents.claude.transcript import ClaudeTranscript, SubagentTranscript, owners_permission_mode
from adapters.agents.contract import Call, Context, Delivery, Dispatch, Observation, Outcome, Session, State, Usage
from adapters.agents.programs import find_program
from adapters.agents.support.handover import Send
from adapters.agents.support.transcript import Transcript, lines_for_people
from adapters.agents.turns import Launch, Turn
from adapters.tables import Duration, Table

INBOX_TIMEOUT = 5.0
# A headless turn's jobs end with it, so they get longer.
JOINED_JOB_WAIT, HEADLESS_JOB_WAIT = 120.0, 300.0


class ClaudeOptions(Table):
    permission_mode: str = "acceptEdits"
    """For the turns that cw launches; for a mention's, only if you set it. A joined conversation keeps its own."""
    allowed_tools: list[str] | None = None
    """Permission rules for those turns, such as `"Bash(git *)"`. Unset, a whip may run the verify commands."""
    model: str | None = None
    """For the turns that cw launches."""
    new_session: bool = False
    """Begin the run in a new conversation, unless `agent.session` names one."""
    background_wait: Duration | None = None
    """How long cw waits for a background command after the answer: unset, 2m if joined and 5m if headless."""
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
        self._subagents: dict[Path, SubagentTranscript] = {}

    @property
    def rights(self) -> str:
        rules = self._options.allowed_tools
        if rules is None:
            rules = [*permissions.summary(self.context.verify), "read-only git"]
        return f"in a headless turn, {', '.join([f'the mode {self._options.permission_mode}', *rules])}"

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

    def _subagents_usage(self, transcript: Transcript) -> list[Usage | None]:
        paths = transcript.path.with_suffix("").glob("subagents/**/agent-*.jsonl")
        known = self._subagents
        self._subagents = {path: known.get(path) or SubagentTranscript(path, transcript.since) for path in paths}
        return [subagent.usage() for subagent in self._subagents.values()]

    def _job_wait(self, default: float) -> float:
        return default if self._options.background_wait is None else self._options.background_wait

    def _at_hook(self, look: Look, recorded: Observation, call: Call) -> Look:
        """The hook is also called while background jobs run, and Claude Code then goes on when one of them ends."""
        stopped = super()._at_hook(look, recorded, call)
        jobs = running_jobs(call)
        since = first_waited_for(jobs, call, self.context.memory)
        names = listed_jobs(job.name for job in jobs)
        has_news = isinstance(self._transcript, ClaudeTranscript) and self._transcript.has_news_of_a_job
        left = seconds_left(since.values(), self._job_wait(JOINED_JOB_WAIT))
        if has_news or any(job.ends_by_itself for job in jobs):
            self._hook.release(call)
            left = 0
        elif left <= 0:
            is_new = call.at in since.values()
            notice = f"cw stopped waiting for {names}, which Claude Code still runs in the background."
            return replace(stopped, observation=replace(stopped.observation, notice=notice if is_new else ""))
        # Otherwise the hook is kept waiting: should the job never end, it may be the only way in.
        detail = f"in the background: {names}" if jobs else ""
        working = replace(stopped.observation, state=State.WORKING, detail=detail, look_again=left or None)
        return replace(stopped, observation=working, ways={})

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
        observation = live_state(recorded, process, pending, self._job_wait(JOINED_JOB_WAIT))
        due_in = batch_due_in(process, transcript.recorded_at if transcript else 0)
        if due_in and observation.state is State.IDLE:
            observation = replace(observation, state=State.UNKNOWN, detail="its records are due", look_again=due_in)
        # The registry says "idle" for a moment between a job's end and the turn that takes it up.
        goes_on_within = process.changed_at + FLUSH_SECONDS - time.time()
        if transcript and transcript.awaits_a_job and observation.state is State.IDLE and goes_on_within > 0:
            observation = replace(observation, state=State.WORKING, look_again=goes_on_within)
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

    async def _launch(self, dispatch: Dispatch) -> Launch:
        options = self._options
        argv = [self._program(), "-p", "--output-format=stream-json", "--verbose"]
        if self.session is None:
            self._switch_to(str(uuid.uuid4()), new=True)
        transcript = self._transcript_path(str(self.session))
        # One that has had a transcript is resumed even without it, so that its loss is noticed and handed over.
        begun = transcript or self.context.memory.get("reading", {}).get("begun")
        argv += [f"--{'resume' if begun else 'session-id'}={self.session}"]
        argv += await asyncio.to_thread(self._grants, dispatch, transcript)
        argv += [f"--model={options.model}"] if options.model else []
        self.context.memory["totals"] = list(headless.totals_so_far(transcript))
        return Launch(
            argv,
            dispatch.text,
            options.env,
            last_events=["result"],
            jobs_event="background_tasks_changed",
            job_wait=self._job_wait(HEADLESS_JOB_WAIT),
            resume_event="init",
        )

    def _grants(self, dispatch: Dispatch, transcript: Path | None) -> list[str]:
        """A resumed conversation remembers none of these, so without them the owner's settings decide."""
        options, flags = self._options, []
        if not dispatch.is_mention or "permission_mode" in options.model_fields_set:
            flags.append(f"--permission-mode={options.permission_mode}")
        elif transcript and owners_permission_mode(transcript) == "plan":
            flags.append("--permission-mode=plan")
        settings = {"permissions": {"allow": options.allowed_tools}} if options.allowed_tools else {}
        if options.allowed_tools is None and not dispatch.is_mention:
            settings = permissions.default_settings(self.context.verify, self.context.cwd)
        # As settings, because --allowedTools splits a rule at commas and spaces.
        return [*flags, "--settings", json.dumps(settings)] if settings else flags

    async def _while_running(self, turn: Turn) -> None:
        # Claude Code lets its owner open a conversation that a turn is writing to. Once they use it, it is theirs.
        self._following.only([self._home.registry])
        for process in self._home.processes():
            if process.session == self.session and not process.headless and process.status == "busy":
                await self._turns.end()

    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        transcript = self._transcript_path(str(self.session))
        before = self.context.memory.get("totals", (0, 0, 0, 0))
        return headless.outcome(turn, before, transcript, has_own_rules=self._options.allowed_tools is not None)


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
