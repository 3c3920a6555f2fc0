"""What holds in every format: ids that outlast edits, cycles, and groups that begin with failing tests."""

import json
import random

import pytest

from cw_tui.core.backlog.listed import MAX_TASKS, BadTaskFile, KnownTask, Stage
from cw_tui.core.backlog.reading import is_cut_short, read_task_list

KIRO = ".kiro/specs/shop/tasks.md"


def read(*lines, name="TODO.md", known=()):
    text = "\n".join(line if line.startswith(("#", " ", ">", "- ")) else f"- [ ] {line}" for line in lines)
    return read_task_list(text, name, known=known)


def known_from(lines, begun=(), stage=Stage.SETTLED):
    known = []
    for task in read(*lines).tasks:
        own_stage = stage if task.id in begun else Stage.WAITING
        known.append(KnownTask(task.id, task.title, task.text, task.fingerprint, "TODO.md", task.place, own_stage))
    return known


def ids_after_edit(before, now, begun=(), stage=Stage.SETTLED):
    return [task.id for task in read(*now, known=known_from(before, begun, stage)).tasks]


def groups(*lines, name="TODO.md"):
    found = {}
    for task in read(*lines, name=name).tasks:
        if task.joined_to:
            found.setdefault(task.joined_to, [task.joined_to]).append(task.id)
    return [" ".join(group) for group in found.values()]


def test_a_repeated_id_gets_a_suffix_and_a_missing_one_a_warning():
    found = read("T1 Paint", "t1 Sweep", "T2 Dry (after T1, T9)")
    assert [task.id for task in found.tasks] == ["T1", "t1-2", "T2"]
    assert found.tasks[2].after == ("T1", "t1-2")
    assert "t1-2" in found.warnings[0]
    assert "T9" in found.warnings[1]


def test_a_position_gives_way_to_an_id_that_is_written():
    assert [task.id for task in read("Paint", "1. Sweep", "Dry").tasks] == ["2", "1", "3"]


def fingerprints(*lines):
    return [task.fingerprint for task in read(*lines).tasks]


def test_a_fingerprint_ignores_ids_case_spacing_and_ticks_and_is_unique():
    assert fingerprints("T7 Paint  the WALL.", "  - [x] Dry") == fingerprints("paint the wall", "  - [ ] dry")
    assert len(set(fingerprints("Paint C", "Paint C", "Paint C#"))) == 3
    assert fingerprints("Paint", "- [x] Paint")[1] == fingerprints("Paint")[0]


@pytest.mark.parametrize(
    ("now", "is_same"),
    [
        (["## Cart ✅", "Add tests", "  for the cart"], True),
        (["# Shop", "## Cart", "Add tests", "  for the cart"], True),
        (["## Cart", "Add tests", "  for teh cart"], True),
        (["## Phase 3: Cart", "Add tests", "  for the cart"], True),
        (["## Cart", "Add tests"], True),
        (["## Cart", "Add tests", "  for the cart", "  - [ ] And for its page"], False),
        (["## Done", "- [x] Add tests"], True),
        (["## Tax", "Add tests", "  for the cart"], False),
        (["## Cart", "Add tests", "  for the tax"], False),
    ],
)
def test_a_landed_task_is_not_taken_for_its_namesake_with_another_heading_or_description(now, is_same):
    [landed] = known_from(["## Cart", "Add tests", "  for the cart"], begun=["1"])
    [found] = read(*now, known=[landed]).tasks
    assert (found.id == landed.id, found.fingerprint == landed.fingerprint) == (is_same, is_same)


@pytest.mark.parametrize(
    "now", [["## Server", "Fix login", "Add tests"], ["## Backend", "Fix login - also on Safari", "Add tests"]]
)
def test_a_new_heading_or_a_note_makes_another_task_only_of_one_that_is_merged(now):
    before = ["## Backend", "Fix login", "Add tests"]
    assert ids_after_edit(before, now, ["1", "2"])[0] == "1"
    assert ids_after_edit(before, now, ["1", "2"], Stage.CLOSED)[0] == "3"


def test_the_parts_of_a_renumbered_outline_are_the_same_tasks():
    before = read("1. Cart", "1.1 Add items", name=KIRO).tasks
    now = read("1. Login", "2. Cart", "2.1 Add items", name=KIRO).tasks
    assert now[2].fingerprint == before[1].fingerprint


def test_a_new_title_makes_a_new_list_unless_all_the_tasks_are_still_there():
    before = ["# Cart", "Add the cart", "Add tests"]
    assert ids_after_edit(before, ["# Shop", "Add the cart", "Add tests", "Mop"], begun=["1", "2"]) == ["1", "2", "3"]
    assert ids_after_edit(before, ["# Tax", "Add the tax", "Add tests"], begun=["1", "2"]) == ["3", "4"]


