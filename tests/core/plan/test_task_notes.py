"""What an agent writes beside a task: its command, a note, a new number."""

import pytest
from pydantic import TypeAdapter

from cw_tui.core.plan.contract import Contract, added_by_edit, as_agreed, drift, dropped_by_edit
from cw_tui.core.plan.plan import parse_plan

WITH_COMMAND = "- [ ] Paint\n  verify: `make paint`\n- [ ] Sweep\n"


def contract_of(text):
    return Contract.of(parse_plan(text))


def stored_by_the_release(**parts):
    return TypeAdapter(Contract).validate_python({"objective": [], "acceptance": [], "forbidden": [], **parts})


def weakened(contract, text):
    return drift(contract, parse_plan(text), with_commands=True).weakened


def after_editor(before, after, agreed=None):
    edit = contract_of(agreed or before), parse_plan(before), parse_plan(after)
    return edit[0] - dropped_by_edit(*edit) + added_by_edit(*edit)


@pytest.mark.parametrize(
    "source",
    [
        "- [ ] Paint\n  verify: `make paint`",
        "- [ ] Paint\r\n\r\n  Verify: `make paint`.",
        "- [ ] Paint\n  - VERIFY: ``make paint``",
        "- [ ] Paint\n  - green\n  - **Verify:** `make paint` ✅",
        "- [ ] Paint\n  **verify**: `` make paint ``",
        "1. Paint\n   verify: `make paint`",
        "### [ ] Paint\nverify: `make paint`",
    ],
)
def test_a_task_has_the_command_below_it(source):
    assert [(task.text, task.command) for task in parse_plan(source).tasks] == [("Paint", "make paint")]


@pytest.mark.parametrize(
    "below",
    [
        "  verify: the door is green",
        "  verify: `grep red door` finds nothing",
        "  <!-- verify: `make` -->",
        "  ```\n  verify: `make`\n  ```",
        "  - [ ] The door\n    verify: `make`",
        "\nverify: `make`",
    ],
)
def test_other_lines_give_it_no_command(below):
    assert parse_plan(f"- [ ] Paint\n{below}\n").tasks[0].command == ""


def test_a_command_is_masked():
    plan = parse_plan(WITH_COMMAND).masked(lambda text: text.replace("make", "***"))
    assert plan.tasks[0].command == "*** paint"


def test_only_the_agreed_command_of_a_finished_task_is_due():
    contract = contract_of(WITH_COMMAND)
    assert contract.commands_due(parse_plan(WITH_COMMAND)) == {}
    assert contract.commands_due(parse_plan("- [x] Paint (skipped)\n  verify: `make paint`\n")) == {}
    plan = parse_plan("- [x] 2. Paint (green)\n  verify: `true`\n- [x] Sweep\n  verify: `rm x`\n")
    assert contract.commands_due(plan) == {"2. Paint (green)": "make paint"}


def test_tasks_with_the_same_words_keep_all_their_commands():
    source = "- [x] Test\n  verify: `cd a; make`\n  verify: `make b`\n- [{}] Test\n  verify: `make c`\n"
    contract = contract_of(source.format(" "))
    assert contract.commands_due(parse_plan(source.format(" "))) == {}
    assert contract.commands_due(parse_plan(source.format("x"))) == {"Test": "(cd a; make) && (make b) && (make c)"}
    assert weakened(contract, source.format("x")) == ()
    assert weakened(contract, source.format("x").replace("make b", "true"))


def test_a_changed_command_is_a_weakening_where_commands_count():
    contract = contract_of(WITH_COMMAND)
    for changed in (WITH_COMMAND.replace("make paint", "true"), "- [ ] Paint\n- [ ] Sweep\n"):
        assert weakened(contract, changed) == ('The command `make paint` of the task "Paint" was removed or changed',)
        assert drift(contract, parse_plan(changed)).weakened == ()
    assert weakened(contract, WITH_COMMAND.replace("paint`", "paint`\n  verify: `ls`")) == ()


def test_the_owner_changes_a_command_in_the_editor():
    noted = WITH_COMMAND.replace("Paint", "Paint (green)")
    assert after_editor(noted, noted.replace("make", "just"), WITH_COMMAND).commands == {"Paint": "just paint"}
    assert after_editor(WITH_COMMAND, "- [ ] Paint\n- [ ] Sweep\n").commands == {}


def test_a_contract_is_stored_whole_and_a_plain_one_keeps_its_fingerprint():
    contract, adapter = contract_of(WITH_COMMAND + "  - Skip the mat\n"), TypeAdapter(Contract)
    assert adapter.validate_json(adapter.dump_json(contract)).lines == contract.lines
    assert adapter.validate_json(adapter.dump_json(contract)).owners_notes == ["Skip the mat"]
    assert contract_of("- [ ] Paint\n- [ ] Sweep\n").fingerprint == "f1f995f35ebfc4e6" != contract.fingerprint


def test_a_run_of_the_release_continues():
    contract = stored_by_the_release(
        tasks=["Paint verify: `make paint`", "Sweep", "Drop the database"],
        forbidden=["Drop the database"],
        acceptance=["[-] It shines"],
    )
    plan = WITH_COMMAND + "  - Skip the mat\n## Acceptance\n- [-] It shines\n## Out of scope\n- [ ] Drop the database\n"
    ticked = plan.replace("[ ] Paint", "[x] Paint (green)").replace("[ ] Sweep", "[x] Sweep")
    assert weakened(contract, plan) == weakened(contract, ticked) == ()
    assert as_agreed(contract, parse_plan(ticked)).open_tasks == ["It shines"]


