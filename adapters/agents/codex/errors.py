"""What the error with which a Codex turn ended means for cw."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support import lenient_json
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.texts import whole_line

_ERROR_BODY = re.compile(r"^\s*[{\[<]|\bbad request\b|\binvalid.request", re.IGNORECASE)
_FAULTS = {
    "context_window_exceeded": Fault.CONTEXT_FULL,
    "unauthorized": Fault.ACCOUNT,
    "model_not_found": Fault.ACCOUNT,
    "usage_limit_exceeded": Fault.ACCOUNT,  # with no reset time, it is the account that is empty
    "api_key_spend_limit_exceeded": Fault.ACCOUNT,
    "project_spend_limit_exceeded": Fault.ACCOUNT,
    "organization_spend_limit_exceeded": Fault.ACCOUNT,
    "rate_limit_exceeded": Fault.PASSING,
    "server_overloaded": Fault.PASSING,
    "internal_server_error": Fault.PASSING,
    "flex_unavailable": Fault.PASSING,
    "http_connection_failed": Fault.PASSING,
    "response_stream_connection_failed": Fault.PASSING,
    "response_stream_disconnected": Fault.PASSING,
    "response_too_many_failed_attempts": Fault.PASSING,
}


class LimitWindow(NamedTuple):
    """One of the periods, such as five hours or a week, over which usage is limited."""

    used_percent: float
    resets_at: float


def failed_with(error: Json, windows: Sequence[LimitWindow]) -> Observation:
    message = lenient_json.text(error, "message")
    kind, status = _kind_and_status(lenient_json.field(error, "codex_error_info"))
    if kind == "usage_limit_exceeded" and windows:
        # Of the windows that are used up, the one that resets last. If none is, the fullest.
        blocking = max(windows, key=lambda window: (min(window.used_percent, 100), window.resets_at))
        return Observation(State.LIMITED, until=blocking.resets_at, detail=whole_line(message))
    return Observation(State.ERROR, fault=_fault(kind, status, message), detail=whole_line(message))


def _kind_and_status(info: object) -> tuple[str, float]:
    """`info` is a name, or an object whose only key is the name."""
    if isinstance(info, dict) and len(info) == 1:
        (kind,) = info
        return kind, lenient_json.number(info, kind, "http_status_code")
    return lenient_json.text(info), 0


def _fault(kind: str, status: float, message: str) -> Fault:
    # Codex has no name for a 400, and passes its body on as the message.
    is_passed_on = kind == "other" and _ERROR_BODY.search(message)
    if kind == "bad_request" or is_passed_on:
        status = 400
    if status == 403:
        return Fault.ACCOUNT
    return fault_of_status(status, message) or _FAULTS.get(kind, Fault.FAILED)
