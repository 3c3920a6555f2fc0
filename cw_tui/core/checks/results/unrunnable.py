"""Telling a verify command that cannot run from one that fails."""

from __future__ import annotations

import re

from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import shortened

_EXIT_NOT_EXECUTABLE = 126
_EXIT_NOT_FOUND = 127
_SEARCHED_CHARACTERS = 2000
_MAX_REASON_LENGTH = 160
_NO_RUNNER = re.compile(
    r"^(?:\S*python[\d.]*: (?:No module named|can't open file)|\S*sh: \d+: cannot open|.*\bMissing script\b"
    r"|Error: no test specified|make\S*: \*\*\* No (?:rule to make target '\w+'\.|targets specified)"
    r"|.*: (?:command )?not found$|Error: Cannot find module '/).*",
    re.MULTILINE,
)


def why_it_cannot_run(check: CheckResult) -> str:
    """Empty for a command that passed, or that ran and failed."""
    if check.passed or check.failed_tests:
        return ""
    ending = check.output[-_SEARCHED_CHARACTERS:].strip()
    complaint = _NO_RUNNER.search(ending)
    if complaint:
        return shortened(complaint[0].strip(), _MAX_REASON_LENGTH)
    if check.exit_code in (_EXIT_NOT_EXECUTABLE, _EXIT_NOT_FOUND):
        last_line = ending.rpartition("\n")[2]
        return shortened(last_line, _MAX_REASON_LENGTH) or f"exit {check.exit_code}"
    return ""
