"""The text that one of Rust's test programs prints."""

from __future__ import annotations

import re

from .report import FAILED, PASSED, SKIPPED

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
        self._expected = 0
        self._inner_runs = 0
        self._listed: list[str] = []
        self._is_listing = False
        self._quoted = ""
        self._panicked = ""

    def take(self, line: str) -> None:
        if line and not line.startswith(("error: ", "note: ", "Caused by", " ")):
            self.last_line = line
        begins = _BEGINS.match(line)
        if self.has_reported:
            if begins:
                self.has_reported, self._expected, self._listed = False, int(begins[1]), []
        elif begins and not self.is_quoting:
            self._inner_runs += 1
        elif self._inner_runs:
            self._inner_runs -= _ENDS.match(line) is not None
        else:
            self._take_own(line)

    def _take_own(self, line: str) -> None:
        ends = _ENDS.match(line)
        if ends and sum(map(int, ends.groups())) == self._expected:
            # The list at the end holds even where a test's output has broken up the line with its verdict.
            self.outcomes.update(dict.fromkeys(self._listed if int(ends[2]) else (), FAILED))
            self.has_reported, self.is_quoting = True, False
        elif line in ("failures:", "successes:"):
            self.is_quoting = self._is_listing = True
            self._listed = []
        elif self._is_listing and line.startswith("    "):
            self._listed.append(line.strip())
        else:
            self._is_listing = False
            self._take_message(line)
            if not self.is_quoting:
                self._take_verdict(line)

    def _take_verdict(self, line: str) -> None:
        test = _TEST.search(line)
        if not test:
            return
        verdict = test[2] or ""
        outcome = FAILED if verdict == "FAILED" else PASSED
        self.outcomes[test[1]] = SKIPPED if verdict.startswith("ignored") else outcome

    def _take_message(self, line: str) -> None:
        heading, panic = _OUTPUT_OF.match(line), _PANIC.search(line)
        if heading:
            self._quoted = heading[1]
        elif panic:
            self._panicked = self._quoted or panic[1]
        elif self._panicked:
            self.messages[self._panicked], self._panicked = f"panicked: {line}", ""
        elif self._quoted and line:
            self.messages.setdefault(self._quoted, line)
