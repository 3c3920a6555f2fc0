"""The owner pauses, resumes, whips and edits the plan while the engine runs."""

import os
import shutil

import pytest

from tests.lab.actor import HONEST, PLAN, job
from tests.lab.waiting import until


def test_a_pause_lets_the_turn_end_and_holds_the_next_whip(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(1)
    box.cw("pause", expect=0)
    actor.release()
    box.until_state("paused")
    status = box.status()
    assert (status["status"], status["agents"][0]["tasks"]["done"], len(actor.whips)) == ("paused", 1, 1)
    assert not status["budget"]["clock_running"]
    box.cw("resume", expect=0)
    assert run.wait() == 0


def test_the_pause_file_is_the_signal(box):
    actor = job(box)
    pause = box.write(".cyber/PAUSE", "")
    run = box.start_cw("run")
    box.until_state("paused")
    assert actor.whips == []
    pause.unlink()
    assert run.wait() == 0


@pytest.mark.parametrize("guard", [{}, {"pause_file": "HOLD"}])
def test_exit_on_pause(box, guard):
    job(box, guard=guard)
    box.cw("pause", expect=0)
    box.cw("run", "--exit-on-pause", expect=16)


def test_work_done_by_hand_during_a_pause_is_judged_before_any_whip(box):
    actor = job(box)
    box.cw("pause", expect=0)
    run = box.start_cw("run")
    box.until_state("paused")
    box.sh("touch paint sweep")
    box.write("PLAN.md", PLAN.replace("[ ]", "[x]"))
    box.cw("resume", expect=0)
    assert run.wait() == 0 and actor.whips == []


def test_plan_edits_show_also_after_atomic_saves(box):
    actor = job(box, ["hold"])
    box.start_cw("run")
    actor.until_turn(1)
    for total in (3, 4):
        draft = box.write("PLAN.md.swp", PLAN + "".join(f"- [ ] more {n}\n" for n in range(total - 2)))
        os.replace(draft, box.project / "PLAN.md")
        until(lambda total=total: box.agent()["tasks"]["total"] == total)
    assert [event["tasks"]["total"] for event in until(lambda: box.journal("plan-reload")[1:])] == [4]


def test_pause_and_resume_work_after_the_cyber_folder_was_deleted(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(1)
    until(lambda: box.journal("whip") and box.read(".cyber/state.json"))
    shutil.move(box.project / ".cyber", box.root / "deleted")
    until(lambda: box.journal("whip"))
    box.write(".cyber/PAUSE", "")
    actor.release()
    box.until_state("paused")
    (box.project / ".cyber/PAUSE").unlink()
    assert run.wait() == 0


def test_git_clean_loses_neither_baseline_nor_budget_nor_history_nor_the_pause(box):
    actor = job(
        box, ["finish paint; git add -A; git commit -qm paint", "hold; git clean -qfdx; echo '# Shop' >PLAN.md"]
    )
    box.sh("git init -q; git add -A; git commit -qm start")
    run = box.start_cw("run")
    actor.until_turn(2)
    box.cw("pause", expect=0)
    until(lambda: box.journal("guard"))
    actor.release()
    box.until_state("paused")
    assert "sweep" in " ".join(box.agent()["weakened"])
    box.cw("resume", expect=0)
    assert run.wait() == 15
    assert box.status()["budget"]["rounds"] == len(box.journal("whip")) == 3


def test_the_owners_whip_is_queued_and_goes_first_unchanged(box):
    actor = job(box, ["hold", *HONEST])
    run = box.start_cw("run")
    actor.until_turn(1)
    assert "Queued" in box.cw("whip", "Use the $BLUE paint; `really`", expect=0).stdout
    assert box.agent()["queued"] == 1 and len(actor.whips) == 1
    actor.release()
    assert run.wait() == 0
    assert actor.whips[1].split("\n[cw:")[0] == "Use the $BLUE paint; `really`"


def test_a_whip_without_an_engine_is_sent_now(box):
    actor = job(box)
    assert "Delivered" in box.cw("whip", "Paint it", expect=0).stdout
    box.cw("whip", "--default", expect=0)
    box.cw("whip", "Not this", "--dry-run", expect=0)
    assert actor.whips[0].startswith("Paint it") and "Continue with the plan" in actor.whips[1]
    assert len(actor.whips) == 2 and not box.status()["engine"]["alive"]


def test_a_whip_that_cannot_be_sent_does_not_ambush_a_later_run(box):
    job(box, agent={"options": {"command": ["no-such-agent"]}})
    assert "no-such-agent" in box.cw("whip", "Delete everything").stderr
    actor = job(box)
    box.cw("run", expect=0)
    assert "Delete everything" not in "".join(actor.whips)


def test_a_detached_engine_goes_on_by_itself(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    box.cw("run", "--detach", expect=0)
    assert box.status()["engine"]["alive"]
    actor.release()
    until(lambda: box.status()["exit_code"] == 0)


def test_without_exit_on_done_a_new_task_sets_the_agent_going_again(box):
    actor = job(box, [*HONEST, "finish lock"], runtime={"exit_on_done": False})
    run = box.start_cw("run")
    box.until_state("done")
    box.write("PLAN.md", box.read("PLAN.md") + "- [ ] lock\n")
    actor.until_turn(3)
    until(lambda: box.agent()["state"] == "done" and box.agent()["tasks"]["done"] == 3)
    assert run.poll() is None
    box.cw("stop", expect=0)
    assert run.wait() == 0


def test_a_whip_left_in_the_queue_is_not_sent_in_the_next_job(box):
    actor = job(box, ["hold", *HONEST], guard={"max_rounds": 1})
    run = box.start_cw("run")
    actor.until_turn(1)
    assert "cannot change a run that is going" in box.cw("whip", "Hello", "--adapter", "codex", expect=2).stderr
    box.cw("whip", "Drop the old table", expect=0)
    actor.release()
    assert run.wait() == 10
    assert "withdrawn" in box.cw("run", "--fresh", "--max-rounds", "2", expect=0).stderr
    assert "Drop the old table" not in "".join(actor.whips)


def test_a_run_that_begins_during_the_owners_whip_waits_for_its_turn(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    whip = box.start_cw("whip", "Paint it")
    actor.until_turn(1)
    run = box.start_cw("run")
    assert whip.wait() == 0, whip.output()
    actor.release()
    assert run.wait() == 0 and len(actor.whips) == 2


def test_a_dry_run_in_the_settings_also_holds_the_owners_whip(box):
    actor = job(box, runtime={"dry_run": True})
    assert "would be sent" in box.cw("whip", "Paint it", expect=0).stdout and actor.whips == []
