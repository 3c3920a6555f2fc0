"""The adapter for Claude Code."""

from __future__ import annotations

import asyncio
import re
import time
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from adapters.agents.base.joinable import Look
from adapters.agents.base.transcript_agent import TranscriptAgent, WindowSwitch
from adapters.agents.claude import headless, inbox, permissions
from adapters.agents.claude.actions import action_of
from adapters.agents.claude.home import ClaudeHome
from adapters.agents.claude.hooks import HOOKS
from adapters.agents.claude.jobs import first_seen_times, listed_jobs, running_jobs
from adapters.agents.claude.options import ClaudeOptions
from adapters.agents.claude.processes import FLUSH_SECONDS, ClaudeProcess, batch_due_in, live_state
from adapters.agents.claude.totals import Totals, totals_so_far
from adapters.agents.claude.transcript import ClaudeTranscript, SubagentTranscript
from adapters.agents.contract import AgentState, Call, Context, Dispatch, Observation, Session, State, Usage
from adapters.agents.programs import find_program
from adapters.agents.support.actions import newest_action_in
from adapters.agents.support.handover import Send
from adapters.agents.support.transcript import readable_events
from adapters.agents.turns import Launch, Turn

JOINED_JOB_WAIT = 120.0
# Longer, because a headless turn's background jobs are ended with it.
HEADLESS_JOB_WAIT = 300.0
# Without the first, Claude Code refuses to skip its prompts for root.
_IN_SANDBOX = {"IS_SANDBOX": "1", "CLAUDE_CODE_TMPDIR": "/tmp", "DISABLE_AUTOUPDATER": "1"}


