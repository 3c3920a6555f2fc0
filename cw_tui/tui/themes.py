"""Everything is drawn in the 16 named colours. By default they and the background are the terminal's own."""

from __future__ import annotations

import contextlib
from pathlib import Path

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

from cw_tui.store.project import state_home

DEFAULT_THEME = "terminal"
_TERMINAL_COLOUR = "ansi_default"
_CYAN = 6


def _palette(background: str, foreground: str, normal: str, bright: str) -> TerminalTheme:
    return TerminalTheme(parse_rgb_hex(background), parse_rgb_hex(foreground), _colours(normal), _colours(bright))


def _colours(hex_codes: str) -> list[tuple[int, int, int]]:
    return [parse_rgb_hex(code) for code in hex_codes.split()]


def _theme(name: str, palette: TerminalTheme, *, dark: bool) -> Theme:
    return Theme(
        name,
        primary=palette.ansi_colors[_CYAN].hex,
        background=palette.background_color.hex,
        foreground=palette.foreground_color.hex,
        dark=dark,
    )


# Each colour has a contrast of at least 4.5:1 with its background. So one of black and white is a grey.
_FOR_DARK = (
    "8a93a0 f0757a 86cf7d edc45f 72a9f2 cf97ec 5fc9d6 d5dae2",
    "a0a8b4 ff9a9e a5e69c ffdc85 9cc4ff e3b8fa 8be2ec ffffff",
)
_FOR_LIGHT = (
    "23272e bf2630 1c7430 8f6200 1f5bc4 8a36b3 00707f 666d78",
    "565d68 a11822 125e23 755000 1548a3 722597 005a66 6b727d",
)
DARK = _palette("14171c", "d5dae2", *_FOR_DARK)
LIGHT = _palette("fbfbf8", "23272e", *_FOR_LIGHT)
ON_BLACK = _palette("000000", "e6e9ee", *_FOR_DARK)
# A browser has no colours of the owner's choice, and its terminal draws dim text too faint to read.
BROWSER_DEFAULT = _theme(DEFAULT_THEME, ON_BLACK, dark=True)
THEMES = {
    DEFAULT_THEME: Theme(
        DEFAULT_THEME,
        primary="ansi_cyan",
        background=_TERMINAL_COLOUR,
        foreground=_TERMINAL_COLOUR,
        ansi=True,
        variables={
            "ansi-background": _TERMINAL_COLOUR,
            "ansi-foreground": _TERMINAL_COLOUR,
            "scrollbar-background": _TERMINAL_COLOUR,
            "scrollbar": "ansi_cyan",
        },
    ),
    "dark": _theme("dark", DARK, dark=True),
    "light": _theme("light", LIGHT, dark=False),
}


def theme_after(name: str) -> str:
    names = list(THEMES)
    return names[(names.index(name) + 1) % len(names)]


def saved_theme() -> str:
    try:
        name = _theme_file().read_text(encoding="utf-8")
    except (OSError, ValueError):
        return DEFAULT_THEME
    return name if name in THEMES else DEFAULT_THEME


def save_theme(name: str) -> None:
    with contextlib.suppress(OSError):  # the choice then lasts for this panel only
        _theme_file().parent.mkdir(parents=True, exist_ok=True)
        _theme_file().write_text(name, encoding="utf-8")


def _theme_file() -> Path:
    return state_home() / "panel-theme"
