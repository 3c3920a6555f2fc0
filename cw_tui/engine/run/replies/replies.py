"""The reply topic's part of a run: it builds the pieces, and tells the run's loop whether to wait."""

from __future__ import annotations

import asyncio

from adapters.notify.ntfy import Message, NtfyError
from adapters.notify.ntfy_topic import Topic
from cw_tui.engine.assignment.clock import seconds_until
from cw_tui.engine.run.commands import Commands
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.run.replies.link import TopicLink, failure_in_words
from cw_tui.engine.run.replies.questions import OpenQuestion, open_questions
from cw_tui.engine.run.replies.reading import ReplyReader
from cw_tui.engine.run.replies.settling import Settler
from cw_tui.engine.run.replies.waiting import ReplyWait
from cw_tui.engine.run.team import Team
from cw_tui.store.database import Store
from cw_tui.store.history import Event
from cw_tui.store.status import read_status

# How long the run's start waits for the server.
START_SECONDS = 5


class Replies:
    def __init__(self, store: Store, opening: Opening, team: Team, commands: Commands, topic: Topic) -> None:
        self._store = store
        self._team = team
        self._continues_killed_run = opening.after_crash and not opening.is_new
        self._link = TopicLink(store, topic, team.journal, team.secrets)
        self._reader = ReplyReader(store, self._link, Settler(store, team, commands), self._questions)
        self._wait = ReplyWait(store, opening, team)
        self._has_caught_up = False
        self._listening: asyncio.Task[None] | None = None
        self._sending: asyncio.Task[None] | None = None
        self.is_busy = False
        team.journal.listeners.append(self._hear)

    @property
    def is_waiting(self) -> bool:
        return self._wait.until is not None

    async def open(self) -> list[str]:
        """Takes the answers that came meanwhile, before the agents go on without them. Returns warnings."""
        try:
            async with asyncio.timeout(START_SECONDS):
                unread = await self._link.unread()
        except TimeoutError:
            return [failure_in_words("read", NtfyError("no answer in time"))]
        except NtfyError as error:
            return [failure_in_words("read", error)]
        await self._catch_up(unread)
        return []

    def start(self) -> None:
        self._listening = self._watched(asyncio.create_task(self._listen()))

    def attend(self, *, may_wait: bool) -> float | None:
        """Returns when to attend again at the latest. Raises what has ended the listening."""
        for task in (self._listening, self._sending):
            if task and task.done():
                task.result()
        questions = self._questions()
        self._link.publish(questions)
        if may_wait:
            self._wait.attend(questions)
        else:
            self._wait.end()
        return seconds_until(self._wait.until) if self._wait.until else None

    def end_wait(self) -> None:
        self._wait.end()

    def say(self, news: str, text: str) -> None:
        self._link.say(news, text)

    def stop_listening(self) -> None:
        """A reply that comes from now on is left for the next engine."""
        if self._listening:
            self._listening.cancel()

    async def finish_sending(self) -> None:
        if self._has_caught_up:  # a run may end before the listening has begun
            self._sending = self._sending or asyncio.create_task(self._link.send())
            await self._link.flush()
            self._sending.cancel()

    def _watched(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        task.add_done_callback(lambda _: self._team.signals.changed.set())
        return task

    def _questions(self) -> list[OpenQuestion]:
        backlog = self._team.backlog
        return open_questions(self._store, read_status(self._store), backlog.stored.tasks if backlog else None)

    def _hear(self, event: Event) -> None:
        """An agent that works on with a question wakes the loop in no other way."""
        if event["kind"] in ("guard", "verdict"):
            self._team.signals.changed.set()

    async def _catch_up(self, unread: list[Message]) -> None:
        """`stop` is left for the listening, which begins once there is a run to stop."""
        if not self._continues_killed_run:
            self._reader.from_before_the_run = {message.id for message in unread}
        for message in unread:
            if not self._reader.is_stop(message):
                await self._take(message)
        self._has_caught_up = True

    async def _listen(self) -> None:
        while not self._has_caught_up:
            try:
                await self._catch_up(await self._link.unread())
            except NtfyError as error:
                await self._link.back_off("read", error)
        self._sending = self._watched(asyncio.create_task(self._link.send()))
        await self._link.listen(self._take)

    async def _take(self, message: Message) -> None:
        if self._team.signals.leaving.is_set():
            return
        self.is_busy = True
        try:
            await self._reader.take(message)
        finally:
            self.is_busy = False
            self._team.signals.changed.set()
