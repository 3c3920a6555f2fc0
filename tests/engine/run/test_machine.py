"""The machine misbehaves. Each fault is brought about for the test's own processes alone."""

import json
import shutil

import psutil
import pytest

from cw_tui.store.project import Project
from tests.lab.actor import HONEST, PLAN, job
from tests.lab.afflicted import Clock, afflicted
from tests.lab.receiver import Receiver
from tests.lab.waiting import until

HELD = ["hold; finish paint", "finish sweep"]


def test_a_full_disk_ends_the_engine_with_a_message_and_loses_no_whip(box):
    with Receiver() as receiver:
        actor = job(box, HELD, notify={"webhook": f"http://{receiver.host}"})
        run = box.start("sh", "-c", "cw run 2>&1 | cat")
        actor.until_turn(1)
        box.until_state("working")
        psutil.Process(box.status()["engine"]["pid"]).rlimit(psutil.RLIMIT_FSIZE, (1, 1))
        actor.release()
        run.wait()
        assert "free disk space" in run.output() and "Traceback" not in run.output()
        assert "free disk space" in str(receiver.posts)
        box.cw("run", expect=0)
    assert len(actor.whips) == box.status()["budget"]["rounds"] == 2


def test_a_disk_too_full_for_the_copies_and_for_the_log_of_that_shows_no_traceback(box):
    block_journal = "until mkdir .cyber/journal.jsonl; do rm .cyber/journal.jsonl; done"
    job(box, [f"finish paint; {block_journal}", "finish sweep"])
    project = Project(box.project)
    project.create_state_dir()
    project.log_path.symlink_to("/dev/full")
    assert "The run continues, and the store keeps its records." in box.cw("run", expect=0).stderr


def test_a_read_only_project_is_still_judged_and_its_report_is_in_the_store(box):
    job(box, [])
    box.project.chmod(0o555)
    run = afflicted(box, "permissions", "run")
    assert run.wait() == 13
    box.project.chmod(0o755)
    assert "Cannot write" in run.output() and "Traceback" not in run.output()
    assert box.read("CW-REPORT.md") == "" and "stalled" in box.cw("report", expect=0).stdout


def test_a_deleted_project_ends_the_run_and_is_not_made_again(box):
    actor = job(box, ["hold"])
    run = box.start_cw("run")
    actor.until_turn(1)
    shutil.move(box.project, box.root / "moved")
    actor.release()
    assert run.wait() == 1
    assert str(box.project) in run.output() and "Traceback" not in run.output() and not box.project.exists()
    shutil.move(box.root / "moved", box.project)
    assert box.status()["budget"]["rounds"] == 1


@pytest.mark.parametrize("jump", [86_400, -86_400])
def test_a_clock_jump_or_a_suspended_laptop_uses_no_working_time(box, jump):
    actor, clock = job(box, HELD, guard={"max_wall_clock": "1h", "wait_for_agent_idle": "1h"}), Clock(box)
    run = afflicted(box, "clock", "run", argument=clock.file)
    actor.until_turn(1)
    clock.move(jump)
    actor.release()
    assert run.wait() == 0 and len(actor.whips) == 2
    assert 0 < box.status()["budget"]["seconds"] < 3600


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2027-01-10T20:00+01:00", "2027-01-11T04:00+01:00"),  # the laptop slept into the window
        ("2027-03-28T01:30+01:00", "2027-03-28T03:00+02:00"),  # 02:30 never comes on this day
    ],
)
def test_the_window_opens_by_the_local_time_of_day(box, before, after):
    box.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    actor, clock = job(box, guard={"quiet_hours": {"from": "02:30", "to": "08:00"}}), Clock(box)
    clock.set(before)
    run = afflicted(box, "clock", "run", argument=clock.file)
    box.until_state("waiting")
    assert actor.whips == []
    clock.set(after)
    assert run.wait() == 0


def test_without_inotify_watches_edits_and_pauses_still_arrive(box):
    actor = job(box, HELD)
    box.cw("pause", expect=0)
    run = afflicted(box, "watches", "run")
    box.until_state("paused")
    for added in (1, 2, 3):  # at least two of the saves fall into the same second
        box.write("PLAN.md", PLAN + "- [x] lock\n" * added)
        until(lambda total=2 + added: box.agent()["tasks"]["total"] == total)
    box.cw("resume", expect=0)
    actor.until_turn(1)
    box.cw("stop", expect=0)
    assert run.wait() == 16 and run.output().count("polling them instead") == 1


def test_a_turns_end_is_noticed_by_a_python_built_for_old_systems(box):
    actor = job(box, ["hold"], guard={"max_rounds": 1})
    run = afflicted(box, "portable_python", "run")
    box.until_state("working")
    actor.release()
    assert run.wait() == 10 and "warning" not in run.output()


def test_a_stranger_with_the_turns_pid_is_neither_waited_for_nor_ended(box):
    actor = job(box, ["hold", *HONEST])
    run = box.start_cw("run")
    actor.until_turn(1)
    box.kill_all()
    run.wait()
    stranger = box.start("sleep", "999")
    claim = next(box.root.glob("state/projects/*/agents/*/turns/*/claim"))
    claim.write_text(json.dumps(json.loads(claim.read_text()) | {"pid": stranger.pid}))
    box.cw("run", expect=0)
    assert stranger.poll() is None
