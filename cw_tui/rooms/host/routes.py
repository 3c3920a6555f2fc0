"""The host's HTTP interface."""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import json
import logging
import re
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from adapters.room import wire
from adapters.room.wire import Filters, Json, is_id, is_secret
from adapters.web import LOOPBACK_HOST
from cw_tui.rooms.host import validation
from cw_tui.rooms.host.records import HostRecords, new_id
from cw_tui.rooms.host.validation import RequestError

log = logging.getLogger(__name__)

OLDEST_CLIENT = (0, 1, 3)
_AIOHTTP_CODES = {404: "route_not_found", 405: "method_not_allowed", 413: "request_too_large"}


def _json_response(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=wire.encode(body), status=status, headers=headers, content_type="application/json")


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as error:
        refusal = error
    except web.HTTPException as error:
        refusal = RequestError(_AIOHTTP_CODES.get(error.status, "invalid_request"))
    except ConnectionError:
        refusal = RequestError("invalid_request", "The request was cut off.")
    except Exception as error:
        log.error("%s %s failed: %r", request.method, wire.without_secrets(request.path), error)
        refusal = RequestError("internal_error")
    details = {"code": refusal.code, "message": str(refusal), "request_id": new_id("req")}
    return _json_response({"error": details}, validation.STATUS_BY_CODE[refusal.code])


@web.middleware
async def _local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A web page can reach loopback too. The host has no page, so any Origin is another's."""
    if not LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        raise RequestError("forbidden", "This host answers only to 127.0.0.1 and localhost. From afar, use `ssh -L`.")
    if "Origin" in request.headers:
        raise RequestError("forbidden", "This host answers no web page.")
    return await handler(request)


