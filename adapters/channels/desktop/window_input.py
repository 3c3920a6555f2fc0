"""Keys and clicks for one window: each batch is checked first, and clipboard and focus are restored at the end."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from adapters.channels.desktop.driver import DesktopDriver, DesktopError, DesktopWindow, Keystroke
from adapters.channels.desktop.idle_guard import CLOCK_SLACK, DesktopBusy, IdleGuard, PersonPresent
from adapters.channels.desktop.options import Point

log = logging.getLogger(__name__)
T = TypeVar("T")

# cw pauses for this long after each batch, since only then can a person's keys be told from its own.
PAUSE_SECONDS = 0.12
# The longest wait for a program to react: to input that must have an effect, and to input that may have none.
LONG_WAIT = 8.0
SHORT_WAIT = 2.0
CLIPBOARD_TRIES = 3
CHARACTERS_PER_BATCH = 40
# Where to try next, as shares of the window's width and height. Up first: a box grows upwards from its buttons.
NEARBY = ((0, 0), (0, -0.04), (0, -0.08), (0, 0.03), (-0.2, 0), (0.2, 0), (0, -0.13), (-0.2, -0.06), (0.2, -0.06))


def points_near(point: Point, window: DesktopWindow) -> list[tuple[int, int]]:
    """Only those inside the window: a click beside it would land in another program."""
    centre_x, centre_y = point.on_screen(window)
    points = []
    for dx, dy in NEARBY:
        x = centre_x + round(dx * window.width)
        y = centre_y + round(dy * window.height)
        is_inside = 0 <= x - window.x < window.width and 0 <= y - window.y < window.height
        if is_inside:
            points.append((x, y))
    return points


async def poll(read: Callable[[], Awaitable[T]], is_wanted: Callable[[T], bool], timeout: float) -> T:
    """The first value that is wanted, or else one that was read after the time ran out."""
    deadline = time.monotonic() + timeout
    while True:
        is_last_try = time.monotonic() > deadline
        value = await read()
        if is_wanted(value) or is_last_try:
            return value
        await asyncio.sleep(0.05)


@contextlib.asynccontextmanager
async def control_window(
    driver: DesktopDriver, window: DesktopWindow, guard: IdleGuard, *, restore_focus: bool
) -> AsyncIterator[WindowInput]:
    """Raises `DesktopBusy`, at the start or half-way, when a person or another window gets in between."""
    with guard.exclusive():
        began = time.time()
        before = await driver.attention()
        guard.require_idle(before)
        window_input = WindowInput(driver, window, guard, began, guard.last_human_input(before) or 0)
        clipboard = await driver.save_clipboard()
        try:
            if before.foreground != window.id:
                await window_input.take_focus()
            yield window_input
        finally:
            try:
                await driver.restore_clipboard(clipboard)
            except DesktopError as error:
                log.warning("The clipboard was not restored: %s", error)
            if restore_focus and before.foreground is not None and before.foreground != window.id:
                # Whoever has taken over in the meantime keeps the focus.
                with contextlib.suppress(DesktopBusy, DesktopError):
                    await window_input.give_focus(before.foreground)


class WindowInput:
    def __init__(
        self, driver: DesktopDriver, window: DesktopWindow, guard: IdleGuard, began: float, human_input_at: float
    ) -> None:
        self.window = window
        self._driver = driver
        self._guard = guard
        self._paused_since = began
        self._human_input_at = human_input_at

    async def take_focus(self) -> None:
        if not await self._move_focus(self.window.id):
            raise DesktopBusy("the agent's window did not take the focus; is the screen locked, or a dialog open?")
        # A window that was minimised may have had no place on the screen.
        windows = await self._driver.windows()
        self.window = next((window for window in windows if window.id == self.window.id), self.window)

    async def give_focus(self, window_id: str) -> None:
        await self._require_undisturbed()
        await self._move_focus(window_id)

    async def click(self, x: int, y: int) -> None:
        await self._require_undisturbed()
        await self._perform(self._driver.click(x, y))

    async def press(self, *keys: Keystroke, just_before: Callable[[], None] = lambda: None) -> None:
        await self._require_undisturbed()
        just_before()
        await self._perform(self._driver.press(*keys))

    async def type(self, text: str) -> None:
        # A Tab would move the focus to the next control.
        for number, line in enumerate(text.expandtabs(4).split("\n")):
            if number > 0:
                await self.press(Keystroke.NEW_LINE)
            for start in range(0, len(line), CHARACTERS_PER_BATCH):
                await self._require_undisturbed()
                await self._perform(self._driver.type(line[start : start + CHARACTERS_PER_BATCH]))

    async def paste(self, text: str, timeout: float = LONG_WAIT) -> bool:
        """False if the window showed no reaction, as when what has the focus takes no text."""
        await self._load_clipboard(text)
        before = await self._driver.clipboard_stamp()
        # A program fetches the clipboard only when it gets to the key. The copy that follows shows that it has.
        await self.press(Keystroke.PASTE, Keystroke.SELECT_ALL, Keystroke.COPY, Keystroke.RIGHT)
        after = await poll(self._driver.clipboard_stamp, lambda stamp: stamp != before, timeout)
        return after != before

    async def copy_all(self, timeout: float = LONG_WAIT) -> str:
        """The text of whatever has the focus. Empty if nothing was copied."""
        sentinel = f"cw-{uuid.uuid4().hex}"
        await self._load_clipboard(sentinel)
        await self.press(Keystroke.SELECT_ALL, Keystroke.COPY, Keystroke.RIGHT)
        copied = await poll(self._driver.read_clipboard, lambda text: text not in (sentinel, ""), timeout)
        return "" if copied == sentinel else copied.replace("\r\n", "\n")

    async def _require_undisturbed(self) -> None:
        attention = await self._driver.attention()
        if attention.last_input is not None and attention.last_input > self._paused_since + CLOCK_SLACK:
            raise PersonPresent("a person began to use the keyboard or mouse")
        if attention.foreground != self.window.id:
            raise DesktopBusy("another window took the focus")

    async def _load_clipboard(self, text: str) -> None:
        for _ in range(CLIPBOARD_TRIES):
            await self._driver.write_clipboard(text)
            content = await poll(self._driver.read_clipboard, lambda content: content == text, 0.5)
            if content == text:
                return
        raise DesktopBusy("the clipboard does not keep what cw puts there; is a clipboard manager changing it?")

    async def _move_focus(self, window_id: str) -> bool:
        await self._perform(self._driver.focus(window_id))
        attention = await poll(self._driver.attention, lambda now: now.foreground == window_id, LONG_WAIT)
        return attention.foreground == window_id

    async def _perform(self, action: Awaitable[None]) -> None:
        try:
            await action
        finally:
            self._paused_since = time.time()
            self._guard.record_own_input(self._human_input_at)
        await asyncio.sleep(PAUSE_SECONDS)
