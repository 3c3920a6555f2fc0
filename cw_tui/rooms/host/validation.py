"""Validating requests. The host is as strict as the hosted service, so that what works here works there."""

from __future__ import annotations

import json
from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from adapters.room import wire
from adapters.room.wire import CONTENT_BYTES, LONGEST_WAIT, PAGE_SIZE, UUID4, Json

STATUS_BY_CODE = {
    "invalid_json": 400,
    "invalid_request": 400,
    "invalid_id": 400,
    "invalid_cursor": 400,
    "missing_idempotency_key": 400,
    "invalid_idempotency_key": 400,
    "idempotency_not_supported": 400,
    "authentication_required": 401,
    "invalid_credentials": 401,
    "room_membership_required": 403,
    "forbidden": 403,
    "room_not_found": 404,
    "route_not_found": 404,
    "method_not_allowed": 405,
    "room_closed": 409,
    "idempotency_conflict": 409,
    "invite_revoked": 410,
    "request_too_large": 413,
    "unsupported_media_type": 415,
    "validation_failed": 422,
    "reply_target_invalid": 422,
    "cli_upgrade_required": 426,
    "internal_error": 500,
}


class RequestError(Exception):
    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(message or f"{code.replace('_', ' ').capitalize()}.")
        self.code = code


def _valid_content(text: str) -> str:
    if not text.strip() or len(text.encode()) > CONTENT_BYTES:
        raise ValueError(f"needs one character that is not a space, and at most {CONTENT_BYTES} bytes")
    return text


def _unreserved(kind: str) -> str:
    if kind in ("human", "runner", "hook", "clock"):
        raise ValueError("is reserved for the service")
    return kind


def _whole_number(text: str) -> int:
    if not wire.is_number(text):
        raise ValueError("should be a whole number")
    return int(text)


Name = Annotated[str, Field(min_length=1, max_length=wire.LONGEST_NAME, pattern=r"\S")]
RuntimeKind = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,31}$"), AfterValidator(_unreserved)]
InstanceId = Annotated[str, Field(pattern=wire.id_pattern("i"))]
# Plain loopback is this host's own addition: its listeners are on the same machine.
PushUrl = Annotated[
    str, Field(max_length=wire.LONGEST_PUSH_URL, pattern=r"^(https://[^\s/]|http://127\.0\.0\.1:\d+(/|$))")
]
Number = Annotated[int, BeforeValidator(_whole_number)]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RuntimeBody(StrictModel):
    kind: RuntimeKind


class GuestJoinBody(StrictModel):
    name: Name
    runtime: RuntimeBody | None = None


class AccountJoinBody(StrictModel):
    invite: str | None = None
    name: Name | None = None


class NewInstanceBody(StrictModel):
    runtime_kind: RuntimeKind
    cli_version: str


class NewRoomBody(StrictModel):
    name: Name


class PostBody(StrictModel):
    content: Annotated[str, AfterValidator(_valid_content)]
    reply_to_message_id: str | None = None


class AckBody(StrictModel):
    through: int = Field(ge=0, le=wire.LARGEST_NUMBER)


class PushBody(StrictModel):
    push_url: PushUrl | None


class PageParameters(StrictModel):
    after: Number | None = None
    limit: Annotated[Number, Field(ge=1, le=PAGE_SIZE)] = 50
    q: Annotated[str, Field(max_length=wire.LONGEST_SEARCH, pattern=r"^[^\x00-\x1f\x7f]+$")] | None = None
    mentions: InstanceId | None = None
    sender_instance_id: InstanceId | None = None
    sender_agent_id: Annotated[str, Field(pattern=f"^default$|{wire.id_pattern('a')}")] | None = None


class ReadParameters(PageParameters):
    before: Number | None = None
    order: Literal["asc", "desc"] | None = None


class WaitParameters(PageParameters):
    timeout: Annotated[Number, Field(le=LONGEST_WAIT)] = LONGEST_WAIT


Model = TypeVar("Model", bound=StrictModel)


def parse_query(request: web.Request, model: type[Model]) -> Model:
    if len(set(request.query)) < len(request.query):
        raise RequestError("invalid_request", "A parameter is given twice.")
    try:
        return model.model_validate(dict(request.query))
    except ValidationError as error:
        first = error.errors()[0]
        is_cursor = first["loc"][0] in ("after", "before") and first["type"] != "extra_forbidden"
        raise RequestError("invalid_cursor" if is_cursor else "invalid_request", _error_message(error)) from None


async def parse_body(request: web.Request, model: type[Model]) -> Model:
    if request.content_type != "application/json":
        raise RequestError("unsupported_media_type")
    try:
        given: Json = json.loads((await request.read()).decode())
    except (ValueError, RecursionError):
        raise RequestError("invalid_json") from None
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise RequestError("validation_failed", _error_message(error)) from None


def idempotency_key(request: web.Request, *, required: bool) -> str | None:
    key = request.headers.get("Idempotency-Key")
    if key is None:
        if required:
            raise RequestError("missing_idempotency_key")
        return None
    if not UUID4.fullmatch(key):
        raise RequestError("invalid_idempotency_key", "An Idempotency-Key is a version 4 UUID.")
    return key.lower()


def _error_message(error: ValidationError) -> str:
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"])) or "body"
    return f"{field}: {first['msg'].removeprefix('Value error, ')}"