class Claude(TranscriptAgent[ClaudeTranscript]):
    Options = ClaudeOptions
    channels = ("headless", "inbox", "hook", "tmux")
    reports: Literal["cost", "tokens", "nothing"] = "cost"
    reader = ClaudeTranscript
    hooks = HOOKS
    prompt = re.compile(r"(?:❯|│? ?>)\s")

    def __init__(self, context: Context) -> None:
        self._options = ClaudeOptions.model_validate(dict(context.options))
        super().__init__(context, self._options.env, new_session=self._options.new_session)
        self._home = ClaudeHome(self._options.env)
        self._subagents: dict[Path, SubagentTranscript] = {}

    @property
    def rights(self) -> str:
        mode = permissions.mode_for_whips(self._options, self.context)
        if self.context.sandbox and mode == permissions.BYPASS:
            return f"the mode {mode}"
        rules = self._options.allowed_tools
        if rules is None:
            rules = permissions.describe_defaults(self.context.verify)
        granted = [f"the mode {mode}", *rules]
        return f"in a headless turn, {', '.join(granted)}"

    @staticmethod
    def readable(output: str) -> str:
        return readable_events(output, headless.describe)

    @staticmethod
    def read_action(file: Path, session: str | None) -> str:
        return newest_action_in(file, action_of)

    async def connect(self) -> None:
        await super().connect()
        # Claude Code reports the cost only of a headless turn, so a cost cap on a joined conversation needs prices.
        self.reports = "cost" if self.channel == "headless" else "tokens"

    def own_state(self) -> AgentState:
        return self._home.state_for_turn(self.context.cwd, self._transcript.path if self._transcript else None)

    def _program(self) -> str:
        remedy = "Install Claude Code, or set agent.options.claude_bin."
        return find_program(self._options.claude_bin, self.context.cwd, self._options.env, remedy)

    def _list_sessions(self) -> list[Session]:
        return self._home.sessions()

    def _transcript_path(self, session: str) -> Path | None:
        return self._home.transcript(session)

    def _subagents_usage(self, transcript: ClaudeTranscript) -> list[Usage | None]:
        paths = transcript.path.with_suffix("").glob("subagents/**/agent-*.jsonl")
        known = self._subagents
        self._subagents = {path: known.get(path) or SubagentTranscript(path, transcript.since) for path in paths}
        return [subagent.usage() for subagent in self._subagents.values()]

    def _job_wait(self, default: float) -> float:
        return default if self._options.background_wait is None else self._options.background_wait

    # A conversation that is open

    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        process = self._holding_process()
        if process is None:
            return Look(recorded, watched=[self._home.registry])
        if not process.headless and self.context.memory.get("window") != process.pid:
            self.context.memory["window"] = process.pid

        transcript = self._transcript
        now = replace(self._state_of(process, recorded), pid=process.pid)
        may_be_queued = not recorded.seen and now.state is not State.IDLE
        if dispatch and transcript and may_be_queued:
            now = replace(now, queued=transcript.has_queued(dispatch))

        # Claude Code tells its model not to continue interrupted work on a message from another conversation.
        last_resorts = ["inbox"] if now.state is State.INTERRUPTED else []
        transcript_path = transcript.path if transcript else self._home.expected_transcript(process)
        return Look(
            now,
            open=True,
            channels=self._channels_to(process),
            last_resorts=last_resorts,
            watched=[self._home.registry, transcript_path],
        )

    def _processes_with_conversation(self) -> list[ClaudeProcess]:
        return [process for process in self._home.processes() if process.session == self.session]

    def _holding_process(self) -> ClaudeProcess | None:
        """If several have the conversation, one that is busy."""
        holders = self._processes_with_conversation()
        for process in holders:
            if process.headless or process.status != "idle":
                return process
        return holders[0] if holders else None

    def _state_of(self, process: ClaudeProcess, recorded: Observation) -> Observation:
        transcript = self._transcript
        pending_call = transcript.pending_call if transcript else ""
        now = live_state(recorded, process, pending_call, self._job_wait(JOINED_JOB_WAIT))
        if now.state is not State.IDLE:
            return now
        due_in = batch_due_in(process, transcript.recorded_at if transcript else 0)
        if due_in:
            return replace(now, state=State.UNKNOWN, detail="waiting for its transcript", look_again=due_in)
        # The registry says "idle" for a moment between a background job's end and the turn that handles it.
        continues_within = process.changed_at + FLUSH_SECONDS - time.time()
        if transcript and transcript.awaits_a_job and continues_within > 0:
            return replace(now, state=State.WORKING, look_again=continues_within)
        return now

    def _channels_to(self, process: ClaudeProcess) -> dict[str, Send]:
        permission_mode = self._transcript.permission_mode if self._transcript else ""
        if inbox.is_open(process, self._home, permission_mode):
            return {"inbox": partial(inbox.post, process)}
        return {}

    def _look_at_hook(self, look: Look, recorded: Observation, call: Call) -> Look:
        """The hook is also called while background jobs run, and Claude Code then continues when one of them ends."""
        stopped = super()._look_at_hook(look, recorded, call)
        jobs = running_jobs(call)
        names = listed_jobs(job.name for job in jobs)
        first_seen = first_seen_times(jobs, call, self.context.memory)
        seconds_left = max(first_seen, default=0) + self._job_wait(JOINED_JOB_WAIT) - time.time()

        has_job_ended = self._transcript is not None and self._transcript.has_queued_job_result
        will_continue = has_job_ended or any(job.ends_by_itself for job in jobs)
        if will_continue:
            self._hook.release(call)
            look_again = None
        elif seconds_left > 0:
            # The hook is kept waiting: if the job never ends, it may be the only channel.
            look_again = seconds_left
        elif call.at in first_seen:
            notice = f"cw stopped waiting for {names}, which Claude Code still runs in the background."
            return replace(stopped, observation=replace(stopped.observation, notice=notice))
        else:
            return stopped

        detail = f"in the background: {names}" if jobs else ""
        working = replace(stopped.observation, state=State.WORKING, detail=detail, look_again=look_again)
        return replace(stopped, observation=working, channels={})

    async def _window_switch(self) -> WindowSwitch | None:
        window_pid = self.context.memory.get("window")
        if not window_pid:
            return None
        processes = self._home.processes()
        if any(process.session == self.session for process in processes):
            return None
        for process in processes:
            if process.pid == window_pid:
                return WindowSwitch(process.pid, process.session, process.cwd)
        return None

    # Headless turns

    async def _launch(self, dispatch: Dispatch) -> Launch:
        argv = [self._program(), "-p", "--output-format=stream-json", "--verbose"]
        if self.session is None:
            self._switch_to(str(uuid.uuid4()), new=True)
        transcript = self._transcript_path(str(self.session))
        # A conversation whose transcript has gone is still resumed, so that its loss is noticed and handed over.
        if transcript or self._bound.has_existed:
            argv.append(f"--resume={self.session}")
        else:
            argv.append(f"--session-id={self.session}")
        argv += await asyncio.to_thread(permissions.flags_for, dispatch, self._options, self.context, transcript)
        if self._options.model:
            argv.append(f"--model={self._options.model}")
        self.context.memory["totals"] = list(totals_so_far(transcript))
        return Launch(
            argv,
            stdin=dispatch.text,
            env=self._options.env | (_IN_SANDBOX if self.context.sandbox else {}),
            last_events=["result"],
            jobs_event="background_tasks_changed",
            job_wait=self._job_wait(HEADLESS_JOB_WAIT),
            resume_event="init",
            state=self.own_state(),
        )

    async def _while_running(self, turn: Turn) -> None:
        # Claude Code lets its owner open a conversation that a turn is writing to. Once they use it, it is theirs.
        self._follower.follow([self._home.registry])
        holders = self._processes_with_conversation()
        if any(process.status == "busy" and not process.headless for process in holders):
            await self._turns.end()

    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        transcript = self._transcript_path(str(self.session))
        before = Totals(*self.context.memory.get("totals", ()))
        return headless.outcome(turn, before, transcript, has_own_rules=self._options.allowed_tools is not None)