@pytest.mark.parametrize(
    ("now", "ids"),
    [
        (["Lint"], "2"),
        (["- [x] Lint"], "1"),
        (["- [x] Lint", "Lint"], "1 2"),
        (["Lint", "- [x] Lint", "Lint"], "3 1 2"),
    ],
)
def test_of_two_equal_tasks_the_open_line_is_never_the_landed_one(now, ids):
    assert ids_after_edit(["Lint", "Lint"], now, begun=["1"]) == ids.split()


@pytest.mark.parametrize(
    ("now", "is_cut"),
    [("- [ ] A\n- [ ] B", True), ("- [ ] A\n", False), ("- [ ] A", False), ("- [ ] A\n- [ ] Be\n- [ ] C", False)],
)
def test_a_file_is_half_saved_if_it_breaks_off_inside_a_line_that_was_not_the_last(now, is_cut):
    assert is_cut_short("- [ ] A\n- [ ] Be\n- [ ] Ce\n", now) == is_cut


@pytest.mark.parametrize(
    ("now", "ids"),
    [
        (["Sand", "Paint walls", "Sweep floor", "Lock door"], "4 1 2 3"),
        (["Lock door", "Paint walls"], "3 1"),
        (["Paint walls", "Mop it all", "Lock door"], "1 2 3"),
        (["Paint walls", "Buy a mop", "Sweep every floor", "Lock door"], "1 4 2 3"),
        (["Paint walls", "Lock door", "Sand"], "1 3 4"),
        (["Sand", "Paint walls", "Sweep floor", "Leave", "Lock door"], "5 1 2 4 3"),
    ],
)
def test_tasks_keep_their_ids_while_the_owner_edits(now, ids):
    assert ids_after_edit(["Paint walls", "Sweep floor", "Lock door"], now) == ids.split()


def test_references_mean_the_stable_ids():
    known = known_from(["Paint", "Sweep"])
    assert read("Sand", "Paint", "Sweep", "Leave (after 2)", known=known).tasks[3].after == ("2",)


def test_references_follow_an_owner_who_renumbers():
    known = known_from(["1. Paint", "2. Sweep (after 1)"], begun=["1"])
    found = read("1. Sand", "2. Paint", "3. Sweep (after 2)", known=known).tasks
    assert [(task.id, task.after) for task in found] == [("1-2", ()), ("1", ()), ("2", ("1",))]


@pytest.mark.parametrize(
    ("before", "now", "is_same"),
    [
        ("Add teh cart", "Add the cart", True),
        ("Add chekout", "Add checkout", True),
        ("Seperate the carts", "Separate the carts", True),
        ("Add the cart", "Add the cart (landed last night)", True),
        ("Add the cart", "Add the cart - thanks!", True),
        ("Add the cart", "Add the card", False),
        ("Add the cart", "Add the cart page", False),
        ("Add page 1", "Add page 2", False),
        ("Add login", "Add logout", False),
        ("Add sync reads", "Add async reads", False),
        ("Serve http", "Serve https", False),
        ("Add the cart (urgent)", "Add the cart", True),
        ("Export JSON", "Export JSONL", False),
        ("Support C", "Support C++", False),
    ],
)
@pytest.mark.parametrize("label", ["", "T2 "])
def test_a_task_that_has_begun_matches_only_what_is_plainly_itself(before, now, is_same, label):
    begun = label.strip() or "2"
    ids = ids_after_edit(["Sand", label + before, "Leave"], ["Sand", label + now, "Leave"], begun=[begun])
    assert (ids[1] == begun) == is_same


def test_a_written_id_holds_through_any_rewording_until_the_task_begins():
    assert ids_after_edit(["T1 Paint", "T2 Sweep"], ["T2 Mop", "T3 Sand"]) == ["T2", "T3"]


def test_removing_a_landed_task_does_not_finish_its_namesake():
    before = ["Paint", "Run the linter", "Sweep", "Run the linter"]
    assert ids_after_edit(before, ["Paint", "Sweep", "Run the linter"], begun=["1", "2"]) == ["1", "3", "4"]


def test_no_edit_gives_the_id_of_a_landed_task_to_another():
    chance = random.Random(1)
    for _ in range(100):
        titles = [f"Paint wall {number}" for number in range(12)]
        known = known_from(chance.sample(titles, 6), begun=chance.sample("123456", 3))
        found = read(*chance.sample(titles, 7), known=known).tasks
        title_by_id = {task.id: task.title for task in found}
        assert len(title_by_id) == 7
        for task in known:
            if task.title in title_by_id.values():
                assert title_by_id[task.id] == task.title
            elif task.stage is Stage.SETTLED:
                assert task.id not in title_by_id


