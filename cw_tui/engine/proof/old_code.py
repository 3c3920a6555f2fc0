"""Running the new and changed checks against the old code, to learn whether they tell the difference."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from adapters.git.files import PLAIN, File
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems import CARGO, PYTHON, SETUP
from cw_tui.core.checks.languages.doctests import with_old_examples
from cw_tui.core.checks.languages.rust import with_old_rust_tests
from cw_tui.core.checks.results.per_test import Outcome, TestResult
from cw_tui.core.checks.suites import Suite, new_or_changed, rewritten_tests
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import encoded
from cw_tui.engine.proof.comparison import Comparison, files_of
from cw_tui.engine.proof.copy import Copy

_LISTS_SOURCES = Globs("Cargo.toml", "{Makefile,makefile,GNUmakefile}", "*.mk", "tsconfig*.json")
_MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|NameError|AttributeError|ReferenceError|Cannot find|unexpected keyword"
    r"|is not (?:a function|a constructor|defined)|does not provide an export"
)


@dataclass(frozen=True)
class Difference:
    """What fails on the old code, and passes on the new in the same copy."""

    tests: frozenset[str] = frozenset()
    telling: frozenset[str] = frozenset()
    """Those tests that show something about the code."""
    commands: frozenset[str] = frozenset()
    """The commands that fail outside any test that a runner reported."""

    def is_shown_by(self, check: CheckResult) -> bool:
        return check.source in self.commands or _reports_any(check, self.telling)


@dataclass(frozen=True)
class OldCodeRun:
    comparison: Comparison
    own_manifests: Collection[str]
    """Manifests and Makefiles in which the agent has written or changed a part of the check."""

    async def run(self) -> Difference:
        comparison = self.comparison
        chosen, has_other_checks = await comparison.compare_suites(self._choose)
        if not (chosen or has_other_checks):
            return Difference()
        old_code = await self._old_code()
        if not old_code:
            return Difference()
        commands = self._commands_to_run(chosen, has_other_checks)
        async with comparison.copy() as copy:
            # The new code goes first: the copy itself may be at fault, and the old code may never end.
            copy.pass_over_linters()
            control = await self._run(copy, commands, chosen)
            copy.workspace.put(old_code)
            copy.pass_over_linters()
            copy.limit_time_by(control.values())
            before = await self._run(copy, commands, chosen)
        passing = {id for check in control.values() if check.results for id in check.results.having(Outcome.PASSED)}
        tests = {id: test for id, test in chosen.items() if id in passing and _fails(id, test, before.values())}
        red = {command for command in before if before[command].exit_code != 0 and control[command].exit_code == 0}
        telling = await comparison.compare_suites(partial(_telling, tests, before.values()))
        return Difference(frozenset(tests), frozenset(telling), frozenset(red if has_other_checks else ()))

    def _choose(self, old: Suite, now: Suite) -> tuple[dict[str, TestResult], bool]:
        """The tests to run, and whether a check has changed that no runner reports on."""
        comparison = self.comparison
        with_tests = {test.file for test in comparison.passing.values()}
        unreported = {*comparison.changed_checks, *self.own_manifests} - with_tests
        unreported = {path for path in unreported if path in now.tree}
        chosen = new_or_changed(old, now, comparison.passing)
        chosen |= {id: test for id, test in comparison.passing.items() if self._has_new_examples(test)}
        # Any test may use a changed helper, and any may read new data.
        if any(path in old.tree or path not in now.changed for path in unreported):
            chosen = comparison.passing
        rewritten = list(rewritten_tests(old, now))
        telling = {path for path, test in rewritten if now.checks_something(test)}
        only_empty_tests = {path for path, _ in rewritten} - telling
        unreported |= {path for path in telling if path in CARGO.inline and not comparison.passing}
        return chosen, bool(unreported - only_empty_tests)

    def _has_new_examples(self, test: TestResult) -> bool:
        comparison, path = self.comparison, test.file
        if comparison.roles.get(path) is not Role.SOURCE or not (path in PYTHON.code or path in CARGO.code):
            return False
        old = comparison.old.tree.text(path)
        return with_old_examples(path, comparison.now.tree.text(path), old) != old or not old

    async def _old_code(self) -> dict[str, File | None]:
        comparison = self.comparison
        paths = [path for path in comparison.changed_product if not self._sets_the_check_up(path)]
        return await files_of(comparison.old, paths) | await comparison.read(lambda: self._with_new_tests_inside(paths))

    def _sets_the_check_up(self, path: str) -> bool:
        """The new tests may need such a file as it is now. One that lists the sources goes with them."""
        return path in self.own_manifests or (path in SETUP and path not in _LISTS_SOURCES)

    def _with_new_tests_inside(self, paths: list[str]) -> dict[str, File]:
        old, now = self.comparison.old.tree, self.comparison.now.tree
        has_doctests = self.comparison.origin.layout.survey.doctests
        files = {}
        for path in paths:
            is_rust = path in CARGO.inline
            if path in old and path in now and (is_rust or (has_doctests and path in PYTHON.code)):
                text = with_old_examples(path, now.text(path), old.text(path))
                files[path] = File(PLAIN, encoded(with_old_rust_tests(now.text(path), text) if is_rust else text))
        return files

    def _commands_to_run(self, chosen: Collection[str], has_other_checks: bool) -> list[CheckResult]:
        """An earlier command may build what a later one needs."""
        checks = list(self.comparison.checks)
        while checks and not has_other_checks and not _reports_any(checks[-1], chosen):
            checks.pop()
        return checks

    async def _run(
        self, copy: Copy, commands: list[CheckResult], only: Mapping[str, TestResult]
    ) -> dict[str, CheckResult]:
        testing = self.comparison.origin.layout.survey.testing
        parts = {check.source: testing.get(check.source, check.source) for check in commands}
        return {command: await copy.check(part, only=only) for command, part in parts.items() if part}


def _reports_any(check: CheckResult, tests: Collection[str]) -> bool:
    return check.results is not None and not check.results.tests.keys().isdisjoint(tests)


def _fails(id: str, test: TestResult, runs: Collection[CheckResult]) -> bool:
    """It ran and failed, or could not even be loaded or built."""
    reports = [check.results for check in runs if check.results]
    if outcomes := [report.tests[id].outcome for report in reports if id in report.tests]:
        return Outcome.FAILED in outcomes
    has_failed_step = any(check.exit_code != 0 for check in runs)
    return has_failed_step or any(within(test.file, place) for report in reports for place in report.errors)


def _telling(tests: Mapping[str, TestResult], runs: Collection[CheckResult], old: Suite, now: Suite) -> list[str]:
    """A test that only misses a name, and then asserts nothing, proves nothing."""
    messages = {id: test.message for check in runs if check.results for id, test in check.results.tests.items()}
    rewritten = {test for _, test in rewritten_tests(old, now)}

    def tells(id: str, test: TestResult) -> bool:
        if id in messages and not _MISSING_NAME.search(messages[id]):
            return True
        # An old test that did not load only shares its file with one that misses a name.
        definitions = now.definitions(test) or now.source(test.file).tests
        return not definitions or any(each in rewritten and now.checks_something(each) for each in definitions)

    return [id for id, test in tests.items() if tells(id, test)]
