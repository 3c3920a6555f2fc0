"""`cw clean` frees what a backlog leaves behind, and gives up unmerged work only with --force."""

from tests.cli.backlog.test_merge import GATED_CHECK, merge_at_the_gate
from tests.lab.backlog import BRANCH, CHECK, HONEST, Night

ASKS = ["echo half >half.txt; blocked 'Which broom?'", HONEST]


def refs(night):
    return night.git("for-each-ref '--format=%(refname)'").split()


def in_state_folder(box, pattern):
    return sorted(path.name for path in (box.root / "state" / "projects").glob(f"*/{pattern}"))


def prune(box):
    box.sh("git reflog expire --expire=now --all; git gc -q --prune=now")


def test_after_a_merge_nothing_is_left_and_the_next_night_repeats_nothing(box):
    night = Night(box, ["Paint", "Sweep"])
    assert box.cw("clean", expect=0).stdout == "There is nothing to remove.\n"
    night.work("-j", "2")
    box.sh("git branch cw/mine; git commit -q --allow-empty -m Mine")
    box.cw("merge", "--no-tick", expect=0)

    said = box.cw("clean", expect=0).stdout

    assert "3 workspaces, 2 task folders" in said
    assert f"the merged branch {BRANCH}" in said
    assert refs(night) == ["refs/heads/cw/mine", "refs/heads/main"]
    assert len(night.git("worktree list").splitlines()) == 1
    assert in_state_folder(box, "backlog/**/copy") + in_state_folder(box, "agents/task-*") == []
    assert box.cw("clean", expect=0).stdout == "There is nothing to remove.\n"
    for command in ("status", "report", "tasks"):
        box.cw(command, expect=0)
    night.write_list(["Paint", "Sweep", "Mop"])
    night.work()
    assert [len(night.actor.whips(id)) for id in "123"] == [1, 1, 1]


def test_tasks_that_were_squashed_stay_merged_when_their_commits_are_gone(box):
    night = Night(box, ["Paint"])
    night.work()
    box.sh(f"git merge -q --squash {BRANCH}; git commit -qm 'The night'; git worktree add -q ~/look {BRANCH}")
    assert f"the branch {BRANCH}, which is checked out in" in box.cw("clean", "--force", expect=0).stdout
    box.sh("git worktree remove ~/look")
    box.cw("clean", expect=0)
    prune(box)
    assert refs(night) == ["refs/heads/main"]
    assert night.states() == {"1": "merged"}


def test_unmerged_work_is_named_and_kept_and_a_parked_task_goes_on_with_it(box):
    night = Night(box, ["Paint", "Sweep", "Dust"], {"2": ASKS})
    night.work(expect=15)
    dusted = night.tasks()["3"]["commit"]
    box.cw("drop", "3", expect=0)

    said = box.cw("clean", expect=0).stdout

    for kept in (f"the branch {BRANCH}", 'task 2 ("Sweep")', f"refs/cw/old/{dusted[:12]}", "`cw clean --force`"):
        assert kept in said
    prune(box)
    assert "task-3.txt" in night.files(dusted)
    box.cw("answer", "2", "The red one.", expect=0)
    box.cw("run", expect=0)
    assert {"half.txt", "task-1.txt", "task-2.txt"} <= set(night.files())


def test_after_force_the_backlog_starts_again_although_git_has_pruned_the_work(box):
    turns = {"2": ASKS, "3": ["echo draft >draft.txt; touch ~/drafted; hold", HONEST]}
    night = Night(box, ["Paint", "Sweep", "Dust"], turns)
    engine = night.start()
    night.actor.until_turn("3")
    assert "cw stop" in box.cw("clean", "--force", expect=1).stderr
    [process] = [process for process in box.processes() if process.pid == box.status()["engine"]["pid"]]
    process.kill()
    engine.wait()
    assert "the work in progress on task 3" in box.cw("clean", expect=0).stdout
    assert box.processes("actor-tasks")

    assert "Removed unmerged work" in box.cw("clean", "--force", expect=0).stdout

    assert refs(night) == ["refs/heads/main"]
    assert box.processes("actor-tasks") == []
    assert "0 of 3 tasks landed" in box.cw("report", expect=0).stdout
    prune(box)
    box.cw("answer", "2", "The red one.", expect=0)
    night.work()
    assert sorted(night.landed()) == ["1", "2", "3"]
    assert not {"half.txt", "draft.txt"} & set(night.files())


def test_after_force_no_question_is_about_work_that_is_gone(box):
    night = Night(box, ["Paint"], {"1": "echo 'exit 0' >check.sh; touch red.bad; done_"})
    night.work(expect=15)
    assert "cw accept 1" in box.cw("inbox").stdout
    box.cw("clean", "--force", expect=0)
    assert "has removed its work" in night.tasks()["1"]["question"]
    assert "cw accept 1" not in box.cw("inbox").stdout


def test_the_workspace_of_a_merge_that_is_under_way_stays(box):
    night = Night(box, ["Paint"], files={"check.sh": GATED_CHECK})
    night.work()
    merging, go_on = merge_at_the_gate(box)
    assert "another cw command is using" in box.cw("clean", expect=0).stdout
    go_on()
    assert merging.wait() == 0, merging.output()


def test_force_spares_another_project_of_the_same_repository(box):
    files = {"api/TODO.md": "- [ ] Serve\n- [ ] Cache\n", "api/check.sh": CHECK}
    night = Night(box, ["Paint"], {"2": ASKS}, files=files)
    box.sh("cp cw.toml api; git add api; git commit -qm Api")
    box.cw("work", "TODO.md", "--branch", "cw/api", cwd=box.project / "api", expect=15)
    of_the_api = refs(night)
    night.work()
    box.cw("clean", "--force", expect=0)
    assert refs(night) == of_the_api


def test_a_plan_run_loses_its_proof_copies_and_keeps_its_worktree(box):
    script = "touch painted; sed -i 's/\\[ \\]/[x]/' PLAN.md; done_"
    files = {"PLAN.md": "# Paint\n\n- [ ] Paint\n"}
    night = Night(box, [], otherwise=script, files=files, verify="test -e painted", agent={"worktree": True})
    box.cw("run", expect=0)
    assert in_state_folder(box, "agents/*/proof/*/copy")
    before = refs(night)

    said = box.cw("clean", "--force", expect=0).stdout

    assert in_state_folder(box, "agents/*/proof/*/copy") == []
    assert in_state_folder(box, "workspaces/**/painted") == ["painted"]
    assert refs(night) == before
    assert "the worktree of" in said
