"""One credential's calls to its own origin. Nothing here retries, since only the caller knows what is safe."""

from __future__ import annotations

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass, field
from typing import Self

import httpx
from pydantic import BaseModel

from adapters.http_client import REQUEST_ERRORS, client_for
from adapters.proxies import UnusableProxy, proxy_hint
from adapters.room import responses
from adapters.room.errors import RoomBlocked, RoomError, TemporaryRoomError, error_for
from adapters.room.invite import Invite
from adapters.room.wire import API, PAGE_SIZE, Filters, Json, encode, without_secrets
from adapters.text import one_line
from adapters.web import retry_after

REQUEST_TIMEOUT = 30.0
LONGEST_RETRY_AFTER = 3600.0
# Holds a page of the longest messages, also from a server that escapes all but ASCII.
RESPONSE_BYTES = 16 << 20
RUNTIME_KIND = "cw"
# The error codes of an older server that is asked to filter, or for its marks.
FILTERS_UNSUPPORTED = "invalid_request"
MARKS_UNSUPPORTED = "route_not_found"


@dataclass(frozen=True)
class Membership:
    member_id: str
    room_name: str
    token: str = field(repr=False)


class RoomClient:
    def __init__(self, base: str, token: str, room_id: str | None = None) -> None:
        self._base = base
        self._room_id = room_id
        self._room_path = f"/rooms/{room_id}"
        # A compressed response could outgrow its limit in one step.
        headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"}
        try:
            self._http = client_for(base, base_url=base + API, headers=headers)
        except UnusableProxy as error:
            raise RoomBlocked(f"{base} cannot be reached: {error}.") from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._http.aclose()

    async def whoami(self) -> Json:
        return await self.call("GET", "/instances/current", responses.IdentityResponse)

    async def room(self) -> Json:
        return await self.call("GET", self._room_path, responses.RoomResponse)

    async def post(self, content: str, key: str, reply_to: str | None = None) -> Json:
        body = {"content": content, "reply_to_message_id": reply_to}
        posted = await self.call("POST", f"{self._room_path}/messages", responses.PostResponse, body=body, key=key)
        message: Json = posted["message"]
        return message

    async def wait(self, after: int, timeout: int) -> Json:
        return await self._page("wait", {"after": after, "limit": PAGE_SIZE, "timeout": timeout})

    async def history(
        self, *, after: int = 0, before: int | None = None, newest_first: bool = False, filters: Filters | None = None
    ) -> AsyncIterator[Json]:
        """The messages between two exclusive bounds, page by page. It moves no mark."""
        filters = filters or Filters()
        cursor = before if newest_first else after
        async for page in self._history_pages(cursor, filters, newest_first=newest_first):
            for message in page:
                if not _is_between(message["sequence"], after, before):
                    return
                if filters.admit(message):  # an older server has not filtered
                    yield message
            # The bounds close in, so that a server that repeats a page does not make this endless.
            if newest_first:
                before = page[-1]["sequence"]
            else:
                after = page[-1]["sequence"]

    async def last_sequence(self) -> int:
        page = await self._page("messages", {"order": "desc", "limit": 1})
        return _first_sequence(page) or 0

    async def first_mention(self, member_id: str) -> int | None:
        try:
            page = await self._page("messages", {"mentions": member_id, "limit": 1})
        except RoomError as error:
            if error.code == FILTERS_UNSUPPORTED:
                return None
            raise
        return _first_sequence(page)

    async def acked_through(self) -> int | None:
        """None from an older server, which keeps no marks."""
        return await self._ack_mark("GET", "subscription")

    async def ack(self, through: int) -> int | None:
        return await self._ack_mark("POST", "ack", {"through": through})

    async def set_push(self, url: str | None) -> str:
        """Returns the secret that signs each ring."""
        path = f"{self._room_path}/subscription"
        response = await self.call("PUT", path, responses.PushResponse, body={"push_url": url})
        push = response.get("push") or {}
        return str(push.get("secret", ""))

    async def call(
        self,
        method: str,
        path: str,
        expected: type[BaseModel],
        *,
        query: Json | None = None,
        body: Json | None = None,
        key: str | None = None,
    ) -> Json:
        """`key` is the idempotency key."""
        response, content = await self._request(method, path, query, body, key)
        if not response.is_success:
            raise _error_in(response, content)
        try:
            parsed: Json = json.loads(content)
            expected.model_validate(parsed)
        except (ValueError, RecursionError):
            raise TemporaryRoomError(
                f"The answer from {self._base} is not a Room server's. Check the address."
            ) from None
        return parsed

    async def _request(
        self, method: str, path: str, query: Json | None, body: Json | None, key: str | None
    ) -> tuple[httpx.Response, bytearray]:
        headers = {}
        content = None
        if body:
            headers["Content-Type"] = "application/json"
            content = encode(body)
        if key:
            headers["Idempotency-Key"] = key
        try:
            async with (
                asyncio.timeout(REQUEST_TIMEOUT),
                self._http.stream(method, path, params=query, content=content, headers=headers) as response,
            ):
                return response, await self._read_within_limit(response)
        except (*REQUEST_ERRORS, TimeoutError) as error:
            cause = _safe_text(str(error) or type(error).__name__).rstrip(".")
            where = self._base + proxy_hint(self._base)
            raise TemporaryRoomError(
                f"No answer from {where} ({cause}). Check the network and the Room's host."
            ) from None

    async def _read_within_limit(self, response: httpx.Response) -> bytearray:
        content = bytearray()
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > RESPONSE_BYTES:
                raise RoomError(f"The answer from {self._base} is over {RESPONSE_BYTES >> 20} MB. Check the address.")
        return content

    async def _page(self, route: str, query: Json) -> Json:
        page = await self.call("GET", f"{self._room_path}/{route}", responses.PageResponse, query=query)
        for message in page["items"]:
            if message.get("room_id") not in (None, self._room_id):
                raise RoomError(f"{self._base} sent a message of another Room. Tell whoever runs that server.")
            message["content"] = message.get("content") or ""  # a service notice may have none
        return page

    async def _history_pages(
        self, cursor: int | None, filters: Filters, *, newest_first: bool
    ) -> AsyncIterator[list[Json]]:
        server_filters = _without_none(asdict(filters))
        while True:
            bounds = {"order": "desc", "before": cursor} if newest_first else {"after": cursor}
            try:
                page = await self._page("messages", _without_none(bounds) | {"limit": PAGE_SIZE} | server_filters)
            except RoomError as error:
                if server_filters and error.code == FILTERS_UNSUPPORTED:
                    server_filters = {}
                    continue
                raise
            if not page["items"]:
                return
            yield page["items"]
            if not page["has_more"]:
                return
            cursor = page["items"][-1]["sequence"]

    async def _ack_mark(self, method: str, route: str, body: Json | None = None) -> int | None:
        try:
            response = await self.call(method, f"{self._room_path}/{route}", responses.SubscriptionResponse, body=body)
        except RoomError as error:
            if error.code == MARKS_UNSUPPORTED:
                return None
            raise
        return int(response["subscription"]["acked_through"])


