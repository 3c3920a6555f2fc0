"""One credential's calls to its own origin. Nothing here retries, since only the caller knows what is safe."""

from __future__ import annotations

import asyncio
import contextlib
import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import httpx
from pydantic import AwareDatetime, BaseModel, Field

from adapters.http_client import REQUEST_ERRORS, client_for
from adapters.proxies import UnusableProxy, proxy_hint
from adapters.room.faults import Blocked, Passing, RoomFault, fault_for
from adapters.room.invite import Invite
from adapters.room.wire import API, LARGEST_NUMBER, PAGE_SIZE, Filters, Json, encode, id_pattern, without_secrets
from adapters.text import one_line
from adapters.web import retry_after

REQUEST_TIMEOUT = 30.0
LONGEST_RETRY_AFTER = 3600.0
# Holds a page of the longest messages, also from a server that escapes all but ASCII.
RESPONSE_BYTES = 16 << 20
RUNTIME_KIND = "cw"
# What an older server answers when it is asked to filter, or for its marks.
NO_FILTERS, NO_MARKS = "invalid_request", "route_not_found"


# The parts of each answer that cw relies on. Answers are passed on whole, as the server sent them.
class _Message(BaseModel):
    id: str
    sequence: int = Field(strict=True, ge=1, le=LARGEST_NUMBER)
    content: str | None = None
    created_at: AwareDatetime
    sender: Json | None = None
    mentions: list[str] | None = None


class _Marks(BaseModel):
    acked_through: int = Field(ge=0, le=LARGEST_NUMBER)


class _Page(BaseModel):
    items: list[_Message] = Field(fail_fast=True)
    has_more: bool
    subscription: _Marks | None = None


class _Posted(BaseModel):
    message: _Message


class _Room(BaseModel):
    id: str = Field(pattern=id_pattern("rom"))
    name: str
    state: str


class _Member(BaseModel):
    member_id: str = Field(pattern=id_pattern("i"))


class _AboutRoom(BaseModel):
    room: _Room
    memberships: list[_Member] = []


class _Admitted(_AboutRoom):
    membership: _Member


class _AdmittedGuest(_Admitted):
    member_token: str


class _Identity(BaseModel):
    instance: Json
    agent: Json | None = None


class _Registered(_Identity):
    token: str


class _Subscription(BaseModel):
    subscription: _Marks


class _Push(BaseModel):
    secret: str


class _Pushing(_Subscription):
    push: _Push | None = None


@dataclass(frozen=True)
class Admission:
    member_id: str
    room_name: str
    token: str = field(repr=False)


