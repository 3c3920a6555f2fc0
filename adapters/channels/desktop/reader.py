"""Reading a window: by copying its text, through the accessibility tree, or from a picture."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from adapters.agents.contract import Dispatch
from adapters.channels.desktop.channel import TypingChannel
from adapters.channels.desktop.driver import DesktopError, DesktopWindow, Keystroke
from adapters.channels.desktop.options import ReadingOptions
from adapters.channels.desktop.transcript import find_whip_end, is_transcript
from adapters.channels.desktop.window_input import SHORT_WAIT, WindowInput, points_near
from adapters.ocr.engines import OcrFailed, configured, recognise
from adapters.ocr.settings import OcrSettings

ReadMethod = Callable[[DesktopWindow], Awaitable[str]]


@dataclass(frozen=True)
class WindowText:
    text: str
    is_transcript: bool
    error: str = ""


class WindowReader:
    def __init__(self, channel: TypingChannel, options: ReadingOptions, ocr: OcrSettings) -> None:
        self._channel = channel
        self._options = options
        self._ocr = ocr
        self._fallback: ReadMethod | None = None
        """The method that worked when copying did not. It is tried first from then on, since it needs no focus."""

    def start_over(self) -> None:
        """Makes the next read try copying again."""
        self._fallback = None

    async def read(self, whip: Dispatch | None) -> WindowText:
        """Raises `DesktopBusy` and `Unavailable` as the channel does."""
        window = await self._channel.find_window()
        text = await self._read_with_known_fallback(window)
        if is_transcript(text, whip):
            return WindowText(text, is_transcript=True)
        async with self._channel.control(window) as window_input:
            copied = await self._best_copy(window_input, whip)
            if is_transcript(copied, whip):
                return WindowText(copied, is_transcript=True)
            return await self._try_fallbacks(window_input.window, whip, copied)

    async def _read_with_known_fallback(self, window: DesktopWindow) -> str:
        if self._fallback is None:
            return ""
        try:
            return await self._fallback(window)
        except (OcrFailed, DesktopError):
            self.start_over()
            return ""

    async def _best_copy(self, window_input: WindowInput, whip: Dispatch | None) -> str:
        """The first transcript that has the whip, or else the longest text."""
        longest = ""
        async with aclosing(self._copies(window_input)) as copies:
            async for text in copies:
                # Text without the whip may be a long draft, or a side bar, so the other points are tried too.
                has_whip = whip is None or find_whip_end(whip, text) is not None
                if has_whip and is_transcript(text, whip):
                    return text
                longest = max(longest, text, key=len)
        return longest

    async def _copies(self, window_input: WindowInput) -> AsyncGenerator[str, None]:
        if self._options.blur_composer == "esc":
            await window_input.press(Keystroke.ESCAPE)
        yield await window_input.copy_all(SHORT_WAIT)
        for x, y in self._click_points(window_input.window):
            await window_input.click(x, y)
            yield await window_input.copy_all(SHORT_WAIT)

    def _click_points(self, window: DesktopWindow) -> list[tuple[int, int]]:
        points = []
        for preferred in self._options.reader_click_points:
            points += points_near(preferred, window)[:1]
        points += points_near(self._options.reader_click, window)
        return points[: self._options.max_reader_attempts]

    async def _try_fallbacks(self, window: DesktopWindow, whip: Dispatch | None, copied: str) -> WindowText:
        longest = copied
        last_error = ""
        for method in (self._channel.driver.accessible_text, self._read_by_ocr):
            try:
                text = await method(window)
            except (OcrFailed, DesktopError) as error:
                last_error = str(error)
                continue
            if is_transcript(text, whip):
                self._fallback = method
                return WindowText(text, is_transcript=True)
            longest = max(longest, text, key=len)
        return WindowText(longest, is_transcript=False, error=last_error)

    async def _read_by_ocr(self, window: DesktopWindow) -> str:
        if not configured(self._ocr):
            return ""
        with tempfile.TemporaryDirectory(prefix="cw-") as folder:
            picture = Path(folder) / "window.png"
            await self._channel.driver.capture(window, picture)
            page = await recognise(picture, self._ocr)
        return page.text
