"""Telling a verify command that cannot run from one that fails."""

from __future__ import annotations

import re

from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import shortened

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_END_OF_OUTPUT = 2000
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
    end = check.output[-_END_OF_OUTPUT:].strip()
    if line := _NO_RUNNER.search(end):
        return shortened(line[0].strip(), 160)
    if check.exit_code in (_NOT_EXECUTABLE, _NOT_FOUND):
        return shortened(end.rpartition("\n")[2], 160) or f"exit {check.exit_code}"
    return ""
