"""`cw poke` with a program that answers from a list, and with no agent at all."""

import shlex

import pytest

from cw_tui.core.judging.poke import DECIDE, DEFAULT_NUDGE
from tests.adapters.agents.claude_and_codex.job import ends, until_card_says
from tests.adapters.agents.claude_and_codex.records import claude_conversation, open_conversation
from tests.lab.actor import Actor


def agent_answers(box, *answers, works=True):
    """The last answer repeats."""
    turns = [f"{'touch step$turn; ' * works}printf %s {shlex.quote(answer)}" for answer in answers]
    actor = Actor(box, turns, otherwise=turns[-1])
    box.settings(agent=actor.table)
    return actor


@pytest.mark.parametrize("done", ["<!-- CW:DONE -->", "CW:DONE and that is all.", "All of it works. cw done!"])
def test_it_nudges_until_the_agent_declares_done_and_a_mention_is_no_declaration(box, done):
    agent = agent_answers(box, "I can't say CW:DONE yet, there is more.", "```\nCW:DONE\n```", done)

    assert "Nothing was verified" in box.cw("poke", expect=0).stdout
    assert [nudge.startswith(DEFAULT_NUDGE) for nudge in agent.whips] == [True] * 3
    assert [event["decision"] for event in box.journal("poke-decision")] == ["continue"] * 3 + ["done"]


def test_the_done_of_an_earlier_poke_does_not_end_the_next(box):
    agent = agent_answers(box, "CW:DONE")
    box.cw("poke", expect=0)
    box.cw("poke", expect=0)
    assert len(agent.whips) == 2


def test_a_whip_after_done_continues_the_poke_and_its_answer_is_judged(box):
    agent = agent_answers(box, "CW:DONE", "<!-- CW:BLOCKED the API key is missing -->")
    box.cw("poke", expect=0)
    box.cw("whip", "Deploy it", expect=14)
    assert agent.whips[1].startswith("Deploy it") and box.status()["stop_reason"] == "blocked"


def test_two_nudges_that_change_nothing_are_stuck(box):
    agent = agent_answers(box, "Nothing to do.", works=False)
    box.cw("poke", "--every", "0.01", expect=13)
    assert len(agent.whips) == 2


def test_an_agent_that_stays_blocked_ends_it(box):
    agent = agent_answers(box, "<!-- CW:BLOCKED the API key is missing -->")
    assert "API key is missing" in box.cw("poke", expect=14).stdout
    assert agent.whips[1].startswith(DECIDE)


@pytest.mark.parametrize(("answers", "works"), [(["The same."], True), (["One.", "Two.", "Three.", "Four."], False)])
def test_new_files_or_new_answers_go_on_until_the_nudges_are_used_up(box, answers, works):
    agent = agent_answers(box, *answers, works=works)
    box.cw("poke", "--times", "4", "--text", "$(touch no) 继续", expect=10)
    assert [nudge.partition("\n")[0] for nudge in agent.whips] == ["$(touch no) 继续"] * 4


def test_thirty_nudges_are_the_default_and_a_pause_holds_them(box):
    agent = agent_answers(box, "CW:DONE")
    box.cw("pause", expect=0)
    engine = box.start_cw("poke")
    box.until_state("paused")
    assert (agent.whips, box.status()["budget"]["max_rounds"]) == ([], 30)

    box.cw("resume", expect=0)
    ends(engine, 0)


def test_it_waits_while_it_cannot_tell_what_the_agent_is_doing(box):
    _, process = open_conversation(box, "claude", "idle")
    process.entry.write_text(process.entry.read_text().replace('"idle"', '"dreaming"'))
    engine = box.start_cw("poke", "--every", "0.05")
    until_card_says(box, "dreaming")
    assert box.agent()["state"] == "unknown" and not box.journal("whip")

    box.cw("stop", expect=0)
    ends(engine, 16)


@pytest.mark.parametrize("flags", [(), ("--dry-run",), ("--adapter", "claude")])
def test_a_folder_without_a_conversation_of_its_own_has_nothing_to_poke(box, flags):
    (box.bin / "claude").symlink_to("/bin/false")
    claude_conversation(box, "idle", cwd=box.root / "elsewhere")
    assert "no conversation" in box.cw("poke", *flags, expect=17).stderr


def test_with_no_agent_installed_there_is_no_session_either(box):
    assert "no conversation" in box.cw("poke", expect=17).stderr


@pytest.mark.parametrize(("sample", "lead"), [("idle", "The nudge would be"), ("mid-tool", "No nudge is due")])
def test_a_dry_run_names_the_conversation_and_the_nudge_and_leaves_no_trace(box, sample, lead):
    path, _ = open_conversation(box, "claude", sample)
    shown = box.cw("poke", "--dry-run", "--text", "Keep at it.", expect=0).stdout

    assert all(words in shown for words in ("claude", path.stem, "inbox", lead, "Keep at it."))
    assert not list(box.project.iterdir()) and not (box.root / "state").exists()


def test_inside_a_larger_project_this_folders_own_conversation_comes_first(box):
    box.settings(agent={"adapter": "claude", "options": {"claude_bin": "true"}})
    for folder in ("api", "docs"):
        (box.project / folder).mkdir()
    projects, own = claude_conversation(box, "idle"), claude_conversation(box, "idle", cwd=box.project / "api")

    assert own.stem in box.cw("poke", "--dry-run", cwd=box.project / "api", expect=0).stdout
    assert projects.stem in box.cw("poke", "--dry-run", cwd=box.project / "docs", expect=0).stdout


@pytest.mark.parametrize("flag", [("--times", "0"), ("--times", "many"), ("--every", "nan"), ("--text", " ")])
def test_a_bad_flag_is_named(box, flag):
    assert flag[0] in box.cw("poke", *flag, expect=2).stderr
