"""Seeing that an agent has started the test runner, while the command that it types stays the owner's own.

A shim in the runner's place records its exit code and its output. Where the agent's shell gets past the shim, the
probes of the verify commands still report from inside the runner.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from adapters.agents.support.shell_commands import simple_commands, without_assignments
from adapters.git.removing import remove_tree
from adapters.text import plain
from cw_tui.client.setup.live.assessing import SeenRunner
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.masking.mask import Mask
from cw_tui.engine.verify.probing import Probes
from cw_tui.engine.verify.reports import results_of

_SHELL_WORDS = {
    *(".", ":", "[", "[[", "case", "cd", "command", "echo", "eval", "exec", "exit", "export", "false", "for"),
    *("printf", "pwd", "read", "set", "source", "test", "time", "trap", "true", "ulimit", "umask", "unset", "wait"),
}
# A shell's codes for SIGHUP, SIGINT, SIGKILL, SIGPIPE and SIGTERM.
_ENDED_FROM_OUTSIDE = (129, 130, 137, 141, 143)
_MOVED_ASIDE = "cw-real-"
_PLAIN_WORD = re.compile(r"[\w./:=+,@-]+")
_ABOUT_TESTS = re.compile(r"test|spec|jest|mocha|\b[tn]ox\b")
# The agent may need the same program for something else, such as `node`. Only the first fitting call is recorded.
_SHIM = """#!/bin/sh
records={records}
real={real}
IFS=:
for folder in $PATH; do
    [ -n "$real" ] || [ "$folder" = "$records/bin" ] || [ ! -f "$folder"/{name} ] || real=$folder/{name}
done
unset IFS
run() {{ [ -n "$real" ] && exec "$real" "$@"; echo {name}: not found >&2; exit 127; }}
case "$*" in {arguments}*) mkdir "$records/started" 2>/dev/null || run "$@" ;; *) run "$@" ;; esac
{{ (run "$@") 2>&1; echo $? >"$records/exit"; }} | tee "$records/output"
exit "$(cat "$records/exit")"
"""


@dataclass(frozen=True)
class Runner:
    command: str
    """The whole verify command."""
    words: Sequence[str]
    """The part of it that starts the runner, as far as the shell leaves the words as they are."""


def runner_among(commands: Sequence[str]) -> Runner | None:
    """One that looks like a test runner, or else the first program. None if they start no program."""
    runners = []
    for command in commands:
        for part in simple_commands(command):
            words = list(takewhile(_PLAIN_WORD.fullmatch, without_assignments(part)))
            if words and words[0] not in _SHELL_WORDS:
                runners.append(Runner(command, words))
    for_tests = [runner for runner in runners if _ABOUT_TESTS.search(" ".join(runner.words))]
    return next(iter(for_tests or runners), None)


class Witness:
    def __init__(self, runner: Runner, cwd: Path, scratch: Path) -> None:
        """Only files below `scratch` are replaced. The records lie in `cwd`, which any agent's sandbox may write."""
        self._runner = runner
        self._cwd = cwd
        self._scratch = scratch
        self._records = cwd / ".cw-live"
        self._probe_folder = self._records / "probes"
        self._probe_folder.mkdir(parents=True)
        self._probes = Probes(self._probe_folder, cwd, known_failures=(), junit_globs=(), keep_going=False, only=None)
        self._has_shim = False

    @contextlib.contextmanager
    def watching(self, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """Gives the agent's environment."""
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(remove_tree, self._records)
            env = self._probes.environment(env)
            program = self._runner.words[0]
            if os.name == "posix" and "/" not in program:
                env |= self._shim_on_path(program, env.get("PATH", os.environ.get("PATH", "")))
            elif os.name == "posix" and self._is_a_copy(self._cwd / program):
                cleanup.enter_context(self._shim_in_place(self._cwd / program))
            yield env

    def seen(self, mask: Mask) -> SeenRunner:
        """Call it while `watching`."""
        results = results_of(self._probes.reports(), self._cwd, mask)
        has_started = (self._records / "started").exists() or results is not None
        shown = mask(" ".join(self._runner.words))
        exit_code, output = self._recorded_by_shim()
        if exit_code is None and results and results.is_complete:
            exit_code = 0 if results.is_green else 1
        if exit_code is None or exit_code in _ENDED_FROM_OUTSIDE:
            return SeenRunner(shown, self._has_shim, has_started, None)
        result = CheckResult(shown, exit_code, output=mask(output), source=self._runner.command, results=results)
        return SeenRunner(shown, self._has_shim, has_started, result)

    def _recorded_by_shim(self) -> tuple[int | None, str]:
        try:
            exit_code = int((self._records / "exit").read_text())
            output = plain((self._records / "output").read_text(errors="replace"))
        except (OSError, ValueError):
            return None, ""
        return exit_code, output.replace(f"{self._cwd}{os.sep}", "").replace(_MOVED_ASIDE, "")

    def _shim_on_path(self, program: str, path: str) -> dict[str, str]:
        shim = self._records / "bin" / program
        shim.parent.mkdir()
        self._write_shim(shim, real="")
        # A login shell may set PATH anew. Bash then still has the function.
        function = f'() {{ {shlex.quote(str(shim))} "$@"; }}'
        return {"PATH": f"{shim.parent}{os.pathsep}{path}", f"BASH_FUNC_{program}%%": function}

    def _is_a_copy(self, file: Path) -> bool:
        return file.parent.resolve().is_relative_to(self._scratch) and os.access(file, os.X_OK)

    @contextlib.contextmanager
    def _shim_in_place(self, file: Path) -> Iterator[None]:
        real = file.rename(file.with_name(f"{_MOVED_ASIDE}{file.name}"))
        try:
            self._write_shim(file, real=str(real))
            yield
        finally:
            with contextlib.suppress(FileNotFoundError):
                real.replace(file)

    def _write_shim(self, file: Path, real: str) -> None:
        arguments = " ".join(self._runner.words[1:])
        values = {"records": str(self._records), "real": real, "name": file.name, "arguments": arguments}
        file.write_text(_SHIM.format_map({name: shlex.quote(value) for name, value in values.items()}))
        file.chmod(0o700)
        self._has_shim = True
