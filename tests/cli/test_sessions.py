"""`cw sessions`, over recorded conversations."""

import os
import shutil
import time

import pytest

from tests.adapters.agents.claude_and_codex.job import conversations
from tests.adapters.agents.claude_and_codex.records import (
    append,
    claude_conversation,
    codex_conversation,
    open_conversation,
)
from tests.lab.sandbox import CW

DAY = 86400


def aged(path, seconds):
    os.utime(path, (0, time.time() - seconds))
    return path.stem[-36:]


def test_every_agents_conversations_are_listed_newest_first(box):
    old = aged(claude_conversation(box, "idle", cwd="/elsewhere"), 3 * DAY)
    waiting = aged(open_conversation(box, "codex", "waiting-question")[0], 2 * DAY)
    dead = aged(codex_conversation(box, "mid-tool"), DAY)
    recent = aged(claude_conversation(box, "idle"), 600)

    listed = conversations(box)
    assert [(each["adapter"], each["id"], each["state"]) for each in listed] == [
        ("claude", recent, "idle"),
        ("codex", dead, "gone"),
        ("codex", waiting, "awaiting-input"),
        ("claude", old, "idle"),
    ]
    assert (listed[-1]["cwd"], listed[-1]["title"], listed[-1]["turns"]) == ("/elsewhere", "Do step 1.", 1)
    assert listed[-1]["updated_at"] == pytest.approx(time.time() - 3 * DAY, abs=300)
    for flags, ids in {
        ("--live",): [recent, waiting],
        ("--limit", "2"): [recent, dead],
        ("--adapter", "Codex", "--live"): [waiting],
    }.items():
        assert [each["id"] for each in conversations(box, *flags)] == ids
    assert not list(box.project.iterdir())


def test_a_title_stays_text_on_one_line(box):
    path = claude_conversation(box, "idle")
    append(path, {"type": "custom-title", "customTitle": "[bold]修复\x1b]0;x\x07\nit \ud83d"})
    _, row = box.cw("sessions", expect=0).stdout.splitlines()
    assert row.split()[:2] == ["claude", "idle"] and path.stem in row and row.endswith("[bold]修复 it")


@pytest.mark.programs("tmux")
def test_it_fits_a_small_terminal_and_its_short_id_names_the_conversation(box):
    path, _ = open_conversation(box, "claude", "idle")
    append(path, {"type": "custom-title", "customTitle": "很长的标题" * 20})
    terminal = box.tmux("sh", "-c", f"{CW} sessions; sleep 999")
    terminal.until("open in a running program")
    _, row, _ = terminal.screen().strip().splitlines()

    short = row.split()[4]
    assert "很长的标题" in row and short != path.stem
    assert path.stem in box.cw("poke", "--dry-run", "--session", short, cwd=box.home, expect=0).stdout


def test_the_settings_say_where_an_agent_keeps_its_conversations(box):
    claude_conversation(box, "idle")
    shutil.move(box.home / ".claude", box.root / "moved")
    assert "No conversation" in box.cw("sessions", expect=0).stdout and conversations(box) == []

    box.settings(agent={"adapter": "claude", "options": {"env": {"CLAUDE_CONFIG_DIR": str(box.root / "moved")}}})
    assert len(conversations(box)) == 1


def test_damaged_records_hide_no_other_conversation(box):
    sound = claude_conversation(box, "idle")
    sound.with_name("garbage.jsonl").write_bytes(b'\xff\x00{"type":"user"\n')
    sound.with_name("folder.jsonl").mkdir()
    codex_conversation(box, "idle")
    (box.home / ".codex" / "state_5.sqlite").write_text("no database")
    assert [each["id"] for each in conversations(box)] == [sound.stem]


@pytest.mark.parametrize(("flags", "words"), [(("--limit", "-1"), "--limit"), (("--adapter", "cloude"), '"claude"')])
def test_a_bad_flag_is_named(box, flags, words):
    assert words in box.cw("sessions", *flags, expect=2).stderr