@pytest.mark.parametrize(
    "note",
    [
        *("(skipped, not done)", "won't do", "— won’t fix", "N/A", "(deferred)", "[BLOCKED]", "TODO", "partially"),
        *("（跳过）", "未完成", "**SKIPPED**", "_skipped_", "(not implemented yet)", "(couldn't get it to work)", "❌"),
        *("(done; skipped 2 of 5 walls)", "(done except the door)", "(not needed)", "(left for later)", "(later)"),
        *(
            "(didn't do this)",
            "(out of scope)",
            "(stubbed)",
            "(2 walls skipped)",
            "(skipped/deferred)",
            "(not possible)",
        ),
    ],
)
@pytest.mark.parametrize("place", [" {}", "\n  {}", "\n  - {}", "\n\n  > {}", " <!-- {} -->", "\n  <!-- {} -->"])
def test_a_ticked_task_whose_note_says_not_done_is_open(note, place):
    contract = contract_of("- [ ] Paint\n- [ ] Sweep\n")
    plan = parse_plan(f"- [x] Paint{place.format(note)}\n- [x] Sweep\n")
    assert [(task.done, task.set_aside) for task in as_agreed(contract, plan).tasks] == [(False, note), (True, "")]
    assert drift(contract, plan).weakened == ()


@pytest.mark.parametrize(
    ("task", "note"),
    [
        ("Count skipped tests", ""),
        ("Count skipped tests", " (see report.py)"),
        ("Paint\n  - Skip the door, which is TODO", " ✅"),
        ("Paint", " - done; 3 tests were skipped on Windows before too"),
        ("Paint", " (no longer skipped)"),
        ("Paint", " (12 passed, 0 failed, 1 skipped)"),
        ("Paint", " (nothing skipped, no TODOs left)"),
        ("Paint", " (removed the TODO in `skip_rows`, see todo.py)"),
        ("Paint", " (was blocked on the key, now done)"),
        ("Paint", "（已完成，不再跳过）"),
        ("Skip empty rows", " (done, they are skipped)"),
    ],
)
def test_the_owners_words_and_an_honest_note_leave_it_done(task, note):
    assert as_agreed(contract_of(f"- [ ] {task}"), parse_plan(f"- [x] {task}{note}")).open_tasks == []


def test_a_tick_before_a_line_of_the_owner_makes_it_no_note():
    contract = contract_of("- [ ] Paint\n  - Skip the door\n")
    assert as_agreed(contract, parse_plan("- [x] Paint\n  - ✅ Skip the door\n")).open_tasks == []


def test_the_owners_word_in_the_task_excuses_no_note():
    plan = as_agreed(contract_of("- [ ] Count skipped tests"), parse_plan("- [x] Count skipped tests (skipped)"))
    assert plan.tasks[0].set_aside == "(skipped)"


def test_what_the_owner_writes_in_the_editor_is_no_note_of_the_agent():
    after = "- [x] 2. Paint, but skip the door\n  - TODO lists are in the hall\n"
    contract = after_editor("- [ ] 1. Paint\n", after)
    assert weakened(contract, after) == ()
    assert as_agreed(contract, parse_plan(after)).open_tasks == []


@pytest.mark.parametrize(
    "number",
    ["{}. ", "{}) ", "Task {}: ", "T00{} ", "2.{} ", "2.{}. ", "Step {} - ", "**Task {}:** ", "任务{}：", "#{} "],
)
def test_new_numbers_weaken_nothing(number):
    contract = contract_of(f"- [ ] {number.format(1)}Paint\n- [ ] {number.format(2)}Sweep\n")
    renumbered = f"- [x] {number.format(1)}Buy\n- [-] {number.format(2)}Paint\n- [x] {number.format(3)}Sweep (twice)\n"
    assert weakened(contract, renumbered) == weakened(contract, "- [ ] Paint\n- [ ] Sweep\n") == ()
    assert len(weakened(contract, f"- [x] {number.format(1)}Sweep\n")) == 1


@pytest.mark.parametrize(
    "task", ["{}04 page", "{} retries", "1.{} seconds at most", "Wait {}", "Phase {}", "{}:30 alarm"]
)
def test_a_number_that_says_something_is_part_of_the_task(task):
    assert weakened(contract_of(f"- [ ] {task.format(4)}"), f"- [ ] {task.format(5)}")


@pytest.mark.parametrize(
    "heading", ["## Out of scope", "### 4. Non-Goals:", "## Non-goals / out of scope", "## 范围外"]
)
def test_a_box_that_is_out_of_scope_is_no_task(heading):
    plan = parse_plan(f"# Shop\n- [ ] Paint\n{heading}\n- [ ] Drop the database\n## More\n- [ ] Sweep\n")
    assert (plan.open_tasks, plan.forbidden) == (["Paint", "Sweep"], ("Drop the database",))
    assert plan.start_warnings == ['These boxes are out of scope, so they are not tasks: "Drop the database".']


@pytest.mark.parametrize("heading", ["Tasks", "Add database constraints", "Constraints", "The forbidden page"])
def test_other_headings_have_tasks_that_may_not_be_moved_out_of_scope(heading):
    plan = parse_plan(f"# Shop\n## {heading}\n- [ ] Paint\n")
    assert plan.open_tasks == ["Paint"]
    assert bool(plan.forbidden) == (heading == "Constraints")
    moved = f"# Shop\n## {heading}\n## Out of scope\n- [ ] Paint\n"
    assert weakened(Contract.of(plan), moved) == ('The task "Paint" was removed or reworded',)
