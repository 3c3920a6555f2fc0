"""The text of a whip."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.config.settings import WhipSettings
from cw_tui.core.evidence import CheckResult
from cw_tui.core.markers import declaration
from cw_tui.core.plan import parse_plan
from cw_tui.core.rules import DECLARE_DONE
from cw_tui.core.verdict import Facts, Status, Verdict
from cw_tui.core.whip import RECEIPT, SAFETY, STYLES, briefing, compose
from cw_tui.engine.examiner import manner_of

FACTS = Facts(parse_plan("# Shop\n- [x] paint\n- [ ] sweep"), (CheckResult("make", 2),), changed_files=3)
VERDICT = Verdict(Status.CONTINUE, "It is red.", 0.95, "Sweep the floor.")


def whip(verdict=VERDICT, brief="", **settings):
    return compose(verdict, FACTS, 4, manner_of(WhipSettings(**settings)), brief)


@pytest.mark.parametrize("style", STYLES)
def test_its_parts_come_in_order(style):
    opening, closing = STYLES[style]
    context = "Round 4. Tasks: 1/2. Checks: `make` failed (exit 2). 3 files changed. Verdict: It is red."
    lines = [f"[Cyber Overseer] {opening}", "Sweep the floor.", context, closing, SAFETY, RECEIPT]
    assert whip(style=style).split("\n") == lines


def test_context_and_receipt_can_be_left_out():
    text = whip(include_context=False, require_receipt=False, prefix="[boss]")
    assert text.startswith("[boss] ") and text.endswith(SAFETY) and "Round" not in text


def test_a_template_replaces_everything_and_is_filled_once():
    template = "{{plan}}|{{ remaining }}|{{reason}}|{{round}}|{{next}}|{{style}}|{{unknown}}"
    text = whip(replace(VERDICT, instruction="Keep {{round}}"), template=template)
    assert text == "Shop|sweep|It is red.|4|Keep {{round}}|strict|"


@given(st.integers(500, 3000), st.integers(0, 5000), st.integers(0, 5000), st.integers(0, 1000))
def test_a_long_whip_keeps_its_instruction_the_safety_clause_and_the_receipt(limit, instruction, output, brief):
    verdict = replace(VERDICT, instruction="Sweep the floor." + "i" * instruction, output="o" * output)
    text = whip(verdict, "b" * brief, max_chars=limit)
    assert len(text) <= limit and "Sweep the floor." in text and text.endswith(f"{SAFETY}\n{RECEIPT}")


def test_the_spelling_that_a_whip_asks_for_is_accepted_and_its_echo_is_not():
    text = whip(replace(VERDICT, instruction=DECLARE_DONE), briefing(FACTS.plan, "PLAN.md", ["make"]))
    assert declaration(text, [text]) is None
    assert declaration("Finished.\n<!-- CW:DONE -->", [text]).kind == "done"
