"""Taskmaster's tasks.json and Ralph's prd.json."""

import json

import pytest

from cw_tui.core.backlog.listed import BadTaskFile
from cw_tui.core.backlog.reading import read_task_list, with_finished

TASKS = [
    {"id": 1, "title": "Cart", "status": "done"},
    {
        "id": 2,
        "title": "Checkout",
        "details": 'Keep "status": "pending" as it is',
        "dependencies": ["1"],
        "subtasks": [
            {"id": 1, "title": "Pay", "description": "By card", "status": "in-progress"},
            {"id": 2, "title": "Barter", "status": "cancelled"},
        ],
        "status": "review",
    },
    {"id": 3.0, "title": "Gift cards", "status": "deferred", "dependencies": None},
    {"id": "4", "title": "Receipts", "status": "pending", "dependencies": [2.1, 1, 9]},
]
STORIES = [
    {"id": "US-1", "title": "Cart", "priority": 2, "passes": False, "acceptanceCriteria": ["It adds up"]},
    {"id": "US-2", "title": "Café", "dependsOn": ["us-1"]},
    {"id": "US-3", "title": "Login", "priority": 1, "passes": True},
]


@pytest.mark.parametrize("content", [{"tasks": TASKS}, {"next": {"tasks": []}, "master": {"tasks": TASKS}}])
def test_taskmaster_is_read_with_or_without_tags(content):
    found = read_task_list(json.dumps(content), "tasks.json")
    assert [(task.id, task.status, task.after) for task in found.tasks] == [
        ("1", "done", ()),
        ("2", "open", ("1",)),
        ("3", "dropped", ()),
        ("4", "open", ("1", "2")),
    ]
    assert "- [ ] Pay\n  By card" in found.tasks[1].text
    assert found.warnings == ("Task 4 waits for 9, which is not in the file. cw ignores that.",)


@pytest.mark.parametrize("layout", [{"indent": "\t"}, {"separators": (",", ":")}])
def test_marking_changes_only_the_statuses_under_that_tag(layout):
    def saved(tasks):
        text = json.dumps({"master": {"tasks": TASKS}, "next": {"tasks": tasks}}, **layout)
        return "\ufeff" + text.replace("\n", "\r\n")

    finished = json.loads(json.dumps(TASKS))
    finished[1]["status"] = finished[1]["subtasks"][0]["status"] = "done"
    assert with_finished(saved(TASKS), "tasks.json", ["2"], tag="next") == saved(finished)


def test_stories_go_out_by_priority():
    text = json.dumps({"project": "Shop", "description": "Sell hats", "userStories": STORIES})
    found = read_task_list(text, "prd.json")
    assert (found.format, found.terms.title, found.terms.goals) == ("prd.json", "Shop", ("Sell hats",))
    assert [(task.id, task.status, task.after, task.rank) for task in found.tasks] == [
        ("US-1", "open", (), 1),
        ("US-2", "open", ("US-1",), 2),
        ("US-3", "done", (), 0),
    ]
    assert found.tasks[0].text == "Cart\n\nAcceptance criteria:\n- It adds up"


def test_a_finished_story_passes_even_if_it_had_no_such_field():
    finished = [STORIES[0] | {"passes": True}, {"passes": True} | STORIES[1], STORIES[2]]
    marked = with_finished(json.dumps({"userStories": STORIES}, indent=2), "prd.json", ["US-1", "US-2"])
    assert marked == json.dumps({"userStories": finished}, indent=2)


@pytest.mark.parametrize(
    ("text", "tag", "cause"),
    [
        ('{"tasks": [\n  {"id": 1, "tit', None, "not valid JSON at line 2, column 13"),
        ('{"name": "shop"}', None, "shape that cw does not know"),
        ("[1]", None, "shape that cw does not know"),
        ('{"tasks": []}', None, "has no tasks"),
        ('{"userStories": []}', None, "has no tasks"),
        ('{"a": {"tasks": []}, "b": {"tasks": []}}', "c", 'no tag "c". Name one with --tag: a, b'),
        ('{"master": {"tasks": []}, "b": {"tasks": [{}]}}', None, "Name another with --tag: b"),
        ('{"userStories": [{"title": "A"}]}', "b", "Leave out --tag"),
        ('{"tasks": {}}', None, "as tasks. Make it a list"),
        ('{"tasks": ["A"]}', None, "Make it a list of objects"),
        ('{"tasks": [{"id": 1}]}', None, 'no "title" in tasks[0]'),
        ('{"tasks": [{"title": 5}]}', None, "has 5 as tasks[0].title. Make it a string"),
        ('{"tasks": [{"title": "A", "id": [1]}]}', None, "as tasks[0].id"),
        ('{"tasks": [{"title": "A", "dependencies": [{}]}]}', None, "Make it a list of ids"),
        ('{"userStories": [{"title": "A", "passes": "no"}]}', None, "Make it true or false"),
        ('{"userStories": [{"title": "A", "priority": "soon"}]}', None, "Make it a number"),
        pytest.param("[" * 100_000, None, "nests too deeply", id="deep"),
        pytest.param(json.dumps({"tasks": [{}] * 5001}), None, "over 5,000 tasks", id="long"),
    ],
)
def test_a_file_that_cannot_be_worked_on_names_the_cause(text, tag, cause):
    with pytest.raises(BadTaskFile) as refusal:
        read_task_list(text, "tasks.json", tag=tag)
    assert cause in str(refusal.value)


def test_a_control_character_is_no_part_of_an_id_or_a_title():
    [task] = read_task_list(json.dumps({"tasks": [{"id": "a\0b\nc", "title": "Pay\0now"}]}), "tasks.json").tasks
    assert (task.id, task.title) == ("a b c", "Pay now")
