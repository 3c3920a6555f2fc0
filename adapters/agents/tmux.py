"""Any agent in a tmux pane, known only by what its screen shows."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import time
from dataclasses import replace
from typing import Annotated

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
from adapters.agents.support.binding import named_session, require_join_or_launch
from adapters.agents.support.texts import whole_line
from adapters.channels.screen import InputBox, Screen, is_rule, without_whitespace
from adapters.channels.tmux import Pane, PaneView, TmuxError, Typist, foreground, is_bare_shell
from adapters.files import write_atomically
from adapters.tables import Duration, Table

POLL_SECONDS = 1.0
# Signs of work and dialogs are looked for in this many of the last rows that have text.
LAST_ROWS = 8
DIALOG_HEIGHT = 12
ANSWER_LIMIT = 20_000
# How many of a whip's last characters identify its echo on the screen.
ECHO_CHARS = 40
AT_SHELL = "the pane has dropped to a shell"


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return pattern


def _rejects_empty_line(pattern: str) -> str:
    if re.match(pattern, " "):
        raise ValueError("matches an empty line, so cw could not tell the prompt from anything else")
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class TmuxOptions(Table):
    pane: str = ""
    """The agent's pane as tmux names it, such as `"work:1.0"` or `"%3"`. By default `agent.session`."""
    socket: str | None = None
    """The path of the tmux server's socket, where that is not the default one."""
    prompt: Annotated[Pattern, AfterValidator(_rejects_empty_line)] = r"\s*[│┃]?\s*[\w-]*[>❯›»]\s"
    """A regular expression for how the line that takes input begins. What follows it there is a draft."""
    busy: Pattern = r"(?i)\b(esc|ctrl.c) to (interrupt|cancel|stop)\b"
    """A regular expression for what is on the screen while the agent works, if it shows its prompt then too."""
    dialog: Pattern = (
        r"(?i)[\[(]y(es)?/no?[\])]|\(y\)es|[>❯›●] *\d\. |press (enter|any key)|\benter to (confirm|select)\b"
    )
    """A regular expression for a question that waits for a key."""
    settle: Duration = 2
    """How long the screen must stand still, at the prompt, before the agent counts as idle."""
    multiline: bool = False
    """Keep the whip's line breaks. Only for an agent that takes a bracketed paste; for others each is an Enter."""


