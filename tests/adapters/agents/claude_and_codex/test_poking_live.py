"""`cw poke` when a real agent is not simply idle."""

import pytest

from cw_tui.core.judging.poke import DECIDE
from tests.adapters.agents.claude_and_codex.driving import (
    after,
    api_error,
    choose,
    interrupt,
    open_agent,
    say,
    use_the_daemon,
)
from tests.adapters.agents.claude_and_codex.job import (
    ASKS_FIRST,
    FIRST,
    HELLO,
    QUESTIONS,
    allow_commands,
    channels,
    ends,
    until_card_says,
)
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex", "tmux")

DONE = {"say": "Finished.\nCW:DONE"}


def test_a_done_from_before_is_nudged_and_one_that_ends_the_turn_it_waited_for_is_taken(box):
    model = box.real_agent("claude", [DONE, DONE, {"run": "touch began; " + after("finish")}, DONE])
    allow_commands(box)
    terminal = open_agent(box, "claude", first_prompt="Begin.", answer="Finished.")
    box.cw("poke", expect=0)
    assert len(model.prompts) == 2

    say(terminal, "Run the long job.")
    until((box.project / "began").exists)
    engine = box.start_cw("poke")
    box.until_state("working")
    box.write("finish", "")
    ends(engine, 0)
    assert len(model.prompts) == 4


def test_the_owners_escape_holds_it_until_resume(box):
    model = box.real_agent("claude", [FIRST, {"run": "touch began; " + after("never")}, DONE])
    allow_commands(box)
    terminal = open_agent(box, "claude", **HELLO)
    engine = box.start_cw("poke")
    until((box.project / "began").exists)
    interrupt(terminal)
    box.until_state("interrupted")
    assert len(model.prompts) == 2

    box.cw("resume", expect=0)
    ends(engine, 0)
    assert channels(box) == ["inbox", "tmux"]


@pytest.mark.races("Claude Code ignores a key that comes just as its dialog opens")
def test_claudes_dialogs_alert_the_owner_and_it_goes_on_once_they_have_answered(box):
    model = box.real_agent("claude", [FIRST, QUESTIONS["claude"], ASKS_FIRST["claude"], DONE])
    terminal = open_agent(box, "claude", **HELLO)
    engine = box.start_cw("poke")

    until_card_says(box, "Which database?", needs_owner=True)
    assert len(model.prompts) == 2
    choose(terminal, "1. SQLite")
    until_card_says(box, "touch approved", needs_owner=True)
    assert not (box.project / "approved").exists()
    choose(terminal, "1. Yes")
    ends(engine, 0)


def test_on_codexs_daemon_a_question_is_answered_and_an_approval_declined(box):
    script = [FIRST, ASKS_FIRST["codex"], {"say": "I was declined."}, DONE, QUESTIONS["codex"], DONE]
    model = box.real_agent("codex", script)
    use_the_daemon(box)
    terminal = open_agent(box, "codex", **HELLO)
    box.cw("poke", "--text", "Go on.", expect=0)
    assert not (box.project / "approved").exists() and model.prompts[3].startswith(DECIDE)
    assert box.journal("approval")[0]["summary"] == "Declined: touch approved"

    say(terminal, "/plan Pick a database.")
    terminal.until("SQLite")
    box.cw("poke", "--text", "Go on.", expect=0)
    assert box.journal("whip")[-1]["text"] == DECIDE and len(model.prompts) == 6


def test_overload_is_nudged_again_at_no_cost_and_a_failed_login_stops_for_a_human(box):
    faults = [api_error(529, "overloaded_error", "Overloaded"), DONE, api_error(401, "authentication_error", "Bad key")]
    model = box.real_agent("claude", [FIRST, *faults])
    box.settings(guard={"backoff": "10ms"})
    open_agent(box, "claude", **HELLO)

    box.cw("poke", "--times", "1", expect=0)
    assert [event["fault"] for event in box.journal("error")] == ["passing"]
    box.cw("poke", expect=15)
    assert len(model.prompts) == 4


def test_a_closed_conversation_is_resumed_and_so_is_one_that_is_named(box):
    model = box.real_agent("claude", [FIRST, DONE])
    assert box.run("claude", "-p", "Do step 1.").returncode == 0
    box.cw("poke", expect=0)
    session = box.agent()["session"]

    elsewhere = box.root / "elsewhere"
    elsewhere.mkdir()
    box.cw("poke", "--session", session[:8], cwd=elsewhere, expect=0)
    assert len(model.prompts) == 3 and [path.stem for path in box.home.glob(".claude/projects/*/*.jsonl")] == [session]
