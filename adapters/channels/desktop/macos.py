"""macOS, through JavaScript for Automation. Unverified on a real Mac."""

from __future__ import annotations

from pathlib import Path

from adapters.channels.desktop.driver import Key
from adapters.channels.desktop.scripted import ScriptedDriver


class MacOs(ScriptedDriver):
    name = "macos"
    # Letters go by character, since their key codes differ between keyboard layouts.
    keys = {
        Key.SELECT_ALL: {"letter": "a", "using": ["command down"]},
        Key.COPY: {"letter": "c", "using": ["command down"]},
        Key.PASTE: {"letter": "v", "using": ["command down"]},
        Key.UNDO: {"letter": "z", "using": ["command down"]},
        Key.RIGHT: {"code": 124, "using": []},
        Key.BACKSPACE: {"code": 51, "using": []},
        Key.ESCAPE: {"code": 53, "using": []},
        Key.NEW_LINE: {"code": 36, "using": ["shift down"]},
        Key.ENTER: {"code": 36, "using": []},
    }
    remedy = "In System Settings, Privacy & Security, allow your terminal Accessibility, and Screen Recording for OCR."

    def command(self) -> list[str]:
        return ["osascript", "-l", "JavaScript", str(Path(__file__).with_suffix(".js"))]
