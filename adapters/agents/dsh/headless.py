"""`dsh --profile headless --json`: what it prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.lenient_json import Json, table, text
from adapters.agents.support.transcript import lines_for_people
from adapters.agents.turns import Turn
from adapters.text import one_line


def opened_session(turn: Turn) -> str | None:
    return next((text(event, "sessionId") for event in turn.events() if event.get("type") == "session"), None)


def failed_start(turn: Turn, recorded: Observation, *, resuming: bool) -> Observation:
    """For a turn whose prompt never reached the log."""
    said = next((text(event, "message") for event in turn.events() if event.get("type") == "error"), "")
    fault = refusal(said) if said and resuming else Fault.FAILED
    return replace(recorded, state=State.ERROR, fault=fault, detail=turn.how_it_ended(said), answer="", denied="")


def refusal(message: str) -> Fault:
    """Why DSH would not resume a session. It gives no code for this."""
    return Fault.PASSING if "already owned" in message else Fault.SESSION_LOST


def describe(tool: str, given: Json) -> str:
    return one_line(f"> {tool}: {text(given, 'command') or text(given, 'file_path')}".removesuffix(": "), 120)


def readable(output: str) -> str:
    return lines_for_people(output, _lines)


def _lines(event: Json) -> Iterator[str]:
    match text(event, "type"):
        case "text":
            yield text(event, "text")
        case "tool_call":
            yield describe(text(event, "tool"), table(event, "input"))
        case "tool_result":
            yield text(event, "result").rstrip()
        case "status" | "error" if said := text(event, "reason", "error", "message") or text(event, "message"):
            yield f"error: {said}"
