"""Finding the tests that pass, or run, only outside the sandbox."""

from __future__ import annotations

import re
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from adapters.errors import Problem
from cw_tui.core.backlog.failures import named
from cw_tui.core.checks.results.differences import WHOLE_COMMAND, has_recovered, lost_in, shortfalls, uncollected
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import shortened
from cw_tui.engine.sandbox.checks import CheckSandbox
from cw_tui.engine.sandbox.needs import Need, as_settings, fewest_needs, likely_needs, with_needs
from cw_tui.engine.sandbox.settings import needs_accept
from cw_tui.engine.verify.probing import regex_of_globs
from cw_tui.engine.verify.runner import CheckRunner

_SEARCH_SECONDS = 300


def suspects(checks: Sequence[CheckResult], known_failures: Sequence[str], files: Iterable[str] = ()) -> set[str]:
    """What the sandbox may be to blame for. If there is nothing, no command needs to run outside it."""
    tests = {test for check in checks for test in shortfalls(check)}
    return _unlisted(tests | uncollected(checks, files), known_failures)


@dataclass(frozen=True)
class OutsideTrial:
    """It runs commands with all of the owner's rights, so `cwd` must hold nothing that an agent wrote."""

    runner: CheckRunner
    cwd: Path
    commands: Sequence[str]
    """Those that may build what a later one needs, in their order."""
    reset: Callable[[], Awaitable[None]] | None = None
    """Removes what a try has left, which would help the next to pass."""

    async def require_same_results(self, checks: Sequence[CheckResult], files: Iterable[str]) -> bool:
        """Raises `Problem`. True if the results in the sandbox are better now, as when a run has filled a cache."""
        known_failures = self.runner.known_failures
        lacks_files = bool(_unlisted(uncollected(checks, files), known_failures))
        doubtful = [check for check in checks if suspects([check], known_failures) or (lacks_files and check.results)]
        if not doubtful:
            return False
        began = time.time()
        outside = await self.run_all([check.source for check in doubtful], None)
        recoveries = [await self._compare(check, outside[check.source], began) for check in doubtful]
        return any(recoveries)

    async def run_all(self, commands: Sequence[str], sandbox: CheckSandbox | None) -> dict[str, CheckResult]:
        if self.reset:
            await self.reset()
        runner = replace(self.runner, sandbox=sandbox)
        earlier = takewhile(lambda other: other != commands[-1], self.commands)
        in_order = dict.fromkeys([*earlier, *commands])
        return {command: await runner.run(command, self.cwd, keep_going=True) for command in in_order}

    async def _compare(self, first: CheckResult, outside: CheckResult, began: float) -> bool:
        if not self._lost(first, outside):
            return False
        inside = await self._run(first.source, self.runner.sandbox)
        lost = self._lost(inside, outside)
        if lost:  # a flaky test is no reason to refuse the run
            lost &= self._lost(inside, await self._run(first.source, None))
        if lost:
            needs = await self._find_needs(inside, outside, lost, began)
            raise Problem(self._refusal(first, lost, needs))
        return has_recovered(first, inside)

    def _lost(self, inside: CheckResult, outside: CheckResult) -> set[str]:
        return _unlisted(lost_in(inside, outside), self.runner.known_failures)

    async def _run(self, command: str, sandbox: CheckSandbox | None) -> CheckResult:
        results = await self.run_all([command], sandbox)
        return results[command]

    async def _find_needs(self, inside: CheckResult, outside: CheckResult, lost: set[str], began: float) -> list[Need]:
        """By trying, so that the message names nothing that does not help."""
        sandbox = self.runner.sandbox
        assert sandbox
        deadline = time.monotonic() + _SEARCH_SECONDS

        async def are_enough(needs: Sequence[Need]) -> bool:
            if time.monotonic() > deadline:
                return False
            loosened = await self._run(inside.source, with_needs(sandbox, needs))
            return lost.isdisjoint(lost_in(loosened, outside))

        likely = likely_needs(sandbox, self.runner.env, inside, since=began)
        # Other programs' sockets come and go, which can fail a try that does not need them.
        without_sockets = [need for need in likely if not (isinstance(need, Path) and need.is_socket())]
        return await fewest_needs(without_sockets, are_enough) or await fewest_needs(likely, are_enough)

    def _refusal(self, check: CheckResult, lost: set[str], needs: Sequence[Need]) -> str:
        assert self.runner.sandbox
        command = f"`{shortened(check.command, 100)}`"
        setting = as_settings(self.runner.sandbox, needs)
        if needs_accept(self.runner.sandbox.project):
            setting += " and take that with `cw accept`"
        tests = lost - {WHOLE_COMMAND}
        if not tests:
            what = "runs all its tests" if check.passed else "passes"
            return f"{command} {what} only outside the sandbox. Set {setting}."
        return (
            f"These tests of {command} pass or run only outside the sandbox: {named(tests, 5)}. "
            f"Set {setting}, or go without them by listing them in evidence.known_failures."
        )


def _unlisted(tests: Collection[str], known_failures: Sequence[str]) -> set[str]:
    if not known_failures:
        return set(tests)
    pattern = re.compile(regex_of_globs(known_failures))
    return {test for test in tests if test == WHOLE_COMMAND or not (pattern.match(test) or pattern.match(f"{test}::"))}
