"""Markdown checklists: plain ones, and those of spec-kit, Kiro and OpenSpec."""

import pytest

from cw_tui.core.backlog.listed import BadTaskFile, Terms
from cw_tui.core.backlog.reading import read_task_list, with_finished

KIRO = ".kiro/specs/shop/tasks.md"

SHOP = """\
# Shop

## Goal
Sell hats.

## Tasks
- [x] Add the cart
- [ ] Add the **empty-cart** page (after 1)
  - [ ] Show a hat
  - verify: `pytest -k empty`

  ```
  - [ ] only an example
  ```
- [ ] Add checkout (after 1, 2)

A closing remark.

## Acceptance
- Prices include tax

## Out of scope
- [ ] Gift cards
"""

OUTLINE = """\
- [x] 1. Set up
- [ ] 2. Cart
  - Keep it in the session
  - [-] 2.1 Add items
    - [ ] Count them
  - [ ]* 2.2 Property tests
  - [~] 2.3 Remove items
- [ ] 3. Checkout
- [ ] 3.1 Pay
- [ ] 4. Receipts (after 2)
- [ ]* 5. Polish
- [ ] 5.1 Animations
"""


def tasks(text, name="TODO.md"):
    return read_task_list(text, name).tasks


def waits(text, name="TODO.md"):
    return {task.id: " ".join(task.after) for task in tasks(text, name)}


def test_a_checklist_gives_its_outermost_boxes_and_its_terms():
    found = read_task_list(SHOP, "TODO.md")
    assert (found.format, found.warnings) == ("Markdown", ())
    assert found.terms == Terms("Shop", ("Sell hats.",), ("Prices include tax",), ("Gift cards",))
    assert [(task.id, task.title, task.status, task.after) for task in found.tasks] == [
        ("1", "Add the cart", "done", ()),
        ("2", "Add the **empty-cart** page", "open", ("1",)),
        ("3", "Add checkout", "open", ("1", "2")),
    ]
    assert found.tasks[1].command == "pytest -k empty"
    assert "- [ ] Show a hat\n" in found.tasks[1].text
    assert "only an example" in found.tasks[1].text
    assert found.tasks[2].text == "Add checkout (after 1, 2)"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_a_file_reads_and_is_marked_alike_however_it_was_saved(line_end, bom):
    def saved(text):
        return bom + text.replace("\n", line_end)

    assert read_task_list(saved(SHOP), "TODO.md") == read_task_list(SHOP, "TODO.md")
    ticked = SHOP.replace("[ ] Add the **", "[x] Add the **").replace("[ ] Show", "[x] Show")
    assert with_finished(saved(SHOP), "TODO.md", [tasks(SHOP)[1].id]) == saved(ticked)


@pytest.mark.parametrize(
    ("written", "ticked"),
    [
        ("* [] Paint [ ] it", "* [x] Paint [ ] it"),
        ("-[ ] Paint", "-[x] Paint"),
        ("1. [-] Paint", "1. [x] Paint"),
        ("> - [ ] Paint\n>   - [ ] Dry", "> - [x] Paint\n>   - [x] Dry"),
        ("1. [ ] Paint\n  - [ ] Dry", "1. [x] Paint\n  - [x] Dry"),
        ("- [ ] Paint\n\t- [X] Dry\n", "- [x] Paint\n\t- [X] Dry\n"),
        ("## [ ] Paint\n- [ ] Dry\n## Notes", "## [x] Paint\n- [x] Dry\n## Notes"),
        ("- Walls\n  - [ ] Paint\u2028them", "- Walls\n  - [x] Paint\u2028them"),
    ],
)
def test_one_task_is_ticked_however_its_box_was_typed(written, ticked):
    (task,) = tasks(written)
    assert with_finished(written, "TODO.md", [task.id]) == ticked


