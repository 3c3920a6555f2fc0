"""The channel that types into an agent's window."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import AsyncIterator

from adapters.agents.contract import Context, Delivery, Dispatch, NoSession, Observation, Outcome, State, Unavailable
from adapters.channels.desktop.composer import ENTERED, ENTERING, Composer, Refused
from adapters.channels.desktop.driver import Window
from adapters.channels.desktop.drivers import system_driver
from adapters.channels.desktop.fuse import Fuse, Held, PersonPresent
from adapters.channels.desktop.hands import Hands, visit
from adapters.channels.desktop.options import TypingOptions
from adapters.text import one_line

BOUND = "desktop.window"
# There Ctrl+C interrupts the program and a pasted line runs as a command.
TERMINALS = re.compile(
    r".*terminal.*|.*term2?|u?rxvt.*|konsole|kgx|ptyxis|kitty|alacritty|wezterm.*|ghostty|tilix|terminator|foot|st"
    r"|guake|yakuake|warp|hyper|tabby|conhost|cmd|powershell|pwsh|mintty|putty",
    re.IGNORECASE,
)


def is_terminal(window: Window) -> bool:
    return any(TERMINALS.fullmatch(name) for name in (window.process, window.kind.rpartition(".")[2]))


class TypingChannel:
    def __init__(self, context: Context, options: TypingOptions) -> None:
        self.driver = system_driver()
        self._context, self._options = context, options
        self._fuse = Fuse(context.human_idle if options.human_idle is None else options.human_idle)
        self._waiting: tuple[str | None, float] = (None, 0)
        self._is_in_use = False

    async def connect(self) -> None:
        if not str(self._options.window_match):
            raise Unavailable('Name the agent\'s window: set window_match = { title = "..." }. See `cw windows`.')
        await self.driver.check()
        with contextlib.suppress(Held):
            await self.window()

    async def window(self) -> Window:
        """Raises `NoSession` if there is none, and `Held` while the one that was bound shows something else."""
        match, bound = self._options.window_match, self._context.memory.get(BOUND)
        windows = await self.driver.windows()
        if known := next((window for window in windows if [window.id, window.process] == bound), None):
            if not match.fits(known):
                raise Held(f'the agent\'s window now shows "{one_line(known.title, 60)}"')
            return known
        fitting = [window for window in windows if match.fits(window)]
        usable = [window for window in fitting if not is_terminal(window)]
        if fitting and not usable:
            raise Unavailable(f'The window with {match} is a terminal. Run the agent in tmux, with adapter = "tmux".')
        if not usable:
            raise NoSession(f"No window has {match}. Open it, or correct window_match; `cw windows` lists them.")
        if len(usable) > 1:
            titles = ", ".join(f'"{one_line(window.title, 40)}"' for window in usable)
            raise Unavailable(f"{len(usable)} windows have {match}: {titles}. Narrow window_match, or close the rest.")
        self._context.memory[BOUND] = [usable[0].id, usable[0].process]
        return usable[0]

    @contextlib.asynccontextmanager
    async def visit(self, window: Window) -> AsyncIterator[Hands]:
        self._is_in_use = False
        try:
            async with visit(self.driver, window, self._fuse, restore_focus=self._context.restore_focus) as hands:
                yield hands
        except PersonPresent:
            self._is_in_use = True
            raise

    def entered(self, dispatch: Dispatch) -> bool:
        return bool(self._context.memory.get(ENTERED) == dispatch.id)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        try:
            if not self.entered(dispatch):
                async with self.visit(await self.window()) as hands:
                    await Composer(hands, self._options, self._context.memory).send(dispatch)
        except (Held, Refused, Unavailable) as reason:
            if not self.entered(dispatch):
                return Delivery(Outcome.RETRYABLE if isinstance(reason, Held) else Outcome.BLOCKED, str(reason))
        return Delivery(Outcome.ACCEPTED)

    def skipping(self, dispatch: Dispatch | None) -> Observation | None:
        """What to report in place of the agent's state when an unsent whip has waited too long for its chance.

        The engine takes back the whip of an agent that works, at no round's cost, and judges anew afterwards.
        """
        if dispatch is None or dispatch.id in (self._context.memory.get(ENTERING), self._context.memory.get(ENTERED)):
            return None
        patience, now = self._options.wait_for_human_idle, time.monotonic()
        if self._waiting[0] != dispatch.id:
            self._waiting = dispatch.id, now
        if not (patience and self._is_in_use and now - self._waiting[1] > patience):
            return None
        self._waiting, self._is_in_use = (None, 0), False
        detail = f"The whip is skipped: the desktop has been in use for {patience:g} s."
        return Observation(State.WORKING, detail=detail, look_again=self._context.poll_interval)
