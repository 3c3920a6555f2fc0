"""One more task, in each kind of file and in that file's own style."""

import json

import pytest

from cw_tui.core.backlog.formats.adding import list_with_task, own_words, plan_with_task
from cw_tui.core.backlog.listed import BadTaskFile, KnownTask, Stage
from cw_tui.core.backlog.reading import read_task_list

# « and » mark what is added.
LISTS = [
    ("TODO.md", "3", "# Shop\n\n- [x] a\n- [ ] b\n  - [ ] part\n  more\n«- [ ] New\n»\n## Out of scope\n- [ ] no\n"),
    ("TODO.md", "3", "* [ ] a\n\n* [ ] b\n«\n* [ ] New\n»\n```\n- [ ] code\n```\n<!--\n- [ ] later\n-->\n"),
    ("TODO.md", "3", "\ufeff9. [ ] a\r\n10. [X] b«\r\n11. [ ] New»"),
    ("TODO.md", "2", "\ufeff- [ ] a«\n- [ ] New»"),
    ("TODO.md", "3", "1. [ ] a\n1. [ ] b\n«1. [ ] New\n»"),
    ("TODO.md", "2", "> - [ ] a\n«> - [ ] New\n»"),
    ("TODO.md", "2", "# Shop\n## [ ] a\nAbout a.\n«\n## [ ] New\n»\n## Notes\n"),
    ("TODO.md", "2", "# Shop\n### 1. [x] a\n«\n### 2. [ ] New\n»"),
    ("TODO.md", "US-10", "- [ ] **US-8**: a\n- [ ] **US-9**: b\n«- [ ] **US-10**: New\n»"),
    ("TODO.md", "T2", "- [ ] **T1 a**\n«- [ ] T2 New\n»"),
    ("TODO.md", "2", "- [ ] SHOP-417 a\n«- [ ] New\n»"),
    ("TODO.md", "3", "## Open\n- [ ] a\n## Done\n- [x] b\n«\n## More tasks\n\n- [ ] New\n»"),
    ("TODO.md", "3", "- [ ] a\n## Acceptance\n- [ ] b\n- fast\n«\n## More tasks\n\n- [ ] New\n»"),
    ("tasks.md", "T010", "## Phase 1\n- [ ] T008 a\n- [ ] T009 [P] [US1] b\n«- [ ] T010 New\n»\n---\n## Notes\n"),
    (".kiro/tasks.md", "2", "- [ ] 1. a\n  - [ ] 1.1 b\n    - _Requirements: 1_\n«- [ ] 2. New\n»"),
    (".kiro/tasks.md", "2", "- [ ] 1. a\n- [ ] 1.1 b\n- [ ]* 1.2 c\n«- [ ] 2. New\n»"),
    (".kiro/tasks.md", "3", "- [ ] 1. a\n\n- [ ]* 2. b\n«\n- [ ] 3. New\n»"),
    ("openspec/tasks.md", "2.2", "## 1. A\n- [ ] 1.1 a\n## 2. B\n- [ ] 2.1 b\n«- [ ] 2.2 New\n»"),
    ("t.json", "8", '{"tasks":[{"id":7,"title":"a","status":"done"}«,{"id":8,"title":"New","status":"pending"}»]}'),
    (
        "t.json",
        "2",
        '\ufeff{\r\n\t"tasks": [\r\n\t\t{\r\n\t\t\t"id": "1",\r\n\t\t\t"title": "a"\r\n\t\t}'
        '«,\r\n\t\t{\r\n\t\t\t"id": "2",\r\n\t\t\t"title": "New",\r\n\t\t\t"status": "pending"\r\n\t\t}»\r\n\t]\r\n}',
    ),
    (
        "prd.json",
        "US-002",
        '{"userStories": [\n  { "id": "US-001", "title": "a", "priority": 4, "passes": true, "notes": "n" }'
        '«,\n  { "id": "US-002", "title": "New", "priority": 5, "passes": false, "notes": "" }»\n]}\n',
    ),
]
PLANS = [
    ("2", "## Tasks\n- [ ] a\n  - note\n«- [ ] New\n»\n## Acceptance\n- [ ] fast\n"),
    ("3", "- [ ] a\n  - [ ] b\n«- [ ] New\n»"),
    ("3", "## Steps\n1. a\n2. b\n«3. New\n»\n## Notes\n1. c\n"),
    ("2", "# Shop\n## Step 1: a\nAbout a.\n«\n## Step 2: New\n»## Notes\n"),
    ("1", "## Goal\nSell.\n## Acceptance\n- fast\n«\n## More tasks\n\n- [ ] New\n»"),
]


