"""The results of the verify commands, and what a rehearsal found."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from cw_tui.store.history import CheckRecord
from cw_tui.store.status import Trend
from cw_tui.tui.looks.words import BAD, BLANK, GOOD, QUIET, brief, dotted, prose, tick, trend
from widgets.pager import Line


def check_lines(checks: Sequence[CheckRecord], trends: Sequence[Trend] = ()) -> list[Line]:
    """Failures first."""
    histories = {entry["command"]: entry["history"] for entry in trends}
    lines = []
    for check in sorted(checks, key=lambda check: check["passed"]):
        failure = "timed out" if check["timed_out"] else f"exit {check['exit_code']}"
        facts = dotted(
            brief(check["command"], "bold"),
            Text("passed", GOOD) if check["passed"] else Text(failure, BAD),
            Text("not run again: same tree" if check["cached"] else f"{check['seconds']:.1f}s", QUIET),
            trend(histories.get(check["command"], []), 20),
        )
        output = prose(check["output"], head=Text("  ")) if check["output"].strip() else prose("  (no output)", QUIET)
        lines += [Line(facts, tick(check["passed"]) + " "), *output, BLANK]
    return lines[:-1] or prose("No verify command is set, so only you can confirm that the work is done.", QUIET)
