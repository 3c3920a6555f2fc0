"""What is stored about the check as it was at some moment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from adapters.git.trees import TreeEntry
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.per_test import TestOutcome, TestResult
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.evidence import CheckResult

TestsByCommand = dict[str, dict[str, TestResult]]

_MOST_RED_TESTS = 2000


class Stored(BaseModel):
    """The names of a subclass's fields are stored data."""

    model_config = ConfigDict(defer_build=True)


class GradeMark(Stored):
    """A checkpoint that a grade is measured from, with what was red in it."""

    tree: str
    red_tests: list[str] = []
    not_loaded: list[str] = []
    """The files and packages with a failure outside any test."""
    red_commands: list[str] = []
    """Those whose failure no test explains."""
    could_not_run: list[str] = []
    nested_commits: dict[str, str] | None = None
    suspicions: list[str] = []
    """Those that existed already, and so say nothing about later work."""

    @classmethod
    def of(cls, tree: str, checks: Sequence[CheckResult]) -> GradeMark:
        red_tests, not_loaded = _reported_failures(checks)
        return cls(
            tree=tree,
            red_tests=red_tests[:_MOST_RED_TESTS],
            not_loaded=not_loaded,
            red_commands=[check.source for check in checks if not check.passed and not check.failed_tests],
            could_not_run=[check.source for check in checks if why_it_cannot_run(check)],
        )

    @property
    def has_red(self) -> bool:
        return bool(self.red_tests or self.not_loaded or self.red_commands)

    def has_new_failures(self, checks: Sequence[CheckResult]) -> bool:
        now = GradeMark.of(self.tree, checks)
        return bool(now._all_red() - self._all_red())

    def _all_red(self) -> set[str]:
        return {*self.red_tests, *self.not_loaded, *self.red_commands}

    def followed_by(self, tree: str, checks: Sequence[CheckResult], nested_commits: dict[str, str] | None) -> GradeMark:
        """The next mark. What did not run this time, such as the command of an open task, still counts as red."""
        commands_run = {check.source for check in checks}
        tests_run = {id for check in checks if check.results for id in check.results.tests}
        mark = GradeMark.of(tree, checks)
        mark.red_tests += _without(self.red_tests, tests_run)
        mark.red_tests = mark.red_tests[:_MOST_RED_TESTS]
        mark.red_commands += _without(self.red_commands, commands_run)
        mark.could_not_run += _without(self.could_not_run, commands_run)
        mark.nested_commits = nested_commits
        return mark


class CheckBaseline(Stored):
    """The check that the guard holds the agent to."""

    tree: str
    unversioned: dict[str, TreeEntry]
    """The parts of the check that no checkpoint holds."""
    counts: dict[str, int] = {}
    """How many tests each command ran."""
    failing: list[str] = []
    """The commands that failed."""
    tests: TestsByCommand = {}
    """The tests that ran, for each command with results test by test."""
    skipped: TestsByCommand = {}
    test_files: list[str] = []
    with_red_tests: list[str] = []
    """The commands whose failure a test explains."""
    unrun: list[str] = []
    """The commands whose changed checks a run inherits but does not run, so that their questions stay open."""
    ignored_code: list[str] | None = None
    """The code that git ignored. None if there was too much to list."""
    taken_at: float | None = None

    def with_results(self, checks: Sequence[CheckResult]) -> CheckBaseline:
        reports = {check.source: check.results for check in checks if check.results}
        tests = {}
        skipped = {}
        test_files: set[str] = set()
        for command, report in reports.items():
            tests[command] = _without_messages(report.ran)
            skipped[command] = _without_messages(report.having(TestOutcome.SKIPPED))
            test_files |= report.test_files
        measured = {
            "counts": _whole_counts(checks),
            "failing": [check.source for check in checks if not check.passed],
            "tests": tests,
            "skipped": skipped,
            "test_files": sorted(test_files),
            "with_red_tests": [check.source for check in checks if check.failed_tests],
        }
        return self.model_copy(update=measured)

    def with_second_run(self, check: CheckResult) -> CheckBaseline:
        """Adds the tests that only a second run of the command got to."""
        command = check.source
        second = self.with_results([check])
        seen = self.seen(command)

        def extended(first: TestsByCommand, more: TestsByCommand) -> TestsByCommand:
            unseen = {id: test for id, test in more.get(command, {}).items() if id not in seen}
            if not unseen:
                return first
            return first | {command: first.get(command, {}) | unseen}

        counts = dict(self.counts)
        if command in second.counts:
            counts[command] = max(second.counts[command], counts.get(command, 0))
        added = {
            "tests": extended(self.tests, second.tests),
            "skipped": extended(self.skipped, second.skipped),
            "counts": counts,
        }
        return self.model_copy(update=added)

    def seen(self, command: str) -> dict[str, TestResult]:
        """The tests that ran or were skipped."""
        return self.tests.get(command, {}) | self.skipped.get(command, {})

    def passed(self, command: str) -> set[str]:
        return {id for id, test in self.tests.get(command, {}).items() if test.outcome is TestOutcome.PASSED}

    def passed_by_any(self, commands: Iterable[str]) -> set[str]:
        return {id for command in commands for id in self.passed(command)}

    def failed_outside_its_tests(self, command: str) -> bool:
        return command in self.failing and command not in self.with_red_tests


def _reported_failures(checks: Sequence[CheckResult]) -> tuple[list[str], list[str]]:
    """The tests that failed, and the files and packages with an error."""
    tests = []
    errors = []
    for report in (check.results for check in checks if check.results):
        for id in report.failures:
            if id in report.errors:
                errors.append(id)
            else:
                tests.append(id)
    return tests, errors


def _without(items: list[str], unwanted: set[str]) -> list[str]:
    return [item for item in items if item not in unwanted]


def _whole_counts(checks: Sequence[CheckResult]) -> dict[str, int]:
    counts = {check.source: count_of(check) for check in checks}
    return {command: count.ran for command, count in counts.items() if count and count.is_whole}


def _without_messages(tests: dict[str, TestResult]) -> dict[str, TestResult]:
    return {id: TestResult(test.outcome, test.file, test.name) for id, test in tests.items()}
