"""What `codex exec --json` prints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from adapters.agents.codex.rollout import usage_of
from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import MISSHAPEN, Json
from adapters.agents.support.transcript import TEXT_LIMIT, failed_turn
from adapters.agents.turns import Turn
from adapters.text import one_line


def thread_started(turn: Turn) -> str | None:
    started = (event for event in turn.events() if event.get("type") == "thread.started")
    return next((lenient_json.text(event, "thread_id") or None for event in started), None)


def outcome(turn: Turn, thread: str, recorded: Observation) -> Observation:
    """`recorded` is the rollout's view. Only that says why a turn failed: standard output has prose alone."""
    completed, answer, complaint, usage = False, "", "", recorded.usage
    for event in turn.events():
        with contextlib.suppress(*MISSHAPEN):
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": str(answer)}}:
                    pass
                case {"type": "error", "message": str(complaint)} | {"error": {"message": str(complaint)}}:
                    pass
                case {"type": "turn.completed"}:
                    completed = True
                    usage = usage or usage_of(thread, event["usage"])
    if completed:
        ending = Observation(State.IDLE)
        answer = recorded.answer if recorded.seen and answer in recorded.answer else answer
    elif recorded.seen and recorded.state in (State.ERROR, State.LIMITED):
        ending = recorded
    elif not turn.stdout and "no rollout found" in turn.stderr:
        ending = Observation(State.ERROR, fault=Fault.SESSION_LOST, detail="Codex has lost the conversation")
    elif not turn.stdout and "already has an active writer" in turn.stderr:
        ending = Observation(State.ERROR, fault=Fault.PASSING, detail="another program has opened the conversation")
    else:
        ending = failed_turn(turn, complaint)
    return replace(ending, answer=answer[-TEXT_LIMIT:], usage=usage)


def describe(event: Json) -> Iterator[str]:
    """The lines that show an event to a person."""
    match event["type"], event.get("item"):
        case "item.started", {"type": "command_execution", "command": str(command)}:
            yield f"▸ {one_line(command[:1000])}"
        case "item.completed", {"type": "command_execution", "status": status, "aggregated_output": str(output)}:
            if text := ("✖ " if status != "completed" else "") + one_line(output[:1000]):
                yield f"  {text}"
        case "item.completed", {"type": "agent_message", "text": str(text)}:
            yield text
        case "item.completed", {"type": "file_change", "changes": changes}:
            yield from (f"▸ {change['kind']} {change['path']}" for change in changes)
        case "error", _:
            yield f"✖ {event['message']}"
