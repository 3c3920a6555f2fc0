"""Running the verify commands in one folder, and telling what they write themselves from anybody's work."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.verify.flaky import steadied
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.service import VerifyService, environment_of

MOST_VERIFY_RUNS = 3


@dataclass(frozen=True)
class VerifyRun:
    """One pass over the verify commands."""

    checks: tuple[CheckResult, ...]
    before: str
    after: str
    wrote: Mapping[str, str]
    """What changed between those two trees."""
    byproducts: frozenset[str] = frozenset()
    """The files that the checks wrote by themselves."""
    rewritten: frozenset[str] = frozenset()
    """Those that they were seen to write on an unchanged tree, which a formatter does not."""
    moving: tuple[str, ...] = ()
    """Files that kept changing meanwhile, so that the result is about no one tree."""
    began: float = 0

    @property
    def commands(self) -> list[str]:
        return [check.source for check in self.checks]

    @property
    def green(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def is_green_evidence(self) -> bool:
        return bool(self.checks) and self.green

    @property
    def has_cached(self) -> bool:
        return any(check.cached for check in self.checks)

    def of_only(self, commands: Sequence[str]) -> VerifyRun:
        by_command = {check.source: check for check in self.checks}
        return replace(self, checks=tuple(by_command[command] for command in commands if command in by_command))


@dataclass(frozen=True)
class EarlierRuns:
    """What the last verify run in this folder left, and which tests passed at the baseline."""

    tree: str | None
    byproducts: frozenset[str]
    rewritten: frozenset[str]
    used_to_pass: Callable[[str], Collection[str]]


class Verifier:
    def __init__(self, service: VerifyService, checkpoints: Checkpoints, runner: CheckRunner) -> None:
        self._service = service
        self._checkpoints = checkpoints
        self._runner = runner
        self._environment = environment_of(runner, checkpoints.root)

    async def verify(self, commands: Sequence[str], earlier: EarlierRuns, *, fresh: bool) -> VerifyRun:
        """Without `fresh`, a command that has passed on this tree is not run again."""
        run = await self._run(commands, earlier, fresh=fresh)
        touched = await self._touched_before(run, earlier)
        rewritten = earlier.rewritten
        # The agent has run the check itself, or the check has formatted the agent's work. Another run tells which.
        unclear = (run.wrote.keys() & touched & earlier.byproducts) - rewritten
        if unclear:
            again = await self._run(commands, earlier, fresh=True)
            rewritten |= unclear & again.wrote.keys()
            run = replace(again, wrote={**run.wrote, **again.wrote})
        byproducts = frozenset(run.wrote.keys() - (touched - rewritten))
        if run.has_cached:
            byproducts |= earlier.byproducts
        return replace(run, byproducts=byproducts, rewritten=rewritten)

    async def confirm(self, first: VerifyRun, earlier: EarlierRuns) -> VerifyRun:
        """Done rests on a fresh run during which only the checks wrote.

        A file is the checks' own if it changes in every run. Anything else that changed may be somebody's edit, so
        the commands run again on the tree as it is now.
        """
        run = first
        byproducts = first.byproducts
        explained = first.byproducts & earlier.byproducts
        unexplained = set(first.wrote) - explained
        for _ in range(MOST_VERIFY_RUNS - 1):
            needs_another_run = run.green and (unexplained or run.has_cached)
            if not needs_another_run:
                unexplained = set()
                break
            explained |= set(run.wrote)
            run = await self._run(first.commands, earlier, fresh=True)
            unexplained = {path for path, change in run.wrote.items() if change != "A"} - explained
            byproducts |= set(run.wrote) - unexplained
        return replace(run, byproducts=byproducts, rewritten=first.rewritten, moving=tuple(sorted(unexplained)))

    async def in_full(self, checks: Sequence[CheckResult]) -> tuple[CheckResult, ...]:
        """For a baseline. One file that does not load may have kept all other tests from running."""
        measured = []
        async with self._service.slot():
            for check in checks:
                if check.results and check.results.errors and not check.results.tests:
                    check = await self._runner.run(check.source, self._checkpoints.root, keep_going=True)
                measured.append(check)
        return tuple(measured)

    async def _run(self, commands: Sequence[str], earlier: EarlierRuns, *, fresh: bool) -> VerifyRun:
        async with self._service.slot():
            before = await self._checkpoints.snapshot()
            began = time.time()
            checks = []
            for command in commands:
                remembered = None if fresh else self._service.recall(self._environment, command, before)
                checks.append(remembered or await self._run_command(command, before, earlier))
            has_run_any = not all(check.cached for check in checks)
            after = await self._checkpoints.snapshot() if has_run_any else before
        for check in checks:
            self._service.remember(self._environment, after, check)
        wrote = await self._checkpoints.changes(before, after)
        return VerifyRun(tuple(checks), before, after, wrote, began=began)

    async def _run_command(self, command: str, tree: str, earlier: EarlierRuns) -> CheckResult:
        async def has_same_files() -> bool:
            changes = await self._checkpoints.changes(tree, await self._checkpoints.snapshot())
            return all(change == "A" or path in earlier.byproducts for path, change in changes.items())

        run = partial(self._runner.run, command, self._checkpoints.root)
        return await steadied(run, earlier.used_to_pass(command), has_same_files)

    async def _touched_before(self, run: VerifyRun, earlier: EarlierRuns) -> set[str]:
        """The files that changed between the last verify run and this one. They matter only if this one wrote any."""
        if not (earlier.tree and run.wrote):
            return set()
        return set(await self._checkpoints.changes(earlier.tree, run.before))