def before_and_after(marked):
    start, _, rest = marked.partition("«")
    new, _, end = rest.partition("»")
    return start + end, start + new + end


@pytest.mark.parametrize(("name", "id", "marked"), LISTS)
def test_a_list_gets_the_task_in_its_own_style(name, id, marked):
    before, after = before_and_after(marked)
    assert list_with_task(before, name, "New") == (after, id)


@pytest.mark.parametrize(("id", "marked"), PLANS)
def test_a_plan_gets_the_task_after_its_last(id, marked):
    before, after = before_and_after(marked)
    assert plan_with_task(before, "New") == (after, id)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("TODO.md", "- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n"),
        (".kiro/tasks.md", "- [ ] 1. a\n- [ ] 2. b\n- [ ] 3. c\n- [ ] 4. d\n"),
        ("tasks.json", json.dumps({"tasks": [{"id": id, "title": f"t{id}"} for id in range(1, 5)]})),
        ("prd.json", json.dumps({"stories": [{"title": title} for title in "abcd"]}, indent=2)),
    ],
)
def test_the_sentence_says_what_the_task_waits_for(name, text):
    added = list_with_task(text, name, 'Say "hé" \\ *now* (after 1-3)')
    task = read_task_list(added.text, name).tasks[-1]
    assert (task.id, task.title, task.after) == ("5", 'Say "hé" \\ *now*', ("1", "2", "3"))


def test_only_the_chosen_tag_gets_the_task():
    tags = {tag: {"tasks": [{"id": 1, "title": "a", "dependencies": []}]} for tag in ("master", "beta", "last")}
    added = list_with_task(json.dumps(tags, indent=2), "tasks.json", "New (after 1)", tag="beta")
    tags["beta"]["tasks"].append({"id": 2, "title": "New", "dependencies": [1], "status": "pending"})
    assert added.text == json.dumps(tags, indent=2)


def test_what_markdown_would_hide_stays_in_the_task():
    added = list_with_task("- [ ] a\n", "TODO.md", "Drop <!-- old --> and ~~older~~")
    assert read_task_list(added.text, "TODO.md").tasks[-1].title == "Drop `<!-- old -->` and `~~older~~`"


@pytest.mark.parametrize("line", ["- [ ] Sweep", "[x] Sweep", "3. Sweep", "* Sweep", "Sweep"])
def test_a_copied_line_loses_its_bullet_and_box(line):
    assert own_words(line) == "Sweep"


@pytest.mark.parametrize(
    ("text", "sentence", "cause"),
    [
        ("- [x] Add the cart\n", "add the **cart**. (after 1)", "has that already, as task 1"),
        ("- [ ] a\n", "New (after 2)", "has no task 2 to wait for"),
        ("- [ ] a (after 2)\n", "New", "task 1 wait for other tasks"),
        ("- [ ] T1 a\n- [ ] T2 b\n", "[P] New", "task T2 wait for other tasks"),
        ("## Done\n- [x] a\n\n```\nnever closed\n", "New", "would not read that as one more open task"),
    ],
)
def test_a_refusal_names_its_cause(text, sentence, cause):
    with pytest.raises(BadTaskFile, match=cause):
        list_with_task(text, "TODO.md", sentence)


def test_a_landed_task_that_has_left_the_file_keeps_its_id_and_its_words():
    known = [KnownTask("T2", "Paint", "Paint", "f", "TODO.md", (), Stage.SETTLED)]
    assert list_with_task("- [ ] T1 a\n", "TODO.md", "New", known=known).id == "T3"
    with pytest.raises(BadTaskFile, match="as task T2"):
        list_with_task("- [ ] T1 a\n", "TODO.md", "Paint", known=known)
