"""A round's evidence: its grade, the results of the verify commands, and the test guard's questions."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from cw_tui.core.judging.grades import Grade
from cw_tui.store.history import CheckRecord, outcome_of
from cw_tui.store.status import Trend
from cw_tui.tui.render import styled
from cw_tui.tui.render.diff import diff_lines
from cw_tui.tui.render.styled import BAD, BLANK, GOOD, QUIET, inline, prose
from widgets.pager import Line

PROOFS_SHOWN = 3
RESULTS_SHOWN = 20


def grade_lines(grade: str | None, proofs: Sequence[str], most: int = PROOFS_SHOWN) -> list[Line]:
    if not grade:
        return []
    heading = Line(Text.assemble((grade, "bold"), (f": {Grade(grade).meaning}", QUIET)))
    proof_lines = [Line(inline(proof), Text("  - ", QUIET)) for proof in proofs[:most]]
    if len(proofs) > most:
        proof_lines += prose(f"    and {len(proofs) - most} more", QUIET)
    return [heading, *proof_lines, BLANK]


def question_lines(questions: Sequence[str], diff: str) -> list[Line]:
    lines = styled.warnings(questions)
    if diff:
        lines += [BLANK, *diff_lines(diff)]
    return lines


def check_lines(checks: Sequence[CheckRecord], trends: Sequence[Trend] = ()) -> list[Line]:
    if not checks:
        return prose("No verify command is set, so only you can confirm that the work is done.", QUIET)
    histories = {trend["command"]: trend["history"] for trend in trends}
    failures_first = sorted(checks, key=lambda check: check["passed"])
    return styled.with_blank_lines_between(
        _one_check(check, histories.get(check["command"], [])) for check in failures_first
    )


def _one_check(check: CheckRecord, history: Sequence[bool]) -> list[Line]:
    duration = "not run again: same tree" if check["cached"] else f"{check['seconds']:.1f}s"
    facts = styled.dotted(
        inline(check["command"], "bold"),
        Text(outcome_of(check), GOOD if check["passed"] else BAD),
        styled.tests_passing(check),
        Text(duration, QUIET),
        styled.result_marks(history, RESULTS_SHOWN),
    )
    title = Line(facts, styled.result_mark(check["passed"]) + " ")
    if not check["output"].strip():
        return [title, *prose("  (no output)", QUIET)]
    return [title, *prose(check["output"], prefix=Text("  "))]
