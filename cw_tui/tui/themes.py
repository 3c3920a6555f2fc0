"""Everything is drawn in the 16 named colours. By default the terminal's own palette and background give them."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TypeVar

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.theme import Theme

from adapters.text import plain
from cw_tui.store.project import state_home
from widgets.pasting import clean_pastes

Result = TypeVar("Result")


def _palette(background: str, foreground: str, colours: str) -> TerminalTheme:
    return TerminalTheme(parse_rgb_hex(background), parse_rgb_hex(foreground), [*map(parse_rgb_hex, colours.split())])


DARK = _palette("14171c", "d5dae2", "14171c f0757a 86cf7d edc45f 72a9f2 cf97ec 5fc9d6 d5dae2")
LIGHT = _palette("fbfbf8", "23272e", "23272e bf2630 1c7430 8f6200 1f5bc4 8a36b3 00707f fbfbf8")


def _painted(name: str, palette: TerminalTheme, *, dark: bool) -> Theme:
    background, foreground = palette.background_color.hex, palette.foreground_color.hex
    return Theme(name, palette.ansi_colors[6].hex, background=background, foreground=foreground, dark=dark)


_OWN = "ansi_default"
THEMES = {
    "terminal": Theme(
        "terminal",
        "ansi_cyan",
        background=_OWN,
        foreground=_OWN,
        ansi=True,
        variables={
            "ansi-background": _OWN,
            "ansi-foreground": _OWN,
            "scrollbar-background": _OWN,
            "scrollbar": "ansi_cyan",
        },
    ),
    "dark": _painted("dark", DARK, dark=True),
    "light": _painted("light", LIGHT, dark=False),
}


class ThemedApp(App[Result], inherit_bindings=False):
    """What the panel and the list of projects share: the owner's colours, no motion, and pastes that are text."""

    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self) -> None:
        # Else Textual answers NO_COLOR with greys, and the terminal's own colours all become black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = DARK, LIGHT
        for theme in THEMES.values():
            self.register_theme(theme)
        chosen = ""
        with contextlib.suppress(OSError, ValueError):
            chosen = _choice_file().read_text(encoding="utf-8")
        self.theme = chosen if chosen in THEMES and not self.no_color else "terminal"
        clean_pastes(plain)


def next_theme(app: App[None]) -> str:
    """Returns what to tell the owner."""
    if app.no_color:
        return "NO_COLOR is set, so the panel uses no colours."
    names = list(THEMES)
    app.theme = names[(names.index(app.theme) + 1) % len(names)]
    with contextlib.suppress(OSError):  # it then lasts for this panel only
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(app.theme, encoding="utf-8")
    return f"Theme: {app.theme}."


def _choice_file() -> Path:
    return state_home() / "panel-theme"
