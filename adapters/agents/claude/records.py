"""Claude Code's messages, which have the same shape in its transcripts and on its standard output."""

from __future__ import annotations

import json
from typing import Any

from adapters.agents.contract import Fault, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import text_of

_FAULTS = {
    "authentication_failed": Fault.ACCOUNT,
    "oauth_org_not_allowed": Fault.ACCOUNT,
    "billing_error": Fault.ACCOUNT,
    "model_not_found": Fault.ACCOUNT,
    "rate_limit": Fault.PASSING,
    "overloaded": Fault.PASSING,
    "server_error": Fault.PASSING,
    "unknown": Fault.PASSING,
}


def is_api_error(record: Json) -> bool:
    return bool(record.get("isApiErrorMessage") or record.get("is_api_error_message"))


def api_error(record: Json, last_limit: Json | None = None) -> Observation:
    """Classifies the message that Claude Code writes for a failed request. `last_limit` is a `rate_limit_info`."""
    text = text_of(record["message"]["content"])
    details = record.get("apiErrorParams") or record.get("api_error_params") or {}
    limit = record.get("quotaLimits") or details.get("rate_limit_info") or last_limit or {}
    if _is_usage_limit(record, limit):
        resets_at = float(limit.get("resetsAt") or 0)
        return Observation(State.LIMITED, until=resets_at or None, detail=whole_line(text))
    return Observation(State.ERROR, fault=_fault(record, details, text), detail=whole_line(text))


def _is_usage_limit(record: Json, limit: Json) -> bool:
    if "usage_limit_reached" in (record.get("apiError"), record.get("api_error")):
        return True
    return record.get("error") == "rate_limit" and limit.get("status") == "rejected"


def _fault(record: Json, details: Json, text: str) -> Fault:
    if "context_full" in details or text.startswith("Prompt is too long"):
        return Fault.CONTEXT_FULL
    by_name = _FAULTS.get(lenient_json.text(record, "error"), Fault.FAILED)
    if by_name is Fault.ACCOUNT:
        return by_name
    status = lenient_json.number(record, "apiErrorStatus") or lenient_json.number(record, "api_error_status")
    code = lenient_json.text(record, "apiErrorType") or lenient_json.text(record, "api_error_type")
    return fault_of_status(status, f"{code} {text}") or by_name


def blocks(record: Json, kind: str) -> list[Json]:
    content = record["message"]["content"]
    if not isinstance(content, list):
        return []
    return [block for block in content if block.get("type") == kind]


def message_usage(message: Json) -> Usage:
    """One message's tokens, on no meter yet."""
    usage = message["usage"]
    return Usage(
        meter="",
        input_tokens=int(usage["input_tokens"]) + int(usage.get("cache_creation_input_tokens") or 0),
        cached_tokens=int(usage.get("cache_read_input_tokens") or 0),
        output_tokens=int(usage["output_tokens"]),
    )


def describe_call(tool: str, arguments: Any) -> str:
    match arguments:
        case {"questions": [*questions]}:
            return whole_line(" ".join(question["question"] for question in questions))
        case {"command": str(subject)} | {"file_path": str(subject)} | {"url": str(subject)}:
            return whole_line(f"{tool}({subject})")
    if not arguments:
        return whole_line(tool)
    return whole_line(f"{tool}({json.dumps(arguments, ensure_ascii=False)})")
