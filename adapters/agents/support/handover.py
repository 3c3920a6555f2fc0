"""Handing a dispatch to an open conversation, over channels that acknowledge nothing."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from typing import Any

from adapters.agents.contract import Delivery, Dispatch, Outcome

Send = Callable[[Dispatch], Awaitable[Delivery]]


class Handover:
    def __init__(self, memory: MutableMapping[str, Any], patience: float) -> None:
        """For `patience` seconds a dispatch counts as queued although the agent's records do not show it."""
        self._memory, self._patience = memory, patience

    async def send(
        self, dispatch: Dispatch, ways: Mapping[str, Send], last_resorts: Sequence[str]
    ) -> tuple[str | None, Delivery]:
        """Tries the channels in order, and names the one that took it. One that swallowed it before goes last."""
        tried, reasons = self._note_of(dispatch).get("channels", []), []
        for name in sorted(ways, key=lambda name: (name in tried, name in last_resorts)):
            delivery = await self.through(name, ways[name], dispatch)
            if delivery.outcome is Outcome.ACCEPTED:
                return name, delivery
            reasons.append(delivery.reason)
        return None, Delivery(Outcome.RETRYABLE, "; ".join(reasons))

    async def through(self, channel: str, send: Send, dispatch: Dispatch) -> Delivery:
        """The note is made first, since the engine may die in the hand-over."""
        before = self._note_of(dispatch)
        channels = sorted({*before.get("channels", []), channel})
        self._memory["sent"] = {"id": dispatch.id, "channels": channels, "at": time.time()}
        delivery = await send(dispatch)
        if delivery.outcome is Outcome.ACCEPTED:
            self.still_queued(dispatch)
        else:
            self._memory["sent"] = before
        return delivery

    def still_queued(self, dispatch: Dispatch) -> None:
        """Starts the wait afresh, since a message leaves a queue a moment before the transcript shows it."""
        note = self._note_of(dispatch)
        if note and time.time() - note["at"] > self._patience / 4:
            self._memory["sent"] = {**note, "at": time.time()}

    def in_flight(self, dispatch: Dispatch) -> float:
        """The seconds for which it may still turn up."""
        return max(0.0, float(self._note_of(dispatch).get("at", 0)) + self._patience - time.time())

    def _note_of(self, dispatch: Dispatch) -> dict[str, Any]:
        note: dict[str, Any] = self._memory.get("sent", {})
        return note if note.get("id") == dispatch.id else {}
