"""Running the verify commands, and telling what they write themselves from anybody's work."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from adapters.git.checkpoints import Checkpoints
from cw_tui.config.settings import EvidenceSettings
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.proof.record import CheckBaseline
from cw_tui.engine.verify.flaky import steadied
from cw_tui.engine.verify.runner import CheckRunner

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
    rewritten: frozenset[str] = frozenset()
    """These two as in `Trail`."""
    moving: tuple[str, ...] = ()
    """As in `Facts`."""
    began: float = 0

    @property
    def commands(self) -> list[str]:
        return [check.source for check in self.checks]

    @property
    def is_green_evidence(self) -> bool:
        return bool(self.checks) and self.green

    def of_only(self, commands: Sequence[str]) -> VerifyRun:
        by_command = {check.source: check for check in self.checks}
        return replace(self, checks=tuple(by_command[command] for command in commands if command in by_command))

    @property
    def green(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def has_cached(self) -> bool:
        return any(check.cached for check in self.checks)


class Verifier:
    def __init__(self, settings: EvidenceSettings, checkpoints: Checkpoints, runner: CheckRunner) -> None:
        self._settings, self._checkpoints, self._runner = settings, checkpoints, runner
        self._passes: dict[str, tuple[str, CheckResult]] = {}

    async def run(
        self, commands: Sequence[str], baseline: CheckBaseline | None, trail: Trail, *, use_cache: bool
    ) -> VerifyRun:
        before, began, checks = await self._checkpoints.snapshot(), time.time(), []

        async def has_same_files() -> bool:
            changes = await self._checkpoints.changes(before, await self._checkpoints.snapshot())
            return all(how == "A" or path in trail.byproducts for path, how in changes.items())

        for command in commands:
            tree, earlier = self._passes.pop(command, (None, None))
            if earlier and tree == before and use_cache and not self._settings.verify_every_round:
                checks.append(replace(earlier, cached=True))
            else:
                run = partial(self._runner.run, command, self._checkpoints.root)
                checks.append(await steadied(run, baseline.passed(command) if baseline else (), has_same_files))
        after = before if all(check.cached for check in checks) else await self._checkpoints.snapshot()
        self._passes = {check.source: (after, check) for check in checks if check.passed}
        return VerifyRun(tuple(checks), before, after, await self._checkpoints.changes(before, after), began=began)

    async def run_round(
        self, commands: Sequence[str], baseline: CheckBaseline | None, trail: Trail, *, use_cache: bool
    ) -> VerifyRun:
        """A run that also knows its byproducts."""
        done = await self.run(commands, baseline, trail, use_cache=use_cache)
        touched = await self._checkpoints.changes(trail.tree, done.before) if trail.tree and done.wrote else {}
        rewritten = frozenset(trail.rewritten)
        # The agent has run the check itself, or the check has formatted the agent's work. Another run tells which.
        if doubtful := (done.wrote.keys() & touched.keys() & set(trail.byproducts)) - rewritten:
            again = await self.run(commands, baseline, trail, use_cache=False)
            rewritten |= doubtful & again.wrote.keys()
            done = replace(again, wrote={**done.wrote, **again.wrote})
        byproducts = frozenset(path for path in done.wrote if path not in touched or path in rewritten)
        if done.has_cached:
            byproducts |= set(trail.byproducts)
        return replace(done, byproducts=byproducts, rewritten=rewritten)

    async def in_full(self, checks: Sequence[CheckResult]) -> tuple[CheckResult, ...]:
        """For a baseline. One file that does not load may have kept all other tests from running."""
        measured = []
        for check in checks:
            if check.results and check.results.errors and not check.results.tests:
                check = await self._runner.run(check.source, self._checkpoints.root, keep_going=True)
            measured.append(check)
        return tuple(measured)

    async def confirmed(self, first: VerifyRun, baseline: CheckBaseline, trail: Trail) -> VerifyRun:
        """Done rests on a fresh run during which only the checks wrote.

        A file is the checks' own if it changes in every run. Anything else that changed may be somebody's edit, so
        the commands run again on the tree as it is now.
        """
        done, byproducts, known = first, first.byproducts, first.byproducts & set(trail.byproducts)
        unexplained = set(done.wrote) - known
        for _ in range(MOST_VERIFY_RUNS - 1):
            if not done.green or not (unexplained or done.has_cached):
                unexplained = set()
                break
            known, done = known | set(done.wrote), await self.run(first.commands, baseline, trail, use_cache=False)
            unexplained = {path for path, how in done.wrote.items() if path not in known and how != "A"}
            byproducts |= set(done.wrote) - unexplained
        return replace(done, byproducts=byproducts, rewritten=first.rewritten, moving=tuple(sorted(unexplained)))
