"""Any program that takes a prompt, works, and exits."""

from __future__ import annotations

import logging
import os
import re
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from adapters.agents.contract import (
    Agent,
    Availability,
    Context,
    Delivery,
    Dispatch,
    Fault,
    Observation,
    State,
    Unavailable,
)
from adapters.agents.programs import Argv, filled, find_program
from adapters.agents.support.binding import named_session
from adapters.agents.support.limit_lines import limit_line, reset_in
from adapters.agents.support.texts import last_lines, whole_line
from adapters.agents.support.transcript import TEXT_LIMIT
from adapters.agents.turns import Launch, Turn, Turns, run_beside_turns
from adapters.tables import Duration, Table
from adapters.text import plain

log = logging.getLogger(__name__)


def _names_a_line(pattern: str) -> str:
    try:
        matches_any_line = re.search(pattern, "")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    if matches_any_line:
        raise ValueError('matches an empty line; write words from the message, such as "usage limit"')
    return pattern


class GenericOptions(Table):
    command: Argv = []
    """The program and its arguments, with `{text}`, `{session}` and `{cwd}` filled in. No shell is involved."""
    use_stdin: bool = False
    """Send the whip on standard input."""
    session: str = ""
    """The value of `{session}`, until `session_file` has one."""
    session_file: str | None = None
    """A file in which the agent keeps the value of `{session}`."""
    timeout: Duration | None = None
    """The longest turn, in place of `guard.wait_for_agent_idle`."""
    read_command: Argv = []
    """A program that prints the agent's last answer, where that is not its standard output."""
    read_timeout: Duration = 60
    """How long `read_command` may take."""
    answer_file: str | None = None
    """A file that holds the agent's last answer."""
    limit_pattern: Annotated[str, AfterValidator(_names_a_line)] | None = None
    """A regular expression for the line with which a failed turn reports a usage limit. Case is ignored."""
    echo: bool = False
    """Copy each answer to the engine's log."""
    env: dict[str, str] = {}
    """Added to the program's environment."""

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if self.read_command and self.answer_file:
            raise ValueError("give read_command or answer_file, not both")
        return self


class GenericCli(Agent):
    Options = GenericOptions
    channels = ("headless",)
    channel = "headless"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = GenericOptions.model_validate(dict(context.options))
        self._turns = Turns(context)

    @property
    def turn_timeout(self) -> float:
        return self.context.turn_timeout if self._options.timeout is None else self._options.timeout

    async def probe(self) -> Availability:
        try:
            self._program()
        except Unavailable as error:
            return Availability(False, detail=str(error))
        return Availability(True, channels=self.channels)

    async def connect(self) -> None:
        self._program()

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        options = self._options
        argv = [self._program(), *self._filled(options.command[1:], dispatch.text)]
        stdin = dispatch.text if options.use_stdin else None
        has_placeholder = any("{text}" in part for part in options.command)
        if not options.use_stdin and not has_placeholder:
            argv.append(dispatch.text)
        return await self._turns.start(dispatch, Launch(argv, stdin, options.env, timeout=self.turn_timeout))

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if dispatch is None:
            return Observation(State.IDLE, answer=await self._answer(None))
        turn = await self._turns.launched(dispatch)
        if turn is None:
            return Observation(State.IDLE)
        if turn.running:
            return turn.showing(Observation(State.WORKING))
        answer = await self._answer(turn)
        if self._options.echo and self.context.memory.get("echoed") != turn.id:
            self.context.memory["echoed"] = turn.id
            log.info("%s", answer)
        if turn.exit_code == 0 and turn.ended_by is None:
            return turn.showing(Observation(State.IDLE, answer=answer))
        return turn.showing(self._usage_limit(turn, dispatch, answer) or _failure(turn, answer))

    async def end_turn(self) -> None:
        await self._turns.end()

    async def close(self) -> None:
        self._turns.close()

    def _usage_limit(self, turn: Turn, dispatch: Dispatch, answer: str) -> Observation | None:
        pattern = self._options.limit_pattern
        if pattern is None or turn.ended_by is not None:
            return None
        line = limit_line(pattern, [turn.stderr, turn.stdout], dispatch.text)
        if line is None:
            return None
        return Observation(State.LIMITED, answer=answer, detail=whole_line(line), until=reset_in(line, turn.active_at))

    def _program(self) -> str:
        if not self._options.command:
            raise Unavailable('generic-cli needs a command. Set agent.options.command = ["my-agent", "{text}"].')
        name = self._filled(self._options.command[:1], "")[0]
        return find_program(name, self.context.cwd, self._options.env, "Install it, or correct agent.options.command.")

    def _filled(self, argv: list[str], text: str) -> list[str]:
        return filled(argv, text=text, session=self._session_value(), cwd=self.context.cwd)

    def _session_value(self) -> str:
        from_file = self._read_file(self._options.session_file).strip()
        return from_file or self._options.session or named_session(self.context) or ""

    async def _answer(self, turn: Turn | None) -> str:
        raw = await self._raw_answer(turn)
        return plain(raw[-TEXT_LIMIT:]).strip()

    async def _raw_answer(self, turn: Turn | None) -> str:
        if self._options.read_command:
            return await self._run_read_command()
        if turn is None:
            return self._read_file(self._options.answer_file)
        return self._read_file(self._options.answer_file, since=turn.began_at) or turn.stdout

    async def _run_read_command(self) -> str:
        argv = self._filled(self._options.read_command, "")
        try:
            result = await run_beside_turns(self.context, argv, self._options.env, self._options.read_timeout)
        except OSError as error:
            raise Unavailable(f"Cannot run agent.options.read_command ({error}). Correct it.") from error
        return result.stdout

    def _read_file(self, name: str | None, since: float = 0) -> str:
        """The end of the file. Empty if there is none, or if it has not changed since that time."""
        if not name:
            return ""
        path = self.context.cwd / name
        # cw reads it outside the sandbox, where a link could lead to what the sandbox hides.
        is_led_elsewhere = self.context.sandbox and os.path.realpath(path) != os.path.abspath(path)
        if is_led_elsewhere or not path.is_file():
            return ""
        status = path.stat()
        if status.st_mtime < since:
            return ""
        limit = 4 * TEXT_LIMIT  # a character has up to four bytes
        with path.open("rb") as file:
            file.seek(max(0, status.st_size - limit))
            return file.read(limit).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _failure(turn: Turn, answer: str) -> Observation:
    """Some programs print their errors to standard output."""
    said = "" if turn.stderr.strip() or turn.ended_by else last_lines(turn.stdout)
    return Observation(State.ERROR, answer=answer, fault=Fault.FAILED, detail=turn.how_it_ended(said))
