"""What the runners of one verify command reported, test by test."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class TestOutcome(StrEnum):
    __test__ = False  # pytest would collect it because of its name

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    """Also a test that is marked as to do, or as expected to fail."""


@dataclass(frozen=True, slots=True)
class TestResult:
    __test__ = False  # pytest would collect it because of its name

    outcome: TestOutcome
    file: str = ""
    """Relative to the agent's folder. Empty where the runner does not say."""
    name: str = ""
    """As the source has it: a function's name or a title, without class, suite or parameters."""
    message: str = ""
    """The first line of a failure, with the kind of error."""


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, TestResult] = field(default_factory=dict)
    """By id. An id is the same in every run, and in every copy of the project."""
    errors: Mapping[str, str] = field(default_factory=dict)
    """Failures outside any test, such as in a hook or an import: the message, by the file or the package's folder."""
    known: frozenset[str] = frozenset()
    """The failed tests and the errors that `evidence.known_failures` lists."""
    is_complete: bool = True
    """False if a runner exited before it had reported."""
    test_files: frozenset[str] = frozenset()
    """The files whose tests ran, except product code that has tests or examples inside."""

    @property
    def failures(self) -> list[str]:
        """The tests and errors that are not known to fail."""
        return [id for id in (*self.having(TestOutcome.FAILED), *self.errors) if id not in self.known]

    @property
    def is_green(self) -> bool:
        return self.is_complete and not self.failures

    @property
    def ran(self) -> dict[str, TestResult]:
        return {id: test for id, test in self.tests.items() if test.outcome is not TestOutcome.SKIPPED}

    def having(self, outcome: TestOutcome) -> dict[str, TestResult]:
        return {id: test for id, test in self.tests.items() if test.outcome is outcome}
