"""A plan of numbered steps with no boxes, as plan modes write them."""

import pytest

from cw_tui.core.plan.contract import Contract, as_agreed, drift
from cw_tui.core.plan.plan import parse_plan

BEFORE = "# Open the shop\n\n## Context\nIt is shut.\n1. The paint peels.\n2. The floor is dirty.\n\n"
AFTER = (
    "\n## Files to modify\n1. door.py\n\n## Verification\n1. Walk in.\n2. Look round.\n\n"
    "## Test Plan\n1. Run it.\n\n## Risks and assumptions\n1. Rain.\n\n## Constraints\n1. No noise.\n"
)
# An @ stands where the agent is told to put its mark.
STEPS = {
    "a list": "## Implementation Steps\n1. @Paint\n   - the door\n   1. twice\n2. @Sweep\n3. @Open\n",
    "a list under any heading": "## The shop floor\n1) @Paint\n2) @Sweep\n3) @Open\n",
    "two lists": "## Outside\n1. @Paint\n\n## Inside\n1. @Sweep\n2. @Open\n",
    "Codex's changes": "## Key Changes\n1. @**Paint**\n\n   In green.\n\n2. @**Sweep**\n3. @**Open**\n",
    "step headings": "## Plan\n### @Step 1: Paint\n1. Buy it.\n### @Step 2: Sweep\n### @Step 3: Open\n",
    "numbered headings": "## Changes\n### @1. Paint\nGreen.\n### @2. Sweep\n### @3. Open\n",
    "a mark after the number": "## Tasks\n### 1. @Paint\n### 2. @Sweep\n### Step 3: @Open\n",
    "phases": "## @Phase 1 - Paint\n### 1.1 Buy it\n## @Phase 2 - Sweep\n## @Phase 3 - Open\n",
    "bold lines": "## Approach\n@**Step 1: Paint**\n- the door\n\n@**Step 2: Sweep**\n@**Step 3: Open**\n",
    "bullets": "## Plan\n- @Step 1: Paint\n- @Step 2: Sweep\n- @Step 3: Open\n",
    "numbered sections": "## 1. Overview\nA shop.\n## 2. Steps\n1. @Paint\n2. @Sweep\n3. @Open\n## 3. Risks\n",
    "files as headings": "## Critical Files to Modify\n### @1. Paint\n### @2. Sweep\n### @3. Open\n",
    "after other lists": "## Design decision: green\n1. Cheap\n## Today\n**Root causes:**\n1. Age\n\nDo this:\n"
    "1. @Paint\n2. @Sweep\n3. @Open\n",
    "Chinese": "## 实施步骤\n### @第一步：Paint\n### @第二步：Sweep\n### @步骤 3：Open\n",
}


def marked(steps, count):
    return parse_plan(BEFORE + steps.replace("@", "[x] ", count).replace("@", "") + AFTER)


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_the_steps_are_the_checklist_from_the_first_mark_to_the_last(steps):
    start = marked(steps, 0)
    assert all(word in task for word, task in zip(("Paint", "Sweep", "Open"), start.open_tasks, strict=True))
    assert "3 numbered steps" in start.start_warnings[0]
    contract = Contract.of(start)
    for count in (1, 2, 3):
        plan = marked(steps, count)
        assert plan.open_tasks == as_agreed(contract, plan).open_tasks == start.open_tasks[count:]
        assert plan.ticked == count
        assert drift(contract, plan) == drift(contract, start)


@pytest.mark.parametrize(
    ("source", "example"),
    [
        ("- [ ] Paint", "`- [x]`"),
        ("1. Paint", "`1. [x] ...`"),
        ("## Step 1: Paint", "`### [x] ...`"),
        ("**Step 1:** Paint", "`[x] Step 1: ...`"),
    ],
)
def test_the_agent_is_told_how_to_mark_this_plan(source, example):
    assert example in parse_plan(source).how_to_tick


@pytest.mark.parametrize(
    "step",
    [
        *("1. ✅ Paint", "1. Paint ✅", "1. Paint (done)", "1. Paint - DONE", "1. Paint ✅ Done", "1. Paint [x]"),
        *("1. Paint ✅ (two coats)", "1. Paint（已完成）", "1. Paint **(done)**"),
    ],
)
def test_a_mark_of_the_agents_own_finishes_a_step(step):
    plan = parse_plan(f"{step}\n2. Sweep\n")
    assert plan.open_tasks == ["Sweep"]
    assert drift(Contract.of(parse_plan("1. Paint\n2. Sweep\n")), plan).weakened == ()


@pytest.mark.parametrize("heading", ["✅ Step 1: Paint", "Step 1: ✅ Paint", "Step 1: Paint ✅"])
def test_so_it_does_on_a_heading(heading):
    tasks = parse_plan(f"### {heading}\n### Step 2: Sweep\n").tasks
    assert [(task.text, task.done) for task in tasks] == [("Step 1: Paint", True), ("Step 2: Sweep", False)]


@pytest.mark.parametrize("step", ["Show a ✅", "Put ✅ on paid orders", "Mark the order done", "Paint (not done)"])
def test_a_step_that_only_speaks_of_a_mark_is_open(step):
    assert parse_plan(f"1. {step}").open_tasks == [step]


@pytest.mark.parametrize("box", ["- [ ]", "- [x]"])
def test_a_plan_with_boxes_keeps_its_numbers_as_text(box):
    plan = parse_plan(f"## Phase 1 ✅\n{box} Paint\n## Phase 2\n{box} Sweep\n## Steps\n1. Go left\n2. Go right\n")
    assert [task.text for task in plan.tasks] == ["Paint", "Sweep"]
    assert plan.notices == []


def test_numbered_boxes_do_not_turn_another_list_into_steps_when_they_are_ticked():
    source = "# Shop\n1. [ ] Paint\n2. [ ] Sweep\n## The way there\n1. Go left\n2. Go right\n"
    contract = Contract.of(parse_plan(source))
    assert contract.tasks == ["Paint", "Sweep"]
    assert as_agreed(contract, parse_plan(source.replace("[ ]", "[x]"))).open_tasks == []


@pytest.mark.parametrize("added", ["- [x] Tidy up", "## Next steps\n1. [x] Tidy up", "## Step 1: Tidy up ✅"])
def test_what_the_agent_adds_does_not_end_the_steps(added):
    source = "# Shop\n1. Paint\n2. Sweep\n\n"
    contract, plan = Contract.of(parse_plan(source)), parse_plan(source + added)
    assert as_agreed(contract, plan).open_tasks == ["Paint", "Sweep"]
    assert drift(contract, plan).weakened == ()


def test_a_step_that_is_added_is_open_and_one_that_is_removed_is_missed():
    contract, plan = Contract.of(parse_plan("1. Paint\n2. Sweep\n")), parse_plan("1. [x] Paint\n2. Open\n")
    assert as_agreed(contract, plan).open_tasks == ["Open"]
    assert drift(contract, plan).weakened == ('The task "Sweep" was removed or reworded',)


def test_beside_acceptance_items_only_plain_steps_count():
    source = "# Shop\n## Goal\n1. Sell tea.\n## {}\n1. Paint\n## Acceptance\n1. The till works.\n"
    assert parse_plan(source.format("Colours")).tasks == ()
    assert parse_plan(source.format("Steps")).open_tasks == ["Paint"]
