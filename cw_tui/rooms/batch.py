"""The messages that were read but lie in no wake yet, and the triggers that look at them. No I/O and no clock."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from adapters.room.wire import Filters, Json, addresses, encode, posted_at, sender_of
from cw_tui.rooms.triggers import CUES, Trigger
from cw_tui.rooms.wakes import Wake

READ_AHEAD_BYTES = 4 << 20


@dataclass(frozen=True)
class Rules:
    """When a listener wakes."""

    triggers: list[Trigger]
    settle: float = 0
    filters: Filters = field(default_factory=Filters)
    allow: Collection[str] | None = None
    """Messages of other senders are passed over altogether. None admits everyone."""
    singly: bool = False
    """A wake ends at its first cue, so that each gets an answer of its own."""
    context: int | None = None
    """The most messages that a wake needs to carry."""

    def admit(self, message: Json) -> bool:
        return self.allow is None or sender_of(message) in self.allow

    def of_kind(self, *kinds: str) -> list[Trigger]:
        return [trigger for trigger in self.triggers if trigger.kind in kinds]


class Batch:
    def __init__(
        self, rules: Rules, seat_id: str, names: list[str | None], after: int, former_ids: Collection[str] = ()
    ) -> None:
        self._rules, self._seat_id, self._names = rules, seat_id, names
        self._own_ids = {seat_id, *former_ids}
        self._after = self.read_through = after
        self._messages: list[Json] = []
        self._size = 0
        self._selected: list[int] = []
        self._cues: dict[int, list[str]] = {}
        self._arrived_at = 0.0

    @property
    def waiting(self) -> int:
        return len(self._cues)

    @property
    def is_full(self) -> bool:
        """There is work enough, so further messages can wait in the Room."""
        return bool(self._cues) and self._size > READ_AHEAD_BYTES

    @property
    def oldest_waiting_at(self) -> float | None:
        return next((posted_at(message) for message in self._messages if message["sequence"] in self._cues), None)

    def add(self, messages: list[Json], now: float) -> list[Json]:
        """Returns the mentions that were passed over because their sender is not allowed."""
        rules, refused = self._rules, []
        for message in messages:
            if (sequence := message["sequence"]) <= self.read_through:
                continue
            self.read_through = sequence
            if sender_of(message) in self._own_ids:
                continue
            if not rules.admit(message):
                refused += [message] if self._mentions_seat(message) else []
                continue
            self._messages.append(message)
            self._size += len(encode(message))
            if rules.filters.admit(message):
                self._selected.append(sequence)
                self._arrived_at = now
                if labels := [t.label for t in rules.of_kind(*CUES) if self._matches(t, message)]:
                    self._cues[sequence] = labels
        if rules.context and not self._cues:
            self._drop(self._messages[: -rules.context])
        return refused

    def due_at(self) -> float | None:
        """When a trigger fires if nothing more arrives."""
        return min(self._due().values(), default=None)

    def take(self, now: float, events: list[Json]) -> Wake | None:
        """Cuts a wake off the front, if a trigger has fired. `events` are the clocks and checks that have."""
        fired = [label for label, due_at in self._due().items() if due_at <= now]
        if not (fired or events):
            return None
        through = self._messages[-1]["sequence"] if self._messages else self._after
        if self._rules.singly and self._cues and not self._rules.settle:
            through, fired = next(iter(self._cues.items()))
        elif self._rules.context and len(self._cues) > self._rules.context:
            through = list(self._cues)[self._rules.context - 1]
        messages = [message for message in self._messages if message["sequence"] <= through]
        cues = [sequence for sequence in self._cues if sequence <= through]
        self._drop(messages)
        self._selected = [sequence for sequence in self._selected if sequence > through]
        for sequence in cues:
            del self._cues[sequence]
        after, self._after = self._after, through
        return Wake(self._seat_id, after, through, [*fired, *(e["trigger"] for e in events)], cues, messages, events)

    def _drop(self, oldest: list[Json]) -> None:
        del self._messages[: len(oldest)]
        self._size -= sum(len(encode(message)) for message in oldest)

    def _due(self) -> dict[str, float]:
        due = {}
        for trigger in self._rules.triggers if self._selected else ():
            if trigger.kind == "idle":
                due[trigger.label] = self._arrived_at + trigger.amount
            elif (trigger.kind == "count" and len(self._selected) >= trigger.amount) or any(
                trigger.label in labels for labels in self._cues.values()
            ):
                due[trigger.label] = self._arrived_at + self._rules.settle if self._rules.settle else 0
        return due

    def _matches(self, trigger: Trigger, message: Json) -> bool:
        if trigger.pattern:
            return bool(trigger.pattern.search(message["content"]))
        return trigger.kind == "message" or self._mentions_seat(message)

    def _mentions_seat(self, message: Json) -> bool:
        # The server leaves out a mention that awaits consent, so the text counts only where it gives no list.
        if message.get("mentions") is not None:
            return not self._own_ids.isdisjoint(message["mentions"])
        return addresses(message["content"], self._names)
