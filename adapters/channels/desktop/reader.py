"""Reading a window: by copying its text, through the accessibility tree, or from a picture."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from adapters.agents.contract import Dispatch
from adapters.channels.desktop.channel import TypingChannel
from adapters.channels.desktop.driver import DesktopFault, Key, Window
from adapters.channels.desktop.hands import SHORT_PATIENCE, Hands, points_near
from adapters.channels.desktop.options import ReadingOptions
from adapters.channels.desktop.transcript import end_of, is_transcript
from adapters.ocr.engines import OcrFailed, configured, recognise
from adapters.ocr.settings import OcrSettings


@dataclass(frozen=True)
class Reading:
    text: str
    is_transcript: bool
    fault: str = ""


class WindowReader:
    def __init__(self, channel: TypingChannel, options: ReadingOptions, ocr: OcrSettings) -> None:
        self._channel, self._options, self._ocr = channel, options, ocr
        self._without_focus: Callable[[Window], Awaitable[str]] | None = None

    def start_over(self) -> None:
        """Gives the better ways another chance."""
        self._without_focus = None

    async def read(self, whip: Dispatch | None) -> Reading:
        """Raises `Held` and `Unavailable` as the channel does."""
        window, longest, fault = await self._channel.window(), "", ""
        try:
            # Where copying has failed before, the focus is left alone.
            if self._without_focus and is_transcript(text := await self._without_focus(window), whip):
                return Reading(text, True)
        except (OcrFailed, DesktopFault):
            self.start_over()
        async with self._channel.visit(window) as hands:
            async with aclosing(self._copies(hands)) as copies:
                async for text in copies:
                    # Text without the whip may be a long draft, or a side bar, so the other points are tried too.
                    if is_transcript(text, whip) and (whip is None or end_of(whip, text) is not None):
                        return Reading(text, True)
                    longest = max(longest, text, key=len)
            if is_transcript(longest, whip):
                return Reading(longest, True)
            for way in (self._channel.driver.accessible_text, self._recognised):
                try:
                    if is_transcript(text := await way(hands.window), whip):
                        self._without_focus = way
                        return Reading(text, True)
                    longest = max(longest, text, key=len)
                except (OcrFailed, DesktopFault) as error:
                    fault = str(error)
        return Reading(longest, False, fault)

    async def _copies(self, hands: Hands) -> AsyncGenerator[str, None]:
        options = self._options
        if options.blur_composer == "esc":
            await hands.press(Key.ESCAPE)
        yield await hands.copy_all(SHORT_PATIENCE)
        chosen = [place for point in options.reader_click_points for place in points_near(point, hands.window)[:1]]
        for point in [*chosen, *points_near(options.reader_click, hands.window)][: options.max_reader_attempts]:
            await hands.click(*point)
            yield await hands.copy_all(SHORT_PATIENCE)

    async def _recognised(self, window: Window) -> str:
        if not configured(self._ocr):
            return ""
        with tempfile.TemporaryDirectory(prefix="cw-") as folder:
            picture = Path(folder) / "window.png"
            await self._channel.driver.capture(window, picture)
            return (await recognise(picture, self._ocr)).text
