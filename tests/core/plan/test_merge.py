import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.plan.merge import merge_plans

ORIGINAL = "- [ ] paint the door\n- [ ] sweep the floor\n"


@pytest.mark.parametrize(
    ("owners", "agents", "merged"),
    [
        (
            "- [ ] paint the doors\n- [ ] sweep the floor\n",
            "- [x] paint the door\n- [x] sweep the floor (twice)\n",
            "- [x] paint the doors\n- [x] sweep the floor (twice)\n",
        ),
        (
            "- [ ] lock up\n- [ ] paint the doors\n- [ ] sweep the floor\n",
            "- [x] paint the door\n- [ ] sweep the floor\n- [ ] dust\n",
            "- [ ] lock up\n- [x] paint the doors\n- [ ] sweep the floor\n- [ ] dust\n",
        ),
        (
            "- [ ] order new stock\n- [ ] sweep the floor\n",
            "- [x] paint the door\r\n- [ ] sweep the floor\r\n",
            "- [ ] order new stock\n- [ ] sweep the floor\n",
        ),
        (
            "- [ ] paint the doors\n- [ ] sweep the floor\n",
            "- [ ] paint the door\n",
            "- [ ] paint the doors\n",
        ),
    ],
    ids=["an edit beside a tick", "new lines", "another task gets no tick", "the agent's deletion stays in sight"],
)
def test_both_sides_changes_stand(owners, agents, merged):
    assert merge_plans(ORIGINAL, owners, agents) == (merged, [])


@pytest.mark.parametrize(
    ("written", "marked"),
    [
        ("- [ ] ", "- [-] "),
        ("- [-] ", "- [x] "),
        ("- [] ", "- [✓] "),
        ("-[ ]", "-[x]"),
        ("- [ ]* ", "- [x]* "),
        ("1. ", "1. [x] "),
        ("### ", "### [x] "),
        ("### 1. ", "### 1. [x] "),
    ],
)
def test_the_agents_mark_stays_on_a_line_that_the_owner_edits(written, marked):
    merged = merge_plans(f"{written}paint the door\n", f"{written}paint the doors\n", f"{marked}paint the door\n")
    assert merged == (f"{marked}paint the doors\n", [])


def test_where_both_reworded_a_line_the_owner_wins_and_is_told():
    owners, agents = ORIGINAL.replace("door", "doors"), ORIGINAL.replace("door", "door (skipped)")
    assert merge_plans(ORIGINAL, owners, agents) == (owners, ["- [ ] paint the door"])


LINES = st.sampled_from(["", "# Shop", "- [ ] paint", "- [x] paint", "- [ ] paints", "1. [ ] sweep"])
PLANS = st.lists(LINES, max_size=8).map(lambda lines: "".join(f"{line}\n" for line in lines))


@given(PLANS, PLANS)
def test_a_side_that_changed_nothing_takes_nothing_away(original, changed):
    assert merge_plans(original, original, changed).text == merge_plans(original, changed, original).text == changed
