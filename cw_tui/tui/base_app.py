"""What the panel and the list of projects share: the owner's theme, no animation, and pastes that stay text."""

from __future__ import annotations

import os
from typing import TypeVar

from textual.app import App

from adapters.text import plain
from cw_tui.tui import themes
from widgets.pasting import clean_pastes

Result = TypeVar("Result")


class BaseApp(App[Result], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self) -> None:
        # Else Textual answers NO_COLOR with greys, and the terminal's own colours all become black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.ansi_theme_dark = themes.DARK
        self.ansi_theme_light = themes.LIGHT
        for theme in themes.THEMES.values():
            self.register_theme(theme)
        self.theme = themes.DEFAULT_THEME if self.no_color else themes.saved_theme()
        clean_pastes(plain)
