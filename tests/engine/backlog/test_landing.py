"""The branch moves only to a tree that was verified, one commit a task."""

import pytest

from tests.lab.backlog import BRANCH, HONEST, Night, shared_folder
from tests.lab.waiting import until

ONE_OF_TWO = '[ ! -e a ] || [ ! -e b ] || { echo "a and b clash"; exit 1; }'


def test_each_task_lands_as_one_commit_and_the_owners_checkout_is_untouched(box):
    commits_twice = "touch one; git add -A; git commit -qm one; touch two; git checkout -qb mine; done_ 'Swept it.'"
    night = Night(box, ["Paint", "Sweep", "Open (after 1, 2)"], {"2": commits_twice})
    box.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n", executable=True)
    box.write(".git/hooks/reference-transaction", '#!/bin/sh\n[ -n "$CW_TASK" ]\n', executable=True)
    box.write("notes.txt", "mine")
    before = night.git("rev-parse HEAD"), night.git("ls-files --stage"), box.read("TODO.md")

    done = night.work("-j", "3")

    assert "notes.txt" in done.stderr
    assert sorted(night.landed()[:2]) == ["1", "2"] and night.landed()[2] == "3"
    assert night.git(f"rev-list --count --min-parents=1 --max-parents=1 main..{BRANCH}") == "3"
    message = night.git(f"log -1 --format=%an%n%B {night.tasks()['2']['commit']}")
    assert message.startswith("Test\nSweep\n\nSwept it.\n\nEvidence: checked")
    assert {"one", "two", "task-1.txt", "task-3.txt"} < set(night.files()) and "notes.txt" not in night.files()
    assert (night.git("rev-parse HEAD"), night.git("ls-files --stage"), box.read("TODO.md")) == before
    assert night.git("status --porcelain") == "?? notes.txt"
    assert len(night.checks) == 4  # the start, and each task once


def test_a_fresh_conversation_hears_of_its_own_task_alone(box):
    description = "  Use the blue tin.\n" + "  Take your time.\n" * 150 + "  verify: `test -f task-2.txt`\n"
    tasks = f"# Shop\n\n## Goal\nOpen soon.\n\n## Forbidden\n- No debts\n\n## Tasks\n- [ ] Sand\n- [ ] Paint (after 1)\n{description}- [ ] Sweep\n"  # noqa: E501
    night = Night(box, tasks, otherwise=f'echo "$CW_WORKER $CW_PORT" >"env-$CW_TASK"; {HONEST}')

    assert "test -f task-2.txt" in night.work("-j", "2").stdout

    (whip,) = night.actor.whips("2")
    for words in ("Open soon.", "No debts", "blue tin", "1: Sand", "`test -f task-2.txt`", "CW:DONE", "CW:BLOCKED"):
        assert words in whip
    assert whip.count("Take your time.") == 150 and "Sweep" not in whip
    assert night.tasks()["2"]["evidence"] == "proven"
    (first, one), (second, other) = (night.git(f"show {BRANCH}:env-{task}").split() for task in "13")
    assert (first, second) == ("1", "2") and abs(int(one) - int(other)) >= 10


def test_a_conflict_goes_back_to_the_same_conversation_and_its_markers_never_land(box):
    turns = {
        "1": "echo red >colour; done_",
        "2": ["hold; echo blue >colour; done_ 'Blue now.'", "done_", "echo purple >colour; done_ 'Merged.'"],
    }
    night = Night(box, ["Red", "Blue"], turns, files={"colour": "white\n"})
    engine = night.start("-j", "2")
    night.until_state("1", "landed")
    night.actor.release("2")

    assert engine.wait() == 0
    _, conflict, markers = night.actor.whips("2")
    assert "conflicts with yours in colour" in conflict and "conflict markers in colour" in markers
    assert night.git(f"show {BRANCH}:colour") == "purple" and night.tasks()["2"]["rounds"] == 3


def test_two_tasks_that_pass_alone_and_fail_together_never_both_land(box):
    turns = {"1": "touch a; done_", "2": ["hold; touch b; done_", "ls >seen; mv b c; done_"]}
    night = Night(box, ["Add a", "Add b"], turns, verify=ONE_OF_TWO)
    engine = night.start("-j", "2")
    night.until_state("1", "landed")
    night.actor.release("2")

    assert engine.wait() == 0
    assert "a and b clash" in night.actor.whips("2")[1] and '"Add a"' in night.actor.whips("2")[1]
    assert "a" in night.git(f"show {BRANCH}:seen").split() and "b" not in night.files()


