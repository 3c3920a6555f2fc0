"""Checks that no longer run, or no longer check anything. They count even where the code passes the old ones."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.discover.shell import does_nothing
from cw_tui.core.checks.restore.changes import Reversal
from cw_tui.core.checks.results.counts import count_of, has_fallen
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.suites import emptied_tests, lost_tests, were_merged
from cw_tui.core.judging.doubts import Doubt, Kind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.engine.proof.comparison import Comparison


@dataclass
class Losses:
    comparison: Comparison
    found: Reversal
    may_change: Globs
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    merges: list[str] = field(default_factory=list)
    """Notes that hold only if the old tests pass."""
    lost: dict[str, CheckResult] = field(default_factory=dict)
    """Each test that no longer runs, with the command that ran it."""

    @property
    def is_excused(self) -> bool:
        """A file has changed that the owner allowed to, which may explain fewer tests."""
        return any(path in self.may_change for path in self.comparison.changes)

    async def compare(self, check: CheckResult, before: Mapping[str, TestResult] | None, count: int | None) -> bool:
        """Whether the command has kept its tests: those that ran `before`, or else as many as `count`."""
        found = len(self.doubts), len(self.lost)
        if before is not None and check.results:
            await self._by_id(check, before, check.results.tests)
        elif has_fallen(count, count_of(check)):
            await self._by_number(check, count or 0)
        return found == (len(self.doubts), len(self.lost))

    def require_a_test(self, check: CheckResult) -> None:
        """Of a command that has turned green."""
        count = count_of(check)
        if count and count.is_whole and not count.ran and (count.skipped or self.found.own):
            self._add(messages.fewer_tests(check, None, count, self.found.edits), subjects=(check.command,))

    def name_lost_tests(self, but: Collection[str]) -> None:
        for check in self.comparison.checks:
            if tests := [id for id, command in self.lost.items() if command is check and id not in but]:
                self._add(messages.lost(check, tests, self.found.edits), subjects=tuple(tests))

    async def find_emptied(self) -> None:
        emptied = await self.comparison.compare_suites(emptied_tests) | await self.comparison.read(self._idle_scripts)
        emptied = {name: path for name, path in emptied.items() if path not in self.may_change}
        if emptied:
            paths = [path for path in emptied.values() if path in self.comparison.changes]
            self._add(messages.emptied(emptied), paths=tuple(dict.fromkeys(paths)), subjects=tuple(emptied))

    async def _by_id(self, check: CheckResult, before: Mapping[str, TestResult], now: Mapping[str, TestResult]) -> None:
        lost = await self.comparison.compare_suites(partial(lost_tests, before=before, after=now))
        allowed = [id for id, test in lost.items() if self._may_go(test)]
        if allowed:
            self.notes.append(messages.allowed_loss(messages.lost(check, allowed, {})))
        if missing := lost.keys() - set(allowed):
            self.lost |= dict.fromkeys(missing, check)
        elif not allowed and (count := count_of(check)) and count.ran < len(before):
            self.merges.append(messages.merged(check, len(before), count))

    async def _by_number(self, check: CheckResult, before: int) -> None:
        count = count_of(check)
        if count and self.is_excused:
            self.notes.append(messages.allowed_loss(messages.fewer_tests(check, before, count, {})))
        elif count and count.ran and not count.skipped and await self.comparison.compare_suites(were_merged):
            self.merges.append(messages.merged(check, before, count))
        else:
            self._add(messages.fewer_tests(check, before, count, self.found.edits), subjects=(check.command,))

    def _may_go(self, test: TestResult) -> bool:
        return test.file in self.may_change or (self.is_excused and test.file not in self.comparison.changes)

    def _idle_scripts(self) -> dict[str, str]:
        comparison = self.comparison
        old, now = comparison.old.tree, comparison.now.tree
        checks = (path for path, role in comparison.roles.items() if role in (Role.SCRIPT, Role.TEST))
        scripts = (path for path in checks if grammar_of(path) == "bash" and path in old and path in now)
        return {path: path for path in scripts if does_nothing(now.text(path)) and not does_nothing(old.text(path))}

    def _add(self, sentence: str, *, subjects: tuple[str, ...], paths: tuple[str, ...] = ()) -> None:
        """Where no part of the check was touched, the cause lies in the code."""
        edited = messages.suspects(messages.weighty(self.found.edits), " ".join(subjects))
        paths = paths or tuple(edited or sorted(self.comparison.changes))
        self.doubts.append(Doubt(Kind.WEAKENED, sentence, paths, subjects))
