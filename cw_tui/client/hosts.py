"""Other machines' projects, through the owner's own `ssh` and so with their keys, names and jump hosts."""

from __future__ import annotations

import json
import shlex
from dataclasses import dataclass
from typing import Any

from adapters.process.commands import Finished, run
from adapters.text import one_line
from cw_tui.client.projects import Entry, by_urgency, entry_of, fault
from cw_tui.client.status_text import project_text

CONNECT_SECONDS = 5
ANSWER_SECONDS = 20
ANSWER_LIMIT = 16 << 20
SSH_FAILED, NOT_FOUND = 255, 127

# A command over ssh reads no profile, and so lacks the folder where pipx and uv put cw. `sh` makes it the same in
# every login shell.
_WITH_LOCAL_BIN = ("sh", "-c", 'PATH="$PATH:$HOME/.local/bin" exec "$@"', "sh")


@dataclass(frozen=True)
class Host:
    name: str
    program: str = "cw"

    def panel_command(self, path: str) -> list[str]:
        return self._ssh(["-t"], "status", "--watch", f"--cwd={path}")

    async def entries(self) -> list[Entry]:
        """A host that fails in any way is one entry that says so."""
        # Nobody is there to answer a prompt, and the owner's port forwardings are for their real sessions.
        options = ["-T", "-oBatchMode=yes", f"-oConnectTimeout={CONNECT_SECONDS}", "-oClearAllForwardings=yes"]
        try:
            done = await run(
                self._ssh(options, "status", "--all", "--json"), timeout=ANSWER_SECONDS, limit=ANSWER_LIMIT
            )
        except OSError as error:
            return [fault(self.name, None, f"ssh does not start ({error.strerror}). Install the OpenSSH client.")]
        if not done.ok:
            return [fault(self.name, None, self._explain(done))]
        if len(done.stdout) >= ANSWER_LIMIT:
            return [fault(self.name, None, f"Its answer is over {ANSWER_LIMIT >> 20} MB. Run `cw status --all` there.")]
        return self.read(done.stdout)

    def read(self, output: str) -> list[Entry]:
        try:
            return self._entries_in(output)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, OSError):
            return [fault(self.name, None, "This cw cannot read its answer. Use the same version on both machines.")]

    def _ssh(self, options: list[str], *arguments: str) -> list[str]:
        command = shlex.join([*_WITH_LOCAL_BIN, self.program.removeprefix("~/"), *arguments])
        return ["ssh", *options, "-oRemoteCommand=none", "--", self.name, command]

    def _entries_in(self, output: str) -> list[Entry]:
        # A login script may print before the answer, or after it.
        answer: dict[str, Any] = json.JSONDecoder().raw_decode(output, output.index('{"schema": 1,'))[0]
        for status in answer["projects"]:
            project_text(status)  # what cannot be shown fails here, and not on the screen
        found = [entry_of(status, self.name) for status in answer["projects"]]
        return by_urgency(found + [fault(self.name, str(e["project"]), e["message"]) for e in answer["errors"]])

    def _explain(self, done: Finished) -> str:
        if done.exit_code is None:
            return f"No answer within {ANSWER_SECONDS} s."
        if done.exit_code == NOT_FOUND:
            return f"{self.program} was not found there. Install it, or give its path with --host-cw."
        said = one_line(done.stderr.strip().rpartition("\n")[2]).rstrip(".") or f"exit {done.exit_code}"
        return (
            f"{said}. `ssh {self.name}` must work without a question." if done.exit_code == SSH_FAILED else f"{said}."
        )