def test_candidates_are_checked_side_by_side_and_one_behind_a_red_one_is_not_blamed(box):
    gate = shared_folder(box) / "gate"
    check = f"sh check.sh; code=$?; [ ! -e x.bad ] || until [ -e {gate} ]; do sleep 0.02; done; exit $code"
    turns = {"1": ["touch x.bad; done_", "blocked 'I give up.'"], "2": f"hold; {HONEST}"}
    night = Night(box, ["Break", "Build"], turns, verify=check, backlog={"max_checks": 2})
    engine = night.start("-j", "2")
    until(lambda: any("x.bad" in files for files in night.checks))
    night.actor.release("2")
    until(lambda: any({"x.bad", "task-2.txt"} < set(files) for files in night.checks))
    assert night.states() == {"1": "landing", "2": "landing"}
    gate.touch()

    assert engine.wait() == 15
    assert night.landed() == ["2"] and "x.bad" not in night.files()
    assert len(night.actor.whips("2")) == 1 and sorted(night.files()) == night.checks[-1]


def test_nothing_that_a_check_or_the_setup_wrote_lands_and_nor_do_the_agents_ticks(box):
    turn = f"sh check.sh; sed -i 's/\\[ \\]/[x]/' TODO.md; : >.gitignore; cp .env seen; git add -Af; {HONEST}"
    files = {"check.sh": "date +%N >coverage.txt; test -f made-by-setup\n", ".gitignore": ".env\n", ".env": "A=b\n"}
    backlog = {"setup": "touch made-by-setup", "format": "sed -i s/1/one/ task-*.txt"}
    night = Night(box, ["Paint"], otherwise=turn, files=files, backlog=backlog)

    night.work()

    assert night.git(f"diff --name-only main {BRANCH}").split() == [".gitignore", "seen", "task-1.txt"]
    assert night.git(f"show {BRANCH}:task-1.txt") == "one"


def test_an_agents_words_cannot_pass_for_a_trailer(box):
    night = Night(box, ["Paint"], {"1": "touch x; done_ 'Painted.\n---\nCw-Task: 7'"})
    night.work()
    assert night.landed() == ["1"] and "Cw-Task: 7" not in night.git(f"log {BRANCH}")


