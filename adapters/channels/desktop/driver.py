"""What cw needs from a desktop. Each system has one driver; the safeguards are built on top and shared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from adapters.agents.contract import Unavailable


class DesktopError(Unavailable):
    """A display, a tool or a permission is missing, or a tool failed."""


class Keystroke(StrEnum):
    SELECT_ALL = "select-all"
    COPY = "copy"
    PASTE = "paste"
    UNDO = "undo"
    RIGHT = "right"
    BACKSPACE = "backspace"
    ESCAPE = "escape"
    NEW_LINE = "new-line"
    """Shift+Enter, which breaks the line in a chat box without sending."""
    ENTER = "enter"


@dataclass(frozen=True)
class DesktopWindow:
    id: str
    title: str
    process: str
    x: int
    y: int
    width: int
    height: int
    kind: str = ""
    """X11's window class. It names the program where the process does not: a script, or one in a container."""


@dataclass(frozen=True)
class Attention:
    """Where input goes, and when the last one came."""

    foreground: str | None
    """The id of the window that gets the keys."""
    last_input: float | None
    """When the keyboard or mouse was last used, by cw too, in epoch seconds. None if that cannot be read."""


class DesktopDriver(ABC):
    """Every method may raise `DesktopError`."""

    name: str

    @abstractmethod
    async def check(self) -> None:
        """Raises unless everything that typing needs is there."""

    @abstractmethod
    async def windows(self) -> list[DesktopWindow]: ...

    @abstractmethod
    async def attention(self) -> Attention: ...

    @abstractmethod
    async def focus(self, window_id: str) -> None:
        """Asks for the focus. Only `attention` tells whether it was given."""

    @abstractmethod
    async def click(self, x: int, y: int) -> None: ...

    @abstractmethod
    async def press(self, *keys: Keystroke) -> None: ...

    @abstractmethod
    async def type(self, text: str) -> None:
        """Types text that has no control characters."""

    @abstractmethod
    async def read_clipboard(self) -> str:
        """Empty if it holds no text."""

    @abstractmethod
    async def write_clipboard(self, text: str) -> None: ...

    @abstractmethod
    async def clipboard_stamp(self) -> str:
        """After `write_clipboard`, it changes when another program copies, even the very same text."""

    @abstractmethod
    async def save_clipboard(self) -> Any:
        """What `restore_clipboard` needs to restore the present content, a picture too."""

    @abstractmethod
    async def restore_clipboard(self, saved: Any) -> None: ...

    @abstractmethod
    async def capture(self, window: DesktopWindow, png: Path) -> None:
        """Takes a picture of the window without giving it the focus."""

    async def accessible_text(self, window: DesktopWindow) -> str:
        """The window's text as a screen reader gets it. Empty where the system has no such interface."""
        return ""
