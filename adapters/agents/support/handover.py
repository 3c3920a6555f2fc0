"""Handing a dispatch to an open conversation, over channels that acknowledge nothing."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from typing import Any

from adapters.agents.contract import Delivery, Dispatch, Outcome

Send = Callable[[Dispatch], Awaitable[Delivery]]


class Handover:
    """Records in `memory["sent"]` when the last dispatch was sent, and through which channels."""

    def __init__(self, memory: MutableMapping[str, Any], in_flight_seconds: float) -> None:
        """For `in_flight_seconds`, a dispatch counts as queued although the agent's records do not show it."""
        self._memory = memory
        self._in_flight_seconds = in_flight_seconds

    async def send(
        self, dispatch: Dispatch, channels: Mapping[str, Send], last_resorts: Sequence[str]
    ) -> tuple[str | None, Delivery]:
        """Tries the channels in order, and names the one that took it. One that has lost it before goes last."""
        tried = self._record_of(dispatch).get("channels", [])
        reasons = []
        for name in sorted(channels, key=lambda name: (name in tried, name in last_resorts)):
            delivery = await self.through(name, channels[name], dispatch)
            if delivery.outcome is Outcome.ACCEPTED:
                return name, delivery
            reasons.append(delivery.reason)
        return None, Delivery(Outcome.RETRYABLE, "; ".join(reasons))

    async def through(self, channel: str, send: Send, dispatch: Dispatch) -> Delivery:
        """Records the attempt first, since the engine may die while it sends."""
        before = self._record_of(dispatch)
        channels = sorted({*before.get("channels", []), channel})
        self._memory["sent"] = {"id": dispatch.id, "channels": channels, "at": time.time()}
        delivery = await send(dispatch)
        if delivery.outcome is Outcome.ACCEPTED:
            self.restart_wait(dispatch)
        else:
            self._memory["sent"] = before
        return delivery

    def restart_wait(self, dispatch: Dispatch) -> None:
        """For a dispatch that is known to be queued: it leaves the queue a moment before the transcript shows it."""
        record = self._record_of(dispatch)
        # Not at every look, since each change to the memory is written to the store.
        if record and time.time() - record["at"] > self._in_flight_seconds / 4:
            self._memory["sent"] = {**record, "at": time.time()}

    def seconds_left(self, dispatch: Dispatch) -> float:
        """How much longer it may take to appear in the agent's records."""
        sent_at = float(self._record_of(dispatch).get("at", 0))
        return max(0.0, sent_at + self._in_flight_seconds - time.time())

    def _record_of(self, dispatch: Dispatch) -> dict[str, Any]:
        record: dict[str, Any] = self._memory.get("sent", {})
        return record if record.get("id") == dispatch.id else {}
