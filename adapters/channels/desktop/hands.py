"""One visit to a window: every batch of keys is checked first, and clipboard and focus are put back at the end."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from adapters.channels.desktop.driver import DesktopFault, Driver, Key, Window
from adapters.channels.desktop.fuse import SLACK, Fuse, Held, PersonPresent
from adapters.channels.desktop.options import Point

log = logging.getLogger(__name__)
T = TypeVar("T")

# cw keeps still for this long after each batch, since only then can a person's keys be told from its own.
SETTLE = 0.12
# The longest waits for a program to react: to what must have an effect, and to what may have none.
PATIENCE, SHORT_PATIENCE = 8.0, 2.0
CLIPBOARD_TRIES = 3
TYPED_AT_ONCE = 40
# Where to try next, as shares of the window's width and height. Up first: a box grows upwards from its buttons.
NEARBY = ((0, 0), (0, -0.04), (0, -0.08), (0, 0.03), (-0.2, 0), (0.2, 0), (0, -0.13), (-0.2, -0.06), (0.2, -0.06))


def points_near(point: Point, window: Window) -> list[tuple[int, int]]:
    """Only those inside the window: a click beside it would land in another program."""
    x, y = point.on(window)
    points = ((x + round(dx * window.width), y + round(dy * window.height)) for dx, dy in NEARBY)
    return [(x, y) for x, y in points if 0 <= x - window.x < window.width and 0 <= y - window.y < window.height]


async def awaited(look: Callable[[], Awaitable[T]], wanted: Callable[[T], bool], patience: float) -> T:
    """The first value that is wanted, or the last one seen."""
    deadline = time.monotonic() + patience
    while True:
        last_look = time.monotonic() > deadline
        if wanted(value := await look()) or last_look:
            return value
        await asyncio.sleep(0.05)


@contextlib.asynccontextmanager
async def visit(driver: Driver, window: Window, fuse: Fuse, *, restore_focus: bool) -> AsyncIterator[Hands]:
    """Raises `Held`, at the start or half-way, when a person or another window gets in between."""
    with fuse.exclusive():
        began, before = time.time(), await driver.attention()
        fuse.require_rest(before)
        hands = Hands(driver, window, fuse, began, fuse.person_at(before) or 0)
        clipboard = await driver.save_clipboard()
        try:
            if before.foreground != window.id:
                await hands.take_focus()
            yield hands
        finally:
            try:
                await driver.restore_clipboard(clipboard)
            except DesktopFault as fault:
                log.warning("The clipboard was not restored: %s", fault)
            if restore_focus and before.foreground not in (None, window.id):
                # Whoever has taken over in the meantime keeps the focus.
                with contextlib.suppress(Held, DesktopFault):
                    await hands.give_focus(str(before.foreground))


class Hands:
    def __init__(self, driver: Driver, window: Window, fuse: Fuse, began: float, person_at: float) -> None:
        self.window = window
        self._driver, self._fuse = driver, fuse
        self._still_since, self._person_at = began, person_at

    async def take_focus(self) -> None:
        if not await self._move_focus(self.window.id):
            raise Held("the agent's window did not take the focus; is the screen locked, or a dialog open?")
        # A window that was minimised may have had no place on the screen.
        self.window = next((w for w in await self._driver.windows() if w.id == self.window.id), self.window)

    async def give_focus(self, window_id: str) -> None:
        await self.check()
        await self._move_focus(window_id)

    async def check(self) -> None:
        attention = await self._driver.attention()
        if attention.last_input is not None and attention.last_input > self._still_since + SLACK:
            raise PersonPresent("a person began to use the keyboard or mouse")
        if attention.foreground != self.window.id:
            raise Held("another window took the focus")

    async def click(self, x: int, y: int) -> None:
        await self.check()
        await self._act(self._driver.click(x, y))

    async def press(self, *keys: Key, just_before: Callable[[], None] = lambda: None) -> None:
        await self.check()
        just_before()
        await self._act(self._driver.press(*keys))

    async def type(self, text: str) -> None:
        # A Tab would move the focus to the next control.
        for number, line in enumerate(text.expandtabs(4).split("\n")):
            if number:
                await self.press(Key.NEW_LINE)
            for start in range(0, len(line), TYPED_AT_ONCE):
                await self.check()
                await self._act(self._driver.type(line[start : start + TYPED_AT_ONCE]))

    async def paste(self, text: str, patience: float = PATIENCE) -> bool:
        """False if the window showed no reaction, as when what has the focus takes no text."""
        await self._load_clipboard(text)
        stamp = await self._driver.clipboard_stamp()
        # A program fetches the clipboard only when it gets to the key. The copy that follows shows that it has.
        await self.press(Key.PASTE, Key.SELECT_ALL, Key.COPY, Key.RIGHT)
        return await awaited(self._driver.clipboard_stamp, lambda now: now != stamp, patience) != stamp

    async def copy_all(self, patience: float = PATIENCE) -> str:
        """The text of whatever has the focus. Empty if nothing was copied."""
        sentinel = f"cw-{uuid.uuid4().hex}"
        await self._load_clipboard(sentinel)
        await self.press(Key.SELECT_ALL, Key.COPY, Key.RIGHT)
        copied = await awaited(self._driver.read_clipboard, lambda text: text not in (sentinel, ""), patience)
        return "" if copied == sentinel else copied.replace("\r\n", "\n")

    async def _load_clipboard(self, text: str) -> None:
        for _ in range(CLIPBOARD_TRIES):
            await self._driver.write_clipboard(text)
            if await awaited(self._driver.read_clipboard, text.__eq__, 0.5) == text:
                return
        raise Held("the clipboard does not keep what cw puts there; is a clipboard manager changing it?")

    async def _move_focus(self, window_id: str) -> bool:
        await self._act(self._driver.focus(window_id))
        attention = await awaited(self._driver.attention, lambda now: now.foreground == window_id, PATIENCE)
        return attention.foreground == window_id

    async def _act(self, action: Awaitable[None]) -> None:
        try:
            await action
        finally:
            self._still_since = time.time()
            self._fuse.note_own_input(self._person_at)
        await asyncio.sleep(SETTLE)
