"""Reading what `codex exec --json` prints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from adapters.agents.codex.rollout import usage_of
from adapters.agents.contract import Fault, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.agents.support.transcript import TEXT_LIMIT, failed_turn
from adapters.agents.turns import Turn
from adapters.text import one_line


@dataclass
class _CodexOutput:
    """What a turn's events add up to."""

    thread: str
    has_completed: bool = False
    last_message: str = ""
    error_message: str = ""
    usage: Usage | None = None

    def apply(self, event: Json) -> None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.last_message = text
            case {"type": "error", "message": str(message)} | {"error": {"message": str(message)}}:
                self.error_message = message
            case {"type": "turn.completed"}:
                self.has_completed = True
                self.usage = self.usage or usage_of(self.thread, event["usage"])


def started_thread(turn: Turn) -> str | None:
    for event in turn.events():
        if event.get("type") == "thread.started":
            return lenient_json.text(event, "thread_id") or None
    return None


def outcome(turn: Turn, thread: str, recorded: Observation) -> Observation:
    """`recorded` is what the rollout says. Only that names the kind of an error: standard output has just its text."""
    output = _CodexOutput(thread)
    for event in turn.events():
        with contextlib.suppress(*SHAPE_ERRORS):
            output.apply(event)

    answer = output.last_message
    if output.has_completed:
        ending = Observation(State.IDLE)
        if recorded.seen and answer in recorded.answer:
            answer = recorded.answer  # it also has the questions that Codex asked during the turn
    else:
        ending = _failure(turn, recorded, output.error_message)
    return replace(ending, answer=answer[-TEXT_LIMIT:], usage=recorded.usage or output.usage)


def _failure(turn: Turn, recorded: Observation, error_message: str) -> Observation:
    if recorded.seen and recorded.state in (State.ERROR, State.LIMITED):
        return recorded
    if not turn.stdout:
        if "no rollout found" in turn.stderr:
            return Observation(State.ERROR, fault=Fault.SESSION_LOST, detail="Codex has lost the conversation")
        if "already has an active writer" in turn.stderr:
            return Observation(State.ERROR, fault=Fault.PASSING, detail="another program has opened the conversation")
    return failed_turn(turn, error_message)


def describe(event: Json) -> Iterator[str]:
    """The lines that show an event to a person."""
    match event["type"], event.get("item"):
        case "item.started", {"type": "command_execution", "command": str(command)}:
            yield f"▸ {one_line(command[:1000])}"
        case "item.completed", {"type": "command_execution", "status": status, "aggregated_output": str(output)}:
            summary = one_line(output[:1000])
            if status != "completed":
                yield f"  ✖ {summary}"
            elif summary:
                yield f"  {summary}"
        case "item.completed", {"type": "agent_message", "text": str(text)}:
            yield text
        case "item.completed", {"type": "file_change", "changes": changes}:
            yield from (f"▸ {change['kind']} {change['path']}" for change in changes)
        case "error", _:
            yield f"✖ {event['message']}"
