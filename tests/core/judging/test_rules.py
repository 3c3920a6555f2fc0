"""The rule judge, row by row."""

import pytest

from cw_tui.core.judging.doubts import Doubt, DoubtKind, Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.rules import RulePolicy, judge_by_rule
from cw_tui.core.judging.verdict import ONLY_CLAIMED, Facts
from cw_tui.core.plan.plan import parse_plan

OPEN, TICKED = parse_plan("- [x] paint\n- [ ] sweep"), parse_plan("- [x] paint")
CRITERIA, EMPTY = parse_plan("## Goal\nOpen the shop.\n## Acceptance\n- It is blue."), parse_plan("Hello.")
GREEN, RED = (CheckResult("make", 0),), (CheckResult("true", 0), CheckResult("make", 2, output="no rule"))
DONE, BLOCKED = declaration("<!-- CW:DONE -->", []), declaration("<!-- CW:BLOCKED no key -->", [])
BENT = Proof((Doubt(DoubtKind.WEAKENED, "test_paint.py was changed", ("test_paint.py",)),))
NEW, NO_COPY = Proof((Doubt(DoubtKind.NEW_BEHAVIOUR, "it is red now"),)), Proof((Doubt(DoubtKind.NO_PROOF, "no copy"),))
ASKED = BENT.doubts[0].asks
CLAIMED, CHECKED, PROVEN = Grade


@pytest.mark.parametrize(
    ("facts", "trusting", "status", "confidence", "words"),
    [
        (Facts(TICKED, GREEN, BLOCKED), False, "blocked", 0.85, "no key"),
        (Facts(TICKED, GREEN, grade=CHECKED, proof=BENT), False, "continue", 0.9, "test_paint.py"),
        (Facts(TICKED, GREEN, grade=CHECKED, proof=BENT, asked=ASKED), False, "needs-human", 0.9, "cw accept"),
        (Facts(OPEN, GREEN, grade=CHECKED, proof=BENT, asked=ASKED), False, "continue", 0.9, "Next: sweep"),
        (Facts(TICKED, GREEN, grade=PROVEN, proof=NEW), False, "needs-human", 0.9, "it is red now"),
        (Facts(OPEN, GREEN, grade=PROVEN, proof=NEW), False, "continue", 0.9, "Waiting for the owner"),
        (Facts(TICKED, GREEN, grade=CHECKED, proof=NO_COPY), False, "needs-human", 0.9, "no copy"),
        (Facts(TICKED, GREEN, grade=CLAIMED), False, "continue", 0.9, "no file has changed"),
        (Facts(TICKED, GREEN, grade=CLAIMED, asked=[ONLY_CLAIMED]), False, "needs-human", 0.9, "cw accept"),
        (Facts(TICKED, GREEN, grade=CHECKED, least_grade=PROVEN), False, "continue", 0.9, "Add a test"),
        (Facts(OPEN, RED, DONE), True, "continue", 0.95, "`make` failed (exit 2)"),
        (Facts(OPEN, GREEN, DONE), True, "continue", 0.9, "Next: sweep"),
        (Facts(TICKED, GREEN, grade=CHECKED), False, "done", 0.97, "ticked"),
        (Facts(TICKED, (), DONE), True, "done", 0.6, "Nothing was verified"),
        (Facts(TICKED, (), DONE), False, "needs-human", 0.45, "no verify command"),
        (Facts(TICKED), True, "needs-human", 0.45, "no verify command"),
        (Facts(EMPTY, GREEN, DONE), False, "needs-human", 0.3, "no tasks"),
        (Facts(CRITERIA, GREEN, DONE, grade=CHECKED), False, "done", 0.92, "declared done"),
        (Facts(CRITERIA, GREEN, grade=PROVEN, self_checks=1), False, "done", 0.7, "asked to check"),
        (Facts(CRITERIA, GREEN, grade=CHECKED), False, "continue", 0.75, "each acceptance criterion"),
        (Facts(CRITERIA, GREEN, grade=CHECKED, self_checks=1), False, "continue", 0.75, "Open the shop."),
        (Facts(CRITERIA, GREEN, grade=CLAIMED), False, "continue", 0.9, "Open the shop."),
        (Facts(CRITERIA, (), DONE), True, "done", 0.55, "Nothing was verified"),
        (Facts(CRITERIA, (), DONE), False, "needs-human", 0.45, "no verify command"),
    ],
)
def test_the_first_rule_that_applies_decides(facts, trusting, status, confidence, words):
    verdict = judge_by_rule(facts, RulePolicy(trust_agent_done=trusting))
    assert (verdict.status, verdict.confidence) == (status, confidence)
    assert words in f"{verdict.reason} {verdict.instruction} {verdict.advice}"


@pytest.mark.parametrize(("said", "end"), [("no key", "no key."), ("no key.", "no key."), ("Which key?", "Which key?")])
def test_the_reason_for_a_block_ends_with_one_mark(said, end):
    facts = Facts(parse_plan("- [ ] paint"), declared=declaration(f"<!-- CW:BLOCKED {said} -->", []))
    assert judge_by_rule(facts, RulePolicy()).reason == f"The agent says that it is blocked: {end}"
