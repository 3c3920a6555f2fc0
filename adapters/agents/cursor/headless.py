"""Cursor's command-line agent, one process for each turn. Its conversations are not the editor's."""

from __future__ import annotations

import os
import re
from pathlib import Path

from adapters.agents.contract import AgentState, Context, Delivery, Dispatch, Fault, Observation, State, Unavailable
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.programs import find_program
from adapters.agents.support.lenient_json import Json, tables, text
from adapters.agents.support.texts import last_lines
from adapters.agents.turns import Launch, Turn, Turns, program_missing

# A failure comes with no event, only with a line on stderr.
NOT_SIGNED_IN = re.compile(r"agent login|CURSOR_API_KEY")


class CursorCli:
    channel = "headless"

    def __init__(self, context: Context, options: CursorOptions) -> None:
        self._context = context
        self._options = options
        self._turns = Turns(context)

    @property
    def rights(self) -> str:
        trust = "trust in the folder (--trust)"
        if self._options.force or self._context.auto_approve:
            return f"{trust} and every command (--force)"
        return trust

    def find_executable(self) -> str:
        remedy = "Install Cursor's CLI, or set agent.options.cursor_agent_bin."
        return find_program(self._options.cursor_agent_bin, self._context.cwd, self._options.env, remedy)

    async def connect(self) -> None:
        self.find_executable()
        wanted = self._context.session
        if not isinstance(wanted, str):
            raise Unavailable("The chats of Cursor's CLI cannot be searched. Set agent.session to a chat's whole id.")
        self._context.memory.setdefault("session", None if wanted in ("latest", "new") else wanted)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        try:
            argv = self._argv(dispatch)
        except Unavailable as error:
            return error.delivery
        launch = Launch(argv, env=self._options.env, last_events=["result"], state=self._own_state())
        return await self._turns.start(dispatch, launch)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        turn = await self._turns.launched(dispatch)
        if turn is None:
            return Observation(State.IDLE)
        if turn.running:
            return turn.showing(Observation(State.WORKING))
        if turn.found_no_program:
            return program_missing(turn)
        events = list(turn.events())
        self._bind_conversation(turn.id, events)
        return turn.showing(_state_after_exit(turn, events))

    async def end_turn(self) -> None:
        await self._turns.end()

    def close(self) -> None:
        self._turns.close()

    def _own_state(self) -> AgentState:
        home = Path.home() / ".cursor"
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "cursor")
        return AgentState(
            homes=[home, settings],
            left_out=["projects"],  # with the folders and the MCP servers that its owner trusts
            writable_folders=[home / "chats", settings / "chats"],
            logins=[settings / "auth.json"],
        )

    def _argv(self, dispatch: Dispatch) -> list[str]:
        options = self._options
        session = self._context.memory.get("session")
        is_auto_approved = self._context.auto_approve and not dispatch.is_mention
        argv = [self.find_executable(), "-p"]
        # Without `force`, a mention's turn needs a folder that its owner has trusted in Cursor.
        if options.force or not dispatch.is_mention:
            argv.append("--trust")
        argv += ["--output-format", "stream-json"]
        if session:
            argv += ["--resume", session]
        if options.model:
            argv += ["--model", options.model]
        if options.force or is_auto_approved:
            argv.append("--force")
        return [*argv, "--", dispatch.text]

    def _bind_conversation(self, turn_id: str, events: list[Json]) -> None:
        """Once for each turn, so that looking at an old one does not undo `replace_session`."""
        memory = self._context.memory
        if memory.get("cursor.followed") == turn_id:
            return
        for event in events:
            session = text(event, "session_id")
            if session:
                memory["session"] = session
                break
        memory["cursor.followed"] = turn_id


def assistant_text(event: Json) -> str:
    if event.get("type") != "assistant":
        return ""
    return "".join(text(block, "text") for block in tables(event, "message", "content")).strip()


def _state_after_exit(turn: Turn, events: list[Json]) -> Observation:
    result = next((event for event in events if event.get("type") == "result"), {})
    # `result` joins all the messages of the turn, of which only the last is the answer.
    answer = _last_assistant_text(events) or text(result, "result")
    if result and not result.get("is_error"):
        return Observation(State.IDLE, answer=answer)

    is_signed_out = not events and NOT_SIGNED_IN.search(turn.stderr)
    fault = Fault.ACCOUNT if is_signed_out else Fault.FAILED
    cause = last_lines(turn.stderr) or text(result, "result") or "it printed no result"
    return Observation(State.ERROR, answer=answer, fault=fault, detail=turn.how_it_ended(cause))


def _last_assistant_text(events: list[Json]) -> str:
    for event in reversed(events):
        message = assistant_text(event)
        if message:
            return message
    return ""