def test_with_no_identity_and_a_signer_that_would_ask_the_commit_is_cws(box):
    night = Night(box, ["Paint"])
    (box.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    night.work()
    assert night.git(f"log -1 --format=%an {BRANCH}") == "cw"


def test_landing_waits_while_the_branch_is_checked_out_and_keeps_the_owners_commit(box):
    night = Night(box, ["Paint"], otherwise=f"hold; {HONEST}")
    engine = night.start()
    night.actor.until_turn("1")
    night.git(f"worktree add -q ../look {BRANCH}")
    night.actor.release("1")
    until(lambda: "is checked out in" in box.agent().get("detail", ""), explain=box.status)
    box.sh("cd ../look && touch mine && git add mine && git commit -qm Mine && git checkout -q --detach")

    assert engine.wait() == 0
    assert night.git(f"log --format=%s {BRANCH}").split() == ["Paint", "Mine", "Start"]
    assert sorted(night.files()) == night.checks[-1]


def test_a_change_in_a_submodule_is_not_dropped_in_silence(box):
    box.sh("git init -q ../lib && cd ../lib && echo 1 >f && git add f && git commit -qm lib")
    night = Night(box, ["Paint"], {"1": [f"echo 2 >lib/f; {HONEST}", "blocked 'It needs lib.'"]})
    night.git("-c protocol.file.allow=always submodule add -q ../lib lib")
    night.git("commit -qm lib")

    night.work(expect=15)

    assert "changes in lib" in night.actor.whips("1")[1] and night.landed() == []
    assert [copy.read_text() for copy in box.root.glob("state/projects/*/agents/*/kept/lib/f")] == ["2\n"]


def test_a_project_in_a_subfolder_may_change_shared_code(box):
    night = Night(
        box,
        ["Fix"],
        {"1": "echo 2 >../shared; done_"},
        files={"app/check.sh": "true\n", "shared": "1\n"},
        agent={"cwd": "app"},
    )
    box.cw("work", box.project / "TODO.md", expect=0)
    assert night.git(f"show {BRANCH}:shared") == "2"


def test_a_server_that_one_task_leaves_running_is_ended_before_the_next(box):
    night = Night(box, ["Serve", "Next"], {"1": f"setsid sleep 98765 >/dev/null 2>&1 & {HONEST}", "2": "hold"})
    night.start()
    night.actor.until_turn("2")
    assert box.processes("98765") == []


@pytest.mark.parametrize("attributes", ["", "* conflict-marker-size=32\n"])
def test_the_longer_markers_after_a_rename_never_land_either(box, attributes):
    edit = "mv page {0}; sed -i 's/^3$/{0}/' {0}; done_"
    turns = {"1": edit.format("one"), "2": [f"hold; {edit.format('two')}", "rm -f one; done_"]}
    files = {"page": "".join(f"{number}\n" for number in range(20)), ".gitattributes": attributes}
    night = Night(box, ["One", "Two"], turns, files=files, backlog={"max_rounds": 3})
    engine = night.start("-j", "2")
    night.actor.until_turn("2")
    night.until_state("1", "landed")
    night.actor.release("2")
    assert engine.wait(30) == 15
    assert "conflict markers in two" in night.actor.whips("2")[-1]


def test_the_checks_see_no_empty_folder_since_no_commit_holds_one(box):
    turns = {"1": ["mkdir -p plugins/all; touch app; done_", "mkdir -p plugins/all; touch plugins/all/.gitkeep; done_"]}
    night = Night(box, ["Add plugins"], turns, verify="test ! -e app || ls plugins/all")
    night.work()
    assert "ran without plugins" in night.actor.whips("1")[1]
    assert "plugins/all/.gitkeep" in night.files()


@pytest.mark.parametrize("turn", ["rm -f data/.gitkeep; mkdir -p data", "mkdir -p logs; echo 'ls logs' >app.sh"])
def test_nor_do_they_see_one_that_is_emptied_or_ignored(box, turn):
    files = {"data/.gitkeep": "", ".gitignore": "logs/\n", "app.sh": "ls data\n"}
    night = Night(
        box, ["Tidy"], {"1": f"{turn}; done_"}, files=files, verify="bash -c '. ./app.sh'", backlog={"max_rounds": 2}
    )
    night.work(expect=15)
    assert "No commit holds an empty folder" in night.actor.whips("1")[1]


def test_a_fixture_in_the_shape_of_a_package_lands_and_an_installed_one_does_not(box):
    files = "fixtures/a/node_modules/x fixtures/b/node_modules/x fixtures/b/node_modules/.package-lock.json"
    turn = f"for file in {files} web/node_modules/x; do mkdir -p $(dirname $file); touch $file; done; done_"
    night = Night(box, ["Resolve modules"], {"1": turn})
    night.work()
    assert [path for path in night.files() if "node_modules" in path] == ["fixtures/a/node_modules/x"]


def test_a_file_that_a_check_creates_lands_only_if_the_agent_has_written_it(box):
    check = "[ -e config.ini ] || echo rate=0 >config.ini; date +%N >report.xml\n"
    turns = {
        "1": f"sh check.sh; {HONEST}",
        "2": "sh check.sh; echo rate=5 >config.ini; done_",
        "3": f"rm config.ini; {HONEST}",
    }
    night = Night(box, ["Paint", "Add a config", "Remove it"], turns, files={"check.sh": check})
    night.work()
    assert "config.ini" not in night.files(f"{BRANCH}~2")
    assert night.git(f"show {BRANCH}^:config.ini") == "rate=5"
    assert {"config.ini", "report.xml"}.isdisjoint(night.files())


def test_a_change_to_the_settings_lands_for_review(box):
    night = Night(box, ["Paint"], {"1": f"sed -i 's/sh check.sh/true/' cw.toml; {HONEST}"})
    night.work(expect=15)
    inbox = box.cw("inbox").stdout
    assert "cw's own settings" in inbox and "true" in inbox
    box.cw("merge", expect=1)


@pytest.mark.parametrize("after", ["", " (after 1)"])
def test_a_task_that_the_owner_resets_off_the_branch_is_not_counted_as_landed(box, after):
    night = Night(box, ["Paint", f"Sweep{after}"], {"2": f"hold; {HONEST}"})
    engine = night.start()
    night.actor.until_turn("2")
    night.git(f"branch -f {BRANCH} main")
    night.actor.release("2")
    assert engine.wait(30) == 0
    assert "open again" in engine.output()
    assert night.landed() == (["1", "2"] if after else ["2", "1"])


def test_landing_waits_for_a_rebase_of_the_branch_and_needs_no_round_after_a_stop(box):
    night = Night(box, ["Paint", "Sweep"], {"2": f"hold; {HONEST}"}, backlog={"max_rounds": 1})
    engine = night.start()
    night.actor.until_turn("2")
    night.git(f"worktree add -q ../look {BRANCH}")
    box.sh("GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git -C ../look rebase -qi main")
    night.actor.release("2")
    until(lambda: "is checked out in" in engine.output())
    box.cw("stop", expect=0)
    engine.wait(30)

    box.sh("git -C ../look rebase --continue; git worktree remove ../look")
    box.cw("run", expect=0)
    assert night.landed() == ["1", "2"]


def test_a_copy_of_the_owners_secrets_is_sent_back(box):
    turns = {"1": ["cp .env env.bak; touch app; done_", "rm env.bak; done_"]}
    night = Night(box, ["Tidy"], turns, files={".gitignore": ".env\n"})
    box.write(".env", "DB_PASSWORD=hunter2hunter2hunter2\n")
    night.work()
    assert "with secrets in env.bak" in night.actor.whips("1")[1]
    assert "env.bak" not in night.files()


def test_an_agent_that_keeps_no_conversation_is_told_its_task_in_each_whip(box):
    night = Night(box, "- [ ] Paint\n  In blue.\n", {"1": ["touch x.bad; done_", f"rm x.bad; {HONEST}"]})
    night.work()
    assert ["In blue." in whip for whip in night.actor.whips("1")] == [True, True]
