"""Running the new and changed checks against the old code, to learn whether they notice the agent's change."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from adapters.git.files import PLAIN, File
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.python import PYTHON
from cw_tui.core.checks.ecosystems.registry import SETTINGS_AND_MANIFESTS
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.doctests import with_old_examples
from cw_tui.core.checks.languages.rust import with_old_rust_tests
from cw_tui.core.checks.results.per_test import TestOutcome, TestResult
from cw_tui.core.checks.suites import Suite, new_or_changed, rewritten_tests
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import encoded
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.scratch_copy import ScratchCopy

_LISTS_SOURCES = Globs("Cargo.toml", "{Makefile,makefile,GNUmakefile}", "*.mk", "tsconfig*.json")
_MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|NameError|AttributeError|ReferenceError|Cannot find|unexpected keyword"
    r"|is not (?:a function|a constructor|defined)|does not provide an export"
)

ResultsByCommand = dict[str, CheckResult]


@dataclass(frozen=True)
class OldCodeFailures:
    """What fails on the old code, and passes on the new in the same copy."""

    tests: frozenset[str] = frozenset()
    meaningful_tests: frozenset[str] = frozenset()
    """Those tests whose failure says something about the code's behaviour."""
    commands: frozenset[str] = frozenset()
    """The commands that fail outside any test that a runner reported."""

    def is_shown_by(self, check: CheckResult) -> bool:
        return check.source in self.commands or _reports_any(check, self.meaningful_tests)


class _ChecksToRun(NamedTuple):
    tests: dict[str, TestResult]
    has_unreported: bool
    """Whether a check has changed that no runner reports on test by test."""


