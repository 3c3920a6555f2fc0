"""Typing into a tmux pane: only into an empty input box, and Enter only while the box holds cw's own text."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

import psutil

from adapters.agents.contract import Delivery, Dispatch, Outcome
from adapters.channels.screen import Box, Screen
from adapters.process.commands import run
from adapters.text import one_line, plain

SHELLS = frozenset(("sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "nu", "pwsh", "tcsh", "xonsh", "zsh"))
TIMEOUT = 10.0
# How long a program may take to show a paste, and to take an Enter.
PASTE_SECONDS, ENTER_SECONDS = 5.0, 2.0
ENTERS = 3
HISTORY_ROWS = 2000

_FACTS = (
    "#{pid} #{pane_id} #{pane_tty} #{pane_pid} #{cursor_x} #{cursor_y} "
    "#{pane_dead} #{pane_in_mode} #{pane_input_off} #{pane_synchronized} #{pane_title}"
)


class TmuxError(Exception):
    """tmux is missing, or the pane is."""


@dataclass(frozen=True)
class View:
    server: int
    id: str
    tty: str
    pid: int
    title: str
    screen: Screen
    dead: bool
    unreachable: str
    """Why keys would not reach the pane's program, and that alone."""


@dataclass(frozen=True)
class Pane:
    socket: str | None
    target: str

    async def tmux(self, *arguments: str, stdin: str | None = None) -> str:
        server = ["-S", self.socket] if self.socket else []
        try:
            result = await run(["tmux", "-u", *server, *arguments], stdin=stdin, timeout=TIMEOUT)
        except OSError as error:
            raise TmuxError(f"tmux does not start: {error.strerror}") from error
        if not result.ok:
            raise TmuxError(one_line(result.stderr) or "tmux does not answer")
        return result.stdout

    async def view(self) -> View:
        # In one call, so that the cursor belongs to this screen. The capture is what fails for a wrong target.
        capture, facts = ("capture-pane", "-p", "-e", "-t", self.target), ("display-message", "-p", "-t", self.target)
        styled, _, line = (await self.tmux(*capture, ";", *facts, _FACTS)).removesuffix("\n").rpartition("\n")
        server, pane, tty, pid, x, y, dead, in_mode, input_off, synchronized, title = line.split(" ", 10)
        reasons = {
            "the pane's program has exited": dead,
            "the pane is in copy mode": in_mode,
            "the pane's input is switched off": input_off,
            "the window's panes are synchronized": synchronized,
        }
        unreachable = next((reason for reason, flag in reasons.items() if flag not in ("", "0")), "")
        screen = Screen(styled, int(x), int(y))
        return View(int(server), pane, tty, int(pid), title, screen, dead == "1", unreachable)

    async def history(self, above: int | None = None) -> str:
        """The text that has scrolled away, and the screen's down to that row, with wrapped lines joined."""
        end = "-" if above is None else str(above - 1)
        return await self.tmux("capture-pane", "-p", "-J", "-S", f"-{HISTORY_ROWS}", "-E", end, "-t", self.target)

    async def paste(self, text: str) -> None:
        name = f"cw-{os.getpid()}-{time.monotonic_ns()}"
        paste = ("paste-buffer", "-p", "-d", "-b", name, "-t", self.target)
        await self.tmux("load-buffer", "-b", name, "-", ";", *paste, stdin=text)


async def pane_of(pid: int) -> Pane | None:
    """The pane whose terminal is this process's own; not one whose variables it merely inherited."""
    with contextlib.suppress(psutil.Error, KeyError, OSError, TmuxError):
        process = psutil.Process(pid)
        environment = process.environ()
        pane = Pane(environment["TMUX"].rsplit(",", 2)[0], environment["TMUX_PANE"])
        if os.stat((await pane.view()).tty).st_rdev == await _terminal_of(pid):
            return pane
    return None


async def _terminal_of(pid: int) -> int | None:
    # psutil remembers the terminals that existed when it was first asked, and so misses every newer pane.
    name = await _ps(pid, "tty")
    return os.stat(f"/dev/{name}").st_rdev if name else None


