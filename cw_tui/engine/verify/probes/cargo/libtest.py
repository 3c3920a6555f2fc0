"""Reads the text that one of Rust's test programs prints."""

from __future__ import annotations

import re

from ..python.cw_probe.report import FAILED, PASSED, SKIPPED

_BEGINS = re.compile(r"running (\d+) tests?$")
_TEST = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\.(?: (.*))?$")
_ENDS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_OUTPUT_OF = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"thread '(.+?)'.* panicked at ")


class TestProgram:
    """One without the usual harness prints none of this, and so has no tests."""

    def __init__(self) -> None:
        self.outcomes: dict[str, str] = {}
        self.messages: dict[str, str] = {}
        self.has_reported = True
        self.is_quoting = False
        """After the tests comes what the failed ones have printed, which may look like anything."""
        self.last_line = ""
        self._expected_count = 0
        self._open_inner_runs = 0
        """A test may start another test program, whose output does not count."""
        self._summary_names: list[str] = []
        self._is_in_summary = False
        self._quoted_test = ""
        self._panicked_test = ""

    def feed(self, line: str) -> None:
        if line and not line.startswith(("error: ", "note: ", "Caused by", " ")):
            self.last_line = line
        begins = _BEGINS.match(line)
        if self.has_reported:
            if begins:
                self._begin(int(begins[1]))
        elif begins and not self.is_quoting:
            self._open_inner_runs += 1
        elif not self._open_inner_runs:
            self._read_own_line(line)
        elif _ENDS.match(line):
            self._open_inner_runs -= 1

    def _begin(self, count: int) -> None:
        self.has_reported = False
        self._expected_count = count
        self._summary_names = []

    def _read_own_line(self, line: str) -> None:
        ends = _ENDS.match(line)
        if ends and sum(map(int, ends.groups())) == self._expected_count:
            self._end(has_failures=int(ends[2]) > 0)
        elif line in ("failures:", "successes:"):
            self.is_quoting = True
            self._is_in_summary = True
            self._summary_names = []
        elif self._is_in_summary and line.startswith("    "):
            self._summary_names.append(line.strip())
        else:
            self._is_in_summary = False
            self._read_message(line)
            if not self.is_quoting:
                self._read_verdict(line)

    def _end(self, *, has_failures: bool) -> None:
        if has_failures:
            # The list at the end holds even where a test's output has broken up the line with its verdict.
            self.outcomes.update(dict.fromkeys(self._summary_names, FAILED))
        self.has_reported = True
        self.is_quoting = False

    def _read_verdict(self, line: str) -> None:
        test = _TEST.search(line)
        if not test:
            return
        name, verdict = test.groups(default="")
        if verdict.startswith("ignored"):
            self.outcomes[name] = SKIPPED
        elif verdict == "FAILED":
            self.outcomes[name] = FAILED
        else:
            self.outcomes[name] = PASSED

    def _read_message(self, line: str) -> None:
        heading = _OUTPUT_OF.match(line)
        panic = _PANIC.search(line)
        if heading:
            self._quoted_test = heading[1]
        elif panic:
            self._panicked_test = self._quoted_test or panic[1]
        elif self._panicked_test:
            self.messages[self._panicked_test] = f"panicked: {line}"
            self._panicked_test = ""
        elif self._quoted_test and line:
            self.messages.setdefault(self._quoted_test, line)