@pytest.mark.parametrize(
    ("written", "task_id", "title"),
    [
        ("T012 [P] [US1] Paint", "T012", "Paint"),
        ("[P] T012a: Paint", "T012a", "Paint"),
        ("**T012** - Paint", "T012", "Paint"),
        ("**US-3: Paint** it", "US-3", "Paint it"),
        ("[SHOP-41] Paint", "SHOP-41", "Paint"),
        ("7. Paint", "7", "Paint"),
        ("2.1 Paint", "2.1", "Paint"),
        ("2.1. Paint", "2.1", "Paint"),
        ("Task 7: Paint", "7", "Paint"),
        ("404 page", "1", "404 page"),
        ("1.5 seconds is too slow", "1", "1.5 seconds is too slow"),
        ("UTF-8 names", "1", "UTF-8 names"),
        ("S3 upload", "1", "S3 upload"),
        ("Explain `[P]` and `(after 2)`", "1", "Explain `[P]` and `(after 2)`"),
        ("Give up (after 3 retries)", "1", "Give up (after 3 retries)"),
        ("Paint\n  Use the blue tin.", "1", "Paint"),
        (f"Paint {'the long ' * 7}\n  wall", "1", f"Paint {'the long ' * 7}wall"),
    ],
)
def test_the_id_is_split_from_the_title(written, task_id, title):
    found = read_task_list(f"- [ ] {written}", "TODO.md")
    assert [(task.id, task.title) for task in found.tasks] == [(task_id, title)]
    assert found.warnings == ()


@pytest.mark.parametrize(
    ("written", "after"),
    [
        ("(depends on t1)", "T1"),
        ("(After #T3, T1.)", "T1 T3"),
        ("(after T1 and T2)", "T1 T2"),
        ("(depends on T1-T3)", "T1 T2 T3"),
        ("(other files, after T2)", "T2"),
        ("(after T2 is merged)", "T2"),
        ("it. Depends on: T1, T2.", "T1 T2"),
        ("\n  - **Dependencies**: T2", "T2"),
        ("\n  - _Depends: T1, T3_", "T1 T3"),
        ("it, which does not depend on T1", ""),
        ("it, which depends on Python 3.11", ""),
    ],
)
def test_a_task_says_what_it_waits_for(written, after):
    assert waits(f"- [ ] T1 A\n- [ ] T2 B\n- [ ] T3 C\n- [ ] T4 Paint {written}")["T4"] == after


def test_a_task_waits_for_every_earlier_phase():
    text = """\
## Ideas
- [ ] A
## Phase 1
- [x] B
### Details
- [ ] C
## 2. Build
- [ ] D (after 1)
- [ ] E
## Later
- [ ] F
"""
    assert waits(text) == {"1": "", "2": "", "3": "", "4": "1 2 3", "5": "2 3", "6": "2 3 4 5"}


def test_a_box_that_is_struck_through_is_no_task_unless_it_is_ticked():
    found = tasks("- [ ] ~~Paint~~\n  - [ ] Dry\n- [x] ~~Sand~~\n- [ ] Sweep")
    assert [(task.title, task.status) for task in found] == [("Sand", "done"), ("Sweep", "open")]


def test_boxes_under_acceptance_are_tasks_and_the_owner_is_told():
    found = read_task_list("- [ ] Paint\n## Acceptance\n- [ ] It is blue\n- It is dry", "TODO.md")
    assert [task.title for task in found.tasks] == ["Paint", "It is blue"]
    assert found.terms.acceptance == ("It is dry",)
    assert "tasks of their own" in found.warnings[0]


def test_a_mistyped_heading_is_pointed_out():
    (warning,) = read_task_list("- [ ] Paint\n\n##\u00a0Out of scope\n- [ ] Sand", "TODO.md").warnings
    assert "plain text: line 3" in warning


