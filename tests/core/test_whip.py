"""The text of a whip."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.config.settings import WhipSettings
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.rules import DECLARE_DONE
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.whip import RECEIPT, SAFETY, STYLES, Briefing, compose, job_description
from cw_tui.engine.round.whips import manner_of

FACTS = Facts(parse_plan("# Shop\n- [x] paint\n- [ ] sweep"), (CheckResult("make", 2),), changed_files=3)
VERDICT = Verdict(VerdictStatus.CONTINUE, "It is red.", 0.95, "Sweep the floor.")


def whip(verdict=VERDICT, brief="", commands=(), **settings):
    return compose(verdict, FACTS, 4, manner_of(WhipSettings(**settings)), Briefing(brief, commands))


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


@given(st.integers(550, 3000), st.integers(0, 5000), st.integers(0, 5000), st.integers(0, 1000))
def test_a_long_whip_keeps_its_instruction_the_safety_clause_and_the_receipt(limit, instruction, output, brief):
    verdict = replace(VERDICT, instruction="Sweep the floor." + "i" * instruction, output="o" * output)
    text = whip(verdict, "b" * brief, max_chars=limit)
    assert len(text) <= limit and "Sweep the floor." in text and text.endswith(f"{SAFETY}\n{RECEIPT}")


@given(st.integers(700, 3000), st.integers(1, 4000))
def test_a_command_is_given_whole_or_not_at_all(limit, length):
    text = whip(replace(VERDICT, output="o" * 2000), commands=["§" * length], max_chars=limit)
    assert len(text) <= limit and text.count("§") == (0 if "too long" in text else length)
    assert length > limit - 450 or "§" in text


def test_the_spelling_that_a_whip_asks_for_is_accepted_and_its_echo_is_not():
    text = whip(replace(VERDICT, instruction=DECLARE_DONE), job_description(FACTS.plan, "PLAN.md"))
    assert declaration(text, [text]) is None
    assert declaration("Finished.\n<!-- CW:DONE -->", [text]).kind == "done"
