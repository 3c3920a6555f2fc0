"""The messages that were read but are in no wake yet, and the triggers that look at them. No I/O and no clock.

A *cue* is a message that fires a trigger by itself, such as a mention.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from adapters.room.wire import Filters, Json, addresses, encode, posted_at, sender_of
from cw_tui.rooms.triggers import CUES, Trigger
from cw_tui.rooms.wakes import Wake

READ_AHEAD_BYTES = 4 << 20


@dataclass(frozen=True)
class WakeRules:
    """When a listener wakes."""

    triggers: list[Trigger]
    settle: float = 0
    """How long the Room must be quiet before a cue or a count fires."""
    filters: Filters = field(default_factory=Filters)
    allow: Collection[str] | None = None
    """Messages of other senders are ignored altogether. None allows everyone."""
    one_cue_per_wake: bool = False
    """A wake ends at its first cue, so that each gets an answer of its own."""
    context: int | None = None
    """The most messages that a wake needs to carry."""

    def allows_sender(self, message: Json) -> bool:
        return self.allow is None or sender_of(message) in self.allow

    def of_kind(self, *kinds: str) -> list[Trigger]:
        return [trigger for trigger in self.triggers if trigger.kind in kinds]


class Batch:
    def __init__(
        self, rules: WakeRules, seat_id: str, names: list[str | None], after: int, former_ids: Collection[str] = ()
    ) -> None:
        """`names` are those by which a message may mention the seat. Reading starts after the sequence `after`."""
        self.read_through = after
        self._rules = rules
        self._seat_id = seat_id
        self._names = names
        self._own_ids = {seat_id, *former_ids}
        self._taken_through = after
        self._messages: list[Json] = []
        self._bytes = 0
        self._passed_filters: list[int] = []
        """The sequences of the messages that count for the triggers."""
        self._last_passed_at = 0.0
        self._cues: dict[int, list[str]] = {}
        """By a cue's sequence, the labels of the triggers that it fires."""

    @property
    def waiting(self) -> int:
        return len(self._cues)

    @property
    def is_full(self) -> bool:
        """There is enough work, so further messages can wait in the Room."""
        return bool(self._cues) and self._bytes > READ_AHEAD_BYTES

    @property
    def oldest_waiting_at(self) -> float | None:
        for message in self._messages:
            if message["sequence"] in self._cues:
                return posted_at(message)
        return None

    def add(self, messages: list[Json], now: float) -> list[Json]:
        """Returns the mentions that were ignored because their sender is not allowed."""
        ignored_mentions = []
        for message in messages:
            if message["sequence"] <= self.read_through:
                continue
            self.read_through = message["sequence"]
            if sender_of(message) in self._own_ids:
                continue
            if self._rules.allows_sender(message):
                self._keep(message, now)
            elif self._mentions_seat(message):
                ignored_mentions.append(message)
        if self._rules.context and not self._cues:
            self._drop_oldest(self._messages[: -self._rules.context])
        return ignored_mentions

    def due_at(self) -> float | None:
        """When a trigger fires if nothing more arrives."""
        return min(self._due_times().values(), default=None)

    def take(self, now: float, events: list[Json]) -> Wake | None:
        """Cuts a wake off the front, if a trigger has fired. `events` are the timers and checks that have."""
        fired = [label for label, due_at in self._due_times().items() if due_at <= now]
        if not fired and not events:
            return None
        ends_at_first_cue = self._rules.one_cue_per_wake and self._cues and not self._rules.settle
        if ends_at_first_cue:
            through = min(self._cues)
            fired = self._cues[through]
        else:
            through = self._end_of_longest_wake()
        return self._cut_wake(through, fired + [event["trigger"] for event in events], events)

    def _end_of_longest_wake(self) -> int:
        most_cues = self._rules.context
        if most_cues and len(self._cues) > most_cues:
            return list(self._cues)[most_cues - 1]
        if self._messages:
            return int(self._messages[-1]["sequence"])
        return self._taken_through

    def _cut_wake(self, through: int, fired: list[str], events: list[Json]) -> Wake:
        messages = [message for message in self._messages if message["sequence"] <= through]
        cues = [sequence for sequence in self._cues if sequence <= through]
        wake = Wake(self._seat_id, self._taken_through, through, fired, cues, messages, events)
        self._drop_oldest(messages)
        self._passed_filters = [sequence for sequence in self._passed_filters if sequence > through]
        for sequence in cues:
            del self._cues[sequence]
        self._taken_through = through
        return wake

    def _keep(self, message: Json, now: float) -> None:
        self._messages.append(message)
        self._bytes += len(encode(message))
        if not self._rules.filters.admit(message):
            return
        self._passed_filters.append(message["sequence"])
        self._last_passed_at = now
        labels = [trigger.label for trigger in self._rules.of_kind(*CUES) if self._is_cue(message, trigger)]
        if labels:
            self._cues[message["sequence"]] = labels

    def _drop_oldest(self, oldest: list[Json]) -> None:
        del self._messages[: len(oldest)]
        self._bytes -= sum(len(encode(message)) for message in oldest)

    def _due_times(self) -> dict[str, float]:
        """By the trigger's label."""
        if not self._passed_filters:
            return {}
        settled_at = self._last_passed_at + self._rules.settle if self._rules.settle else 0
        due_times = {}
        for trigger in self._rules.triggers:
            if trigger.kind == "idle":
                due_times[trigger.label] = self._last_passed_at + trigger.amount
            elif self._is_met(trigger):
                due_times[trigger.label] = settled_at
        return due_times

    def _is_met(self, trigger: Trigger) -> bool:
        if trigger.kind == "count":
            return len(self._passed_filters) >= trigger.amount
        return any(trigger.label in labels for labels in self._cues.values())

    def _is_cue(self, message: Json, trigger: Trigger) -> bool:
        if trigger.pattern:
            return bool(trigger.pattern.search(message["content"]))
        return trigger.kind == "message" or self._mentions_seat(message)

    def _mentions_seat(self, message: Json) -> bool:
        # The server leaves out a mention that awaits consent, so the text counts only where it gives no list.
        if message.get("mentions") is not None:
            return not self._own_ids.isdisjoint(message["mentions"])
        return addresses(message["content"], self._names)
