"""Windows, through synthetic input and UI Automation. Unverified on real Windows."""

from __future__ import annotations

from pathlib import Path

from adapters.channels.desktop.driver import Key
from adapters.channels.desktop.scripted import ScriptedDriver

CONTROL, SHIFT = 0x11, 0x10


def powershell(script: Path, *arguments: str) -> list[str]:
    """Windows PowerShell, which every Windows has. `-File` takes what follows as data, unlike `-Command`."""
    options = ["-NoProfile", "-NonInteractive", "-Sta", "-ExecutionPolicy", "Bypass"]
    return ["powershell.exe", *options, "-File", str(script), *arguments]


class Windows(ScriptedDriver):
    name = "windows"
    # Virtual-key codes, pressed in this order and released in the reverse one.
    keys = {
        Key.SELECT_ALL: [CONTROL, ord("A")],
        Key.COPY: [CONTROL, ord("C")],
        Key.PASTE: [CONTROL, ord("V")],
        Key.UNDO: [CONTROL, ord("Z")],
        Key.RIGHT: [0x27],
        Key.BACKSPACE: [0x08],
        Key.ESCAPE: [0x1B],
        Key.NEW_LINE: [SHIFT, 0x0D],
        Key.ENTER: [0x0D],
    }
    remedy = "Run cw in an unlocked desktop session, with the same rights as the agent's window."

    def command(self) -> list[str]:
        return powershell(Path(__file__).with_suffix(".ps1"))
