"""The desktop bridge: `cursor desktop`, which sends to a conversation in the running editor."""

from __future__ import annotations

import json
from pathlib import Path

from adapters.agents.contract import Delivery, Dispatch, Outcome, Unavailable
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.programs import find_program
from adapters.agents.support.lenient_json import decoded, text
from adapters.process.commands import Finished, run
from adapters.text import one_line

TIMEOUT = 60
REMEDY = "Turn on Desktop Bridge in Cursor's Beta settings, if your account has it, and restart Cursor."


class DesktopBridge:
    def __init__(self, options: CursorOptions, cwd: Path) -> None:
        self._options = options
        self._cwd = cwd

    @staticmethod
    def is_on() -> bool:
        """Asked first, since a Cursor without the bridge takes the command's words for files, and opens them."""
        return any((Path.home() / ".cursor" / "desktop-bridge").glob("*.json"))

    async def open_conversations(self) -> dict[str, str]:
        """The status of each, by id. Raises `Unavailable`."""
        result = await self._run("ls", "--json")
        threads = _parse_list(result.stdout) if result.ok else None
        if threads is None:
            raise Unavailable(f"Cursor's desktop bridge does not answer ({_output_of(result)}). {REMEDY}")
        return {text(thread, "id"): text(thread, "status") for thread in threads}

    async def send(self, session: str, dispatch: Dispatch) -> Delivery:
        try:
            statuses = await self.open_conversations()
            status = statuses.get(session) or "not open"
            if status not in ("idle", "completed", "error"):
                return Delivery(Outcome.RETRYABLE, f"the conversation is {status} in Cursor")
            # Never --force, which interrupts a turn.
            result = await self._run("send", session, "--stdin", "--json", stdin=dispatch.text)
        except Unavailable as error:
            return Delivery(Outcome.RETRYABLE, str(error))
        return _delivery_from(result)

    async def _run(self, *arguments: str, stdin: str | None = None) -> Finished:
        if not self.is_on():
            raise Unavailable(f"Cursor's desktop bridge is not running. {REMEDY}")
        options = self._options
        program = find_program(options.cursor_bin, self._cwd, options.env, "Set agent.options.cursor_bin.")
        try:
            return await run([program, "desktop", *arguments], stdin=stdin, env=options.env, timeout=TIMEOUT)
        except OSError as error:
            raise Unavailable(f"{program} does not start ({error.strerror}). Reinstall it.") from error


def _parse_list(output: str) -> list[object] | None:
    try:
        parsed = json.loads(output)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, list) else None


def _delivery_from(result: Finished) -> Delivery:
    status = text(decoded(result.stdout), "status")
    # After a timeout the whip may well have arrived. Cursor's records will tell.
    timed_out = status == "timeout" or result.exit_code is None
    if status in ("submitted", "queued") or timed_out:
        return Delivery(Outcome.ACCEPTED)
    return Delivery(Outcome.RETRYABLE, f"Cursor's desktop bridge refused the whip ({status or _output_of(result)})")


def _output_of(result: Finished) -> str:
    return one_line(result.stderr or result.stdout, 120) or "no output"
