"""The connection to the reply topic: reading it, and sending the outbox. Both go on after a failure."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from adapters.notify import ntfy
from adapters.notify.ntfy import Button, Message, MessageRejected, NtfyError
from adapters.notify.ntfy_topic import Topic
from adapters.notify.parts import in_parts
from adapters.text import one_line, plain
from adapters.waiting import until_set
from cw_tui.core.masking.mask import Mask
from cw_tui.core.replies import button_text
from cw_tui.engine.output.journal import Journal
from cw_tui.engine.output.notices import TITLE_LIMIT
from cw_tui.engine.run.replies.questions import OpenQuestion
from cw_tui.engine.run.replies.record import Asked, Outgoing, TopicRecord
from cw_tui.store import reply_topic
from cw_tui.store.database import Store

RETRY_SECONDS = (0.5, 1, 2, 5, 10, 30)
# A connection that drops now and then is no news.
FAILURES_BEFORE_WARNING = 3
STEADY_SECONDS = 30
FLUSH_SECONDS = 10


class TopicLink:
    def __init__(self, store: Store, topic: Topic, journal: Journal, mask: Mask) -> None:
        self._store = store
        self._topic = topic
        self._journal = journal
        self._mask = mask
        self.project = one_line(store.project.name, 60)
        record = TopicRecord.model_validate(reply_topic.load(store))
        self.record = record if record.topic == topic.digest else TopicRecord(topic=topic.digest)
        self._failures: Counter[str] = Counter()
        self._has_mail = asyncio.Event()
        self._is_sent = asyncio.Event()

    def save(self) -> None:
        reply_topic.save(self._store, self.record.model_dump())
        if self.record.outbox:
            self._is_sent.clear()
            self._has_mail.set()

    def say(self, news: str, text: str) -> None:
        self.record.outbox += self._messages(news, text)
        self.save()

    def publish(self, questions: list[OpenQuestion]) -> None:
        """Those that are new. Any other than these is forgotten, and its buttons with it."""
        record = self.record
        digests = {question.digest for question in questions}
        if digests == record.asked.keys():
            return
        record.keep_only(digests)
        for question in questions:
            if question.digest not in record.asked:
                self._ask(question)
        self.save()

    async def unread(self) -> list[Message]:
        """What came while no engine listened. Nothing from before the first one is meant for this project."""
        record = self.record
        kept = await ntfy.kept_messages(self._topic, record.since or 0)
        if record.since is None:
            record.since = 0
            self._skip(kept)
        return [message for message in kept if message.id not in record.read]

    async def listen(self, take: Callable[[Message], Awaitable[None]]) -> None:
        """`take` marks the message as read."""
        while True:
            began = time.monotonic()
            try:
                async with contextlib.aclosing(ntfy.follow(self._topic, self.record.since or 0)) as messages:
                    async for message in messages:
                        if message.id not in self.record.read:
                            await take(message)
                        self.record.move_past(message)
                raise NtfyError("it closed the connection")
            except NtfyError as error:
                if time.monotonic() - began > STEADY_SECONDS:
                    self._failures["read"] = 0
                await self.back_off("read", error)

    async def send(self) -> None:
        while True:
            self._has_mail.clear()
            if self.record.outbox:
                await self._send_first()
            else:
                self._is_sent.set()
                await self._has_mail.wait()

    async def flush(self) -> None:
        """What is not sent by then stays for the next engine."""
        await until_set(self._is_sent, FLUSH_SECONDS)

    async def back_off(self, what: str, error: NtfyError) -> None:
        failures = self._failures[what]
        self._failures[what] += 1
        if self._failures[what] == FAILURES_BEFORE_WARNING:
            self._journal.record(None, "warning", failure_in_words(what, error))
        await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])

    def _skip(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.record.mark_read(message)
            self.record.move_past(message)
        self.save()

    def _ask(self, question: OpenQuestion) -> None:
        asked = Asked(name=question.name, key=os.urandom(4).hex())
        messages = self._messages(f"needs you for {question.subject}", question.text)
        for message in messages:
            message.question = question.digest
        messages[0].tag = asked.tag
        # Last, so that nothing can be accepted before all of its diff is there.
        messages[-1].buttons = [
            Button(verb.capitalize(), button_text(verb, asked.name, self.project, asked.key))
            for verb in question.buttons
        ]
        self.record.asked[question.digest] = asked
        self.record.outbox += messages

    def _messages(self, news: str, text: str) -> list[Outgoing]:
        """Each has a title, which keeps it from being read as a reply."""
        title = one_line(self._mask(f"cw: {self.project} {news}"), TITLE_LIMIT)
        parts = in_parts(title, self._mask(plain(text)))
        return [Outgoing(title=title, text=text, is_quiet=number > 0) for number, (title, text) in enumerate(parts)]

    async def _send_first(self) -> None:
        message = self.record.outbox[0]
        try:
            await self._deliver(message)
        except MessageRejected as error:
            self._journal.record(None, "warning", f"A message did not reach notify.replies: {error}.")
        except NtfyError as error:
            await self.back_off("write to", error)
            return
        self._failures["write to"] = 0
        self.record.outbox = [other for other in self.record.outbox if other is not message]
        self.save()

    async def _deliver(self, message: Outgoing) -> None:
        asked = self.record.asked[message.question] if message.tag else None
        if asked and asked.has_come_back:  # an engine was killed before it could note that
            return
        sent = await ntfy.publish(
            self._topic,
            message.title,
            message.text,
            tag=message.tag,
            buttons=message.buttons,
            is_quiet=message.is_quiet,
        )
        if asked:
            asked.at = asked.at or sent.time


def failure_in_words(what: str, error: NtfyError) -> str:
    return f"Cannot {what} the topic of notify.replies: {error}. cw keeps trying."
