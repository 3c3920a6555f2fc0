"""Windows, through synthetic input and UI Automation. Unverified on real Windows."""

from __future__ import annotations

from pathlib import Path

from adapters.channels.desktop.driver import Keystroke
from adapters.channels.desktop.scripted import ScriptedDriver
from adapters.powershell import powershell_argv

CONTROL = 0x11
SHIFT = 0x10


class Windows(ScriptedDriver):
    name = "windows"
    # Virtual-key codes, pressed in this order and released in the reverse one.
    keys = {
        Keystroke.SELECT_ALL: [CONTROL, ord("A")],
        Keystroke.COPY: [CONTROL, ord("C")],
        Keystroke.PASTE: [CONTROL, ord("V")],
        Keystroke.UNDO: [CONTROL, ord("Z")],
        Keystroke.RIGHT: [0x27],
        Keystroke.BACKSPACE: [0x08],
        Keystroke.ESCAPE: [0x1B],
        Keystroke.NEW_LINE: [SHIFT, 0x0D],
        Keystroke.ENTER: [0x0D],
    }
    remedy = "Run cw in an unlocked desktop session, with the same rights as the agent's window."

    def command(self) -> list[str]:
        return powershell_argv(Path(__file__).with_suffix(".ps1"))
