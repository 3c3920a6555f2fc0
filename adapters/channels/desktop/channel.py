"""The channel that types into an agent's window."""

from __future__ import annotations

import asyncio
import contextlib
import re

from adapters.agents.contract import Context, Delivery, Dispatch, NoSession, Outcome, Unavailable
from adapters.channels.desktop.composer import ENTERED, Composer, Refused
from adapters.channels.desktop.driver import DesktopFault, Window
from adapters.channels.desktop.drivers import system_driver
from adapters.channels.desktop.fuse import Fuse, Held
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
    return bool(TERMINALS.fullmatch(window.process))


class TypingChannel:
    def __init__(self, context: Context, options: TypingOptions) -> None:
        self.driver = system_driver()
        self._context, self._options = context, options
        self._fuse = Fuse(context.human_idle if options.human_idle is None else options.human_idle)
        self._watch: asyncio.Task[None] | None = None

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

    def visit(self, window: Window) -> contextlib.AbstractAsyncContextManager[Hands]:
        return visit(self.driver, window, self._fuse, restore_focus=self._context.restore_focus)

    def entered(self, dispatch: Dispatch) -> bool:
        return bool(self._context.memory.get(ENTERED) == dispatch.id)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        self.close()
        try:
            if not self.entered(dispatch):
                async with self.visit(await self.window()) as hands:
                    await Composer(hands, self._options, self._context.memory).send(dispatch)
        except Held as reason:
            if not self.entered(dispatch):
                self._watch = asyncio.create_task(self._wake_at_rest())
                return Delivery(Outcome.RETRYABLE, str(reason))
        except (Refused, Unavailable) as reason:
            if not self.entered(dispatch):
                return Delivery(Outcome.BLOCKED, str(reason))
        return Delivery(Outcome.ACCEPTED)

    def close(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _wake_at_rest(self) -> None:
        """`deliver` does not wait itself: by then the owner may have paused cw, or put the agent to work."""
        with contextlib.suppress(TimeoutError, DesktopFault):
            async with asyncio.timeout(self._options.wait_for_human_idle):
                while True:
                    await asyncio.sleep(self._context.poll_interval)
                    with contextlib.suppress(Held):
                        self._fuse.require_rest(await self.driver.attention())
                        return self._context.wake()