class RoomClient:
    def __init__(self, base: str, token: str, room_id: str | None = None) -> None:
        self._base, self._room_id, self._room = base, room_id, f"/rooms/{room_id}"
        # A compressed answer could outgrow its limit in one step.
        headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"}
        try:
            self._http = client_for(base, base_url=base + API, headers=headers)
        except UnusableProxy as fault:
            raise Blocked(f"{base} cannot be reached: {fault}.") from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._http.aclose()

    async def whoami(self) -> Json:
        return await self.call("GET", "/instances/current", _Identity)

    async def room(self) -> Json:
        return await self.call("GET", self._room, _AboutRoom)

    async def post(self, content: str, key: str, reply_to: str | None = None) -> Json:
        body = {"content": content, "reply_to_message_id": reply_to}
        message: Json = (await self.call("POST", f"{self._room}/messages", _Posted, body=body, key=key))["message"]
        return message

    async def wait(self, after: int, timeout: int) -> Json:
        return await self._page("wait", {"after": after, "limit": PAGE_SIZE, "timeout": timeout})

    async def history(
        self, *, after: int = 0, before: int | None = None, newest_first: bool = False, filters: Filters | None = None
    ) -> AsyncIterator[Json]:
        """The messages between two exclusive bounds, page by page. It moves no mark."""
        filters = filters or Filters()
        asked = {name: value for name, value in asdict(filters).items() if value is not None}
        while True:
            bounds: Json = {"order": "desc", "before": before} if newest_first else {"after": after}
            query = {name: value for name, value in bounds.items() if value is not None} | {"limit": PAGE_SIZE}
            try:
                page = await self._page("messages", query | asked)
            except RoomFault as fault:
                if not (asked and fault.code == NO_FILTERS):
                    raise
                asked = {}
                continue
            for message in page["items"]:
                if message["sequence"] <= after or (before is not None and message["sequence"] >= before):
                    return
                if filters.admit(message):
                    yield message
            if not (page["has_more"] and page["items"]):
                return
            last = page["items"][-1]["sequence"]
            after, before = (after, last) if newest_first else (last, before)

    async def last_sequence(self) -> int:
        page = await self._page("messages", {"order": "desc", "limit": 1})
        return int(page["items"][0]["sequence"]) if page["items"] else 0

    async def first_mention(self, member_id: str) -> int | None:
        try:
            page = await self._page("messages", {"mentions": member_id, "limit": 1})
        except RoomFault as fault:
            if fault.code == NO_FILTERS:
                return None
            raise
        return int(page["items"][0]["sequence"]) if page["items"] else None

    async def acked_through(self) -> int | None:
        """None from an older server, which keeps no marks."""
        return await self._mark("GET", "subscription")

    async def ack(self, through: int) -> int | None:
        return await self._mark("POST", "ack", {"through": through})

    async def set_push(self, url: str | None) -> str:
        """Returns the secret that signs each ring."""
        answer = await self.call("PUT", f"{self._room}/subscription", _Pushing, body={"push_url": url})
        return str((answer.get("push") or {}).get("secret", ""))

    async def _page(self, route: str, query: Json) -> Json:
        page = await self.call("GET", f"{self._room}/{route}", _Page, query=query)
        for message in page["items"]:
            if message.get("room_id") not in (None, self._room_id):
                raise RoomFault(f"{self._base} sent a message of another Room. Tell whoever runs that server.")
            message["content"] = message.get("content") or ""  # a service notice may have none
        return page

    async def _mark(self, method: str, route: str, body: Json | None = None) -> int | None:
        try:
            answer = await self.call(method, f"{self._room}/{route}", _Subscription, body=body)
        except RoomFault as fault:
            if fault.code == NO_MARKS:
                return None
            raise
        return int(answer["subscription"]["acked_through"])

    async def call(
        self,
        method: str,
        path: str,
        shape: type[BaseModel],
        *,
        query: Mapping[str, Any] | None = None,
        body: Json | None = None,
        key: str | None = None,
    ) -> Json:
        headers = ({"Content-Type": "application/json"} if body else {}) | ({"Idempotency-Key": key} if key else {})
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT):
                content = encode(body) if body else None
                async with self._http.stream(method, path, params=query, content=content, headers=headers) as response:
                    received = await self._receive(response)
        except (*REQUEST_ERRORS, TimeoutError) as error:
            cause = _quoted(str(error) or type(error).__name__).rstrip(".")
            where = self._base + proxy_hint(self._base)
            raise Passing(f"No answer from {where} ({cause}). Check the network and the Room's host.") from None
        if not response.is_success:
            raise _refusal(response, received)
        try:
            answer: Json = json.loads(received)
            shape.model_validate(answer)
        except (ValueError, RecursionError):
            raise Passing(f"The answer from {self._base} is not a Room server's. Check the address.") from None
        return answer

    async def _receive(self, response: httpx.Response) -> bytearray:
        received = bytearray()
        async for chunk in response.aiter_raw():
            received += chunk
            if len(received) > RESPONSE_BYTES:
                raise RoomFault(f"The answer from {self._base} is over {RESPONSE_BYTES >> 20} MB. Check the address.")
        return received


async def room_of(invite: Invite) -> str:
    if invite.room_id:
        return invite.room_id
    async with RoomClient(invite.base, invite.token) as guest:
        return str((await guest.call("GET", "/invites/current", _AboutRoom))["room"]["id"])


async def join_as_guest(invite: Invite, room_id: str, name: str) -> Admission:
    """Takes a new seat each time, so never repeat it blindly."""
    async with RoomClient(invite.base, invite.token) as guest:
        body = {"name": name, "runtime": {"kind": RUNTIME_KIND}}
        answer = await guest.call("POST", f"/rooms/{room_id}/join", _AdmittedGuest, body=body)
    return Admission(answer["membership"]["member_id"], answer["room"]["name"], answer["member_token"])


async def join_with_account(invite: Invite, room_id: str, name: str, account_key: str, version: str) -> Admission:
    async with RoomClient(invite.base, account_key) as account:
        # A label, because the service compares a bare version number with those of its own client.
        body = {"runtime_kind": RUNTIME_KIND, "cli_version": f"cw/{version}"}
        token = (await account.call("POST", "/instances", _Registered, body=body))["token"]
    async with RoomClient(invite.base, token) as instance:
        body = {"invite": invite.token, "name": name}
        answer = await instance.call("POST", f"/rooms/{room_id}/join", _Admitted, body=body, key=str(uuid.uuid4()))
    return Admission(answer["membership"]["member_id"], answer["room"]["name"], token)


def _refusal(response: httpx.Response, received: bytearray) -> RoomFault:
    code = said = ""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):  # a proxy's error page is not JSON
        error = json.loads(received)["error"]
        code, said = _quoted(error["code"]), _quoted(error["message"])
    fault = fault_for(response.status_code, code, said)
    if isinstance(fault, Passing) and (seconds := retry_after(response.headers.get("Retry-After", ""), time.time())):
        fault.retry_after = min(seconds, LONGEST_RETRY_AFTER)
    return fault


def _quoted(text: object) -> str:
    return one_line(without_secrets(str(text)))
