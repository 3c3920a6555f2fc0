"""The result of a verify command, as the judges see it."""

from __future__ import annotations

from dataclasses import dataclass

from cw_tui.core.checks.results.per_test import Results
from cw_tui.core.checks.results.summaries import ends_in_failure


@dataclass(frozen=True)
class CheckResult:
    """One run of one verify command."""

    command: str
    """With its secrets masked, like the output."""
    exit_code: int | None
    """None if it timed out."""
    seconds: float = 0.0
    output: str = ""
    cached: bool = False
    """An earlier pass, reused because the tree has not changed."""
    source: str = ""
    """The command as the owner wrote it. It is for running, and never for showing."""
    results: Results | None = None
    """None where no runner has reported test by test."""
    flaky: tuple[str, ...] = ()
    """The tests that failed in an earlier try on the same tree."""

    @property
    def passed(self) -> bool:
        """Both the exit code and what the test runners reported must be green."""
        if self.exit_code != 0:
            return False
        return self.results.is_green if self.results else not ends_in_failure(self.output)

    @property
    def failed_tests(self) -> list[str]:
        """With the files that had a failure outside any test, and without the known failures."""
        return self.results.failures if self.results else []

    @property
    def outcome(self) -> str:
        if self.passed:
            return "passed"
        if self.exit_code is None:
            return "timed out"
        if self.exit_code:
            return f"failed (exit {self.exit_code})"
        if self.results and not self.results.is_complete:
            return "ended before its tests had reported"
        return "had a failing test, although it exited 0"
