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
from adapters.agents.support.binding import require_way_in
from adapters.channels.desktop.channel import TypingChannel
from adapters.channels.desktop.drivers import desktop_availability
from adapters.channels.desktop.fuse import Held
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
        others = [other for other in registry.names() if other != "human-sim"] if name else []
        if name and name not in others:
            raise ValueError(f'"{name}" is not an adapter that can read. {suggestion(name, others)}')
        return name

    @model_validator(mode="after")
    def _a_reader_for_its_settings(self) -> Self:
        if not self.reader_adapter and (self.reader_options or self.reader_session != "latest"):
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
        self._changed_at = self._active_at = 0.0

    async def probe(self) -> Availability:
        desktop = await desktop_availability()
        return replace(desktop, channels=self.channels) if desktop.usable else desktop

    async def connect(self) -> None:
        require_way_in(self.context, self.channel, may_launch=False)
        await self._typing.connect()
        if name := self._options.reader_adapter:
            options, session = self._options.reader_options, self._options.reader_session
            context = replace(
                self.context, options=options, session=session, channel="auto", join=True, reading_only=True
            )
            self._records = registry.load(name)(context)
            await self._records.connect()

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        delivery = await self._typing.deliver(dispatch)
        if self._typing.entered(dispatch):
            self._text = None
            self._window.start_over()
        return delivery

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if skipped := self._typing.skipping(dispatch):
            return skipped
        entered = dispatch is not None and self._typing.entered(dispatch)
        if self._records and (recorded := await self._records.observe(dispatch)).state is not State.UNKNOWN:
            return replace(recorded, queued=entered and not recorded.seen)
        try:
            shown = await self._look(dispatch if entered else None)
        except NoSession as fault:
            shown = Observation(State.GONE, detail=str(fault))
        except Held as reason:
            shown = Observation(State.UNKNOWN, detail=str(reason), look_again=self.context.poll_interval)
        except Unavailable as fault:
            shown = Observation(State.UNKNOWN, detail=str(fault))
        return replace(shown, seen=entered)

    async def close(self) -> None:
        if self._records:
            await self._records.close()

    async def _look(self, whip: Dispatch | None) -> Observation:
        options, began = self._options, time.monotonic()
        reading = await self._window.read(whip)
        # Before the first whip, a window with next to no text is a new conversation.
        if whip and not reading.is_transcript:
            return Observation(State.UNKNOWN, detail=f"{UNREADABLE} {reading.fault}".strip())
        if reading.text != self._text:
            self._text, self._changed_at, self._active_at = reading.text, time.monotonic(), time.time()
        # From the end of the first reading to the start of this one, so that a slow reading proves no rest.
        if (left := self._changed_at + options.stable - began) > 0:
            soon = min(left, self.context.poll_interval)
            return Observation(State.WORKING, active_at=self._active_at, look_again=soon)
        text = plain(reading.text) if reading.is_transcript else ""
        answer = last_answer(text, whip, options.answer_regex, options.answer_tail_chars)
        if whip and not answer:
            detail = "the agent has not answered the whip yet"
            return Observation(State.WORKING, detail=detail, look_again=self.context.poll_interval)
        return Observation(State.IDLE, turn=whip.id if whip else None, answer=answer, active_at=self._active_at)