@pytest.mark.parametrize(
    ("lines", "name", "cycle"),
    [
        (["Paint (after 3)", "Sand", "Sweep (after 1)"], "TODO.md", "1 waits for 3 waits for 1"),
        (["Paint (after 1)"], "TODO.md", "1 waits for 1"),
        (["## Phase 1", "Paint (after 2)", "## Phase 2", "Sweep"], "TODO.md", "1 waits for 2 waits for 1"),
        (["1. Paint (after 2)", "2. Sweep", "2.1 Hall"], KIRO, "1 waits for 2 waits for 2.1 waits for 1"),
    ],
)
def test_a_cycle_is_refused_with_its_tasks(lines, name, cycle):
    with pytest.raises(BadTaskFile, match=rf'cycle \({cycle}\).*1 "Paint"'):
        read(*lines, name=name)


def test_a_cycle_through_a_finished_task_holds_nothing_up():
    assert read_task_list("- [x] A (after 2)\n- [ ] B (after 1)", "TODO.md").tasks[1].after == ("1",)


def test_the_longest_chain_is_read_and_the_longest_cycle_is_found():
    chain = [{"id": number, "title": "Paint", "dependencies": [number + 1]} for number in range(MAX_TASKS)]
    assert len(read_task_list(json.dumps({"tasks": chain}), "tasks.json").tasks) == MAX_TASKS
    chain[-1]["dependencies"] = [0]
    with pytest.raises(BadTaskFile, match=r"cycle.*and 4980 more"):
        read_task_list(json.dumps({"tasks": chain}), "tasks.json")


@pytest.mark.parametrize(
    "heading",
    [
        ["## Tests first"],
        ["## Phase 2: Tests First (TDD)"],
        ["## Tests (written before the code)"],
        ["## Tests", "> See that they fail before you go on."],
    ],
)
def test_a_section_of_failing_tests_is_joined_with_the_whole_next_one(heading):
    core = ["## Core", "### Models", "T4 Cart", "### Pages", "T5 Cart page"]
    lines = ["## Setup", "T1 Install", *heading, "T2 Cart contract", "T3 Page contract", *core, "## Polish", "T6 Docs"]
    assert groups(*lines) == ["T2 T3 T4 T5"]


def test_spec_kits_tests_for_a_story_are_joined_with_its_implementation():
    story = ["### Tests for User Story 1", "T1 Contract", "### Implementation for User Story 1", "T2 Cart", "T3 Page"]
    assert groups("## Phase 3", *story, "## Phase 4", "T4 Docs") == ["T1 T2 T3"]


@pytest.mark.parametrize(
    "title",
    [
        "Write a failing test for the cart",
        "Add failing unit tests for the cart",
        "Test the cart (must fail)",
        "Write the cart's tests and confirm they fail",
        "Cart tests (RED)",
        "Write tests first for the cart",
        "Test the bug\n  - It has to fail on the unfixed code",
    ],
)
def test_without_headings_a_group_ends_at_the_first_task_that_is_not_about_tests(title):
    assert groups("Install", title, "Add page tests", "Add the cart", "Add docs") == ["2 3 4"]


@pytest.mark.parametrize(
    "title",
    [
        "Add tests for the cart",
        "Fix the failing tests",
        "Failing tests should print their names",
        "List failing tests in the report",
        "Test that a wrong password must fail",
        "Add tests for failing payments",
        "Write a failing test for the cart, then fix it",
        "Run tests first",
        "Read the existing specs first",
    ],
)
def test_an_ordinary_task_about_tests_stands_alone(title):
    assert groups(title, "Add the cart") == []


def test_only_open_tasks_are_joined():
    text = "## Tests first\n- [x] A\n- [ ] B\n## Core\n- [x] C\n- [ ] D\n"
    assert [task.joined_to for task in read_task_list(text, "TODO.md").tasks] == [None, None, None, "2"]


def test_a_failing_test_is_joined_with_all_parts_of_the_fix():
    lines = ["1. Write a failing test", "2. Fix it", "2.1 Cart", "2.2 Page", "3. Docs"]
    assert groups(*lines, name=KIRO) == ["1 2.1 2.2"]


def test_tasks_are_not_joined_if_that_would_make_a_cycle():
    found = read("Write a failing test", "Add the cart (after 3)", "Add the table (after 1)")
    assert [task.joined_to for task in found.tasks] == [None, None, None]
    assert "cannot be joined" in found.warnings[0]
