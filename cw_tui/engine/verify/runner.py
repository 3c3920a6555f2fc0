"""Running one verify command."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from adapters.process.commands import Finished, run
from adapters.text import plain
from cw_tui.config.secrets import Secrets
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.verify.probing import Probes
from cw_tui.engine.verify.reports import results_of

if TYPE_CHECKING:
    from cw_tui.engine.sandbox.checks import CheckSandbox

# Enough to find the failing tests in. Much less than this is stored.
OUTPUT_LIMIT = 256 << 10
CANNOT_RUN = 126
# A socket that was to be hidden has gone meanwhile, and the command has not run.
_LOST_MOUNT_POINT = "bwrap: Can't create file"


@dataclass(frozen=True)
class CheckRunner:
    """Runs one verify command, and masks what comes back."""

    timeout: float
    env: Mapping[str, str]
    secrets: Secrets
    relocated: Callable[[str], str] = str
    """Replaces the paths of the owner's checkout in a command with those of the folder that it runs in."""
    before_each: Callable[[], Awaitable[None]] | None = None
    known_failures: Sequence[str] = ()
    junit: Sequence[str] = ()
    waiting_for_slot: Callable[[], AbstractAsyncContextManager[None]] = nullcontext
    sandbox: CheckSandbox | None = None

    async def run(
        self, command: str, cwd: Path, *, keep_going: bool = False, only: Mapping[str, TestResult] | None = None
    ) -> CheckResult:
        """With `keep_going`, a failing test does not stop the later tests and steps. `only` names the tests to run."""
        if self.before_each:
            await self.before_each()
        try:
            async with self.waiting_for_slot():
                attempt = partial(self._run_with_probes, self.relocated(command), cwd, keep_going, only)
                done, reports = await attempt()
                if self.sandbox and done.stdout.startswith(_LOST_MOUNT_POINT):
                    done, reports = await attempt()
        except (OSError, ValueError) as error:
            done = Finished(CANNOT_RUN, f"cw could not start this command: {error}", "", 0)
            reports = []
        self.secrets.refresh(cwd)
        output = self.secrets(plain(done.stdout))
        results = results_of(reports, cwd, self.secrets)
        return CheckResult(self.secrets(command), done.exit_code, done.seconds, output, source=command, results=results)

    async def _run_with_probes(
        self, command: str, cwd: Path, keep_going: bool, only: Mapping[str, TestResult] | None
    ) -> tuple[Finished, list[dict[str, Any] | None]]:
        with TemporaryDirectory(prefix="cw-results-", ignore_cleanup_errors=True) as folder:
            probes = Probes(
                Path(folder),
                cwd,
                known_failures=self.known_failures,
                junit_globs=self.junit,
                keep_going=keep_going,
                only=only,
            )
            env = probes.environment(self.env)
            with self._confined(probes.command(command), cwd, env, Path(folder)) as argv:
                done = await run(
                    argv,
                    cwd=cwd,
                    timeout=self.timeout,
                    env=env,
                    merge_output=True,
                    limit=OUTPUT_LIMIT,
                    leave_nothing=True,  # a server that one run leaves behind would answer the next with the old code
                )
            return done, probes.reports()

    def _confined(
        self, command: str | list[str], cwd: Path, env: Mapping[str, str], reports: Path
    ) -> AbstractContextManager[str | list[str]]:
        return self.sandbox.around(command, cwd, env, [reports]) if self.sandbox else nullcontext(command)