class TmuxAgent(Agent):
    Options = TmuxOptions
    channels = ("tmux",)
    channel = "tmux"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = TmuxOptions.model_validate(dict(context.options))
        self._prompt = re.compile(self._options.prompt)
        self._previous_rows: object = None
        self._changed_at = 0.0
        self._active_at: float | None = None
        self._has_seen_change = False
        self._screen_file = context.state_dir / "screen.txt"

    @property
    def _pane(self) -> Pane:
        return Pane(self.context.memory["socket"], str(self.session))

    @property
    def _typist(self) -> Typist:
        return Typist(
            self._pane, self._box, self.context.memory, self._reason_not_to_type, multiline=self._options.multiline
        )

    async def probe(self) -> Availability:
        try:
            return await ask_version([self._tmux(), "-V"], {}, self.channels)
        except Unavailable as error:
            return Availability(False, detail=str(error))

    async def connect(self) -> None:
        require_join_or_launch(self.context, self.channel, may_launch=False)
        self._tmux()  # raises if it is missing
        if not self.session:
            await self._bind_pane()

    async def _bind_pane(self) -> None:
        target = self._options.pane or named_session(self.context)
        hint = "`tmux list-panes -a` lists them."
        if not target:
            raise Unavailable(f'The tmux adapter needs a pane. Set agent.options.pane = "work:0.0"; {hint}')
        given_socket = os.path.expanduser(self._options.socket) if self._options.socket else None
        named = Pane(given_socket, target)
        try:
            view = await named.view()
            socket = (await named.tmux("display-message", "-p", "#{socket_path}")).removesuffix("\n")
        except TmuxError as error:
            raise NoSession(f'There is no tmux pane "{target}" ({error}). {hint}') from error
        if self.context.taken(view.id):
            raise Unavailable(f'Another agent of this run has the pane "{target}". Give each its own.')
        self.context.memory.update(socket=socket, server=view.server)
        # By its id from here on: a name moves to another pane when windows are closed or swapped.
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
            self._previous_rows = None  # the prompt that is on the screen now must not count as this turn's end
        return delivery

    async def pane(self) -> tuple[str, str] | None:
        return (self.context.memory["socket"], self.session) if self.session else None

    def _tmux(self) -> str:
        return find_program("tmux", self.context.cwd, {}, "Install tmux.")

    async def _observe(self, view: PaneView, dispatch: Dispatch | None) -> Observation:
        # A new server numbers its panes from the start again.
        if view.dead or view.server != self.context.memory["server"]:
            return Observation(State.GONE, detail="the pane's program has exited")
        box = self._box(view.screen)
        seen = dispatch is not None and await self._was_entered(dispatch, box)
        settles_in = self._seconds_until_settled(view.screen, box)
        pid = await foreground(view)
        poll_seconds = min(POLL_SECONDS, self.context.poll_interval or POLL_SECONDS)
        working = Observation(
            State.WORKING,
            seen,
            active_at=self._active_at,
            pid=pid,
            look_again=poll_seconds,
            transcript=self._screen_file,
        )
        if settles_in <= 0:
            return await self._observe_settled(working, view, box, dispatch if seen else None)
        working = replace(working, look_again=min(poll_seconds, settles_in))
        if self._has_seen_change:
            return working
        # "working" now and "idle" later would make an old answer pass for a new one.
        return replace(working, state=State.UNKNOWN, detail="checking whether the screen is still changing")

    def _seconds_until_settled(self, screen: Screen, box: InputBox | None) -> float:
        # Below the box is a status line, which may have a clock in it.
        rows = screen.rows[: box.row] if box else screen.rows
        if rows != self._previous_rows:
            is_first_look = self._active_at is None
            self._has_seen_change = not is_first_look
            self._previous_rows = rows
            self._changed_at = time.monotonic()
            self._active_at = time.time()
            self._save_for_the_panel(rows)
        return self._options.settle - (time.monotonic() - self._changed_at)

    def _save_for_the_panel(self, rows: list[str]) -> None:
        if self.context.reading_only:
            return
        with contextlib.suppress(OSError):
            self._screen_file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._screen_file, [f"{row.rstrip()}\n" for row in rows if not is_rule(row)])

    async def _observe_settled(
        self, working: Observation, view: PaneView, box: InputBox | None, entered: Dispatch | None
    ) -> Observation:
        """Corrects `working` by what a screen that has stopped changing shows."""
        if is_bare_shell(working.pid or view.pid):
            return await self._idle(replace(working, pid=None, detail=AT_SHELL), box, entered)
        question = self._dialog(view.screen, box)
        if question:
            return replace(working, state=State.AWAITING_APPROVAL, detail=question)
        if box is None:
            return replace(working, detail="the pane does not show the prompt")
        if self._is_busy(view.screen):
            return working
        return await self._idle(working, box, entered)

    async def _idle(self, now: Observation, box: InputBox | None, entered: Dispatch | None) -> Observation:
        answer = await self._answer(box, entered)
        last_whip = self.context.memory.get("entered")
        turn = hashlib.sha256(f"{last_whip}\n{answer}".encode()).hexdigest()[:16]
        return replace(now, state=State.IDLE, turn=turn, answer=answer)

    async def _was_entered(self, dispatch: Dispatch, box: InputBox | None) -> bool:
        memory = self.context.memory
        if memory.get("entered") == dispatch.id:
            return True
        if memory.get("pasted") != dispatch.id or self._is_in_box(dispatch, box):
            return False
        # An engine that died between pressing Enter and recording that has left the whip above the box.
        if dispatch.tag in without_whitespace(await self._pane.history()):
            memory["entered"] = dispatch.id
            return True
        return False

    def _is_in_box(self, dispatch: Dispatch, box: InputBox | None) -> bool:
        if box is None:
            return False
        return dispatch.tag in box.text or box.shows(self._typist.text_for(dispatch))

    def _box(self, screen: Screen) -> InputBox | None:
        box = screen.box(self._prompt)
        # Without a frame, rows below a prompt are the program's output, unless cw has just pasted them.
        has_rows_below = box and not box.framed and box.row < screen.cursor_y
        if has_rows_below and not self.context.memory.get("pasted"):
            return None
        return box

    def _dialog(self, screen: Screen, box: InputBox | None) -> str:
        """What a dialog asks, or an empty string."""
        if not self._options.dialog:
            return ""
        if box and self.context.memory.get("pasted") and box.text:
            return ""  # that is the whip, whatever it says
        # A menu marks its choice with the prompt's own sign, and a question may be followed by a bare prompt.
        rows = screen.rows[max(0, box.row - 1) :] if box else _last_rows(screen)
        sign = next((row for row in rows if re.search(self._options.dialog, row)), None)
        if sign is None:
            return ""
        return whole_line(_question_above(sign, screen) + sign.strip())

    def _is_busy(self, screen: Screen) -> bool:
        if not self._options.busy:
            return False
        return any(re.search(self._options.busy, row) for row in _last_rows(screen))

    async def _reason_not_to_type(self, view: PaneView) -> str:
        if is_bare_shell(await foreground(view) or view.pid):
            return AT_SHELL
        question = self._dialog(view.screen, self._box(view.screen))
        if question:
            return f"a dialog is open: {question}"
        return "the agent is working" if self._is_busy(view.screen) else ""

    async def _answer(self, box: InputBox | None, entered: Dispatch | None) -> str:
        """What the pane shows between the last whip, or else the owner's last prompt, and the box."""
        history = await self._pane.history(above=box.row if box else None)
        rows = history.rstrip().split("\n")
        if entered is None:
            rows = self._after_last_prompt(rows)
        text = "\n".join(row.rstrip() for row in rows if not is_rule(row))
        if entered:
            text = self._after_echo(text, entered)
        return text.strip()[-ANSWER_LIMIT:]

    def _after_last_prompt(self, rows: list[str]) -> list[str]:
        for index in reversed(range(len(rows))):
            if self._prompt.match(rows[index] + " "):
                return rows[index + 1 :]
        return rows

    def _after_echo(self, text: str, whip: Dispatch) -> str:
        """The whip's echo is not part of the answer: it may name the very marker that the judge looks for."""
        ending = without_whitespace(self._typist.text_for(whip))[-ECHO_CHARS:]
        # The screen may wrap the echo anywhere, and draw a frame around it.
        pattern = r"[\s│┃]*".join(re.escape(character) for character in ending)
        return re.split(pattern, text)[-1]


def _question_above(row: str, screen: Screen) -> str:
    """A menu's own rows do not say what it is about. Ends in a space, or is empty."""
    if "?" in row:
        return ""
    above = screen.rows[: screen.rows.index(row)]
    for earlier in reversed(above[-DIALOG_HEIGHT:]):
        question, mark, _ = earlier.partition("?")
        if mark:
            return f"{question.strip(' │┃')}? "
    return ""


def _last_rows(screen: Screen) -> list[str]:
    return [row for row in screen.rows if row.strip()][-LAST_ROWS:]
