import time

import pytest

from adapters.agents.contract import NoSession, Session, State, Unavailable
from adapters.agents.support.binding import choose_session
from adapters.agents.support.standalone import standalone_context
from adapters.process import locks
from tests.adapters.agents.claude_and_codex.records import codex_conversation, codex_process


@pytest.fixture
def choose(box):
    link = box.root / "link"
    link.symlink_to(box.project)
    now = time.time()
    here = str(box.project)
    sessions = [
        Session("ff00", State.IDLE, here + "-other", "Elsewhere", now, path=str(box.write("other.jsonl", ""))),
        Session("ee00", State.IDLE, here + "/below", "Below", now),
        Session("ab12", State.IDLE, str(link), "Fix the Cart", now - 10),
        Session("ab34", State.IDLE, here, "Open one", now - 20, open=True),
        Session("cd56", State.IDLE, here, "Old", now - 9000),
    ]

    def chosen(session="latest", **fields):
        found = choose_session(standalone_context(box.project, box.root, session=session, **fields), sessions)
        return found and found.id

    return chosen


def test_latest_stays_in_this_very_folder_and_prefers_what_is_open(choose):
    assert choose() == "ab34"
    assert choose(join=False) == choose(taken=lambda session: session == "ab34") == "ab12"
    assert choose("new") is choose(taken=lambda session: True) is None


def test_another_folders_conversation_is_had_only_by_naming_it(choose):
    assert choose("FF") == choose("ff00") == choose("other.jsonl") == choose({"path": "other.jsonl"}) == "ff00"
    assert choose({"cwd": "below"}) == "ee00"
    assert choose({"title": "the cart", "cwd": None}) == "ab12"


@pytest.mark.parametrize(
    ("session", "fields", "error", "words"),
    [
        ("zz", {}, NoSession, "cw sessions"),
        ("", {}, NoSession, "cw sessions"),
        ({"title": "Elsewhere"}, {}, NoSession, "title = 'Elsewhere'"),
        ({"title": "Old", "newer_than": 60}, {}, NoSession, "newer_than"),
        ("ab", {}, Unavailable, "fits 2 conversations"),
        ("ab34", {"join": False}, Unavailable, "--no-join"),
        ("ab12", {"taken": lambda session: True}, Unavailable, "Another agent"),
    ],
)
def test_what_cannot_be_had_says_why(choose, session, fields, error, words):
    with pytest.raises(error, match=words):
        choose(session, **fields)


@pytest.mark.parametrize("kernel_table", [True, False])
def test_a_lock_is_its_holder_and_not_its_file(box, monkeypatch, kernel_table):
    if not kernel_table:
        monkeypatch.setattr(locks, "KERNEL_TABLE", box.root / "missing")
    holder = codex_process(box, codex_conversation(box, "idle"))
    (lock,) = box.home.rglob("*.lock")
    assert locks.lock_holder(lock) == holder.pid

    holder.kill()
    holder.wait()
    assert lock.exists() and locks.lock_holder(lock) is None
