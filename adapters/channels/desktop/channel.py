"""The channel that types into an agent's window."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import AsyncIterator

from adapters.agents.contract import Context, Delivery, Dispatch, NoSession, Observation, Outcome, State, Unavailable
from adapters.channels.desktop.composer import ENTERED, ENTERING, Composer, ComposerBlocked
from adapters.channels.desktop.driver import DesktopWindow
from adapters.channels.desktop.drivers import system_driver
from adapters.channels.desktop.idle_guard import DesktopBusy, IdleGuard, PersonPresent
from adapters.channels.desktop.options import TypingOptions, WindowMatch
from adapters.channels.desktop.window_input import WindowInput, control_window
from adapters.text import one_line

BOUND_WINDOW = "desktop.window"
# In a terminal, Ctrl+C interrupts the program and a pasted line runs as a command.
TERMINALS = re.compile(
    r".*terminal.*|.*term2?|u?rxvt.*|konsole|kgx|ptyxis|kitty|alacritty|wezterm.*|ghostty|tilix|terminator|foot|st"
    r"|guake|yakuake|warp|hyper|tabby|conhost|cmd|powershell|pwsh|mintty|putty",
    re.IGNORECASE,
)


class TypingChannel:
    def __init__(self, context: Context, options: TypingOptions) -> None:
        self.driver = system_driver()
        self._context = context
        self._options = options
        self._guard = IdleGuard(context.human_idle if options.human_idle is None else options.human_idle)
        self._waiting_dispatch: str | None = None
        self._waiting_since = 0.0
        self._is_person_present = False

    async def connect(self) -> None:
        if self._options.window_match.is_empty:
            raise Unavailable('Name the agent\'s window: set window_match = { title = "..." }. See `cw windows`.')
        await self.driver.check()
        with contextlib.suppress(DesktopBusy):
            await self.find_window()

    async def find_window(self) -> DesktopWindow:
        """Raises `NoSession` if there is none, and `DesktopBusy` while the one that was bound shows something else."""
        match = self._options.window_match
        bound = self._context.memory.get(BOUND_WINDOW)
        windows = await self.driver.windows()
        for window in windows:
            if [window.id, window.process] == bound:
                if not match.matches(window):
                    raise DesktopBusy(f'the agent\'s window now shows "{one_line(window.title, 60)}"')
                return window
        chosen = _choose_window(windows, match)
        self._context.memory[BOUND_WINDOW] = [chosen.id, chosen.process]
        return chosen

    @contextlib.asynccontextmanager
    async def control(self, window: DesktopWindow) -> AsyncIterator[WindowInput]:
        self._is_person_present = False
        restore_focus = self._context.restore_focus
        try:
            async with control_window(self.driver, window, self._guard, restore_focus=restore_focus) as window_input:
                yield window_input
        except PersonPresent:
            self._is_person_present = True
            raise

    def entered(self, dispatch: Dispatch) -> bool:
        return bool(self._context.memory.get(ENTERED) == dispatch.id)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        if self.entered(dispatch):
            return Delivery(Outcome.ACCEPTED)
        try:
            async with self.control(await self.find_window()) as window_input:
                await Composer(window_input, self._options, self._context.memory).send(dispatch)
        except (DesktopBusy, ComposerBlocked, Unavailable) as error:
            # What goes wrong after Enter does not take the whip back.
            if not self.entered(dispatch):
                outcome = Outcome.RETRYABLE if isinstance(error, DesktopBusy) else Outcome.BLOCKED
                return Delivery(outcome, str(error))
        return Delivery(Outcome.ACCEPTED)

    def skip_if_overdue(self, dispatch: Dispatch | None) -> Observation | None:
        """What to report in place of the agent's state when an unsent whip has waited too long for a person to leave.

        The engine takes back the whip of an agent that works, at no round's cost, and judges anew afterwards.
        """
        memory = self._context.memory
        if dispatch is None or dispatch.id in (memory.get(ENTERING), memory.get(ENTERED)):
            return None
        now = time.monotonic()
        if self._waiting_dispatch != dispatch.id:
            self._waiting_dispatch = dispatch.id
            self._waiting_since = now
        limit = self._options.wait_for_human_idle
        has_waited_too_long = limit > 0 and now - self._waiting_since > limit
        if not self._is_person_present or not has_waited_too_long:
            return None
        self._waiting_dispatch = None
        self._is_person_present = False
        detail = f"The whip is skipped: the desktop has been in use for {limit:g} s."
        return Observation(State.WORKING, detail=detail, look_again=self._context.poll_interval)


def _choose_window(windows: list[DesktopWindow], match: WindowMatch) -> DesktopWindow:
    matching = [window for window in windows if match.matches(window)]
    if not matching:
        raise NoSession(f"No window has {match}. Open it, or correct window_match; `cw windows` lists them.")
    usable = [window for window in matching if not _is_terminal(window)]
    if not usable:
        raise Unavailable(f'The window with {match} is a terminal. Run the agent in tmux, with adapter = "tmux".')
    if len(usable) > 1:
        titles = ", ".join(f'"{one_line(window.title, 40)}"' for window in usable)
        raise Unavailable(f"{len(usable)} windows have {match}: {titles}. Narrow window_match, or close the rest.")
    return usable[0]


def _is_terminal(window: DesktopWindow) -> bool:
    class_name = window.kind.rpartition(".")[2]
    return any(TERMINALS.fullmatch(name) for name in (window.process, class_name))
