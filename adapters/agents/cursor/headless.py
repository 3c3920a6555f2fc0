"""Cursor's command-line agent, one process for each turn. Its chats are not the editor's."""

from __future__ import annotations

import re

from adapters.agents.contract import Context, Delivery, Dispatch, Fault, Observation, State, Unavailable
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.programs import find_program
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import last_lines
from adapters.agents.turns import Launch, Turns, program_missing

# A failure comes with no event, only with a line on stderr.
NOT_SIGNED_IN = re.compile(r"agent login|CURSOR_API_KEY")


class Headless:
    channel = "headless"

    def __init__(self, context: Context, options: CursorOptions) -> None:
        self._context, self._options = context, options
        self.turns = Turns(context)

    def program(self) -> str:
        remedy = "Install Cursor's CLI, or set agent.options.cursor_agent_bin."
        return find_program(self._options.cursor_agent_bin, self._context.cwd, self._options.env, remedy)

    async def connect(self) -> None:
        self.program()
        wanted = self._context.session
        if not isinstance(wanted, str):
            raise Unavailable("The chats of Cursor's CLI cannot be searched. Set agent.session to a chat's whole id.")
        self._context.memory.setdefault("session", None if wanted in ("latest", "new") else wanted)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        options, session = self._options, self._context.memory.get("session")
        # Without `force`, a mention's turn needs a folder that its owner has trusted in Cursor.
        trust = ["--trust"] if options.force or not dispatch.is_mention else []
        try:
            argv = [self.program(), "-p", *trust, "--output-format", "stream-json"]
        except Unavailable as fault:
            return fault.delivery
        argv += ["--resume", session] if session else []
        argv += ["--model", options.model] if options.model else []
        argv += ["--force"] if options.force or (self._context.auto_approve and not dispatch.is_mention) else []
        launch = Launch([*argv, "--", dispatch.text], env=options.env, last_events=["result"])
        return await self.turns.start(dispatch, launch)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if not (turn := await self.turns.launched(dispatch)):
            return Observation(State.IDLE)
        if turn.running:
            return turn.showing(Observation(State.WORKING))
        if turn.found_no_program:
            return program_missing(turn)
        events = list(turn.events())
        self._follow_chat(turn.id, events)
        result = next((event for event in events if event.get("type") == "result"), {})
        # `result` joins all that was said in the turn, of which only the last part is the answer.
        answer = next(filter(None, map(said, reversed(events))), lenient_json.text(result, "result"))
        if result and not result.get("is_error"):
            return turn.showing(Observation(State.IDLE, answer=answer))
        fault = Fault.ACCOUNT if not events and NOT_SIGNED_IN.search(turn.stderr) else Fault.FAILED
        detail = turn.how_it_ended(
            last_lines(turn.stderr) or lenient_json.text(result, "result") or "it printed no result"
        )
        return turn.showing(Observation(State.ERROR, answer=answer, fault=fault, detail=detail))

    def close(self) -> None:
        self.turns.close()

    @property
    def rights(self) -> str:
        forced = self._options.force or self._context.auto_approve
        return "trust in the folder (--trust)" + (" and every command (--force)" if forced else "")

    def _follow_chat(self, turn: str, events: list[Json]) -> None:
        """Once for each turn, so that looking at an old one does not undo `replace_session`."""
        memory = self._context.memory
        if memory.get("cursor.followed") != turn:
            if chat := next(filter(None, (lenient_json.text(event, "session_id") for event in events)), None):
                memory["session"] = chat
            memory["cursor.followed"] = turn


def said(event: Json) -> str:
    blocks = lenient_json.tables(event, "message", "content") if event.get("type") == "assistant" else []
    return "".join(lenient_json.text(block, "text") for block in blocks).strip()
