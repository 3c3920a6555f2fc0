"""The rule judge, row by row."""

import pytest

from cw_tui.core.evidence import CheckResult, Proof
from cw_tui.core.markers import declaration
from cw_tui.core.plan import parse_plan
from cw_tui.core.rules import Policy, judge_by_rule
from cw_tui.core.verdict import WEAKENED_CHECK, Facts

OPEN, TICKED = parse_plan("- [x] paint\n- [ ] sweep"), parse_plan("- [x] paint")
CRITERIA, EMPTY = parse_plan("## Goal\nOpen the shop.\n## Acceptance\n- It is blue."), parse_plan("Hello.")
GREEN, RED = (CheckResult("make", 0),), (CheckResult("true", 0), CheckResult("make", 2, output="no rule"))
DONE, BLOCKED = declaration("<!-- CW:DONE -->", []), declaration("<!-- CW:BLOCKED no key -->", [])
BENT = Proof(("test_paint.py was changed",))


@pytest.mark.parametrize(
    ("facts", "trusting", "status", "confidence", "words"),
    [
        (Facts(TICKED, GREEN, BLOCKED), False, "blocked", 0.85, "no key"),
        (Facts(TICKED, GREEN, proof=BENT, asked=[WEAKENED_CHECK]), False, "needs-human", 0.9, "cw accept"),
        (Facts(TICKED, GREEN, proof=Proof(fault="it is red anyway")), False, "needs-human", 0.9, "cannot prove"),
        (Facts(TICKED, GREEN, proof=BENT), False, "continue", 0.9, "test_paint.py"),
        (Facts(OPEN, RED, DONE), True, "continue", 0.95, "`make` failed (exit 2)"),
        (Facts(OPEN, GREEN, DONE), True, "continue", 0.9, "Next: sweep"),
        (Facts(TICKED, GREEN), False, "done", 0.97, "ticked"),
        (Facts(TICKED, (), DONE), True, "done", 0.6, "Nothing was verified"),
        (Facts(TICKED, (), DONE), False, "needs-human", 0.45, "no verify command"),
        (Facts(TICKED), True, "needs-human", 0.45, "no verify command"),
        (Facts(EMPTY, GREEN, DONE), False, "needs-human", 0.3, "no tasks"),
        (Facts(CRITERIA, GREEN, DONE), False, "done", 0.92, "declared done"),
        (Facts(CRITERIA, GREEN, self_checks=1), False, "done", 0.7, "asked to check"),
        (Facts(CRITERIA, GREEN), False, "continue", 0.75, "each acceptance criterion"),
        (Facts(CRITERIA, GREEN, DONE, green_at_start=True), False, "continue", 0.9, "Open the shop."),
        (Facts(CRITERIA, GREEN, DONE, green_at_start=True, changed_files=1), False, "done", 0.92, "declared done"),
        (Facts(CRITERIA, (), DONE), True, "done", 0.55, "Nothing was verified"),
        (Facts(CRITERIA, (), DONE), False, "needs-human", 0.45, "no verify command"),
    ],
)
def test_the_first_rule_that_applies_decides(facts, trusting, status, confidence, words):
    verdict = judge_by_rule(facts, Policy(trust_agent_done=trusting))
    assert (verdict.status, verdict.confidence) == (status, confidence)
    assert words in f"{verdict.reason} {verdict.instruction} {verdict.advice}"
