"""Sending what the store holds for the Room: replies first, then the ack."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from adapters.room.client import RoomClient
from adapters.room.faults import Blocked, Closed, Passing, RoomFault
from adapters.room.wire import BODY_BYTES, CONTENT_BYTES, KEY_LIFETIME, Filters, encode
from adapters.text import plain
from cw_tui.core.masking.mask import Mask
from cw_tui.rooms.health import Monitor
from cw_tui.rooms.seats import former_ids
from cw_tui.rooms.wakes import Reply, Wakes

CUT = "\n[cut: the rest is over the Room's limit]"
SET_ASIDE_NOTICE = "[cw] The agent could not handle this message. It is set aside for its owner to look at."
NO_ANSWER_NOTICE = "[cw] The agent ended its turn without an answer."
ENVELOPE_BYTES = 100
CLOCK_MARGIN = 3600
# After this many failures in a row, a reply lets the others go first.
TURN_LENGTH = 3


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
    return len(text.encode()) <= CONTENT_BYTES and len(encode({"": text})) <= BODY_BYTES - ENVELOPE_BYTES


class Outbox:
    def __init__(self, client: RoomClient, wakes: Wakes, monitor: Monitor, closed: Callable[[Closed], None]) -> None:
        self._client, self._wakes, self._monitor, self._closed = client, wakes, monitor, closed
        self._filled = asyncio.Event()
        self._failures: Counter[str] = Counter()
        self.server_acked = 0

    def nudge(self) -> None:
        self._filled.set()

    async def keep_sending(self) -> None:
        failures = 0
        while True:
            self._filled.clear()
            try:
                await self.flush()
            except Passing as fault:
                failures += 1
                self._monitor.failing("reply", fault)
                await asyncio.sleep(fault.delay(failures))
            else:
                failures = 0
                await self._filled.wait()

    async def flush(self) -> None:
        for reply in sorted(self._wakes.outbox(), key=lambda reply: self._failures[reply.key] // TURN_LENGTH):
            try:
                message_id = await self._send(reply)
            except Closed as fault:
                self._closed(fault)
                break  # the replies stay, since a Room can be reopened
            except (Passing, Blocked):
                self._failures[reply.key] += 1
                raise
            except RoomFault as fault:
                self._wakes.refused(reply, str(fault))
                self._monitor.fault("reply", f"{reply.wake} is set aside. {fault}")
            else:
                self._wakes.confirm(reply, message_id)
                self._failures.pop(reply.key, None)
                self._monitor.note(f"{reply.wake} replied as {message_id}")
        if (through := self._wakes.acked_through()) > self.server_acked:
            await self._client.ack(through)
            self.server_acked = through
        self._monitor.working("reply")

    async def _send(self, reply: Reply) -> str:
        if reply.first_sent_at:
            # The server knows a key for a day, and only from the seat that sent it.
            seat, is_old = self._wakes.seat, time.time() - reply.first_sent_at > KEY_LIFETIME - CLOCK_MARGIN
            for sender in (*former_ids(self._wakes.store.project, seat), *([seat.id] if is_old else [])):
                if found := await self._find(reply, sender):
                    return found
        self._wakes.sending(reply)
        return str((await self._client.post(reply.content, reply.key, reply.reply_to))["id"])

    async def _find(self, reply: Reply, sender: str) -> str | None:
        after, own = self._wakes.get(reply.wake).through, Filters(sender_instance_id=sender)
        async for message in self._client.history(after=after, filters=own):
            is_same = (message["content"], message.get("reply_to_message_id")) == (reply.content, reply.reply_to)
            if is_same and not self._wakes.is_claimed(message["id"]):
                return str(message["id"])
        return None
