"""Many chat services refuse a message with HTTP 200, and say so in the body."""

from __future__ import annotations

import json
import re

ANSWER_LIMIT = 64 << 10

# DingTalk and WeCom; Feishu, Lark, ServerChan and PushPlus; Feishu's older form; ServerChan's.
_CODE_FIELDS = ("errcode", "code", "StatusCode", "errno")
# Slack and Telegram; WxPusher and many a private endpoint.
_OUTCOME_FIELDS = ("ok", "success")
_MESSAGE_FIELDS = ("errmsg", "msg", "message")


def refusal_in(body: bytes) -> str:
    """Empty unless the body is a refusal. Only a code is taken from it, since its text may quote the token."""
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    cause = _cause_of_refusal(answer) if isinstance(answer, dict) else ""
    return f"it refused the message ({cause})" if cause else ""


def _cause_of_refusal(answer: dict[str, object]) -> str:
    for field in _OUTCOME_FIELDS:
        if answer.get(field) is True:
            return ""
        if answer.get(field) is False:
            return _error_name(answer) or f"{field} is false"
    has_success_message = any(str(answer.get(field)).lower() in ("ok", "success") for field in _MESSAGE_FIELDS)
    if has_success_message:
        return ""
    return _error_code(answer)


def _error_code(answer: dict[str, object]) -> str:
    for field in _CODE_FIELDS:
        code = str(answer.get(field))
        if re.fullmatch(r"-?\d{1,9}", code) and not _means_success(int(code)):
            return f"{field} {code}"
    return ""


def _means_success(code: int) -> bool:
    return code == 0 or 200 <= code < 300


def _error_name(answer: dict[str, object]) -> str:
    name = str(answer.get("error"))
    return name if re.fullmatch(r"[a-z]+(?:_[a-z]+){1,5}", name) else ""
