"""The settings for typing into a window and for reading it."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from adapters.channels.desktop.driver import DesktopWindow
from adapters.tables import Duration, Table

Share = Annotated[float, Field(ge=0, le=1)]


class WindowMatch(Table):
    process: str = ""
    """A part of the program's name, in any case."""
    title: str = ""
    """A part of the window's title, in any case."""

    @property
    def is_empty(self) -> bool:
        return not self.process and not self.title

    def matches(self, window: DesktopWindow) -> bool:
        process = self.process.casefold().removesuffix(".exe")
        return process in window.process.casefold() and self.title.casefold() in window.title.casefold()

    def __str__(self) -> str:
        return " and ".join(f'{name} "{value}"' for name, value in self if value)


class Point(Table):
    rel_x: Share = 0.5
    """From the window's left edge, as a share of its width."""
    rel_y: Share = 0.5
    """From the window's top edge, as a share of its height."""
    x: int | None = None
    """Pixels from the screen's left edge. With `y`, it takes the place of the shares."""
    y: int | None = None
    """Pixels from the screen's top edge."""

    @model_validator(mode="after")
    def _require_pixels_or_shares(self) -> Self:
        has_x = self.x is not None
        has_y = self.y is not None
        has_shares = bool(self.model_fields_set & {"rel_x", "rel_y"})
        if has_x != has_y or (has_x and has_shares):
            raise ValueError("give either both x and y, or rel_x and rel_y")
        return self

    def on_screen(self, window: DesktopWindow) -> tuple[int, int]:
        if self.x is not None and self.y is not None:
            return self.x, self.y
        x = window.x + round(self.rel_x * (window.width - 1))
        y = window.y + round(self.rel_y * (window.height - 1))
        return x, y


class ComposerPoint(Point):
    rel_y: Share = 0.94
    """From the window's top edge, as a share of its height."""


class ReaderPoint(Point):
    rel_y: Share = 0.35
    """From the window's top edge, as a share of its height."""


class TypingOptions(Table):
    window_match: WindowMatch = WindowMatch.model_construct()
    """The agent's window, by `process`, `title` or both. `cw windows` lists them."""
    human_idle: Duration | None = None
    """How long keyboard and mouse must have rested, in place of `guard.require_human_idle`."""
    wait_for_human_idle: Duration = 600
    """How long a whip waits for that rest. Then it is skipped, at no round's cost, and the work is judged anew."""
    composer: ComposerPoint = ComposerPoint.model_construct()
    """Where `click_composer` clicks for the input box."""
    click_composer: bool = True
    """False: the input box has the focus whenever the window has."""
    max_composer_attempts: PositiveInt = 6
    """How many points at and near `composer` are tried."""
    input_mode: Literal["paste", "type"] = "paste"
    """`type` is for a box that refuses pasting. It breaks lines with Shift+Enter."""
    verify_composer: bool = True
    """Copy the input box back, and press Enter only if it holds the whip."""
    clear_composer: bool = False
    """Overwrite a draft in the input box."""


class ReadingOptions(TypingOptions):
    reader_click: ReaderPoint = ReaderPoint.model_construct()
    """A point in the conversation where a click does nothing."""
    reader_click_points: list[ReaderPoint] = []
    """Points to try before `reader_click`."""
    max_reader_attempts: PositiveInt = 4
    """How many points are tried."""
    blur_composer: Literal["none", "esc"] = "none"
    """`esc` presses Esc before reading, to leave the input box. Esc stops some agents."""
    answer_regex: re.Pattern[str] | None = None
    """Finds the answer where the last whip is not on the page: the last match, or its first group."""
    answer_tail_chars: PositiveInt = 4000
    """Failing that, this much of the end of the text is the answer."""
    stable: Duration = 20
    """Text that stays the same for this long means that the agent has stopped."""
