"""Reading the editor's store. Unverified: see stand_ins.py."""

import json
import time

import pytest

from adapters.agents.contract import Dispatch, State
from adapters.agents.cursor.agent import Cursor
from adapters.agents.cursor.store import EditorStore, default_path
from tests.adapters.agents.cursor.stand_ins import EditorState

TURN = ((1, "Fix it [cw:d1]"), (2, "Looking."), (2, "修好了"), (2, {"toolFormerData": {"status": "completed"}}))


@pytest.fixture
def editor(box):
    return EditorState(box)


def read(dispatch=None):
    return EditorStore(default_path()).read("c1", dispatch)


def test_the_answer_is_the_last_text_after_the_last_prompt(editor):
    editor.conversation("c1", *TURN)
    look = read(Dispatch("d1", ""))
    assert (look.state, look.seen, look.answer) == (State.IDLE, True, "修好了")
    assert not read(Dispatch("d2", "")).seen

    editor.conversation("c1", *TURN, (1, "And now the tax"))
    look = read(Dispatch("d1", ""))
    assert (look.state, look.seen, look.answer, look.last_user_message) == (State.WORKING, True, "", "And now the tax")


def test_the_action_is_the_newest_call_or_text_of_the_turn(box, editor):
    call = {"toolFormerData": {"name": "run_terminal_cmd", "rawArgs": '{"command": "make test"}'}}
    for newer, action in [((), "修好了"), ([(2, call)], "Bash make test"), ([(1, "And now the tax")], "")]:
        editor.conversation("c1", *TURN, *newer)
        assert Cursor.read_action(default_path(), "c1") == action

    event = {"type": "tool_call", "subtype": "started", "tool_call": {"readToolCall": {"args": {"path": "a.md"}}}}
    assert Cursor.read_action(box.write("stdout", f"{json.dumps(event)}\n"), None) == "Read a.md"


@pytest.mark.parametrize(
    ("header", "data", "state"),
    [
        ({"hasBlockingPendingActions": True}, {"status": "generating"}, State.AWAITING_APPROVAL),
        ({"hasPendingPlan": True, "unifiedMode": "plan"}, {}, State.AWAITING_APPROVAL),
        ({"hasPendingPlan": True, "unifiedMode": "agent"}, {}, State.IDLE),
        ({"unfinishedRunAt": 1}, {"status": "completed"}, State.WORKING),
        ({"unfinishedRunAt": 1}, {"status": "aborted"}, State.WORKING),
        ({"unfinishedRunAt": 1, "lastUpdatedAt": 1}, {}, State.UNKNOWN),
        ({}, {"status": "generating"}, State.WORKING),
        ({}, {"generatingBubbleIds": ["b1"]}, State.WORKING),
        ({}, {"status": "none"}, State.IDLE),
        ({}, {"status": "aborted"}, State.INTERRUPTED),
        ({}, {"status": "pondering"}, State.UNKNOWN),
        ({"lastUpdatedAt": "soon"}, {"status": [], "fullConversationHeadersOnly": [7, {}]}, State.UNKNOWN),
    ],
)
def test_the_state_comes_from_all_the_signals(editor, header, data, state):
    editor.conversation("c1", *TURN, header=header, **data)

    assert read().state is state


def test_a_store_that_is_missing_damaged_or_empty_is_not_read_as_idle(box):
    assert read() is None
    assert not default_path().exists()
    editor = EditorState(box)
    for value in (None, "{broken", "[]", b"\xff"):
        editor.db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:c1', ?)", [value])
        assert read() is None
    editor.db.close()
    default_path().write_bytes(b"no database" * 100)
    assert (read(), EditorStore(default_path()).sessions()) == (None, [])


def test_cw_sessions_merges_the_three_lists(box, editor):
    now = time.time() * 1000
    editor.conversation("newest", *TURN)
    for name, flag in (("draft", "isDraft"), ("archived", "isArchived"), ("helper", "isSubagent")):
        editor.conversation(name, header={flag: True})
    middle = {
        "composerId": "middle",
        "name": "On Windows",
        "createdAt": now - 5000,
        "workspaceIdentifier": {"id": "w1"},
    }
    editor.put("composer.composerHeaders", {"allComposers": [middle, {"composerId": "newest"}]}, "ItemTable")
    oldest = {"composerId": "oldest", "createdAt": now - 9000}
    editor.put("composer.composerData", {"allComposers": [oldest]}, "ItemTable", editor.open("workspaceStorage/w1"))
    box.write(editor.user / "workspaceStorage/w1/workspace.json", '{"folder": "file:///c%3A/my%20shop"}')

    listed = json.loads(box.cw("sessions", "--adapter", "cursor", "--json", expect=0).stdout)

    assert [(session["id"], session["cwd"], session["title"], session["state"]) for session in listed] == [
        ("newest", str(box.project), "About newest", "idle"),
        ("middle", "c:/my shop", "On Windows", "unknown"),
        ("oldest", "c:/my shop", "", "unknown"),
    ]
