"""The real Claude Code and the real Codex answer mentions, on the scripted model."""

import json

import psutil
import pytest

from tests.adapters.agents.claude_and_codex.driving import BOTH, api_error, codex_config, converse, open_agent
from tests.adapters.agents.opencode_and_dsh.owners import ASK_BEFORE_RM, OpencodeServer
from tests.lab.room_lab import open_store, seat_status, serve
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("tmux")
HELLO = {"first_prompt": "Remember the word walnut.", "answer": "Noted."}


def sessions(box):
    return [session["id"] for session in json.loads(box.cw("sessions", "--json", expect=0).stdout)]


@pytest.mark.parametrize("name", BOTH)
def test_the_conversation_that_is_open_answers(box, alice, builder, name):
    model = box.real_agent(name, [{"say": "Noted."}, {"say": "The tests pass."}, {"say": "Mine."}, {"say": "Still."}])
    terminal = open_agent(box, name, **HELLO)
    (session,) = sessions(box)
    assert session in box.cw("room", "serve", "--allow", alice.id, expect=78).stderr
    listener = serve(box, "--allow", alice.id, "--session", session)
    mention = alice.say("@builder rerun the tests")
    (reply,) = until(builder.posts, explain=lambda: listener.output() + terminal.screen())
    assert (reply["content"], reply["reply_to_message_id"]) == ("The tests pass.", mention["id"])
    terminal.until("The tests pass.")
    assert "@builder rerun the tests" in model.prompts[1]

    converse(terminal, name, "A private question.", "Mine.")
    alice.say("@builder and now?")
    until(lambda: builder.said() == ["The tests pass.", "Still."], explain=listener.output)
    assert sessions(box) == [seat_status(box)["session"]] and len(model.prompts) == 4


@pytest.mark.parametrize("name", BOTH)
def test_a_conversation_of_its_own_is_bound_once(box, alice, builder, name):
    box.real_agent(name, [{"say": "First."}, {"say": "Noted."}, {"say": "Second."}, {"say": "Third."}])
    listener = serve(box, "--allow", alice.id)
    alice.say("@builder one")
    until(builder.acked, explain=listener.output)
    (own,) = sessions(box)
    box.cw("room", "stop", expect=0)
    until(lambda: not box.status()["engine"]["alive"])

    terminal = open_agent(box, name, **HELLO)
    listener = serve(box, "--allow", alice.id)
    alice.say("@builder two")
    until(lambda: builder.said() == ["First.", "Second."], explain=listener.output)
    assert seat_status(box)["session"] == own and "Second." not in terminal.screen()

    listener.kill()
    listener.wait()
    (other,) = set(sessions(box)) - {own}
    assert "no conversation" in box.cw("room", "serve", "--allow-anyone", "--session", "nonesuch", expect=78).stderr
    listener = serve(box, "--allow", alice.id, "--session", other[:-4])
    alice.say("@builder three")
    until(lambda: len(builder.said()) == 3, explain=lambda: f"{listener.output()}{box.status()}")
    terminal.until("Third.")
    assert seat_status(box)["session"] == other


def test_with_two_conversations_open_it_asks_and_then_shows_the_panel(box, alice, builder):
    box.real_agent("claude", [{"say": "Noted."}, {"say": "Noted."}, {"say": "Chosen."}])
    terminals = [open_agent(box, "claude", **HELLO) for _ in range(2)]
    refusal = box.cw("room", "serve", "--allow-anyone", expect=78).stderr
    assert all(session in refusal for session in sessions(box)) and "--session" in refusal

    owner = box.tmux("env", "sh", size=(100, 30))
    owner.enter(f"cw room serve --allow {alice.id}")
    owner.until("Which one answers")
    owner.enter("7")
    owner.until("from 1 to 2")
    owner.enter("2")
    owner.until("connection")
    owner.press("q")
    owner.until("The listener keeps running")
    alice.say("@builder who?")
    until(lambda: builder.said() == ["Chosen."])
    terminals[0].until("Chosen.")
    assert "Chosen." not in terminals[1].screen()


@pytest.mark.parametrize("name", BOTH)
def test_a_mention_adds_no_rights_when_it_is_sent_again_either(box, alice, builder, name):
    box.real_agent(name, [api_error(500, "api_error", "Oops"), {"run": "touch made"}, {"say": "I may not."}])
    if name == "codex":
        codex_config(box).write_text('sandbox_mode = "read-only"\n' + codex_config(box).read_text())
    box.settings(guard={"backoff": "10ms", "auto_approve": True})
    listener = serve(box, "--allow", alice.id)
    alice.say("@builder make a file")

    assert until(builder.said, explain=listener.output) == ["I may not."]
    assert not (box.project / "made").exists()


@pytest.mark.programs("opencode")
def test_auto_approve_grants_a_mention_nothing_on_the_server_that_also_takes_whips(box, alice, builder):
    box.env["OPENCODE_PERMISSION"] = ASK_BEFORE_RM
    first, second = box.write("first", ""), box.write("second", "")
    box.real_agent("opencode", [{"run": "rm first"}, {"say": "Removed."}, {"run": "rm second"}])
    owner = OpencodeServer(box)
    box.settings(agent={"adapter": "opencode", "session": owner.session}, guard={"auto_approve": True})
    serve(box, "--allow", alice.id, "--session", owner.session)

    box.cw("whip", "Remove the first.", expect=0)
    until(lambda: "Removed." in owner.transcript())
    alice.say("@builder remove the second")

    box.until_state("awaiting-approval")
    assert (first.exists(), second.exists()) == (False, True)


def test_a_failed_login_blocks(box, alice, builder):
    box.real_agent("claude", [api_error(401, "authentication_error", "invalid x-api-key")])
    box.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    listener = serve(box, "--allow", alice.id)
    alice.say("@builder go")
    assert listener.wait(120) == 78, listener.output()
    assert (seat_status(box)["backlog"], builder.acked(), builder.said()) == (1, 0, [])


def test_the_answer_to_a_private_question_is_never_posted(box, alice, builder):
    public = {"say": "Public.", "until": str(box.project / "suspended")}
    script = [{"say": "Noted."}, public, {"say": "Private."}, {"say": "Public, as I said."}]
    model = box.real_agent("claude", script)
    terminal = open_agent(box, "claude", **HELLO)
    listener = serve(box, "--allow", alice.id, "--session", "latest")
    engine = psutil.Process(box.status()["engine"]["pid"])
    alice.say("@builder go")
    until(lambda: len(model.prompts) == 2, explain=listener.output)
    with open_store(box) as db:  # an engine that stopped within a transaction would lock the listener out
        db.execute("BEGIN IMMEDIATE")
        engine.suspend()
        until(lambda: engine.status() == psutil.STATUS_STOPPED)
    box.write("suspended", "")
    terminal.until("Public.")
    converse(terminal, "claude", "What is my password?", "Private.")
    engine.resume()
    (said,) = until(builder.said, explain=listener.output)
    assert said.startswith("Public")
