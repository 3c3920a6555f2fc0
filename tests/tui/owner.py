"""The owner at the panel: presses keys, and waits for words on the screen."""

import contextlib
import re
from unittest.mock import patch

from cw_tui.store.project import Project
from cw_tui.tui.app import Panel
from cw_tui.tui.main_screen import message_bar
from tests.lab.waiting import LIMIT, eventually


class Owner:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def rows(self):
        # Textual's only public picture of the screen is an SVG.
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.rows)

    @property
    def words(self):
        """The screen as running text, so that a sentence is found wherever it wraps."""
        return " ".join(re.sub("[│┃]", " ", self.screen).split())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        await self.press(*("enter" if letter == "\n" else letter for letter in text))

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.words for text in texts), f"{texts} on the screen")

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.words, f"{text!r} gone")

    async def until(self, condition, what=""):
        await eventually(condition, explain=lambda: f"{what}\n{self.screen}")

    async def click(self, text):
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.rows) if text in row)
        await self.pilot.click(offset=(row.index(text) + len(text) // 2, y))

    async def go_to(self, label):
        """Tabs to that field of a form."""
        await self.sees("Esc cancel")
        for _ in range(60):
            if self.app.focused and str(self.app.focused.parent.label.content) == label:
                return
            await self.press("tab")
        raise AssertionError(f"no field {label}\n{self.screen}")

    async def fill(self, label, text):
        await self.go_to(label)
        await self.press("ctrl+e", "ctrl+u")
        await self.type(text)


@contextlib.asynccontextmanager
async def at_panel(box, size=(120, 40), notices=()):
    # A message must not fade before a slow test has read it.
    with patch.object(message_bar, "MESSAGE_SECONDS", 2 * LIMIT):
        async with Panel(Project(box.project), notices).run_test(size=size) as pilot:
            owner = Owner(pilot)
            await owner.sees("cw ·")
            yield owner
