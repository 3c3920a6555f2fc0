"""`cw diff`, `cw rewind`, and going back to a run that was put aside."""

import json

from tests.lab.actor import job

TURNS = ["finish paint; echo one >notes; echo secret >.env", "finish sweep; echo two >notes"]


def test_diff_shows_what_one_round_changed(box):
    job(box, TURNS)
    box.cw("run", expect=0)
    first, latest = box.cw("diff", "1", expect=0).stdout, box.cw("diff", expect=0).stdout
    assert "+one" in first and "+two" not in first
    assert "-one\n+two" in latest and "CW-REPORT" not in latest
    assert "The latest is 2" in box.cw("diff", "7", expect=1).stderr


def test_rewind_restores_a_round_and_can_be_undone(box):
    job(box, TURNS)
    box.write(".gitignore", ".env\n")
    box.sh("git init -q; git add -A; git commit -qm start")
    git_files = "find .git -type f -exec cksum {} + | sort"
    before = box.sh(git_files)
    box.cw("run", expect=0)
    box.write("mine", "by hand")
    box.cw("rewind", "1", expect=0)
    assert [box.read(name) for name in ("notes", "sweep", "mine")] == ["one\n", "", ""]
    box.cw("rewind", "--undo", expect=0)
    assert [box.read(name) for name in ("notes", "sweep", "mine")] == ["two\n", "ok\n", "by hand"]
    box.cw("rewind", "0", expect=0)
    assert (box.read("notes"), box.read(".env"), box.sh(git_files)) == ("", "secret\n", before)
    assert "no checkpoint of round 9" in box.cw("rewind", "9", expect=1).stderr


def test_rewind_refuses_while_a_turn_runs_and_works_once_paused(box):
    actor = job(box, ["finish paint", "hold; touch mess"])
    box.start_cw("run")
    actor.until_turn(2)
    assert "is running" in box.cw("rewind", "0", expect=1).stderr
    assert box.read("paint")
    box.cw("pause", expect=0)
    actor.release()
    box.until_state("paused")
    box.cw("rewind", "1", expect=0)
    assert box.read("paint") and not (box.project / "mess").exists()


def test_a_run_that_was_put_aside_keeps_its_checkpoints(box):
    job(box, [TURNS[0], "echo more >notes", TURNS[1]], guard={"max_rounds": 2})
    box.cw("run", expect=10)
    box.write("notes", "by hand")
    box.sh("cp cw.toml other.toml")
    box.cw("run", "--config", "other.toml", "--max-rounds", "0", expect=10)
    box.cw("run", "--max-rounds", "3", expect=0)
    assert box.status()["budget"]["rounds"] == 3
    assert "+one" in box.cw("diff", "1", expect=0).stdout


def test_a_goal_that_was_put_aside_gets_its_generated_files_back(box):
    job(box, ["true"], guard={"max_rounds": 1})
    box.cw("paint it", "--verify", "test -f paint", expect=10)
    box.cw("run", expect=10)
    box.sh("rm -r .cyber")
    box.cw("run", "--config", ".cyber/auto.config.json", expect=10)
    assert "paint it" in box.read(".cyber/PLAN.md")
    assert json.loads(box.read(".cyber/state.json"))["engine"] == {"alive": False, "pid": None}
