"""What opencode's errors and retries mean for a turn."""

from __future__ import annotations

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json, decoded, field, number, table, text
from adapters.agents.support.texts import whole_line
from adapters.web import retry_after

# A shorter wait is an ordinary retry, not a usage limit.
LIMIT_SECONDS = 60

_FAULT_BY_NAME = {"ProviderAuthError": Fault.ACCOUNT, "ContextOverflowError": Fault.CONTEXT_FULL}
_EMPTY_ACCOUNT_CODES = ("insufficient_quota", "billing_error", "CreditsError")


def state_after_error(error: Json, at: float) -> Observation:
    name = text(error, "name")
    if name == "MessageAbortedError":
        return Observation(State.INTERRUPTED)

    status = number(error, "data", "statusCode")
    detail = whole_line(text(error, "data", "message") or name)
    body = table(decoded(field(error, "data", "responseBody")), "error")
    codes = (text(body, "code"), text(body, "type"))
    by_status = fault_of_status(status, " ".join([*codes, detail]))
    is_account_empty = any(code in _EMPTY_ACCOUNT_CODES for code in codes)
    if by_status is Fault.ACCOUNT or status == 403 or is_account_empty:
        return Observation(State.ERROR, fault=Fault.ACCOUNT, detail=f"{detail} (check `opencode auth list`)")

    if status == 429:
        wait = _requested_wait(table(error, "data", "responseHeaders"), at)
        if wait >= LIMIT_SECONDS:
            return Observation(State.LIMITED, until=at + wait, detail=detail)
    return Observation(State.ERROR, fault=_classify(error, by_status), detail=detail)


def state_while_busy(status: Json, now: float) -> Observation:
    """From a busy conversation's status. opencode obeys `retry-after` however long it is, and then retries itself."""
    until = number(status, "next") / 1000
    message = whole_line(text(status, "message"))
    # Its own waits double from two seconds, so a longer one was asked for by the provider.
    attempt = min(number(status, "attempt"), 10)
    longest_own_wait = min(2**attempt * 1.5, LIMIT_SECONDS)
    if status.get("type") == "retry" and until - now > longest_own_wait:
        return Observation(State.LIMITED, until=until, resumes_itself=True, detail=message)
    return Observation(State.WORKING, detail=f"retrying: {message}" if message else "")


def _classify(error: Json, by_status: Fault | None) -> Fault:
    status = number(error, "data", "statusCode")
    is_retryable = field(error, "data", "isRetryable") is True
    if status == 429 or status >= 500 or is_retryable:
        return Fault.PASSING
    return _FAULT_BY_NAME.get(text(error, "name")) or by_status or Fault.FAILED


def _requested_wait(headers: Json, at: float) -> float:
    try:
        return number(float(text(headers, "retry-after-ms"))) / 1000
    except ValueError:
        return retry_after(text(headers, "retry-after"), at) or 0
