"""The desktop bridge: `cursor desktop`, which sends to a conversation in the running editor."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from adapters.agents.contract import Delivery, Dispatch, Outcome, Unavailable
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.programs import find_program
from adapters.agents.support import lenient_json
from adapters.process.commands import Finished, run
from adapters.text import one_line

TIMEOUT = 60
REMEDY = "Turn on Desktop Bridge in Cursor's Beta settings, if your account has it, and restart Cursor."


class Bridge:
    def __init__(self, options: CursorOptions, cwd: Path) -> None:
        self._options, self._cwd = options, cwd

    @staticmethod
    def is_on() -> bool:
        """Asked first, since a Cursor without the bridge takes the command's words for files, and opens them."""
        return any((Path.home() / ".cursor" / "desktop-bridge").glob("*.json"))

    async def threads(self) -> dict[str, str]:
        """The status of each conversation that is open. Raises `Unavailable`."""
        done = await self._run("ls", "--json")
        with contextlib.suppress(ValueError, RecursionError):
            if done.ok and isinstance(listed := json.loads(done.stdout), list):
                return {lenient_json.text(thread, "id"): lenient_json.text(thread, "status") for thread in listed}
        raise Unavailable(f"Cursor's desktop bridge does not answer ({_said(done)}). {REMEDY}")

    async def send(self, session: str, dispatch: Dispatch) -> Delivery:
        try:
            status = (await self.threads()).get(session)
            if status not in ("idle", "completed", "error"):
                return Delivery(Outcome.RETRYABLE, f"the conversation is {status or 'not open'} in Cursor")
            # Never --force, which interrupts a turn.
            done = await self._run("send", session, "--stdin", "--json", stdin=dispatch.text)
        except Unavailable as fault:
            return Delivery(Outcome.RETRYABLE, str(fault))
        status = lenient_json.text(lenient_json.decoded(done.stdout), "status")
        # After a timeout it may well have arrived, which is for Cursor's records to say.
        if status in ("submitted", "queued", "timeout") or done.exit_code is None:
            return Delivery(Outcome.ACCEPTED)
        return Delivery(Outcome.RETRYABLE, f"Cursor's desktop bridge refused the whip ({status or _said(done)})")

    async def _run(self, *arguments: str, stdin: str | None = None) -> Finished:
        if not self.is_on():
            raise Unavailable(f"Cursor's desktop bridge is not running. {REMEDY}")
        options = self._options
        program = find_program(options.cursor_bin, self._cwd, options.env, "Set agent.options.cursor_bin.")
        try:
            return await run([program, "desktop", *arguments], stdin=stdin, env=options.env, timeout=TIMEOUT)
        except OSError as error:
            raise Unavailable(f"{program} does not start ({error.strerror}). Reinstall it.") from error


def _said(done: Finished) -> str:
    return one_line(done.stderr or done.stdout, 120) or "no output"
