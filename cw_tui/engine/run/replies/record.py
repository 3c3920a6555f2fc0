"""What is remembered of the reply topic, so that a reply acts once. It never holds the address."""

from __future__ import annotations

from adapters.notify.ntfy import Button, Message
from cw_tui.engine.proof.stored import Stored

# A new connection reads so much again, since messages may come slightly out of order.
OVERLAP_SECONDS = 60
_TAG_PREFIX = "cw:"


class Asked(Stored):
    """One publication of a question."""

    name: str
    key: str
    """Random. Its buttons carry it."""
    at: int | None = None
    """When the server took it, on the server's clock."""
    has_come_back: bool = False
    is_name_taken: bool = False
    """Another project on this topic has since asked under the same name."""
    is_refused: bool = False
    """A review stays open after that, and a second tap must not ask for a second follow-up."""

    @property
    def tag(self) -> str:
        return f"{self._tag_of_name}{self.key}"

    @property
    def _tag_of_name(self) -> str:
        return f"{_TAG_PREFIX}{self.name.replace(',', '')}:"  # a comma would end the tag

    def came_before(self, message: Message) -> bool:
        """Within one second, the order in which they were read decides."""
        if self.at is None:
            return False
        return message.time > self.at or (message.time == self.at and self.has_come_back)

    def note_notice(self, notice: Message) -> None:
        if self.tag in notice.tags:
            self.at = self.at or notice.time
            self.has_come_back = True
        elif any(tag.startswith(self._tag_of_name) for tag in notice.tags) and self.came_before(notice):
            self.is_name_taken = True


class Outgoing(Stored):
    title: str
    text: str
    question: str = ""
    """The digest of the question that it is a part of."""
    tag: str = ""
    buttons: list[Button] = []
    is_quiet: bool = False


class TopicRecord(Stored):
    topic: str = ""
    """Its digest."""
    since: int | None = None
    """Where the next connection begins to read. None before the first."""
    read: dict[str, int] = {}
    """The times of the messages from there on that are dealt with, by their ids."""
    asked: dict[str, Asked] = {}
    """By the digest of the question."""
    outbox: list[Outgoing] = []

    def mark_read(self, message: Message) -> None:
        self.read[message.id] = message.time

    def move_past(self, message: Message) -> None:
        """Call it once all the earlier ones are dealt with."""
        since = max(self.since or 0, message.time - OVERLAP_SECONDS)
        self.since = since
        self.read = {id: time for id, time in self.read.items() if time >= since}

    def keep_only(self, questions: set[str]) -> None:
        self.asked = {digest: asked for digest, asked in self.asked.items() if digest in questions}
        self.outbox = [each for each in self.outbox if not each.question or each.question in questions]
