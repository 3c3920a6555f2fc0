"""macOS, through JavaScript for Automation. Unverified on a real Mac."""

from __future__ import annotations

from pathlib import Path

from adapters.channels.desktop.driver import Keystroke
from adapters.channels.desktop.scripted import ScriptedDriver


class MacOs(ScriptedDriver):
    name = "macos"
    # Letters go by character, since their key codes differ between keyboard layouts.
    keys = {
        Keystroke.SELECT_ALL: {"letter": "a", "using": ["command down"]},
        Keystroke.COPY: {"letter": "c", "using": ["command down"]},
        Keystroke.PASTE: {"letter": "v", "using": ["command down"]},
        Keystroke.UNDO: {"letter": "z", "using": ["command down"]},
        Keystroke.RIGHT: {"code": 124, "using": []},
        Keystroke.BACKSPACE: {"code": 51, "using": []},
        Keystroke.ESCAPE: {"code": 53, "using": []},
        Keystroke.NEW_LINE: {"code": 36, "using": ["shift down"]},
        Keystroke.ENTER: {"code": 36, "using": []},
    }
    remedy = "In System Settings, Privacy & Security, allow your terminal Accessibility, and Screen Recording for OCR."

    def command(self) -> list[str]:
        return ["osascript", "-l", "JavaScript", str(Path(__file__).with_suffix(".js"))]
