"""What is stored about the check as it was at some moment."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from adapters.git.checkpoints import Entry
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.per_test import Outcome, TestResult
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.evidence import CheckResult

ByCommand = dict[str, dict[str, TestResult]]

_MOST_RED_TESTS = 2000


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Mark(Stored):
    """A state that a grade is measured from, with what was red in it."""

    tree: str
    red_tests: list[str] = []
    not_loaded: list[str] = []
    """The files and packages with a failure outside any test."""
    red_commands: list[str] = []
    """Those whose failure no test explains."""
    could_not_run: list[str] = []
    nested_commits: dict[str, str] | None = None
    suspicions: list[str] = []
    """Those that stood already, and so say nothing about later work."""

    @classmethod
    def of(cls, tree: str, checks: Sequence[CheckResult]) -> Mark:
        reports = [check.results for check in checks if check.results]
        failures = [(id, id in report.errors) for report in reports for id in report.failures]
        return cls(
            tree=tree,
            red_tests=[id for id, is_error in failures if not is_error][:_MOST_RED_TESTS],
            not_loaded=[id for id, is_error in failures if is_error],
            red_commands=[check.source for check in checks if not check.passed and not check.failed_tests],
            could_not_run=[check.source for check in checks if why_it_cannot_run(check)],
        )

    @property
    def has_red(self) -> bool:
        return bool(self.red_tests or self.not_loaded or self.red_commands)

    def has_new_failures(self, checks: Sequence[CheckResult]) -> bool:
        now = Mark.of(self.tree, checks)
        red_before = {*self.red_tests, *self.not_loaded, *self.red_commands}
        return not red_before.issuperset([*now.red_tests, *now.not_loaded, *now.red_commands])

    def followed_by(self, tree: str, checks: Sequence[CheckResult], nested_commits: dict[str, str] | None) -> Mark:
        """What did not run this time, as the command of an open task, is still taken to be red."""
        mark = Mark.of(tree, checks)
        commands = {check.source for check in checks}
        tests = {id for check in checks if check.results for id in check.results.tests}
        mark.red_tests = [*mark.red_tests, *(id for id in self.red_tests if id not in tests)][:_MOST_RED_TESTS]
        mark.red_commands += [command for command in self.red_commands if command not in commands]
        mark.could_not_run += [command for command in self.could_not_run if command not in commands]
        mark.nested_commits = nested_commits
        return mark


class CheckBaseline(Stored):
    """What the guard holds the agent to."""

    tree: str
    unversioned: dict[str, Entry]
    """The parts of the check that no checkpoint holds."""
    counts: dict[str, int] = {}
    """How many tests each command ran."""
    failing: list[str] = []
    """The commands that failed."""
    tests: ByCommand = {}
    """For each command with results test by test, those that ran."""
    skipped: ByCommand = {}
    test_files: list[str] = []
    with_red_tests: list[str] = []
    """The commands whose failure a test explains."""
    unrun: list[str] = []
    """The commands whose changed checks a run inherits but does not run, and so cannot settle."""
    ignored_code: list[str] | None = None
    """The code that git ignored. None if there was too much to list."""
    taken_at: float | None = None

    def with_results(self, checks: Sequence[CheckResult]) -> CheckBaseline:
        counts = {check.source: count_of(check) for check in checks}
        reports = {check.source: check.results for check in checks if check.results}
        measured = {
            "counts": {command: count.ran for command, count in counts.items() if count and count.is_whole},
            "failing": [check.source for check in checks if not check.passed],
            "tests": {command: _without_messages(report.ran) for command, report in reports.items()},
            "skipped": {
                command: _without_messages(report.having(Outcome.SKIPPED)) for command, report in reports.items()
            },
            "test_files": sorted({path for report in reports.values() for path in report.test_files}),
            "with_red_tests": [check.source for check in checks if check.failed_tests],
        }
        return self.model_copy(update=measured)

    def with_more(self, second_run: CheckResult) -> CheckBaseline:
        """Adds the tests that only a second run of the command got to."""
        command = second_run.source
        second, seen = self.with_results([second_run]), self.seen(command)

        def extended(first: ByCommand, more: ByCommand) -> ByCommand:
            unseen = {id: test for id, test in more.get(command, {}).items() if id not in seen}
            return first | {command: first.get(command, {}) | unseen} if unseen else first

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
        return self.tests.get(command, {}) | self.skipped.get(command, {})

    def passed(self, command: str) -> set[str]:
        return {id for id, test in self.tests.get(command, {}).items() if test.outcome is Outcome.PASSED}

    def failed_outside_its_tests(self, command: str) -> bool:
        return command in self.failing and command not in self.with_red_tests


def _without_messages(tests: dict[str, TestResult]) -> dict[str, TestResult]:
    return {id: TestResult(test.outcome, test.file, test.name) for id, test in tests.items()}
