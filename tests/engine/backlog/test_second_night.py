"""A second night continues the branch, and repeats nothing that has landed."""

import json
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


def test_a_squash_is_still_known_after_the_owner_has_edited_its_files(box, night):
    box.sh(f"git merge -q --squash {BRANCH} && git commit -qm Night && git branch -qD {BRANCH}")
    box.sh("echo mine >>paint; git commit -qam Mine")
    assert "Merged before" in night.work().stderr
    assert turns(night) == 3


@pytest.mark.parametrize("title", ["paitn", "paint (landed, to merge)"])
def test_a_typo_or_a_note_in_a_landed_task_does_not_repeat_it(box, night, title):
    for _ in range(2):
        night.write_list(["dust", title, "sweep"])
        night.git("commit -q --allow-empty -am Edit")
        night.work()
    assert turns(night) == 3


@pytest.mark.parametrize("kept", ["", "## Cart\n- [x] Add tests\n"])
def test_a_new_task_with_the_title_of_a_merged_one_is_done(box, kept):
    night = Night(box, "## Cart\n- [ ] Add tests\n", otherwise="echo more >>app.c; done_")
    night.work()
    box.cw("merge", expect=0)
    night.write_list(f"## Tax\n- [ ] Add tests\n{kept}")
    night.work()
    assert night.git(f"show {BRANCH}:app.c").split() == ["more", "more"]


def test_a_task_under_another_tag_is_another_task(box):
    tag = {"tasks": [{"id": 1, "title": "Write the docs"}]}
    files = {"tasks.json": json.dumps({"master": tag, "tax": tag})}
    night = Night(box, [], otherwise="echo more >>app.c; done_", files=files)
    box.cw("work", "tasks.json", expect=0)
    box.cw("work", "tasks.json", "--tag", "tax", expect=0)
    assert night.git("show cw/tasks:app.c").split() == ["more", "more"]


@pytest.mark.parametrize("forgets", [False, True])
def test_new_tasks_under_the_headings_of_a_landed_group_are_a_group_of_their_own(box, forgets):
    text = "## Tests first\n- [ ] Test the cart\n{}## Core\n- [ ] Add the cart\n{}"
    night = Night(box, text.format("", ""))
    night.work()
    if forgets:
        shutil.rmtree(box.root / "state")
    night.write_list(text.format("- [ ] Test the tax\n", "- [ ] Add the tax\n"))
    night.work()
    tasks = night.tasks()
    assert tasks["1"]["commit"] == tasks["3"]["commit"] != tasks["2"]["commit"] == tasks["4"]["commit"]
    assert "Add the tax" in night.actor.whips("2")[0]


@pytest.mark.parametrize("next_command", [["work", "TODO.md"], ["merge"]])
@pytest.mark.parametrize("discarding", ["git rm -q key && git commit -q --amend -m Key", "git switch -qc other HEAD^"])
def test_a_commit_that_the_owner_has_discarded_does_not_come_back(box, discarding, next_command):
    night = Night(box, ["Paint"])
    box.sh("echo secret >key; touch feature; git add -A; git commit -qm Key")
    night.work()
    box.sh(discarding)
    box.cw(*next_command, expect=0)
    result = "HEAD" if next_command == ["merge"] else BRANCH
    assert "task-1.txt" in night.files(result)
    assert night.git(f"log --oneline {result} -- key") == ""


def test_the_owners_branch_is_not_taken_for_an_earlier_one_of_that_name(box, night):
    box.sh(f"git merge -q {BRANCH}; git branch -qd {BRANCH}")
    box.sh(f"git switch -qc {BRANCH}; touch mine; git add mine; git commit -qm Mine; git switch -q main")
    assert "is not cw's" in night.work(expect=1).stderr
    box.cw("clean", "--force", expect=0)
    assert "mine" in night.files()


def test_two_lists_on_one_branch_lose_no_question_and_no_review(box):
    turns = {"T1": "blocked Why?", "T2": "echo '# mine' >>cw.toml; touch two; done_"}
    Night(box, [], turns, files={"a/tasks.md": "- [ ] T1 Ask\n", "b/tasks.md": "- [ ] T2 Tune\n"})
    for file in ("a", "b", "a"):
        box.cw("work", f"{file}/tasks.md", expect=15)
        items = json.loads(box.cw("inbox", "--json").stdout)
        assert "Why?" in [item["question"] for item in items]
    assert "review" in box.cw("merge", expect=1).stderr

    box.cw("accept", "T2", expect=0)
    box.cw("work", "b/tasks.md", expect=0)
    box.cw("merge", expect=0)


@pytest.mark.parametrize("edit", ["git rm -q junk", "git rm -q junk; echo mine >page"])
def test_what_the_owner_amends_after_a_merge_stays_amended(box, edit):
    night = Night(box, ["Paint"], {"1": "echo one | tee page junk; done_"})
    night.work()
    box.sh(f"git merge -q {BRANCH}; {edit}; git commit -qa --amend -m 'Paint it'")
    night.write_list(["Paint", "Sweep"])
    night.work()
    assert night.states() == {"1": "merged", "2": "landed"}
    assert night.git(f"diff --name-only main {BRANCH}") == "task-2.txt"


@pytest.mark.parametrize(("cleans", "turns_in_all"), [(False, 3), (True, 5)])
def test_a_merge_that_the_owner_undoes_no_longer_counts(box, night, cleans, turns_in_all):
    box.cw("merge", "--no-tick", expect=0)
    if cleans:
        box.cw("clean", expect=0)
    night.git("reset -q --keep HEAD~2")
    night.work()
    assert set(night.states().values()) == {"landed"}
    assert turns(night) == turns_in_all


@pytest.mark.parametrize("next_command", [["work", "TODO.md"], ["drop", "1"]])
def test_a_file_that_the_owner_has_merged_into_the_branch_can_still_be_deleted(box, next_command):
    night = Night(box, ["Paint", "Sweep"])
    night.work()
    box.sh("echo secret >key; git add key; git commit -qm Key")
    box.sh(
        f"git switch -q {BRANCH}; git merge -q main -m Update; git switch -q main; git rm -q key; git commit -qm Gone"
    )
    box.cw(*next_command, expect=0)
    box.cw("merge", expect=0)
    assert "task-2.txt" in night.files("main") and "key" not in night.files("main")


def test_a_dropped_task_stays_dropped_with_a_remark(box, night):
    box.cw("drop", "2", expect=0)
    night.write_list(["paint", "sweep (dropped, too dusty)"])
    night.work()
    assert night.states() == {"1": "landed", "2": "dropped"}
