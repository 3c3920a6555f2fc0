"""Everything is drawn in the 16 named colours. By default the terminal's own palette and background give them."""

from __future__ import annotations

import contextlib
from pathlib import Path

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.theme import Theme

from cw_tui.store.project import state_home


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


def install_themes(app: App[None]) -> None:
    app.ansi_theme_dark, app.ansi_theme_light = DARK, LIGHT
    for theme in THEMES.values():
        app.register_theme(theme)
    chosen = ""
    with contextlib.suppress(OSError, ValueError):
        chosen = _choice_file().read_text(encoding="utf-8")
    app.theme = chosen if chosen in THEMES and not app.no_color else "terminal"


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
