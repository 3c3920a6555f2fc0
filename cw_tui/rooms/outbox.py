"""Sending what the store holds for the Room: replies first, then the ack."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from adapters.room.client import RoomClient
from adapters.room.errors import RoomBlocked, RoomClosed, RoomError, TemporaryRoomError
from adapters.room.wire import BODY_BYTES, CONTENT_BYTES, KEY_LIFETIME, Filters, encode
from adapters.text import plain
from cw_tui.core.masking.mask import Mask
from cw_tui.rooms.health import HealthMonitor
from cw_tui.rooms.retrying import retry_delay
from cw_tui.rooms.seats import former_ids
from cw_tui.rooms.wakes import OutboxReply, Wakes

CUT = "\n[cut: the rest is over the Room's limit]"
SET_ASIDE_NOTICE = "[cw] The agent could not handle this message. It is set aside for its owner to look at."
NO_ANSWER_NOTICE = "[cw] The agent ended its turn without an answer."
# What a request's body needs besides the text.
ENVELOPE_BYTES = 100
# By how much the server's clock may differ from ours.
CLOCK_MARGIN = 3600
# After this many failures in a row, a reply lets the others go first.
FAILURES_BEFORE_YIELDING = 3


def postable(answer: str, mask: Mask) -> str:
    """The answer without escape codes and secrets, cut to what a Room takes."""
    text = mask(plain(answer)).strip()
    if fits(text):
        return text
    text = text.encode()[: CONTENT_BYTES - len(CUT)].decode(errors="ignore")
    while not fits(text + CUT):
        text = text[:-ENVELOPE_BYTES]
    return text + CUT


def fits(text: str) -> bool:
    fits_message = len(text.encode()) <= CONTENT_BYTES
    return fits_message and len(encode({"": text})) <= BODY_BYTES - ENVELOPE_BYTES


class Outbox:
    def __init__(
        self, client: RoomClient, wakes: Wakes, health: HealthMonitor, on_closed: Callable[[RoomClosed], None]
    ) -> None:
        self._client = client
        self._wakes = wakes
        self._health = health
        self._on_closed = on_closed
        self._has_work = asyncio.Event()
        self._failures_by_key: Counter[str] = Counter()
        self.server_acked = 0

    def send_soon(self) -> None:
        self._has_work.set()

    async def keep_sending(self) -> None:
        failures = 0
        while True:
            self._has_work.clear()
            try:
                await self.flush()
            except TemporaryRoomError as error:
                failures += 1
                self._health.mark_failing("reply", error)
                await asyncio.sleep(retry_delay(error, failures))
            else:
                failures = 0
                await self._has_work.wait()

    async def flush(self) -> None:
        await self._send_replies()
        acked = self._wakes.acked_through()
        if acked > self.server_acked:
            await self._client.ack(acked)
            self.server_acked = acked
        self._health.mark_working("reply")

    async def _send_replies(self) -> None:
        for reply in sorted(self._wakes.outbox(), key=self._times_yielded):
            try:
                message_id = await self._send(reply)
            except RoomClosed as error:
                self._on_closed(error)
                return  # the replies stay, since a Room can be reopened
            except (TemporaryRoomError, RoomBlocked):
                self._failures_by_key[reply.key] += 1
                raise
            except RoomError as error:
                self._wakes.mark_refused(reply, str(error))
                self._health.report_error("reply", f"{reply.wake} is set aside. {error}")
            else:
                self._wakes.confirm(reply, message_id)
                self._failures_by_key.pop(reply.key, None)
                self._health.log(f"{reply.wake} replied as {message_id}")

    def _times_yielded(self, reply: OutboxReply) -> int:
        return self._failures_by_key[reply.key] // FAILURES_BEFORE_YIELDING

    async def _send(self, reply: OutboxReply) -> str:
        """Returns the id of the message in the Room."""
        for sender in self._senders_with_forgotten_key(reply):
            message_id = await self._find_in_room(reply, sender)
            if message_id:
                return message_id
        self._wakes.mark_sending(reply)
        message = await self._client.post(reply.content, reply.key, reply.reply_to)
        return str(message["id"])

    def _senders_with_forgotten_key(self, reply: OutboxReply) -> list[str]:
        """Those under whose id it may be in the Room already. The server knows a key for a day, and by its seat."""
        if not reply.first_sent_at:
            return []
        seat = self._wakes.seat
        senders = former_ids(self._wakes.store.project, seat)
        if time.time() - reply.first_sent_at > KEY_LIFETIME - CLOCK_MARGIN:
            senders.append(seat.id)
        return senders

    async def _find_in_room(self, reply: OutboxReply, sender: str) -> str | None:
        wake = self._wakes.get(reply.wake)
        async for message in self._client.history(after=wake.through, filters=Filters(sender_instance_id=sender)):
            is_same = message["content"] == reply.content and message.get("reply_to_message_id") == reply.reply_to
            if is_same and not self._wakes.is_confirmed_reply(message["id"]):
                return str(message["id"])
        return None