def test_spec_kit_runs_only_marked_tasks_side_by_side():
    text = """\
## Phase 1
- [ ] T001 A
- [ ] T002 [P] B
- [ ] T003 [P] C
- [ ] T004 D
- [ ] T005 [P] E
## Phase 2
- [ ] T006 [P] F
"""
    assert read_task_list(text, "specs/001/tasks.md").format == "spec-kit"
    assert list(waits(text).values()) == [
        "",
        "T001",
        "T001",
        "T001 T002 T003",
        "T004",
        "T001 T002 T003 T004 T005",
    ]
    assert waits("- [ ] T001 A\n- [ ] T002 B", "tasks.md") == {"T001": "", "T002": ""}


def test_kiro_hands_out_the_parts_in_turn_and_leaves_out_optional_tasks():
    found = {task.id: task for task in tasks(OUTLINE, KIRO)}
    assert waits(OUTLINE, KIRO) == {"1": "", "2": "1", "2.1": "1", "2.3": "2.1", "3": "2.3", "3.1": "2.3", "4": "2"}
    assert (found["2"].parts, found["3"].parts) == (("2.1", "2.3"), ("3.1",))
    assert found["2.1"].status == found["2.3"].status == "open"
    assert "Keep it in the session" in found["2.1"].text
    assert "Remove items" not in found["2.1"].text


def test_a_parent_is_ticked_with_its_last_part_and_optional_boxes_stay():
    first = with_finished(OUTLINE, KIRO, ["2.1"])
    assert first == OUTLINE.replace("[-]", "[x]").replace("[ ] Count", "[x] Count")
    both = first.replace("[~]", "[x]").replace("[ ] 2. ", "[x] 2. ")
    assert with_finished(first, KIRO, ["2.3"]) == both
    assert with_finished(OUTLINE, KIRO, ["2"]) == both


def test_parts_take_on_what_their_parent_says_and_never_wait_for_it():
    text = "- [ ] 1. A\n- [ ] 2. B\n- [x] 3. C (after 1)\n  verify: `make`\n  - [ ] 3.1 D\n  - [ ] 3.2 E (after 3)\n"
    assert waits(text, KIRO) == {"1": "", "2": "1", "3": "1", "3.1": "1", "3.2": "1"}
    *_, parent, first, last = tasks(text, KIRO)
    assert (parent.status, first.command, last.command) == ("open", "", "make")


def test_an_outline_task_can_say_that_it_waits_for_nothing():
    text = "## 1. Cart\n- [ ] 1.1 A\n- [ ] 1.2 B\n## 2. Docs\n- [ ] 2.1 C\n  - Depends on: none\n"
    assert waits(text, "tasks.md") == {"1.1": "", "1.2": "1.1", "2.1": ""}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("openspec/changes/cart/tasks.md", "- [ ] A", "OpenSpec"),
        ("Tasks.md", "- [ ] 1.1 A", "OpenSpec"),
        ("tasks.md", "- [ ] 1. A\n  - [ ] 1.1 B", "Kiro"),
        ("plan.md", "- [ ] 1. A\n  - _Requirements: 1.1_", "Kiro"),
        ("TODO.md", "- [ ] 1. A\n  - [ ] 1.1 B", "Markdown"),
        ("tasks.md", "- [ ] 1. A\n- [ ] 2. B", "Markdown"),
    ],
)
def test_the_format_is_told_by_the_path_or_the_content(name, text, expected):
    assert read_task_list(text, name).format == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff \n", "is empty"),
        ("## Steps\n1. Paint\n2. Sweep\n", "2 numbered steps and no checkbox"),
        ("## Out of scope\n- [ ] Paint\n", "Out of scope"),
        ("```\n- [ ] Paint\n```\n", "outside any code block"),
        ("- [ ]* 1. Paint\n", "only optional tasks"),
        pytest.param("- [ ] Paint\n" * 100_000, "over 5,000 tasks", id="100,000 boxes"),
    ],
)
def test_a_file_that_cannot_be_worked_on_names_the_cause(text, cause):
    with pytest.raises(BadTaskFile, match=cause):
        tasks(text)
