"""Other machines' projects, through the owner's own `ssh` and so with their keys, names and jump hosts."""

from __future__ import annotations

import asyncio
import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from adapters.process.commands import Finished, run
from adapters.text import one_line
from cw_tui.client.look.projects import ProjectEntry, by_urgency, error_entry, status_entry
from cw_tui.client.look.status_text import project_text

CONNECT_SECONDS = 5
ANSWER_SECONDS = 20
ANSWER_LIMIT_MB = 16
SSH_FAILED = 255
NOT_FOUND = 127

# A command over ssh reads no profile, and so lacks the folder where pipx and uv put cw. `sh` makes it the same in
# every login shell.
_WITH_LOCAL_BIN = ("sh", "-c", 'PATH="$PATH:$HOME/.local/bin" exec "$@"', "sh")
# Nobody is there to answer a prompt, and the owner's port forwardings are for their own logins.
_UNATTENDED = ("-T", "-oBatchMode=yes", f"-oConnectTimeout={CONNECT_SECONDS}", "-oClearAllForwardings=yes")


@dataclass(frozen=True)
class Host:
    name: str
    program: str = "cw"

    def panel_command(self, path: str) -> list[str]:
        return self._ssh(["-t"], "status", "--watch", f"--cwd={path}")

    async def entries(self) -> list[ProjectEntry]:
        """A host that fails in any way is one entry that says so."""
        command = self._ssh(_UNATTENDED, "status", "--all", "--json")
        limit = ANSWER_LIMIT_MB << 20
        try:
            result = await run(command, timeout=ANSWER_SECONDS, limit=limit)
        except OSError as error:
            return self._failure(f"ssh does not start ({error.strerror}). Install the OpenSSH client.")
        if not result.ok:
            return self._failure(self._explain(result))
        if len(result.stdout) >= limit:
            return self._failure(f"Its answer is over {ANSWER_LIMIT_MB} MB. Run `cw status --all` there.")
        return self.read(result.stdout)

    def read(self, output: str) -> list[ProjectEntry]:
        try:
            return self._parse(output)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, OSError):
            return self._failure("This cw cannot read its answer. Use the same version on both machines.")

    def _ssh(self, options: Sequence[str], *arguments: str) -> list[str]:
        command = shlex.join([*_WITH_LOCAL_BIN, self.program.removeprefix("~/"), *arguments])
        return ["ssh", *options, "-oRemoteCommand=none", "--", self.name, command]

    def _parse(self, output: str) -> list[ProjectEntry]:
        # A login script may print before the answer, or after it.
        start = output.index('{"schema": 1,')
        answer: dict[str, Any] = json.JSONDecoder().raw_decode(output, start)[0]
        entries = []
        for status in answer["projects"]:
            project_text(status)  # what cannot be shown fails here, and not on the screen
            entries.append(status_entry(status, self.name))
        for error in answer["errors"]:
            entries.append(error_entry(self.name, str(error["project"]), error["message"]))
        return by_urgency(entries)

    def _failure(self, message: str) -> list[ProjectEntry]:
        return [error_entry(self.name, None, message)]

    def _explain(self, result: Finished) -> str:
        if result.exit_code is None:
            return f"No answer within {ANSWER_SECONDS} s."
        if result.exit_code == NOT_FOUND:
            return f"{self.program} was not found there. Install it, or give its path with --host-cw."
        last_line = result.stderr.strip().rpartition("\n")[2]
        cause = one_line(last_line).rstrip(".") or f"exit {result.exit_code}"
        if result.exit_code == SSH_FAILED:
            return f"{cause}. `ssh {self.name}` must work without a question."
        return f"{cause}."


def ask_hosts(
    hosts: Sequence[Host], on_answer: Callable[[Host, list[ProjectEntry]], None] | None = None
) -> list[ProjectEntry]:
    """Asks all at once. `on_answer` gets each answer as it comes, so that a slow host holds up no other."""

    async def ask(host: Host) -> list[ProjectEntry]:
        entries = await host.entries()
        if on_answer:
            on_answer(host, entries)
        return entries

    async def ask_all() -> list[list[ProjectEntry]]:
        return await asyncio.gather(*map(ask, hosts))

    return [entry for entries in asyncio.run(ask_all()) for entry in entries]
