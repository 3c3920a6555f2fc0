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
from cw_tui.rooms.host import checks
from cw_tui.rooms.host.checks import Refusal
from cw_tui.rooms.host.records import Records, new_id

log = logging.getLogger(__name__)

OLDEST_CLIENT = (0, 1, 3)
_AIOHTTP_CODES = {404: "route_not_found", 405: "method_not_allowed", 413: "request_too_large"}


def _answer(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=wire.encode(body), status=status, headers=headers, content_type="application/json")


@web.middleware
async def _envelope(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as raised:
        refusal = raised
    except web.HTTPException as error:
        refusal = Refusal(_AIOHTTP_CODES.get(error.status, "invalid_request"))
    except ConnectionError:
        refusal = Refusal("invalid_request", "The request was cut off.")
    except Exception as error:
        log.error("%s %s failed: %r", request.method, wire.without_secrets(request.path), error)
        refusal = Refusal("internal_error")
    details = {"code": refusal.code, "message": str(refusal), "request_id": new_id("req")}
    return _answer({"error": details}, checks.STATUS[refusal.code])


@web.middleware
async def _local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A web page can reach loopback too. The host has no page, so any Origin is another's."""
    if not LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        raise Refusal("forbidden", "This host answers only to 127.0.0.1 and localhost. From afar, use `ssh -L`.")
    if "Origin" in request.headers:
        raise Refusal("forbidden", "This host answers no web page.")
    return await handler(request)


class Routes:
    def __init__(self, records: Records, on_post: Callable[[], None]) -> None:
        self._records, self._on_post = records, on_post
        self._posted = asyncio.Event()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_envelope, _local_only], client_max_size=wire.BODY_BYTES)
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
        return _answer({**about, "capabilities": ["rooms", "invites", "messages"], "limits": limits})

    async def current_invite(self, request: web.Request) -> web.Response:
        invite = self._invite(_bearer(request, "rit"), None)
        return _answer({"room": self._records.room(invite["room"]), "invite": _shown(invite)})

    async def register(self, request: web.Request) -> web.Response:
        self._owner(request)
        given = await checks.body(request, checks.NewInstance)
        version = re.fullmatch(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", given.cli_version)
        if version and tuple(map(int, version.groups())) < OLDEST_CLIENT:
            raise Refusal("cli_upgrade_required")
        token = self._records.create_instance(self._records.fact("principal"), "instance", given.runtime_kind, None)
        return _answer({"instance": _described(self._records.instance(token)), "token": token}, 201)

    async def whoami(self, request: web.Request) -> web.Response:
        instance = self._instance(request)
        return _answer({"principal": {"id": instance["principal"]}, "agent": None, "instance": _described(instance)})

    async def create_room(self, request: web.Request) -> web.Response:
        instance, given = self._instance(request), await checks.body(request, checks.NewRoom)

        def create() -> Json:
            room_id = self._records.create_room(given.name)
            membership = self._records.take_seat(room_id, instance["id"], instance["name"])
            return {"room": self._records.room(room_id), "membership": membership}

        return self._once(request, instance, given, create, status=201, key_required=True)

    async def detail(self, request: web.Request) -> web.Response:
        room, _ = self._seated(request)
        return _answer({"room": room, "memberships": self._records.members(room["id"])})

    async def join(self, request: web.Request) -> web.Response:
        token, records = _bearer(request, "rit", "sni"), self._records
        if token.startswith("sni"):
            return await self._join_as_account(request)
        self._invite(token, _room_id(request))
        given = await checks.body(request, checks.GuestJoin)
        with records.transaction():
            room = self._room(request, must_be_open=True)
            records.use_invite(token)
            runtime = given.runtime.kind if given.runtime else None
            own = records.create_instance(new_id("p"), "guest", runtime, given.name)
            membership = records.take_seat(room["id"], records.instance(own)["id"], given.name)
        history = self._page(room["id"], checks.Query().model_copy(update={"limit": wire.PAGE_SIZE}), 0)
        return _answer({"room": room, "membership": membership, "member_token": own, "history": history})

    async def _join_as_account(self, request: web.Request) -> web.Response:
        instance, given = self._instance(request), await checks.body(request, checks.AccountJoin)

        def admit() -> Json:
            room = self._room(request, must_be_open=True)
            if given.invite is not None:
                self._invite(given.invite, room["id"])
                self._records.use_invite(given.invite)
            membership = self._records.take_seat(room["id"], instance["id"], given.name)
            if membership["state"] != "active":
                raise Refusal("room_membership_required")
            return {"room": room, "membership": membership}

        return self._once(request, instance, given, admit, status=200, key_required=True)

    async def invite(self, request: web.Request) -> web.Response:
        self._seated(request)
        token = self._records.create_invite(self._room(request, must_be_open=True)["id"])
        link = f"{request.url.origin()}/join/{token}"
        return _answer({"invite": _shown(self._records.invite(token)), "token": token, "link": link}, 201)

    async def close_or_reopen(self, request: web.Request) -> web.Response:
        self._owner(request)
        self._records.set_closed(self._room(request)["id"], request.match_info["change"] == "close")
        return _answer({"room": self._room(request)})

    async def post(self, request: web.Request) -> web.Response:
        (room, instance), given = self._seated(request), await checks.body(request, checks.Post)

        def append() -> Json:
            self._room(request, must_be_open=True)
            if given.reply_to_message_id is not None and not self._records.has_message(
                room["id"], given.reply_to_message_id
            ):
                raise Refusal("reply_target_invalid")
            return {"message": self._records.append(room["id"], instance, given.content, given.reply_to_message_id)}

        answer = self._once(request, instance, given, append, status=201, key_required=instance["kind"] != "guest")
        self._posted.set()
        self._posted = asyncio.Event()
        self._on_post()
        return answer

    async def read(self, request: web.Request) -> web.Response:
        (room, _), query = self._seated(request), checks.query(request, checks.Read)
        descending = query.before is not None or query.order == "desc"
        if descending and (query.after is not None or query.order == "asc"):
            raise Refusal("invalid_request", "`after` goes with ascending order, and `before` with descending.")
        return _answer(self._page(room["id"], query, query.after or 0, query.before, descending=descending))

    async def wait(self, request: web.Request) -> web.Response:
        (room, instance), query = self._seated(request), checks.query(request, checks.Wait)
        seat = room["id"], instance["id"]
        after = self._records.marks(*seat)["acked_through"] if query.after is None else query.after
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(query.timeout):
                while not (page := self._page(room["id"], query, after))["items"]:
                    await self._posted.wait()
        self._seated(request)  # the token may have been revoked meanwhile
        if page["items"]:
            self._records.raise_marks(*seat, delivered=page["items"][-1]["sequence"])
        if page["items"] or query.after is None:
            page["subscription"] = self._records.marks(*seat)
        return _answer(page)

    async def ack(self, request: web.Request) -> web.Response:
        room, instance = self._seated(request)
        if "Idempotency-Key" in request.headers:
            raise Refusal("idempotency_not_supported")
        given = await checks.body(request, checks.Ack)
        self._records.raise_marks(room["id"], instance["id"], acked=given.through)
        return await self.subscription(request)

    async def subscription(self, request: web.Request) -> web.Response:
        room, instance = self._seated(request)
        return _answer({"subscription": self._records.marks(room["id"], instance["id"])})

    async def set_push(self, request: web.Request) -> web.Response:
        (room, instance), given = self._seated(request), await checks.body(request, checks.Push)
        push = self._records.set_push(room["id"], instance["id"], given.push_url)
        self._on_post()
        return _answer({"subscription": self._records.marks(room["id"], instance["id"]), "push": push})

    def _page(
        self, room_id: str, query: checks.Query, after: int, before: int | None = None, *, descending: bool = False
    ) -> Json:
        filters = Filters(query.q, query.sender_instance_id, query.sender_agent_id)
        log = self._records.messages(room_id, after, before, descending=descending)
        wanted = (m for m in log if filters.admit(m) and query.mentions in (None, *m["mentions"]))
        found = list(islice(wanted, query.limit + 1))
        items = found[: query.limit]
        cursor = items[-1]["sequence"] if items else before or after
        return {"items": items, "next_cursor": str(cursor) if cursor else None, "has_more": len(found) > len(items)}

    def _once(
        self,
        request: web.Request,
        instance: Any,
        given: checks.Strict,
        act: Callable[[], Json],
        *,
        status: int,
        key_required: bool,
    ) -> web.Response:
        """Acts, or replays what the same request was answered before."""
        key = checks.idempotency_key(request, required=key_required)
        scope = f"{instance['id']} {request.path.rpartition('/')[2]} {key}"
        asked = json.dumps([request.path, given.model_dump(exclude_unset=True)], sort_keys=True)
        with self._records.transaction():
            if earlier := self._records.remembered(scope):
                if earlier["request"] != asked:
                    raise Refusal("idempotency_conflict")
                return _answer(json.loads(earlier["answer"]), status, {"Idempotency-Replayed": "true"})
            answer = act()
            if key:
                self._records.remember(scope, asked, answer)
        return _answer(answer, status)

    def _owner(self, request: web.Request) -> None:
        if not hmac.compare_digest(_bearer(request, "snk"), self._records.fact("account_key")):
            raise Refusal("invalid_credentials")

    def _instance(self, request: web.Request) -> Any:
        if not (instance := self._records.instance(_bearer(request, "sni", "rmt"))):
            raise Refusal("invalid_credentials")
        self._records.last_seen[instance["id"]] = time.time()
        return instance

    def _invite(self, token: str, room_id: str | None) -> Any:
        invite = self._records.invite(token) if is_secret(token, "rit") else None
        if not invite or room_id not in (None, invite["room"]):
            raise Refusal("invalid_credentials")
        if invite["revoked"]:
            raise Refusal("invite_revoked")
        return invite

    def _room(self, request: web.Request, *, must_be_open: bool = False) -> Json:
        if not (room := self._records.room(_room_id(request))):
            raise Refusal("room_not_found")
        if must_be_open and room["state"] == "closed":
            raise Refusal("room_closed")
        return room

    def _seated(self, request: web.Request) -> tuple[Json, Any]:
        instance, room = self._instance(request), self._room(request)
        seat = self._records.seat(room["id"], instance["id"])
        if not seat or seat["state"] != "active":
            raise Refusal("room_membership_required")
        return room, instance


def _bearer(request: web.Request, *classes: str) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal("authentication_required")
    if not is_secret(token, *classes):
        raise Refusal("invalid_credentials")
    return token


def _room_id(request: web.Request) -> str:
    if not is_id("rom", request.match_info["room"]):
        raise Refusal("invalid_id")
    return request.match_info["room"]


def _shown(invite: Any) -> Json:
    return {"id": invite["id"], "expires_at": None, "uses": invite["uses"]}


def _described(instance: Any) -> Json:
    names = {"id": instance["id"], "display_name": instance["name"]}
    return {**names, "runtime_kind": instance["runtime"], "status": "online"}
