"""`cw diff` prints patches that apply."""

import pytest

from tests.lab.actor import Actor, crew, job
from tests.lab.backlog import BRANCH, Night
from tests.lab.sandbox import CW
from tests.lab.waiting import until

ODD_FILES = r"printf 'caf\351\r\n' >'menü.txt'; printf '\0\1\2' >logo.png; printf 'a\n\nc\n' >notes"


def files_in(box, *arguments):
    patch = box.cw("diff", *arguments, expect=0).stdout
    return [line.rpartition(" b/")[2] for line in patch.splitlines() if line.startswith("diff --git")]


def test_the_whole_night_applies_whatever_the_owners_diff_settings(box):
    night = Night(box, ["Menu"], {"1": f"{ODD_FILES}; done_"}, files={"notes": "a\n\nb\n"})
    night.work(expect=0)
    box.sh(f"{CW} diff --all >../plain.patch")
    settings = "diff.noprefix=true diff.external=false color.ui=always diff.context=0 diff.odd.textconv=rev"
    for setting in (*settings.split(), "diff.suppressBlankEmpty=true", "core.abbrev=5"):
        night.git(f"config {setting.replace('=', ' ')}")
    box.write(".git/info/attributes", "* diff=odd\n")

    box.sh(f"{CW} diff | cmp - ../plain.patch; git apply --whitespace=nowarn --index ../plain.patch")

    assert night.git("write-tree") == night.git(f"rev-parse {BRANCH}^{{tree}}")


def test_each_task_has_its_own_change_and_the_runs_outlasts_a_merge(box):
    night = Night(box, ["Paint", "Sweep", "Price", "Open (after 3)"], {"3": "echo >draft; blocked 'Euro?'"})
    night.work(expect=15)

    assert files_in(box, "--task", "#2") == ["task-2.txt"]
    assert files_in(box, "--task", "3") == ["draft"]
    assert "no agent has worked on it" in box.cw("diff", "--task", "4", expect=1).stderr
    assert "--task ID" in box.cw("diff", "1", expect=1).stderr
    box.cw("drop", "3", expect=0)
    assert files_in(box, "--task", "3", "--run", "1") == ["draft"]

    box.sh("echo >mine; git add mine; git commit -qm Mine")
    landed = ["task-1.txt", "task-2.txt"]
    assert files_in(box, "--all") == landed
    box.sh(f"git rebase -q main {BRANCH}; git switch -q main")
    assert files_in(box, "--all") == landed
    night.git(f"merge -q {BRANCH}")
    assert files_in(box, "--all") == landed
    box.sh(f"git branch -qd {BRANCH}; git update-ref -d refs/cw/branches/{BRANCH}")
    assert files_in(box, "--all") == landed
    assert files_in(box, "--task", "1") == ["task-1.txt"]


def test_in_a_plan_run_all_goes_from_the_start_to_the_last_checkpoint(box):
    job(box, [f"finish paint; {ODD_FILES}", "finish sweep"])
    box.sh("cp -r . ../copy")
    box.cw("run", expect=0)

    box.sh(f"{CW} diff --all | git -C ../copy apply --whitespace=nowarn")

    box.sh("for file in PLAN.md paint sweep menü.txt logo.png; do cmp $file ../copy/$file; done")
    assert "no backlog run" in box.cw("diff", "--task", "1", expect=1).stderr


def test_the_default_is_the_latest_round_at_work_and_else_the_whole_run(box):
    actor = job(box, ["finish paint", "touch sweep", "hold", "hold; sed -i 's/\\[ \\]/[x]/' PLAN.md"])
    run = box.start_cw("run")
    actor.until_turn(3)
    assert files_in(box) == ["sweep"]
    actor.release(3)
    actor.until_turn(4)
    assert files_in(box) == ["PLAN.md", "paint", "sweep"]
    actor.release()
    assert run.wait() == 0
    box.write("later", "by hand")
    assert files_in(box) == ["PLAN.md", "paint", "sweep"]
    assert files_in(box, "4") == ["PLAN.md"]


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_the_work_of_a_turn_that_was_cut_short_is_part_of_the_run(box, how):
    job(box, ["touch paint; hold"])
    run = box.start_cw("run")
    until((box.project / "paint").exists)
    if how == "stopped":
        box.cw("stop", expect=0)
    else:
        run.kill()
    run.wait()
    assert files_in(box) == ["paint"]


def test_a_night_that_landed_nothing_points_to_its_tasks_work(box):
    Night(box, ["Price"], {"1": "echo >draft; blocked 'Euro?'"}).work(expect=15)
    shown = box.cw("diff", expect=0)
    assert shown.stdout == "" and "--task ID" in shown.stderr


def test_of_several_agents_one_is_named(box):
    crew(box, {name: Actor(box, [f"finish paint; finish sweep; echo >{name}"]) for name in ("api", "web")})
    box.cw("run", expect=0)

    assert "--name" in box.cw("diff", "--all", expect=2).stderr
    assert files_in(box, "--all", "--name", "web") == ["PLAN.md", "paint", "sweep", "web"]
