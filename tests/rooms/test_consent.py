"""The owner's conversation answers a Room only if they name or confirm it. The agent is the real Claude Code."""

import json

import pytest

from tests.adapters.agents.claude_and_codex.driving import open_agent
from tests.lab.actor import PLAN
from tests.lab.room_lab import seat_status, serve
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("tmux")


def only_session(box):
    (session,) = json.loads(box.cw("sessions", "--json", expect=0).stdout)
    return session["id"]


def test_the_only_open_conversation_is_joined_once_the_owner_confirms_it(box, builder):
    box.real_agent("claude", [{"say": "Noted."}])
    open_agent(box, "claude", first_prompt="My diagnosis is private.", answer="Noted.")
    session = only_session(box)

    for command in ("room serve", "service install --print room"):
        assert session in box.cw(*command.split(), "--allow-anyone", expect=78).stderr
    assert seat_status(box)["session"] is None

    owner = box.tmux("env", "sh", size=(120, 30))
    owner.enter("cw service install --print room --allow-anyone")
    owner.until("The whole Room reads")
    owner.enter("1")
    until(lambda: seat_status(box)["session"] == session, explain=owner.screen)


def test_a_closed_conversation_that_a_run_has_taken_up_is_not_passed_on(box, alice, builder):
    box.real_agent("claude", [{"say": "Noted."}, {"say": "Fresh."}])
    box.sh("claude -p 'My diagnosis is private.'")
    session = only_session(box)
    box.write("PLAN.md", PLAN)
    box.settings(agent={"adapter": "claude"}, evidence={"verify": ["false"]}, guard={"max_rounds": 0})
    box.cw("run", expect=10)

    assert session in box.cw("room", "serve", "--allow-anyone", expect=78).stderr

    listener = serve(box, "--allow-anyone", "--session", "new")
    alice.say("@builder hello")
    until(lambda: builder.said() == ["Fresh."], explain=listener.output)
    assert seat_status(box)["session"] != session


def test_a_channel_that_would_take_any_conversation_needs_the_owners_word(box, builder):
    box.real_agent("claude", [])
    box.settings(agent={"adapter": "claude", "channel": "hook"})
    assert "--session latest" in box.cw("room", "serve", "--allow-anyone", expect=78).stderr
