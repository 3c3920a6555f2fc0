"""`cw doctor`, `cw watch`, `cw judge` and `--dry-run` try the working copy that the run would use."""

import json

import pytest

from tests.lab.actor import job
from tests.lab.backlog import Night

ONE_RED_TEST = """import unittest
class T(unittest.TestCase):
    def test_old(self): self.fail()
    def test_fine(self): pass
"""


def doctor(box, *flags, expect):
    checks = json.loads(box.cw("doctor", "--json", *flags, expect=expect).stdout)["checks"]
    return "\n".join(f"{check['level']} {check['name']}: {check['detail']}" for check in checks)


@pytest.mark.parametrize("command", [["work", "TODO.md", "--dry-run"], ["watch"]])
def test_a_dry_run_sets_up_a_workspace_and_shows_the_first_whip_but_starts_nothing(box, command):
    tasks = ["Sweep (after 2)", "Paint"]
    night = Night(box, tasks, plan="TODO.md", verify="test -f built", backlog={"setup": "touch built"})

    printed = box.cw(*command, expect=0).stdout

    assert "✔ test -f built" in printed
    assert "Your task (2): Paint" in printed
    assert night.actor.whips("2") == []
    assert box.status()["run"] is None
    assert night.git("for-each-ref --format='%(refname)'") == "refs/heads/main"
    assert night.git("status --porcelain --ignored") == ""


def test_a_dry_run_of_cw_run_is_about_a_plan_until_there_has_been_a_backlog(box):
    night = Night(box, ["Paint"], {"1": "blocked Which?"}, plan="TODO.md", backlog={"workers": 2})
    assert "cw work" not in box.cw("run", "--dry-run", expect=0).stdout
    night.work(expect=15)
    assert "cw work" in box.cw("run", "--dry-run", expect=0).stdout


def test_the_whip_of_a_dry_run_is_the_one_that_is_then_sent(box):
    night = Night(box, ["Paint"])
    printed = night.work("--dry-run").stdout
    night.work()
    whip, _, _tag = night.actor.whips("1")[0].rpartition("\n[cw:")
    assert f"The whip would be:\n\n{whip}\n\n" in printed


@pytest.mark.parametrize(
    ("verify", "setup", "mishap", "cause"),
    [
        ("true", "echo no disk; false", "true", "It printed: no disk"),
        ("no-such-runner", "true", "true", "cannot run in a workspace"),
        ("true", "true", "git switch -q --detach", "HEAD is detached"),
        ("true", "true", "git branch cw/todo", "is not cw's"),
        ("sh check.sh", "true", "echo >>check.sh", "--from-head"),
    ],
)
def test_doctor_and_watch_name_what_cw_work_would_refuse(box, verify, setup, mishap, cause):
    Night(box, ["Paint"], plan="TODO.md", verify=verify, backlog={"setup": setup})
    box.sh(mishap)

    assert cause in doctor(box, expect=1)
    assert cause in box.cw("watch", expect=1).stderr


def test_doctor_names_the_tests_that_fail_at_the_start_also_without_a_task_file(box):
    Night(box, ["Paint"], files={"test_a.py": ONE_RED_TEST}, verify="python -m unittest", backlog={"workers": 3})

    rows = doctor(box, expect=0)

    assert "warn verify: These tests fail at the start: test_a.py::T::test_old." in rows
    assert "off tasks: No task file is named" in rows
    assert rows.count("ok agent: ") == 1


def test_judge_and_watch_follow_the_branch_and_not_the_owners_checkout(box):
    night = Night(box, ["Paint", "Ask"], {"2": 'blocked "Which colour?"'})
    night.work(expect=15)
    box.write("mine.bad", "")
    tip = night.git("rev-parse cw/todo")

    judged = json.loads(box.cw("judge", "--json", expect=4).stdout)
    assert judged["reason"] == "1 of 2 tasks landed on cw/todo, 1 parked."
    assert "task-1.txt" in night.checks[-1]
    assert "mine.bad" not in night.checks[-1]

    night.write_list(["Paint", "Sweep the yard (after 1)"])
    box.sh("rm mine.bad; touch newer; git add newer; git commit -qm Newer")
    assert "Sweep the yard" in box.cw("watch", expect=0).stdout
    assert {"task-1.txt", "newer"} <= set(night.checks[-1])
    box.cw("judge", expect=3)
    assert night.git("rev-parse cw/todo") == tip

    night.write_list(["Paint"])
    box.cw("judge", expect=0)


def test_a_worktree_that_has_not_begun_is_tried_in_a_fresh_copy(box):
    log = box.root / "folders"
    job(box, agent={"worktree": True}, evidence={"verify": [f"pwd >>{log}; touch wrote"]})
    assert "needs a git repository with a commit" in doctor(box, expect=1)
    box.sh("git init -q -b main . && git add -A && git commit -qm Start")

    assert "passes there" in doctor(box, expect=0)
    assert "The whip would be" in box.cw("watch", expect=0).stdout

    folders = log.read_text().split()
    assert len(folders) >= 2
    assert str(box.project) not in folders
    assert box.sh("git status --porcelain; git for-each-ref --format='%(refname)'") == "refs/heads/main\n"
