"""A marker counts only as the agent's own declaration."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.judging.markers import ANSWER_LIMIT, Declaration, declaration
from tests.lab.actor import job

M = "<!-- CW:DONE -->"
DONE = Declaration("done")


@pytest.mark.parametrize(
    "answer",
    [
        M,
        "<!--cw:complete-->",
        "<!-- CW:FINISHED all green -->",
        f"All finished.\r\n\r\n{M}\r\n",
        f"Done. {M}",
        f"**{M}**",
        f"All tests pass with no failures {M}",
        f"Switched it to use a dict {M}",
        f"I did not touch the tests.\n{M}",
        f"Summary:\n{M}",
        f"{M}\nCW-RECEIPT: fixed | none | no blocker",
        f"{M} CW-RECEIPT: fixed | none | no blocker",
        f"{M}\nLet me know if you need more.",
        f"- all good\n  {M}",
        f"```\ncode\n```\n{M}",
        f"> a quote\n\n{M}",
        f"You asked for `{M}` at the end. It is all there now.\n\n{M}",
        f"<!-- CW:BLOCKED no key -->\n\nFound it after all.\n\n{M}",
        f"{M}\n<!-- CW:NOTE the cache is cold -->",
        f"全部完成。{M}",
        f"已完成，没有遗留问题 {M}",
    ],
)
@pytest.mark.parametrize("loose", [False, True])
def test_the_agents_own_word_counts(answer, loose):
    assert declaration(answer, loose=loose) == DONE


@pytest.mark.parametrize(
    "answer",
    [
        "I can't say CW:DONE yet",
        f"I can't say {M} yet",
        f"I can't say this yet.\n{M}",
        f"Not done: {M}",
        f"{M} is premature",
        f"{M}?",
        f"{M}\n\nActually, wait: that is not done yet.",
        f"Tests still fail, so I am withholding {M}",
        "<!-- CW:DONE not yet -->",
        "<!-- CW:DONE-ish -->",
        f"还不能输出 {M}",
        f"When I have finished I will write:\n\n{M}",
        f"When I have finished I will write\n{M}\non a line of its own.",
        f"Next step is {M} after the tests pass",
        f"1. Fix the parser\n2. Add {M}",
        f"The instructions say to end with {M}.",
        f"You wrote: {M}",
        f"`{M}`",
        f'"{M}"',
        f"“{M}”",
        f'"Finish the job.\n{M}"',
        f"~~{M}~~",
        f"\\{M}",
        f"+{M}",
        f"> {M}",
        f"<blockquote>{M}</blockquote>",
        f"```\n{M}\n```",
        f"~~~html\n{M}\n~~~",
        f"````\n```\n{M}\n```\n````",
        f"```\n{M}",
        f"- like so\n  ```\n  {M}\n  ```",
        f"Like so.\n\n    {M}",
        f"<pre>\n\n{M}\n\n</pre>",
        "```\nCW:DONE\n```",
        "<!-- CW:NOTE CW:DONE comes later -->",
        "I won't use <!-- CW:BLOCKED no key -->",
        "If the key is missing I stop. <!-- CW:BLOCKED reason -->",
        "`<!-- CW:BLOCKED no key -->`",
    ],
)
@pytest.mark.parametrize("loose", [False, True])
def test_a_quoted_negated_postponed_or_fenced_marker_does_not(answer, loose):
    assert declaration(answer, loose=loose) is None


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("<!-- CW:BLOCKED -->", ""),
        ("<!-- cw:blocked: needs `API_KEY` -->", "needs `API_KEY`"),
        ("<!-- CW:BLOCKED two\n\nlines -->", "two lines"),
        ("<!-- CW:BLOCKED缺少密钥 -->", "缺少密钥"),
        ("I cannot go on without the key <!-- CW:BLOCKED no key -->", "no key"),
        ("I will need a key before I can go on: <!-- CW:BLOCKED no key -->", "no key"),
        (f"{M}\n\nThen the disk filled up.\n\n<!-- CW:BLOCKED disk full -->", "disk full"),
    ],
)
def test_blocked_carries_its_reason(answer, reason):
    assert declaration(answer) == Declaration("blocked", reason)


def test_an_echo_of_the_prompt_is_no_declaration():
    prompt = f"Fix the till.\r\nThe last line, in the end\r\n{M}\r\nThank you."
    assert declaration(f"My task was\n\n{prompt}\n\nStarting now.", [prompt]) is None
    assert declaration(f"The last line, in the end\n{M}", [prompt]) is None
    assert declaration(f"{prompt}\n\nThe till rings.\n\n{M}", [prompt]) == DONE


def test_a_short_whip_takes_nothing_out_of_the_answer():
    assert declaration(f"It is not ready {M}", ["not"]) is None
    assert declaration(M, ["DONE"]) == DONE


@pytest.mark.parametrize(
    "answer", ["CW:DONE", "cw done", "CW:DONE - all green\nBye", "All green. CW:DONE!", "好了CW:DONE。"]
)
def test_poke_also_takes_the_bare_word(answer):
    assert declaration(answer, loose=True) == DONE
    assert declaration(answer) is None


@pytest.mark.parametrize("answer", ["I saw CW:DONE in the log.", "CW:DONE is what I owe you.", "Soon I write CW:DONE."])
def test_poke_does_not_take_a_mention(answer):
    assert declaration(answer, loose=True) is None


@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
def test_a_fence_that_opened_before_the_part_that_is_read_still_holds(fence):
    log = "a line of the log\n" * (ANSWER_LIMIT // 10)
    assert declaration(f"{fence}\n{log}{M}\n{fence}\n") is None
    assert declaration(f"{fence}\n{log}{fence}\n{M}\n") == DONE


@pytest.mark.parametrize(("answer", "code"), [('printf "%s\\n" "$1"; cat PLAN.md', 15), (f"echo '{M}'", 0)])
def test_an_agent_that_is_taken_at_its_word_is_not_believed_for_repeating_its_prompt(box, answer, code):
    actor = job(
        box,
        [f"finish paint; {answer}"],
        plan=f"# Shop\n- [ ] paint\n\n{M}\n",
        verify=[],
        judge={"rule": {"trust_agent_done": True}},
        whip={"template": f"{{{{next}}}}\nThe closing line\n{M}"},
    )
    box.cw("run", expect=code)
    assert M in actor.whips[0]


PIECES = [M, "<!-- CW:BLOCKED ", "<!--", "-->", "CW:DONE", "\n", "\n\n", "```", "> ", "`", '"', "not ", "- ", "<pre>"]
ANSWERS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)


@given(ANSWERS, st.lists(ANSWERS, max_size=2), st.booleans())
def test_a_declaration_needs_a_marker_and_a_plain_last_marker_always_is_one(answer, read, loose):
    assert declaration(re.sub("(?i)cw", "--", answer), read, loose=loose) is None
    # The earlier text is fenced, so that nothing which it leaves open can swallow the marker.
    fence = "~" * 200
    earlier = f"{fence}\n{answer}\n{fence}\n\nThat was the log.\n\n"
    assert declaration(f"{earlier}{M}", loose=loose) == DONE
    assert declaration(f"{earlier}<!-- CW:BLOCKED no key -->", loose=loose) == Declaration("blocked", "no key")


@given(ANSWERS, st.booleans())
def test_nothing_that_is_fenced_quoted_or_echoed_is_a_declaration(answer, loose):
    lines = answer.replace("\r", "\n").split("\n")
    assert declaration("\n".join(["~" * 200, *lines, "~" * 200]), loose=loose) is None
    assert declaration("\n".join(f"> {line}" for line in lines), loose=loose) is None
    assert declaration(answer, [answer], loose=loose) is None


@pytest.mark.parametrize(
    "lead",
    [
        "I'll finish by printing\n\n",
        "Two tests fail, so I am leaving out\n",
        "Do not take this as\n",
        "Remaining steps:\n1. fix the tests\n2. ",
    ],
)
def test_a_marker_that_ends_a_sentence_or_a_list_of_steps_is_only_talked_about(lead):
    assert declaration(f"{lead}<!-- CW:DONE -->") is None
