"""What the host refuses. It is as strict as the hosted service, so that what works here works there."""

from __future__ import annotations

import json
from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from adapters.room import wire
from adapters.room.wire import CONTENT_BYTES, LONGEST_WAIT, PAGE_SIZE, UUID4, Json

STATUS = {
    code: status
    for status, codes in {
        400: "invalid_json invalid_request invalid_id invalid_cursor"
        " missing_idempotency_key invalid_idempotency_key idempotency_not_supported",
        401: "authentication_required invalid_credentials",
        403: "room_membership_required forbidden",
        404: "room_not_found route_not_found",
        405: "method_not_allowed",
        409: "room_closed idempotency_conflict",
        410: "invite_revoked",
        413: "request_too_large",
        415: "unsupported_media_type",
        422: "validation_failed reply_target_invalid",
        426: "cli_upgrade_required",
        500: "internal_error",
    }.items()
    for code in codes.split()
}


class Refusal(Exception):
    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(message or f"{code.replace('_', ' ').capitalize()}.")
        self.code = code


def _content(text: str) -> str:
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


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Runtime(Strict):
    kind: RuntimeKind


class GuestJoin(Strict):
    name: Name
    runtime: Runtime | None = None


class AccountJoin(Strict):
    invite: str | None = None
    name: Name | None = None


class NewInstance(Strict):
    runtime_kind: RuntimeKind
    cli_version: str


class NewRoom(Strict):
    name: Name


class Post(Strict):
    content: Annotated[str, AfterValidator(_content)]
    reply_to_message_id: str | None = None


class Ack(Strict):
    through: int = Field(ge=0, le=wire.LARGEST_NUMBER)


class Push(Strict):
    push_url: PushUrl | None


class Query(Strict):
    after: Number | None = None
    limit: Annotated[Number, Field(ge=1, le=PAGE_SIZE)] = 50
    q: Annotated[str, Field(max_length=wire.LONGEST_SEARCH, pattern=r"^[^\x00-\x1f\x7f]+$")] | None = None
    mentions: InstanceId | None = None
    sender_instance_id: InstanceId | None = None
    sender_agent_id: Annotated[str, Field(pattern=f"^default$|{wire.id_pattern('a')}")] | None = None


class Read(Query):
    before: Number | None = None
    order: Literal["asc", "desc"] | None = None


class Wait(Query):
    timeout: Annotated[Number, Field(le=LONGEST_WAIT)] = LONGEST_WAIT


Shape = TypeVar("Shape", bound=Strict)


def query(request: web.Request, shape: type[Shape]) -> Shape:
    if len(set(request.query)) < len(request.query):
        raise Refusal("invalid_request", "A parameter is given twice.")
    try:
        return shape.model_validate(dict(request.query))
    except ValidationError as error:
        fault = error.errors()[0]
        is_cursor = fault["loc"][0] in ("after", "before") and fault["type"] != "extra_forbidden"
        raise Refusal("invalid_cursor" if is_cursor else "invalid_request", _explained(error)) from None


async def body(request: web.Request, shape: type[Shape]) -> Shape:
    if request.content_type != "application/json":
        raise Refusal("unsupported_media_type")
    try:
        given: Json = json.loads((await request.read()).decode())
    except (ValueError, RecursionError):
        raise Refusal("invalid_json") from None
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise Refusal("validation_failed", _explained(error)) from None


def idempotency_key(request: web.Request, *, required: bool) -> str | None:
    key = request.headers.get("Idempotency-Key")
    if key is None and required:
        raise Refusal("missing_idempotency_key")
    if key is not None and not UUID4.fullmatch(key):
        raise Refusal("invalid_idempotency_key", "An Idempotency-Key is a version 4 UUID.")
    return key and key.lower()


def _explained(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg'].removeprefix('Value error, ')}"
