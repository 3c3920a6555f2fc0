"""Checks that no longer run, or no longer check anything. They count even where the code passes the old ones."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.restore.changes import RestorePlan
from cw_tui.core.checks.results.counts import count_of, has_fallen
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.shell.reader import does_nothing
from cw_tui.core.checks.suites import emptied_tests, lost_tests, were_merged
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.stored import CheckBaseline


@dataclass
class LostChecks:
    """Collects the findings of one proof."""

    comparison: Comparison
    restore_plan: RestorePlan
    may_change: Globs
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    merge_notes: list[str] = field(default_factory=list)
    """About tests that were merged. They hold only if the old tests pass."""
    tests: dict[str, CheckResult] = field(default_factory=dict)
    """Each test that no longer runs, with the command that ran it."""

    async def compare_with(self, baseline: CheckBaseline) -> dict[str, int]:
        """Returns how many tests each command has to run at least with the old check."""
        minimum_counts = {}
        for check in self.comparison.checks:
            command = check.source
            count_before = baseline.counts.get(command)
            has_its_tests = await self.compare(check, baseline.tests.get(command), count_before)
            if not has_its_tests:
                continue
            if command in baseline.failing:
                self._require_a_test(check)
            if count_before is not None and not self._has_allowed_change:
                minimum_counts[command] = count_before
        return minimum_counts

    async def compare(
        self, check: CheckResult, tests_before: Mapping[str, TestResult] | None, count_before: int | None
    ) -> bool:
        """Whether the command has kept its tests: by their ids where both runs have ids, and else by their number."""
        findings_before = self._count_findings()
        if tests_before is not None and check.results:
            await self._compare_ids(check, tests_before, check.results.tests)
        elif has_fallen(count_before, count_of(check)):
            await self._explain_lower_count(check, count_before or 0)
        return self._count_findings() == findings_before

    def report_lost_tests(self, explained: Collection[str]) -> None:
        """Adds a doubt for each command that has lost tests other than those."""
        for check in self.comparison.checks:
            tests = [id for id, ran_by in self.tests.items() if ran_by is check and id not in explained]
            if tests:
                self._add_doubt(messages.no_longer_runs(check, tests, self.restore_plan.edits), subjects=tuple(tests))

    async def report_emptied_checks(self) -> None:
        """Adds a doubt about the tests and scripts that still run, but check nothing."""
        tests = await self.comparison.compare_suites(emptied_tests)
        scripts = await self.comparison.evaluate(self._emptied_scripts)
        emptied = {name: path for name, path in (tests | scripts).items() if path not in self.may_change}
        if not emptied:
            return
        paths = dict.fromkeys(path for path in emptied.values() if path in self.comparison.changes)
        self._add_doubt(messages.emptied(emptied), paths=tuple(paths), subjects=tuple(emptied))

    @property
    def _has_allowed_change(self) -> bool:
        """A file has changed that the owner allowed to, which may explain fewer tests."""
        return any(path in self.may_change for path in self.comparison.changes)

    def _count_findings(self) -> int:
        return len(self.doubts) + len(self.tests)

    def _require_a_test(self, check: CheckResult) -> None:
        """A command must not turn green by running no test."""
        count = count_of(check)
        if count is None or not count.is_whole or count.ran:
            return
        should_have_tests = count.skipped or self.restore_plan.written_by_agent
        if should_have_tests:
            sentence = messages.fewer_tests(check, None, count, self.restore_plan.edits)
            self._add_doubt(sentence, subjects=(check.command,))

    async def _compare_ids(
        self, check: CheckResult, before: Mapping[str, TestResult], now: Mapping[str, TestResult]
    ) -> None:
        lost = await self.comparison.compare_suites(partial(lost_tests, before=before, after=now))
        if not lost:
            count = count_of(check)
            if count and count.ran < len(before):
                self.merge_notes.append(messages.merged(check, len(before), count))
            return
        allowed = [id for id, test in lost.items() if self._may_be_lost(test)]
        if allowed:
            self.notes.append(messages.allowed_loss(messages.no_longer_runs(check, allowed, {})))
        self.tests |= dict.fromkeys(lost.keys() - set(allowed), check)

    def _may_be_lost(self, test: TestResult) -> bool:
        if test.file in self.may_change:
            return True
        return self._has_allowed_change and test.file not in self.comparison.changes

    async def _explain_lower_count(self, check: CheckResult, before: int) -> None:
        count = count_of(check)
        if count and self._has_allowed_change:
            self.notes.append(messages.allowed_loss(messages.fewer_tests(check, before, count, {})))
            return
        if count and count.ran and not count.skipped and await self.comparison.compare_suites(were_merged):
            self.merge_notes.append(messages.merged(check, before, count))
            return
        sentence = messages.fewer_tests(check, before, count, self.restore_plan.edits)
        self._add_doubt(sentence, subjects=(check.command,))

    def _emptied_scripts(self) -> dict[str, str]:
        """By name, as `emptied_tests` has them. A script's name is its path."""
        checks = [path for path, role in self.comparison.roles.items() if role in (Role.SCRIPT, Role.TEST)]
        return {path: path for path in checks if self._is_emptied_script(path)}

    def _is_emptied_script(self, path: str) -> bool:
        old = self.comparison.old.tree
        now = self.comparison.now.tree
        is_changed_script = grammar_of(path) == "bash" and path in old and path in now
        return is_changed_script and does_nothing(now.text(path)) and not does_nothing(old.text(path))

    def _add_doubt(self, sentence: str, *, subjects: tuple[str, ...], paths: tuple[str, ...] = ()) -> None:
        if not paths:
            edited = messages.suspects(messages.weakening_edits(self.restore_plan.edits), " ".join(subjects))
            # Where no part of the check was touched, the cause lies in the code.
            paths = tuple(edited or sorted(self.comparison.changes))
        self.doubts.append(Doubt(DoubtKind.WEAKENED, sentence, paths, subjects))
