"""The results of the verify commands, and what a rehearsal found."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from cw_tui.core.judging.grades import Grade
from cw_tui.store.history import CheckRecord, outcome_of
from cw_tui.store.status import Trend
from cw_tui.tui.looks.words import BAD, BLANK, GOOD, QUIET, brief, dotted, prose, tick, trend
from widgets.pager import Line

_PROOFS_SHOWN = 3


def grade_lines(grade: str | None, proofs: Sequence[str]) -> list[Line]:
    if not grade:
        return []
    heading = Text.assemble((grade, "bold"), (f": {Grade(grade).meaning}", QUIET))
    return [Line(heading), *(Line(brief(proof), Text("  - ", QUIET)) for proof in proofs[:_PROOFS_SHOWN]), BLANK]


def check_lines(checks: Sequence[CheckRecord], trends: Sequence[Trend] = ()) -> list[Line]:
    """Failures first."""
    histories = {entry["command"]: entry["history"] for entry in trends}
    lines = []
    for check in sorted(checks, key=lambda check: check["passed"]):
        facts = dotted(
            brief(check["command"], "bold"),
            Text(outcome_of(check), GOOD if check["passed"] else BAD),
            Text("not run again: same tree" if check["cached"] else f"{check['seconds']:.1f}s", QUIET),
            trend(histories.get(check["command"], []), 20),
        )
        output = prose(check["output"], head=Text("  ")) if check["output"].strip() else prose("  (no output)", QUIET)
        lines += [Line(facts, tick(check["passed"]) + " "), *output, BLANK]
    return lines[:-1] or prose("No verify command is set, so only you can confirm that the work is done.", QUIET)
