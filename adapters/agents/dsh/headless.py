"""`dsh --profile headless --json`: what it prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.lenient_json import Json, table, text
from adapters.agents.support.transcript import readable_events
from adapters.agents.turns import Turn
from adapters.text import one_line


def opened_session(turn: Turn) -> str:
    return text(_first_event(turn, "session"), "sessionId")


def failed_start(turn: Turn, recorded: Observation, *, resuming: bool) -> Observation:
    """For a turn whose prompt never reached the log."""
    message = text(_first_event(turn, "error"), "message")
    fault = classify_resume_error(message) if message and resuming else Fault.FAILED
    return replace(recorded, state=State.ERROR, fault=fault, detail=turn.how_it_ended(message), answer="", denied="")


def classify_resume_error(message: str) -> Fault:
    """DSH gives no code for why it would not resume a conversation."""
    return Fault.PASSING if "already owned" in message else Fault.SESSION_LOST


def _describe_tool(name: str, arguments: Json) -> str:
    subject = text(arguments, "command") or text(arguments, "file_path")
    line = f"> {name}: {subject}".removesuffix(": ")
    return one_line(line, 120)


def readable(output: str) -> str:
    return readable_events(output, _event_lines)


def _first_event(turn: Turn, kind: str) -> Json:
    return next((event for event in turn.events() if event.get("type") == kind), {})


def _event_lines(event: Json) -> Iterator[str]:
    match text(event, "type"):
        case "text":
            yield text(event, "text")
        case "tool_call":
            yield _describe_tool(text(event, "tool"), table(event, "input"))
        case "tool_result":
            yield text(event, "result").rstrip()
        case "status" | "error":
            message = text(event, "reason", "error", "message") or text(event, "message")
            if message:
                yield f"error: {message}"
