"""The MCP server through which an agent fetches its whips and hands in its reports."""

from __future__ import annotations

import contextlib
import io
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NoReturn

import anyio.to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from adapters.agents.mcp_mailbox import CHECK, REPORT, RULES
from adapters.errors import Problem
from cw_tui import __version__
from cw_tui.client.for_agents import calls
from cw_tui.client.for_agents.environment import is_turn_started_by_cw, with_running_engine
from cw_tui.client.for_agents.mcp_input import CheckedInput
from cw_tui.client.steer.pausing import all_paused
from cw_tui.config.loading import load_settings
from cw_tui.engine.request import Request
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, latest_run
from cw_tui.store.waiting import wait_for

TEXT_LIMIT = 100_000
FILES_LIMIT = 1000
# The engine lets a caller go a moment before it records why the run has ended.
ENDING_SECONDS = 3

RECORDED = "Your report is recorded. Now call overseer_check for the verdict."
OWN_TURN = "cw began this turn itself, so your prompt is the instruction. Do that, and end your turn."
NO_RUN = (
    "cw has no instruction for you, since no run with the mcp-mailbox adapter has begun. Take the next open task of "
    "the plan, then call overseer_report. If there is none, you may end your turn."
)
STILL_JUDGING = "cw is still checking the work. Do not end your turn: call overseer_check again."
HELD = "cw has no instruction for you now: this agent is paused, stopped or not supervised. You may end your turn."
FINISHED = "The run is finished: cw has verified that the work is done. You may end your turn."
ENDED = "The run is finished ({reason}), without the work being done. Change nothing more; you may end your turn."

Text = Annotated[str, Field(max_length=TEXT_LIMIT)]


class MailboxServer:
    def __init__(self, project: Project, config: Path | None, agent: str | None, wait: float) -> None:
        self._project = project
        self._config = config
        self._agent = agent
        self._wait = wait

    def serve(self) -> NoReturn:
        server = MCPServer("cw", instructions=RULES, version=__version__, log_level="WARNING")
        server.add_tool(self.overseer_check, structured_output=False)
        server.add_tool(self.overseer_report, structured_output=False)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(CheckedInput(sys.stdin.buffer)))
        server.run()
        # The client is gone. Python would wait for the thread of an open check, which cw takes for a listener.
        os._exit(0)

    async def overseer_check(self) -> str:
        """Get your next instruction from cw, the supervisor. Call it first in every turn, and after every report."""
        return await anyio.to_thread.run_sync(self._check, abandon_on_cancel=True)

    async def overseer_report(
        self,
        summary: Annotated[Text, Field(min_length=1, description="What you did since your last report.")],
        evidence: Annotated[Text, Field(description="The commands that you ran, and their results.")] = "",
        done: Annotated[bool, Field(description="Every task of the plan is finished.")] = False,
        blocked: Annotated[bool, Field(description="You cannot continue without a person.")] = False,
        blockedReason: Annotated[Text, Field(description="What that person must do or decide.")] = "",
        files: Annotated[tuple[str, ...], Field(max_length=FILES_LIMIT, description="The files you changed.")] = (),
    ) -> str:
        """Tell cw, the supervisor, what you have done. It then runs the project's checks."""
        if is_turn_started_by_cw():
            return OWN_TURN
        report = {
            "summary": summary,
            "evidence": evidence,
            "files": files,
            "done": done,
            "blocked": blocked,
            "blockedReason": blockedReason,
        }
        # Not in a thread: a client that hangs up right after its report must not cancel it.
        with _as_tool_error():
            self._project = with_running_engine(self._project)
            calls.tell(self._project, REPORT, self._agent, report)
        return RECORDED

    def _check(self) -> str:
        if is_turn_started_by_cw():
            return OWN_TURN
        with _as_tool_error():
            self._project = with_running_engine(self._project)
            first_run = None if self._latest_run() else self._first_run()
            deadline = time.monotonic() + self._wait
            whip = calls.ask(self._project, CHECK, self._agent, {}, timeout=self._wait, first_run=first_run)
            return whip or self._why_no_whip(timed_out=time.monotonic() >= deadline)

    def _why_no_whip(self, *, timed_out: bool) -> str:
        if not self._stop_reason() and all_paused(self._project, self._config):
            return HELD
        if self._latest_run() is None:
            return NO_RUN
        reason = wait_for(self._project, self._stop_reason, 0 if timed_out else ENDING_SECONDS)
        if reason == "done":
            return FINISHED
        if reason:
            return ENDED.format(reason=reason)
        return STILL_JUDGING if timed_out else HELD

    def _stop_reason(self) -> str | None:
        run = self._latest_run()
        return run["stop_reason"] if run else None

    def _latest_run(self) -> Run | None:
        with Store(self._project) as store:
            return latest_run(store)

    def _first_run(self) -> Request | None:
        agents = load_settings(self._project, self._config).agents
        if not any(agent.adapter == "mcp-mailbox" for agent in agents):
            return None
        return Request(config=str(self._config) if self._config else None)


@contextlib.contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except (Problem, OSError, sqlite3.Error) as error:
        raise ToolError(f"{error} Tell your owner; you may end your turn.") from error