async def room_of(invite: Invite) -> str:
    if invite.room_id:
        return invite.room_id
    async with RoomClient(invite.base, invite.token) as guest:
        response = await guest.call("GET", "/invites/current", responses.RoomResponse)
    return str(response["room"]["id"])


async def join_as_guest(invite: Invite, room_id: str, name: str) -> Membership:
    """Takes a new seat each time, so never repeat it blindly."""
    async with RoomClient(invite.base, invite.token) as guest:
        body = {"name": name, "runtime": {"kind": RUNTIME_KIND}}
        joined = await guest.call("POST", f"/rooms/{room_id}/join", responses.GuestJoinResponse, body=body)
    return Membership(joined["membership"]["member_id"], joined["room"]["name"], joined["member_token"])


async def join_with_account(invite: Invite, room_id: str, name: str, account_key: str, version: str) -> Membership:
    async with RoomClient(invite.base, account_key) as account:
        # A label, because the service compares a bare version number with those of its own client.
        body = {"runtime_kind": RUNTIME_KIND, "cli_version": f"cw/{version}"}
        registered = await account.call("POST", "/instances", responses.RegisterResponse, body=body)
    async with RoomClient(invite.base, registered["token"]) as instance:
        body = {"invite": invite.token, "name": name}
        key = str(uuid.uuid4())
        joined = await instance.call("POST", f"/rooms/{room_id}/join", responses.JoinResponse, body=body, key=key)
    return Membership(joined["membership"]["member_id"], joined["room"]["name"], registered["token"])


def _is_between(sequence: int, after: int, before: int | None) -> bool:
    return sequence > after and (before is None or sequence < before)


def _first_sequence(page: Json) -> int | None:
    return int(page["items"][0]["sequence"]) if page["items"] else None


def _without_none(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _error_in(response: httpx.Response, content: bytearray) -> RoomError:
    try:
        details = json.loads(content)["error"]
        code = _safe_text(details["code"])
        message = _safe_text(details["message"])
    except (ValueError, LookupError, TypeError, RecursionError):  # a proxy's error page is not JSON
        code = message = ""
    error = error_for(response.status_code, code, message)
    if isinstance(error, TemporaryRoomError):
        seconds = retry_after(response.headers.get("Retry-After", ""), time.time())
        if seconds:
            error.retry_after = min(seconds, LONGEST_RETRY_AFTER)
    return error


def _safe_text(text: object) -> str:
    return one_line(without_secrets(str(text)))
