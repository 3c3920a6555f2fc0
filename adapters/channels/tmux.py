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
from adapters.channels.screen import InputBox, Screen
from adapters.process.commands import run
from adapters.text import one_line, plain

SHELLS = frozenset(("sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "nu", "pwsh", "tcsh", "xonsh", "zsh"))
TIMEOUT = 10.0
# How long a program may take to show a paste, and to take an Enter.
PASTE_SECONDS = 5.0
ENTER_SECONDS = 2.0
MAX_ENTERS = 3
HISTORY_ROWS = 2000

_PANE_FORMAT = (
    "#{pid} #{pane_id} #{pane_tty} #{pane_pid} #{cursor_x} #{cursor_y} "
    "#{pane_dead} #{pane_in_mode} #{pane_input_off} #{pane_synchronized} #{pane_title}"
)


class TmuxError(Exception):
    """tmux is missing, or the pane is."""


@dataclass(frozen=True)
class PaneView:
    server: int
    id: str
    tty: str
    pid: int
    title: str
    screen: Screen
    dead: bool
    unreachable: str
    """Why keys would miss the pane's program, or reach others too. Empty if they would not."""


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

    async def view(self) -> PaneView:
        # In one call, so that the cursor belongs to this screen. The capture is what fails for a wrong target.
        capture = ("capture-pane", "-p", "-e", "-t", self.target)
        describe = ("display-message", "-p", "-t", self.target, _PANE_FORMAT)
        output = await self.tmux(*capture, ";", *describe)
        styled, _, description = output.removesuffix("\n").rpartition("\n")
        server, pane, tty, pid, x, y, dead, in_mode, input_off, synchronized, title = description.split(" ", 10)
        flag_by_reason = {
            "the pane's program has exited": dead,
            "the pane is in copy mode": in_mode,
            "the pane's input is switched off": input_off,
            "the window's panes are synchronized": synchronized,
        }
        reasons = [reason for reason, flag in flag_by_reason.items() if flag not in ("", "0")]
        return PaneView(
            server=int(server),
            id=pane,
            tty=tty,
            pid=int(pid),
            title=title,
            screen=Screen(styled, int(x), int(y)),
            dead=dead == "1",
            unreachable=reasons[0] if reasons else "",
        )

    async def history(self, above: int | None = None) -> str:
        """The scrollback, and the screen or its part above that row, with wrapped lines joined."""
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
        socket = environment["TMUX"].rsplit(",", 2)[0]
        pane = Pane(socket, environment["TMUX_PANE"])
        view = await pane.view()
        if os.stat(view.tty).st_rdev == await _terminal_device(pid):
            return pane
    return None


async def _terminal_device(pid: int) -> int | None:
    # psutil remembers the terminals that existed when it was first asked, and so misses every newer pane.
    name = await _ps(pid, "tty")
    return os.stat(f"/dev/{name}").st_rdev if name else None


async def foreground(view: PaneView) -> int | None:
    """The process group that reads the pane's keyboard."""
    group = await _ps(view.pid, "tpgid")
    return int(group) if group.isdigit() else None


async def in_foreground(pid: int, view: PaneView) -> bool:
    """False for a program that was suspended or sent to the background, which leaves the keys to its shell."""
    try:
        return sys.platform != "win32" and os.getpgid(pid) == await foreground(view)
    except OSError:
        return False


async def _ps(pid: int, field: str) -> str:
    try:
        result = await run(["ps", "-o", f"{field}=", "-p", str(pid)], timeout=TIMEOUT)
    except OSError as error:
        raise TmuxError(f"ps does not start ({error.strerror}); install procps") from error
    return result.stdout.strip()


def is_bare_shell(pid: int) -> bool:
    """A shell that waits for commands, as opposed to one that runs a script."""
    try:
        program, *arguments = psutil.Process(pid).cmdline()
    except (psutil.Error, ValueError):
        return False
    if os.path.basename(program).lstrip("-") not in SHELLS:
        return False
    # These two take a file, and are how terminals and virtual environments start an interactive shell.
    without_rc_files = re.sub(r"--(rcfile|init-file)\0[^\0]*", "-", "\0".join(arguments))
    return all(argument.startswith("-") for argument in without_rc_files.split("\0") if argument)


class _CannotType(Exception):
    """The message says why."""


class Typist:
    def __init__(
        self,
        pane: Pane,
        read_box: Callable[[Screen], InputBox | None],
        memory: MutableMapping[str, Any],
        why_not_type: Callable[[PaneView], Awaitable[str]],
        *,
        multiline: bool = True,
    ) -> None:
        """`why_not_type` gives the caller's own reason to wait, or "". It is asked before the paste and each Enter."""
        self._pane = pane
        self._read_box = read_box
        self._memory = memory
        self._why_not_type = why_not_type
        self._multiline = multiline

    def text_for(self, dispatch: Dispatch) -> str:
        # A control character would be a key: Escape ends the paste, and Tab completes.
        text = plain(dispatch.text).replace("\t", "    ").strip()
        return text if self._multiline else " ".join(text.split())

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        text = self.text_for(dispatch)
        try:
            await self._paste(dispatch.id, text)
            await self._submit(text)
        except (TmuxError, _CannotType) as error:
            return Delivery(Outcome.RETRYABLE, str(error))
        self._memory["pasted"] = None
        return Delivery(Outcome.ACCEPTED)

    async def _paste(self, dispatch_id: str, text: str) -> None:
        box = await self._ready_box()
        if box.text:
            is_pasted_already = self._memory.get("pasted") == dispatch_id and box.shows(text)
            if not is_pasted_already:
                raise _CannotType("a draft is in the input box")
            return
        self._memory["pasted"] = dispatch_id
        # The space closes the menu that a last `@word` opens, where Enter would pick from it.
        await self._pane.paste(text + " ")
        await self._wait_for_box(text, shown=True, seconds=PASTE_SECONDS)

    async def _submit(self, text: str) -> None:
        for attempt in range(MAX_ENTERS):
            try:
                await self._require_box_shows(text)
            except _CannotType:
                if attempt == 0:
                    raise
                return  # the last Enter has taken effect after all
            await self._pane.tmux("send-keys", "-t", self._pane.target, "Enter")
            if await self._wait_for_box(text, shown=False, seconds=ENTER_SECONDS):
                return
        raise _CannotType("the agent does not take Enter; the whip is still in its input box")

    async def _require_box_shows(self, text: str) -> None:
        box = await self._ready_box()
        if not box.shows(text):
            raise _CannotType("the input box does not hold the whip alone, so Enter was not pressed")

    async def _ready_box(self) -> InputBox:
        view = await self._pane.view()
        reason = view.unreachable or await self._why_not_type(view)
        if reason:
            raise _CannotType(reason)
        # Asking took a moment, and the screen must be the last thing that was looked at.
        view = await self._pane.view()
        if view.unreachable:
            raise _CannotType(view.unreachable)
        box = self._read_box(view.screen)
        if box is None:
            raise _CannotType("the pane does not show the agent's prompt")
        return box

    async def _wait_for_box(self, text: str, *, shown: bool, seconds: float) -> bool:
        """Waits until the box shows the text, or no longer does. False if the time runs out."""
        deadline = time.monotonic() + seconds
        pause = 0.02
        while await self._box_shows(text) != shown:
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.2)
        return True

    async def _box_shows(self, text: str) -> bool:
        view = await self._pane.view()
        box = self._read_box(view.screen)
        return box is not None and box.shows(text)
