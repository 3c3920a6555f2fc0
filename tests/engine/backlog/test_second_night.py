"""A second night continues the branch, and repeats nothing that has landed."""

import shutil

import pytest

from tests.lab.backlog import BRANCH, Night

NAMED_AFTER_ITS_WORDS = 'echo ok >"$(echo "$1" | sed -n "s/^Do the task: //p")"; done_'


@pytest.fixture
def night(box):
    night = Night(box, ["paint", "sweep"], otherwise=NAMED_AFTER_ITS_WORDS)
    night.work()
    night.write_list(["dust", "paint", "sweep"])
    return night


def subjects(night):
    return night.git(f"log --reverse --no-merges --format=%s {BRANCH}").split()


def turns(night):
    return len(list(night.actor.folder.glob("whip.*")))


@pytest.mark.parametrize(
    "morning",
    [
        "true",
        f"git merge -q {BRANCH}",
        f"git merge -q --no-ff -m Merge {BRANCH} && git branch -qd {BRANCH}",
        f"git merge -q --squash {BRANCH} && git commit -qm Squashed",
        f"git merge -q --squash {BRANCH} && git commit -qm Squashed && git branch -qD {BRANCH}",
        f"git cherry-pick {BRANCH}^",
    ],
)
def test_however_the_owner_has_merged_only_the_new_task_is_done(box, night, morning):
    box.sh(f"{morning}; touch mine; git add mine; git commit -qm Mine")
    night.work()

    assert turns(night) == 3 and {"dust", "paint", "sweep", "mine"} < set(night.files())
    assert night.git(f"rev-list --count {BRANCH}..main") == "0"
    assert all(sorted(night.files(commit)) in night.checks for commit in night.git(f"rev-list main..{BRANCH}").split())
    assert len(set(subjects(night))) == len(subjects(night))


def test_git_alone_remembers_what_has_landed(box, night):
    shutil.rmtree(box.root / "state")
    night.work()
    assert subjects(night) == ["Start", "paint", "sweep", "dust"]


def test_the_work_of_a_branch_that_was_thrown_away_is_not_taken_for_done(box, night):
    night.git(f"branch -D {BRANCH}")
    assert "open again" in night.work().stderr
    assert {"dust", "paint", "sweep"} < set(night.files())


def test_a_branch_that_conflicts_with_the_owners_commits_is_left_as_it_is(box, night):
    tip = night.git(f"rev-parse {BRANCH}")
    box.sh("echo mine >paint; git add paint; git commit -qm Mine")
    assert "conflict in paint" in night.work(expect=1).stderr
    assert night.git(f"rev-parse {BRANCH}") == tip and turns(night) == 2

    box.cw("drop", "1", expect=0)
    night.work()
    assert subjects(night) == ["Start", "Mine", "sweep", "dust"]