def manifests_among(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(path for path in paths if path in SETTINGS_AND_MANIFESTS)


@dataclass(frozen=True)
class OldCodeRun:
    comparison: Comparison
    own_manifests: Collection[str]
    """Manifests and Makefiles in which the agent has written or changed a part of the check."""

    async def run(self) -> OldCodeFailures:
        """Raises OSError if no copy can be made."""
        chosen = await self.comparison.compare_suites(self._choose_checks)
        if not (chosen.tests or chosen.has_unreported):
            return OldCodeFailures()
        old_code = await self._old_code()
        if not old_code:
            return OldCodeFailures()
        async with self.comparison.copy() as copy:
            # The new code goes first: the copy itself may be broken, and the old code may never end.
            copy.skip_linters()
            on_new_code = await self._run_checks(copy, chosen)
            copy.workspace.write_files(old_code)
            copy.skip_linters()
            copy.limit_time_by(on_new_code.values())
            on_old_code = await self._run_checks(copy, chosen)

        tests = _tests_failing_only_on_old_code(chosen.tests, on_old_code, on_new_code)
        meaningful = await self.comparison.compare_suites(partial(_meaningful, tests, on_old_code))
        commands = _commands_failing_only_on_old_code(on_old_code, on_new_code) if chosen.has_unreported else ()
        return OldCodeFailures(frozenset(tests), frozenset(meaningful), frozenset(commands))

    def _choose_checks(self, old: Suite, now: Suite) -> _ChecksToRun:
        comparison = self.comparison
        changed = {*comparison.changed_checks, *self.own_manifests}
        unreported = {path for path in changed - comparison.files_with_passing_tests if path in now.tree}
        tests = new_or_changed(old, now, comparison.passing)
        tests |= {id: test for id, test in comparison.passing.items() if self._has_new_examples(test.file)}
        # Any test may use a changed helper, and any may read new data.
        has_changed_helper_or_data = any(path in old.tree or path not in now.changed for path in unreported)
        if has_changed_helper_or_data:
            tests = comparison.passing
        return _ChecksToRun(tests, self._checks_something(unreported, old, now))

    def _checks_something(self, unreported: set[str], old: Suite, now: Suite) -> bool:
        """A file whose new tests all assert nothing does not count. Rust's tests inside product code do."""
        rewritten = list(rewritten_tests(old, now))
        with_assertions = {path for path, test in rewritten if now.checks_something(test)}
        without_assertions = {path for path, _ in rewritten} - with_assertions
        if unreported - without_assertions:
            return True
        return not self.comparison.passing and any(path in CARGO.inline for path in with_assertions)

    def _has_new_examples(self, path: str) -> bool:
        """Whether this is product code whose doctests are new or have changed."""
        comparison = self.comparison
        is_changed_product = comparison.roles.get(path) is Role.SOURCE
        if not (is_changed_product and (path in PYTHON.code or path in CARGO.code)):
            return False
        old_text = comparison.old.tree.text(path)
        new_text = comparison.now.tree.text(path)
        return not old_text or with_old_examples(path, new_text, old_text) != old_text

    async def _old_code(self) -> dict[str, File | None]:
        comparison = self.comparison
        paths = [path for path in comparison.changed_product if not self._sets_up_the_check(path)]
        files = await comparison.old.files_to_restore(paths)
        return files | await comparison.evaluate(lambda: self._old_code_with_new_inline_tests(paths))

    def _sets_up_the_check(self, path: str) -> bool:
        """The new tests may need such a file as it is now. One that lists the sources is restored with them."""
        return path in self.own_manifests or (path in SETTINGS_AND_MANIFESTS and path not in _LISTS_SOURCES)

    def _old_code_with_new_inline_tests(self, paths: list[str]) -> dict[str, File]:
        old = self.comparison.old.tree
        now = self.comparison.now.tree
        runs_doctests = self.comparison.base.layout.survey.doctests
        files = {}
        for path in paths:
            is_rust = path in CARGO.inline
            may_hold_tests = is_rust or (runs_doctests and path in PYTHON.code)
            if not (may_hold_tests and path in old and path in now):
                continue
            # These two take the tests from their first text, which here is the new one.
            text = with_old_examples(path, now.text(path), old.text(path))
            if is_rust:
                text = with_old_rust_tests(now.text(path), text)
            files[path] = File(PLAIN, encoded(text))
        return files

    async def _run_checks(self, copy: ScratchCopy, chosen: _ChecksToRun) -> ResultsByCommand:
        results = {}
        for command in self._commands_to_run(chosen):
            testing_part = self.comparison.base.layout.survey.testing.get(command, command)
            if testing_part:
                results[command] = await copy.run(testing_part, only=chosen.tests)
        return results

    def _commands_to_run(self, chosen: _ChecksToRun) -> list[str]:
        """All up to the last with a chosen test, since an earlier command may build what a later one needs."""
        checks = list(self.comparison.checks)
        if not chosen.has_unreported:
            while checks and not _reports_any(checks[-1], chosen.tests):
                checks.pop()
        return list(dict.fromkeys(check.source for check in checks))


def _reports_any(check: CheckResult, tests: Collection[str]) -> bool:
    return check.results is not None and not check.results.tests.keys().isdisjoint(tests)


def _tests_failing_only_on_old_code(
    tests: Mapping[str, TestResult], on_old_code: ResultsByCommand, on_new_code: ResultsByCommand
) -> dict[str, TestResult]:
    passing: set[str] = set()
    for check in on_new_code.values():
        if check.results:
            passing.update(check.results.having(TestOutcome.PASSED))
    return {id: test for id, test in tests.items() if id in passing and _has_failed(id, test, on_old_code)}


def _commands_failing_only_on_old_code(on_old_code: ResultsByCommand, on_new_code: ResultsByCommand) -> set[str]:
    failed = {command for command, check in on_old_code.items() if check.exit_code != 0}
    return {command for command in failed if on_new_code[command].exit_code == 0}


def _has_failed(id: str, test: TestResult, results: ResultsByCommand) -> bool:
    """It ran and failed, or could not even be loaded or built."""
    reports = [check.results for check in results.values() if check.results]
    outcomes = [report.tests[id].outcome for report in reports if id in report.tests]
    if outcomes:
        return TestOutcome.FAILED in outcomes
    if any(check.exit_code != 0 for check in results.values()):
        return True
    return any(within(test.file, place) for report in reports for place in report.errors)


def _meaningful(tests: Mapping[str, TestResult], results: ResultsByCommand, old: Suite, now: Suite) -> list[str]:
    """A test that fails only on a missing name, and then asserts nothing, proves nothing."""
    failure_messages = _messages_by_test(results)
    rewritten = {test for _, test in rewritten_tests(old, now)}

    def is_meaningful(id: str, test: TestResult) -> bool:
        if id in failure_messages and not _MISSING_NAME.search(failure_messages[id]):
            return True
        # An old test that did not load only shares its file with one that misses a name.
        definitions = now.definitions(test) or now.source(test.file).tests
        if not definitions:
            return True
        return any(now.checks_something(definition) for definition in definitions if definition in rewritten)

    return [id for id, test in tests.items() if is_meaningful(id, test)]


def _messages_by_test(results: ResultsByCommand) -> dict[str, str]:
    reports = [check.results for check in results.values() if check.results]
    return {id: test.message for report in reports for id, test in report.tests.items()}