class Routes:
    def __init__(self, records: HostRecords, ring_seats: Callable[[], None]) -> None:
        """`ring_seats` is called when a seat with push may have something to read."""
        self._records = records
        self._ring_seats = ring_seats
        self._posted = asyncio.Event()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_errors_as_json, _local_only], client_max_size=wire.BODY_BYTES)
        room = f"{wire.API}/rooms/{{room}}"
        app.add_routes(
            [
                web.get(wire.API, self.discovery),
                web.get(f"{wire.API}/invites/current", self.current_invite),
                web.post(f"{wire.API}/instances", self.register),
                web.get(f"{wire.API}/instances/current", self.whoami),
                web.post(f"{wire.API}/rooms", self.create_room),
                web.get(room, self.detail),
                web.post(f"{room}/join", self.join),
                web.post(f"{room}/invites", self.invite),
                web.post(room + "/{change:close|reopen}", self.close_or_reopen),
                web.post(f"{room}/messages", self.post),
                web.get(f"{room}/messages", self.read),
                web.get(f"{room}/wait", self.wait),
                web.post(f"{room}/ack", self.ack),
                web.get(f"{room}/subscription", self.subscription),
                web.put(f"{room}/subscription", self.set_push),
            ]
        )
        return app

    async def discovery(self, request: web.Request) -> web.Response:
        limits = {"content_bytes": wire.CONTENT_BYTES, "body_bytes": wire.BODY_BYTES, "page_size": wire.PAGE_SIZE}
        about = {"service": "cw-room-host", "protocol_version": "1.0.0"}
        return _json_response({**about, "capabilities": ["rooms", "invites", "messages"], "limits": limits})

    async def current_invite(self, request: web.Request) -> web.Response:
        invite = self._valid_invite(_bearer_token(request, "rit"), None)
        return _json_response({"room": self._records.room(invite["room"]), "invite": _invite_json(invite)})

    async def register(self, request: web.Request) -> web.Response:
        self._require_owner(request)
        body = await validation.parse_body(request, validation.NewInstanceBody)
        if _is_too_old(body.cli_version):
            raise RequestError("cli_upgrade_required")
        token = self._records.create_instance(self._records.fact("principal"), "instance", body.runtime_kind, None)
        return _json_response({"instance": _instance_json(self._records.instance(token)), "token": token}, 201)

    async def whoami(self, request: web.Request) -> web.Response:
        instance = self._caller(request)
        return _json_response(
            {"principal": {"id": instance["principal"]}, "agent": None, "instance": _instance_json(instance)}
        )

    async def create_room(self, request: web.Request) -> web.Response:
        instance = self._caller(request)
        body = await validation.parse_body(request, validation.NewRoomBody)

        def create() -> Json:
            room_id = self._records.create_room(body.name)
            membership = self._records.take_seat(room_id, instance["id"], instance["name"])
            return {"room": self._records.room(room_id), "membership": membership}

        return self._idempotent(request, instance, body, create, status=201, key_required=True)

    async def detail(self, request: web.Request) -> web.Response:
        room, _ = self._require_seat(request)
        return _json_response({"room": room, "memberships": self._records.members(room["id"])})

    async def join(self, request: web.Request) -> web.Response:
        token = _bearer_token(request, "rit", "sni")
        is_invite = token.startswith("rit")
        if is_invite:
            return await self._join_as_guest(request, token)
        return await self._join_as_account(request)

    async def _join_as_guest(self, request: web.Request, invite_token: str) -> web.Response:
        self._valid_invite(invite_token, _room_id(request))
        body = await validation.parse_body(request, validation.GuestJoinBody)
        runtime = body.runtime.kind if body.runtime else None
        with self._records.transaction():
            room = self._room(request, must_be_open=True)
            self._records.use_invite(invite_token)
            token = self._records.create_instance(new_id("p"), "guest", runtime, body.name)
            instance = self._records.instance(token)
            membership = self._records.take_seat(room["id"], instance["id"], body.name)
        whole_page = validation.PageParameters().model_copy(update={"limit": wire.PAGE_SIZE})
        history = self._page(room["id"], whole_page, after=0)
        return _json_response({"room": room, "membership": membership, "member_token": token, "history": history})

    async def _join_as_account(self, request: web.Request) -> web.Response:
        instance = self._caller(request)
        body = await validation.parse_body(request, validation.AccountJoinBody)

        def admit() -> Json:
            room = self._room(request, must_be_open=True)
            if body.invite is not None:
                self._valid_invite(body.invite, room["id"])
                self._records.use_invite(body.invite)
            membership = self._records.take_seat(room["id"], instance["id"], body.name)
            if membership["state"] != "active":
                raise RequestError("room_membership_required")
            return {"room": room, "membership": membership}

        return self._idempotent(request, instance, body, admit, status=200, key_required=True)

    async def invite(self, request: web.Request) -> web.Response:
        self._require_seat(request)
        token = self._records.create_invite(self._room(request, must_be_open=True)["id"])
        link = f"{request.url.origin()}/join/{token}"
        return _json_response({"invite": _invite_json(self._records.invite(token)), "token": token, "link": link}, 201)

    async def close_or_reopen(self, request: web.Request) -> web.Response:
        self._require_owner(request)
        self._records.set_closed(self._room(request)["id"], request.match_info["change"] == "close")
        return _json_response({"room": self._room(request)})

    async def post(self, request: web.Request) -> web.Response:
        room, instance = self._require_seat(request)
        body = await validation.parse_body(request, validation.PostBody)

        def append() -> Json:
            self._room(request, must_be_open=True)
            reply_to = body.reply_to_message_id
            if reply_to is not None and not self._records.has_message(room["id"], reply_to):
                raise RequestError("reply_target_invalid")
            return {"message": self._records.append(room["id"], instance, body.content, reply_to)}

        is_guest = instance["kind"] == "guest"
        response = self._idempotent(request, instance, body, append, status=201, key_required=not is_guest)
        self._posted.set()  # ends the long polls that are waiting; later ones wait for the next event
        self._posted = asyncio.Event()
        self._ring_seats()
        return response

    async def read(self, request: web.Request) -> web.Response:
        room, _ = self._require_seat(request)
        query = validation.parse_query(request, validation.ReadParameters)
        descending = query.before is not None or query.order == "desc"
        ascending = query.after is not None or query.order == "asc"
        if descending and ascending:
            raise RequestError("invalid_request", "`after` goes with ascending order, and `before` with descending.")
        return _json_response(self._page(room["id"], query, query.after or 0, query.before, descending=descending))

    async def wait(self, request: web.Request) -> web.Response:
        room, instance = self._require_seat(request)
        query = validation.parse_query(request, validation.WaitParameters)
        after = query.after
        if after is None:
            after = self._records.marks(room["id"], instance["id"])["acked_through"]
        page = await self._wait_for_page(room["id"], query, after)
        self._require_seat(request)  # the token may have been revoked meanwhile
        if page["items"]:
            self._records.raise_marks(room["id"], instance["id"], delivered=page["items"][-1]["sequence"])
        if page["items"] or query.after is None:
            page["subscription"] = self._records.marks(room["id"], instance["id"])
        return _json_response(page)

    async def _wait_for_page(self, room_id: str, query: validation.WaitParameters, after: int) -> Json:
        """The page is empty if no message comes in time."""
        page = self._page(room_id, query, after)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(query.timeout):
                while not page["items"]:
                    await self._posted.wait()
                    page = self._page(room_id, query, after)
        return page

    async def ack(self, request: web.Request) -> web.Response:
        room, instance = self._require_seat(request)
        if "Idempotency-Key" in request.headers:
            raise RequestError("idempotency_not_supported")
        body = await validation.parse_body(request, validation.AckBody)
        self._records.raise_marks(room["id"], instance["id"], acked=body.through)
        return await self.subscription(request)

    async def subscription(self, request: web.Request) -> web.Response:
        room, instance = self._require_seat(request)
        return _json_response({"subscription": self._records.marks(room["id"], instance["id"])})

    async def set_push(self, request: web.Request) -> web.Response:
        room, instance = self._require_seat(request)
        body = await validation.parse_body(request, validation.PushBody)
        push = self._records.set_push(room["id"], instance["id"], body.push_url)
        self._ring_seats()
        return _json_response({"subscription": self._records.marks(room["id"], instance["id"]), "push": push})

    def _page(
        self,
        room_id: str,
        query: validation.PageParameters,
        after: int,
        before: int | None = None,
        *,
        descending: bool = False,
    ) -> Json:
        filters = Filters(query.q, query.sender_instance_id, query.sender_agent_id)

        def is_wanted(message: Json) -> bool:
            has_mention = query.mentions is None or query.mentions in message["mentions"]
            return has_mention and filters.admit(message)

        wanted = filter(is_wanted, self._records.messages(room_id, after, before, descending=descending))
        found = list(islice(wanted, query.limit + 1))
        items = found[: query.limit]
        cursor = items[-1]["sequence"] if items else before or after
        return {"items": items, "next_cursor": str(cursor) if cursor else None, "has_more": len(found) > len(items)}

    def _idempotent(
        self,
        request: web.Request,
        instance: Any,
        body: validation.StrictModel,
        act: Callable[[], Json],
        *,
        status: int,
        key_required: bool,
    ) -> web.Response:
        """Calls `act`, or replays the answer to an earlier request with the same idempotency key."""
        key = validation.idempotency_key(request, required=key_required)
        operation = request.path.rpartition("/")[2]
        scope = f"{instance['id']} {operation} {key}"
        asked = json.dumps([request.path, body.model_dump(exclude_unset=True)], sort_keys=True)
        with self._records.transaction():
            earlier = self._records.earlier_request(scope)
            if earlier:
                if earlier["request"] != asked:
                    raise RequestError("idempotency_conflict")
                return _json_response(json.loads(earlier["answer"]), status, {"Idempotency-Replayed": "true"})
            answer = act()
            if key:
                self._records.remember_request(scope, asked, answer)
        return _json_response(answer, status)

    def _require_owner(self, request: web.Request) -> None:
        if not hmac.compare_digest(_bearer_token(request, "snk"), self._records.fact("account_key")):
            raise RequestError("invalid_credentials")

    def _caller(self, request: web.Request) -> Any:
        instance = self._records.instance(_bearer_token(request, "sni", "rmt"))
        if not instance:
            raise RequestError("invalid_credentials")
        self._records.last_seen[instance["id"]] = time.time()
        return instance

    def _valid_invite(self, token: str, room_id: str | None) -> Any:
        invite = self._records.invite(token) if is_secret(token, "rit") else None
        if not invite or room_id not in (None, invite["room"]):
            raise RequestError("invalid_credentials")
        if invite["revoked"]:
            raise RequestError("invite_revoked")
        return invite

    def _room(self, request: web.Request, *, must_be_open: bool = False) -> Json:
        room = self._records.room(_room_id(request))
        if not room:
            raise RequestError("room_not_found")
        if must_be_open and room["state"] == "closed":
            raise RequestError("room_closed")
        return room

    def _require_seat(self, request: web.Request) -> tuple[Json, Any]:
        """Returns the Room and the caller's instance."""
        instance = self._caller(request)
        room = self._room(request)
        seat = self._records.seat(room["id"], instance["id"])
        if not seat or seat["state"] != "active":
            raise RequestError("room_membership_required")
        return room, instance


def _bearer_token(request: web.Request, *prefixes: str) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise RequestError("authentication_required")
    if not is_secret(token, *prefixes):
        raise RequestError("invalid_credentials")
    return token


def _is_too_old(client_version: str) -> bool:
    """Only a bare version number is compared. A label such as `cw/0.1.0` belongs to another client."""
    match = re.fullmatch(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", client_version)
    if not match:
        return False
    return tuple(int(number) for number in match.groups()) < OLDEST_CLIENT


def _room_id(request: web.Request) -> str:
    if not is_id("rom", request.match_info["room"]):
        raise RequestError("invalid_id")
    return request.match_info["room"]


def _invite_json(invite: Any) -> Json:
    return {"id": invite["id"], "expires_at": None, "uses": invite["uses"]}


def _instance_json(instance: Any) -> Json:
    return {
        "id": instance["id"],
        "display_name": instance["name"],
        "runtime_kind": instance["runtime"],
        "status": "online",
    }