async def foreground(view: View) -> int | None:
    """The process group that reads the pane's keyboard."""
    group = await _ps(view.pid, "tpgid")
    return int(group) if group.isdigit() else None


async def in_foreground(pid: int, view: View) -> bool:
    """False for a program that was suspended or sent to the background, which leaves its shell at the keys."""
    try:
        return sys.platform != "win32" and os.getpgid(pid) == await foreground(view)
    except OSError:
        return False


async def _ps(pid: int, field: str) -> str:
    try:
        return (await run(["ps", "-o", f"{field}=", "-p", str(pid)], timeout=TIMEOUT)).stdout.strip()
    except OSError as error:
        raise TmuxError(f"ps does not start ({error.strerror}); install procps") from error


def is_bare_shell(pid: int) -> bool:
    """A shell that waits for commands, as opposed to one that runs a script."""
    try:
        program, *arguments = psutil.Process(pid).cmdline()
    except (psutil.Error, ValueError):
        return False
    if os.path.basename(program).lstrip("-") not in SHELLS:
        return False
    # These two take a file, and are how terminals and virtual environments start an interactive shell.
    rest = re.sub(r"--(rcfile|init-file)\0[^\0]*", "-", "\0".join(arguments)).split("\0")
    return all(argument.startswith("-") for argument in rest if argument)


class Typist:
    """`hindrance` names whatever else speaks against typing now; it is asked before the paste and before each Enter."""

    def __init__(
        self,
        pane: Pane,
        read_box: Callable[[Screen], Box | None],
        memory: MutableMapping[str, Any],
        hindrance: Callable[[View], Awaitable[str]],
        *,
        multiline: bool = True,
    ) -> None:
        self._pane, self._read_box, self._memory = pane, read_box, memory
        self._hindrance, self._multiline = hindrance, multiline

    def text_for(self, dispatch: Dispatch) -> str:
        # A control character would be a key: Escape ends the paste, and Tab completes.
        text = plain(dispatch.text).replace("\t", "    ").strip()
        return text if self._multiline else " ".join(text.split())

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        try:
            held = await self._type(dispatch)
        except TmuxError as error:
            held = str(error)
        return Delivery(Outcome.RETRYABLE, held) if held else Delivery(Outcome.ACCEPTED)

    async def _type(self, dispatch: Dispatch) -> str:
        text = self.text_for(dispatch)
        box, held = await self._ready_box()
        if box is None:
            return held
        if not box.text:
            self._memory["pasted"] = dispatch.id
            # The space closes the menu that a last `@word` opens, where Enter would pick from it.
            await self._pane.paste(text + " ")
            await self._until(lambda box: box is not None and box.shows(text), PASTE_SECONDS)
        elif self._memory.get("pasted") != dispatch.id or not box.shows(text):
            return "a draft is in the input box"
        for presses in range(ENTERS):
            box, held = await self._ready_box()
            if box is None or not box.shows(text):
                if presses:
                    break
                return held or "the input box does not hold the whip alone, so Enter was not pressed"
            await self._pane.tmux("send-keys", "-t", self._pane.target, "Enter")
            if await self._until(lambda box: box is None or not box.shows(text), ENTER_SECONDS):
                break
        else:
            return "the agent does not take Enter; the whip is still in its input box"
        self._memory["pasted"] = None
        return ""

    async def _ready_box(self) -> tuple[Box | None, str]:
        view = await self._pane.view()
        if held := view.unreachable or await self._hindrance(view):
            return None, held
        # Asking took a moment, and the screen must be the last thing that was looked at.
        view = await self._pane.view()
        box = None if view.unreachable else self._read_box(view.screen)
        return box, "" if box else view.unreachable or "the pane does not show the agent's prompt"

    async def _until(self, reached: Callable[[Box | None], bool], seconds: float) -> bool:
        deadline, pause = time.monotonic() + seconds, 0.01
        while not reached(self._read_box((await self._pane.view()).screen)):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(pause := min(2 * pause, 0.2))
        return True
