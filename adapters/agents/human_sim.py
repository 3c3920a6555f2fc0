"""Any agent that has a window: cw types as a person would, and reads what the window shows."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any, Self

from pydantic import field_validator, model_validator

from adapters.agents import registry
from adapters.agents.contract import (
    Agent,
    Availability,
    Context,
    Delivery,
    Dispatch,
    NoSession,
    Observation,
    State,
    Unavailable,
)
from adapters.agents.support.binding import require_join_or_launch
from adapters.channels.desktop.channel import TypingChannel
from adapters.channels.desktop.drivers import desktop_availability
from adapters.channels.desktop.idle_guard import DesktopBusy
from adapters.channels.desktop.options import ReadingOptions
from adapters.channels.desktop.reader import WindowReader
from adapters.channels.desktop.transcript import last_answer
from adapters.ocr.settings import OcrSettings
from adapters.tables import suggestion
from adapters.text import plain

UNREADABLE = "The conversation cannot be read from the window. Set reader_click to a point in it, or set up OCR."


class HumanSimOptions(ReadingOptions):
    reader_adapter: str | None = None
    """An adapter that can read this agent's own records, which is more exact than its window."""
    reader_session: str = "latest"
    """The conversation in those records that the window shows."""
    reader_options: dict[str, Any] = {}
    """That adapter's options."""

    @field_validator("reader_adapter")
    @classmethod
    def _another_adapter(cls, name: str | None) -> str | None:
        if not name:
            return name
        others = [other for other in registry.names() if other != "human-sim"]
        if name not in others:
            raise ValueError(f'"{name}" is not an adapter that can read. {suggestion(name, others)}')
        return name

    @model_validator(mode="after")
    def _a_reader_for_its_settings(self) -> Self:
        has_reader_settings = self.reader_options or self.reader_session != "latest"
        if has_reader_settings and not self.reader_adapter:
            raise ValueError("reader_session and reader_options need reader_adapter")
        return self


class HumanSim(Agent):
    Options = HumanSimOptions
    channels = ("human-sim",)
    channel = "human-sim"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = HumanSimOptions.model_validate(dict(context.options))
        self._typing = TypingChannel(context, self._options)
        self._window = WindowReader(self._typing, self._options, OcrSettings.model_validate(dict(context.ocr)))
        self._records: Agent | None = None
        self._text: str | None = None
        self._changed_at = 0.0
        self._active_at = 0.0

    async def probe(self) -> Availability:
        desktop = await desktop_availability()
        return replace(desktop, channels=self.channels) if desktop.usable else desktop

    async def connect(self) -> None:
        require_join_or_launch(self.context, self.channel, may_launch=False)
        await self._typing.connect()
        if self._options.reader_adapter:
            context = replace(
                self.context,
                options=self._options.reader_options,
                session=self._options.reader_session,
                channel="auto",
                join=True,
                reading_only=True,
            )
            self._records = registry.load(self._options.reader_adapter)(context)
            await self._records.connect()

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        delivery = await self._typing.deliver(dispatch)
        if self._typing.entered(dispatch):
            self._text = None
            self._window.start_over()
        return delivery

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        skipped = self._typing.skip_if_overdue(dispatch)
        if skipped:
            return skipped
        entered = dispatch is not None and self._typing.entered(dispatch)
        if self._records:
            recorded = await self._records.observe(dispatch)
            if recorded.state is not State.UNKNOWN:
                return replace(recorded, queued=entered and not recorded.seen)
        shown = await self._observe_window(dispatch if entered else None)
        return replace(shown, seen=entered)

    async def close(self) -> None:
        if self._records:
            await self._records.close()

    async def _observe_window(self, whip: Dispatch | None) -> Observation:
        try:
            return await self._read_window(whip)
        except NoSession as error:
            return Observation(State.GONE, detail=str(error))
        except DesktopBusy as reason:
            return Observation(State.UNKNOWN, detail=str(reason), look_again=self.context.poll_interval)
        except Unavailable as error:
            return Observation(State.UNKNOWN, detail=str(error))

    async def _read_window(self, whip: Dispatch | None) -> Observation:
        began = time.monotonic()
        reading = await self._window.read(whip)
        # Before the first whip, a window with next to no text is a new conversation.
        if whip and not reading.is_transcript:
            return Observation(State.UNKNOWN, detail=f"{UNREADABLE} {reading.error}".strip())
        if reading.text != self._text:
            self._text = reading.text
            self._changed_at = time.monotonic()
            self._active_at = time.time()

        # From the end of the first such reading to the start of this one: the time that a reading takes does not count.
        unchanged_for = began - self._changed_at
        if unchanged_for < self._options.stable:
            look_again = min(self._options.stable - unchanged_for, self.context.poll_interval)
            return Observation(State.WORKING, active_at=self._active_at, look_again=look_again)

        text = plain(reading.text) if reading.is_transcript else ""
        answer = last_answer(text, whip, self._options.answer_regex, self._options.answer_tail_chars)
        if whip and not answer:
            detail = "the agent has not answered the whip yet"
            return Observation(State.WORKING, detail=detail, look_again=self.context.poll_interval)
        return Observation(State.IDLE, turn=whip.id if whip else None, answer=answer, active_at=self._active_at)
