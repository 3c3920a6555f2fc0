"""What `cw run` means after a backlog, and `cw work` in a terminal."""

import pytest

from tests.lab.backlog import Night
from tests.lab.sandbox import CW


@pytest.mark.parametrize("command", [["run"], ["run", "--fresh"], ["work"]])
def test_after_a_finished_backlog_a_bare_command_is_a_second_night_with_the_same_flags(box, command):
    night = Night(box, ["Paint"])
    box.sh("git rm -q cw.toml && git commit -qm 'No settings'")
    night.work("--cmd", night.actor.cmd, "--verify", "sh check.sh", "--branch", "cw/night", "-j", "2")
    night.write_list(["Paint", "Sweep"])

    printed = box.cw(*command, expect=0).stdout

    assert "1 open of 2, 1 landed" in printed
    assert "2 of generic-cli" in printed
    assert night.landed("cw/night") == ["1", "2"]
    assert night.git("status --porcelain") == "M TODO.md"


def test_a_second_night_keeps_the_commands_that_cw_found(box):
    night = Night(box, ["Paint"], files={"Makefile": "test:\n\tsh check.sh\n"}, evidence={"verify": []})
    assert "make test" in night.work().stdout
    box.sh("echo 'check: test' >>Makefile; git commit -qam 'Another target'")

    assert "make test  (the last run has it)" in box.cw("run", expect=0).stdout


def test_the_task_file_gets_no_plan_run_but_another_plan_does(box):
    night = Night(box, ["Paint"], plan="TODO.md", guard={"max_rounds": 1})
    night.work()
    box.cw("run", expect=0)
    assert box.status()["mode"] == "backlog"

    box.write("OTHER.md", "- [ ] Sweep\n")
    box.cw("run", "--plan", "OTHER.md")
    assert box.status()["mode"] == "plan"


@pytest.mark.programs("tmux")
def test_the_owner_hears_of_a_slow_start_sees_the_banner_in_the_panel_and_can_attach_again(box):
    box.provide("tmux")
    gate = box.root / "gate"
    setup = f"until [ -e {gate} ]; do sleep 0.02; done"
    night = Night(
        box, ["Write failing tests first", "Cart\n  verify: `true`"], otherwise="hold", backlog={"setup": setup}
    )
    box.write("notes.txt", "")

    terminal = box.tmux(CW, "work", "TODO.md", size=(100, 30))
    terminal.until("Making a workspace")
    gate.touch()
    for words in ("0/2 landed", "left out: notes.txt", "tests come first: 1, 2", "of their own: `true`"):
        terminal.until(words)

    box.tmux(CW, "work", "TODO.md", "-j", "3", size=(100, 30)).until("with the settings and flags that it started")
    refused = night.work("--detach", expect=1)
    assert "already running" in refused.stderr
    assert refused.stdout == ""
