"""What the events of `go test -json` say about one package and its tests."""

from __future__ import annotations

import re
from typing import Any

from ..python.cw_probe.report import FAILED, PASSED, SKIPPED, RunnerReport

OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) ")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
# A test program prints one of these as it ends.
_LAST_LINES = ("PASS\n", "FAIL\n")


class _GoTest:
    def __init__(self, name: str) -> None:
        self.name = name
        self.function = name.partition("/")[0]
        self.outcome: str | None = None
        self.lines: list[str] = []

    @property
    def message(self) -> str:
        """The panic, or else the first line that the test has printed."""
        printed = [line.strip() for line in self.lines if line.strip() and not _VERDICT.search(line)]
        for line in printed:
            if line.startswith("panic: "):
                return line
        return printed[0] if printed else ""


class GoPackage:
    def __init__(self, path: str) -> None:
        self.path = path
        self.folder = ""
        self.files: dict[str, str] = {}
        """The file of each test function."""
        self.tests: dict[str, _GoTest] = {}
        self.lines: list[str] = []
        self.outcome: str | None = None
        self.has_reported = False
        """Whether the test program ran to its end."""
        self.is_built = True

    def add_event(self, event: dict[str, Any]) -> None:
        name = event.get("Test")
        test = self.tests.setdefault(name, _GoTest(name)) if name else None
        self._add_output(event.get("Output", ""), test)
        outcome = OUTCOMES.get(event["Action"])
        if outcome is None:
            return
        if test is None:
            self.outcome = outcome
            self._fill_in_missing_outcomes()
        elif test.outcome != FAILED:  # with -count, a test that has failed runs again
            test.outcome = outcome

    def _add_output(self, text: str, test: _GoTest | None) -> None:
        if text in _LAST_LINES:
            self.has_reported = True
        if NOT_BUILT.match(text):
            self.is_built = False
        if text and not _PROGRESS.match(text):
            lines = test.lines if test else self.lines
            lines.append(text)

    def _fill_in_missing_outcomes(self) -> None:
        """Before Go 1.20, a verdict after output without a line end is missed. A crash prints none."""
        without_outcome = [test for test in self.tests.values() if test.outcome is None]
        if not without_outcome:
            return
        lines = list(self.lines)
        for test in self.tests.values():
            lines += test.lines
        verdicts = {name: OUTCOMES[word.lower()] for word, name in _VERDICT.findall("".join(lines))}
        default = FAILED if self.outcome == FAILED else PASSED
        for test in without_outcome:
            test.outcome = verdicts.get(test.name, default)

    def brief_text(self, *, was_named: bool) -> str:
        """What `go test` prints without -v. Of a package that was named to it and passes, that is only one line."""
        if self.outcome != FAILED:
            return "".join(self.lines[-1:] if was_named else self.lines)
        lines = []
        for test in self.tests.values():
            if test.outcome == FAILED:
                verdict_first = sorted(test.lines, key=lambda line: not _VERDICT.search(line))
                lines += verdict_first
        return "".join(lines + self.lines)

    def add_to(self, report: RunnerReport, compiler_errors: dict[str, str]) -> None:
        tests = self._own_tests()
        failed = [test for test in tests if test.outcome == FAILED]
        for test in reversed(tests):  # subtests first
            failed_subtests = [other for other in failed if other.name.startswith(f"{test.name}/")]
            self._report_test(report, test, failed_subtests)
        if self.outcome == FAILED and not failed:
            self._report_error(report, compiler_errors)
        if self._has_exited_early(has_run_tests=bool(tests)):
            report.is_complete = False

    def _own_tests(self) -> list[_GoTest]:
        """What an inner `go test` prints can look like tests of this package."""
        if not self.files:
            return list(self.tests.values())
        return [test for test in self.tests.values() if test.function in self.files]

    def _report_test(self, report: RunnerReport, test: _GoTest, failed_subtests: list[_GoTest]) -> None:
        file = report.request.relative(self.files[test.function]) if self.files else ""
        message = _failure_message(test, failed_subtests)
        id = report.add_test(self._id_of(test), test.outcome or FAILED, file, test.function, message)
        fails_only_by_subtests = bool(failed_subtests) and not test.message
        if fails_only_by_subtests and all(self._id_of(subtest) in report.known for subtest in failed_subtests):
            report.known.add(id)
        if file:
            report.test_files.add(file)

    def _report_error(self, report: RunnerReport, compiler_errors: dict[str, str]) -> None:
        place = report.request.relative(self.folder) if self.folder else ""
        printed = self.lines if self.is_built else [*compiler_errors.values(), *self.lines]
        first_line = next((line for line in printed if line not in _LAST_LINES), "")
        report.add_error(place, compiler_errors.get(self.path, first_line))
        if report.request.is_known(f"{self.path}::"):
            report.known.add(place)

    def _has_exited_early(self, *, has_run_tests: bool) -> bool:
        if self.outcome is None:
            return True
        if self.outcome != PASSED or not self.files or self.has_reported:
            return False
        is_skipped_by_main = "TestMain" in self.files and not has_run_tests
        return not is_skipped_by_main

    def _id_of(self, test: _GoTest) -> str:
        return f"{self.path}::{test.name}"


def _failure_message(test: _GoTest, failed_subtests: list[_GoTest]) -> str:
    if test.outcome != FAILED:
        return ""
    if failed_subtests and not test.message:
        return failed_subtests[0].message
    return test.message
