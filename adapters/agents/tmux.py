"""Any agent in a tmux pane, known only by what its screen shows."""

from __future__ import annotations

import hashlib
import os
import re
import time
from itertools import takewhile
from typing import Annotated, Any

from pydantic import AfterValidator

from adapters.agents.contract import (
    Agent,
    Availability,
    Context,
    Delivery,
    Dispatch,
    NoSession,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.programs import ask_version, find_program
from adapters.agents.support.binding import require_way_in
from adapters.agents.support.texts import whole_line
from adapters.channels.screen import Box, Screen, is_rule, squeezed
from adapters.channels.tmux import Pane, TmuxError, Typist, View, foreground, is_bare_shell
from adapters.tables import Duration, Table

LOOK_SECONDS = 1.0
# Signs of work and dialogs are looked for in this many of the last rows that have text.
LAST_ROWS = 8
ANSWER_LIMIT = 20_000
AT_SHELL = "the pane has dropped to a shell"


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return pattern


def _needs_a_prompt(pattern: str) -> str:
    if re.match(pattern, " "):
        raise ValueError("matches an empty line, so cw could not tell the prompt from anything else")
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class TerminalOptions(Table):
    pane: str = ""
    """The agent's pane as tmux names it, such as `"work:1.0"` or `"%3"`. By default `agent.session`."""
    socket: str | None = None
    """The path of the tmux server's socket, where that is not the default one."""
    prompt: Annotated[Pattern, AfterValidator(_needs_a_prompt)] = r"\s*[│┃]?\s*[\w-]*[>❯›»]\s"
    """A regular expression for how the line that takes input begins. What follows it there is a draft."""
    busy: Pattern = r"(?i)\b(esc|ctrl.c) to (interrupt|cancel|stop)\b"
    """A regular expression for what is on the screen while the agent works, if it shows its prompt then too."""
    dialog: Pattern = r"(?i)[\[(]y(es)?/no?[\])]|\(y\)es|[>❯›●] *\d\. |press (enter|any key)"
    """A regular expression for a question that waits for a key."""
    settle: Duration = 2
    """How long the screen must stand still, at the prompt, before the agent counts as idle."""
    multiline: bool = False
    """Keep the whip's line breaks. Only for an agent that takes a bracketed paste; for others each is an Enter."""


class Terminal(Agent):
    Options = TerminalOptions
    channels = ("tmux",)
    channel = "tmux"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = TerminalOptions.model_validate(dict(context.options))
        self._prompt = re.compile(self._options.prompt)
        self._still: tuple[object, float] = None, 0.0
        self._active_at: float | None = None
        self._has_moved = False

    @property
    def _pane(self) -> Pane:
        return Pane(self.context.memory["socket"], str(self.session))

    @property
    def _typist(self) -> Typist:
        return Typist(self._pane, self._box, self.context.memory, self._hindrance, multiline=self._options.multiline)

    async def probe(self) -> Availability:
        try:
            return await ask_version([self._tmux(), "-V"], {}, self.channels)
        except Unavailable as fault:
            return Availability(False, detail=str(fault))

    async def connect(self) -> None:
        require_way_in(self.context, self.channel, may_launch=False)
        self._tmux()
        if self.session:
            return
        wanted = self.context.session
        target = self._options.pane or (wanted if isinstance(wanted, str) and wanted not in ("latest", "new") else "")
        hint = "`tmux list-panes -a` lists them."
        if not target:
            raise Unavailable(f'The tmux adapter needs a pane. Set agent.options.pane = "work:0.0"; {hint}')
        named = Pane(self._options.socket and os.path.expanduser(self._options.socket), target)
        try:
            # By its id from here on: a name moves to another pane when windows are closed or swapped.
            view = await named.view()
            socket = (await named.tmux("display-message", "-p", "#{socket_path}")).removesuffix("\n")
        except TmuxError as error:
            raise NoSession(f'There is no tmux pane "{target}" ({error}). {hint}') from error
        if self.context.taken(view.id):
            raise Unavailable(f'Another agent of this run has the pane "{target}". Give each its own.')
        self.context.memory.update(socket=socket, server=view.server)
        self.session = view.id

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        try:
            return await self._observe(await self._pane.view(), dispatch)
        except TmuxError as error:
            return Observation(State.GONE, detail=f"the tmux pane is gone: {error}")

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        now = await self.observe(dispatch)
        if now.seen:
            return Delivery(Outcome.ACCEPTED)
        if now.state is not State.IDLE:
            return Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")
        delivery = await self._typist.deliver(dispatch)
        if delivery.outcome is Outcome.ACCEPTED:
            self.context.memory["entered"] = dispatch.id
            self._still = None, 0.0  # the prompt that is on the screen now is no end of this turn
        return delivery

    async def pane(self) -> tuple[str, str] | None:
        return (self.context.memory["socket"], self.session) if self.session else None

    def _tmux(self) -> str:
        return find_program("tmux", self.context.cwd, {}, "Install tmux.")

    async def _observe(self, view: View, dispatch: Dispatch | None) -> Observation:
        # A new server numbers its panes from the start again.
        if view.dead or view.server != self.context.memory["server"]:
            return Observation(State.GONE, detail="the pane's program has exited")
        screen, box = view.screen, self._box(view.screen)
        seen = bool(dispatch and await self._was_entered(dispatch, box))
        # What lies below the box is a status line, which may have a clock in it.
        if (shown := screen.rows[: box.row] if box else screen.rows) != self._still[0]:
            self._has_moved |= self._active_at is not None
            self._still, self._active_at = (shown, time.monotonic()), time.time()
        unsettled = self._options.settle - (time.monotonic() - self._still[1])
        look_again = min(LOOK_SECONDS, self.context.poll_interval or LOOK_SECONDS)
        facts: dict[str, Any] = {"seen": seen, "active_at": self._active_at, "pid": await foreground(view)}
        if unsettled > 0 and not self._has_moved:  # "working" would make an old answer pass for a new one
            detail = "seeing whether the screen stands still"
            return Observation(State.UNKNOWN, detail=detail, look_again=min(look_again, unsettled), **facts)
        if unsettled > 0:
            return Observation(State.WORKING, look_again=min(look_again, unsettled), **facts)
        facts["look_again"] = look_again
        if is_bare_shell(facts["pid"] or view.pid):
            facts |= {"pid": None, "detail": AT_SHELL}
        elif question := self._dialog(screen, box):
            return Observation(State.AWAITING_APPROVAL, detail=question, **facts)
        elif box is None or self._is_busy(screen):
            return Observation(State.WORKING, detail="" if box else "the pane does not show the prompt", **facts)
        answer = await self._answer(box, dispatch if seen else None)
        turn = hashlib.sha256(f"{self.context.memory.get('entered')}\n{answer}".encode()).hexdigest()[:16]
        return Observation(State.IDLE, turn=turn, answer=answer, **facts)

    async def _was_entered(self, dispatch: Dispatch, box: Box | None) -> bool:
        memory = self.context.memory
        # An engine that died between Enter and its note of it left the whip above the box, not in it.
        if memory.get("entered") != dispatch.id and memory.get("pasted") == dispatch.id:
            in_box = box and (dispatch.tag in box.text or box.shows(self._typist.text_for(dispatch)))
            if not in_box and dispatch.tag in squeezed(await self._pane.history()):
                memory["entered"] = dispatch.id
        return bool(memory.get("entered") == dispatch.id)

    def _box(self, screen: Screen) -> Box | None:
        box = screen.box(self._prompt)
        # Without a frame, rows below a prompt are the program's output, unless cw has just pasted them.
        spills = box and not box.framed and box.row < screen.cursor_y
        return None if spills and not self.context.memory.get("pasted") else box

    def _dialog(self, screen: Screen, box: Box | None) -> str:
        """A menu marks its choice with the prompt's own sign, and a question may be followed by a bare prompt."""
        if not self._options.dialog:
            return ""
        if box and self.context.memory.get("pasted") and box.text:
            return ""  # that is the whip, whatever it says
        rows = screen.rows[max(0, box.row - 1) : box.row + 1] if box else _last_rows(screen)
        return next((whole_line(row) for row in rows if re.search(self._options.dialog, row)), "")

    def _is_busy(self, screen: Screen) -> bool:
        return bool(self._options.busy) and any(re.search(self._options.busy, row) for row in _last_rows(screen))

    async def _hindrance(self, view: View) -> str:
        if is_bare_shell(await foreground(view) or view.pid):
            return AT_SHELL
        if question := self._dialog(view.screen, self._box(view.screen)):
            return f"a dialog is open: {question}"
        return "the agent is working" if self._is_busy(view.screen) else ""

    async def _answer(self, box: Box | None, dispatch: Dispatch | None) -> str:
        """What the pane shows between the last whip, or else the owner's last prompt, and the box."""
        rows = (await self._pane.history(above=box.row if box else None)).rstrip().split("\n")
        if not dispatch:
            rows = list(takewhile(lambda row: not self._prompt.match(row + " "), reversed(rows)))[::-1]
        text = "\n".join(row.rstrip() for row in rows if not is_rule(row))
        if dispatch:
            # The whip's echo is no answer, though it may ask for the very marker that is looked for.
            ending = r"[\s│┃]*".join(map(re.escape, squeezed(self._typist.text_for(dispatch))[-40:]))
            text = re.split(ending, text)[-1]
        return text.strip()[-ANSWER_LIMIT:]


def _last_rows(screen: Screen) -> list[str]:
    return [row for row in screen.rows if row.strip()][-LAST_ROWS:]
