"""`cw diff`, `cw rewind`, and going back to a run that was put aside."""

import json
import os
import stat

import pytest

from adapters.git.index import LARGE_FILE
from adapters.git.restoring import LARGE_COPIES
from tests.lab.actor import HONEST, PLAN, VERIFY, Actor, crew, job

TURNS = ["finish paint; echo one >notes; echo secret >.env", "finish sweep; echo two >notes"]


def kept(box):
    return json.loads(box.cw("runs", "--json", expect=0).stdout)


def permissions(box, name):
    return stat.S_IMODE((box.project / name).stat().st_mode)


def test_diff_shows_what_one_round_changed(box):
    job(box, TURNS)
    box.cw("run", expect=0)
    first, latest = box.cw("diff", "1", expect=0).stdout, box.cw("diff", "2", expect=0).stdout
    assert "+one" in first and "+two" not in first
    assert "-one\n+two" in latest and "CW-REPORT" not in latest
    assert "The latest is 2" in box.cw("diff", "7", expect=1).stderr


def test_rewind_restores_a_round_and_can_be_undone(box):
    job(box, TURNS)
    box.write(".gitignore", ".env\n")
    box.sh("git init -q; git add -A; git commit -qm start")
    git_files = "find .git -type f ! -name exclude -exec cksum {} + | sort"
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
    assert [run["run"] for run in kept(box)["runs"]] == [1, 2]


def test_a_goal_that_was_put_aside_gets_its_generated_files_back(box):
    job(box, ["true"], guard={"max_rounds": 1})
    box.cw("paint it", "--verify", "test -f paint", expect=10)
    box.cw("run", expect=10)
    box.sh("rm -r .cyber")
    box.cw("run", "--config", ".cyber/auto.config.json", expect=10)
    assert "paint it" in box.read(".cyber/PLAN.md")
    assert json.loads(box.read(".cyber/state.json"))["engine"] == {"alive": False, "pid": None}


def test_cw_after_done_says_so_and_leaves_the_run_as_it_is(box):
    actor = job(box, [TURNS[0], "finish sweep; echo lost >draft"], verify=f"date +%N >check.log; {VERIFY}")
    box.write("draft", "my only copy")
    box.cw("run", expect=0)
    report = box.read("CW-REPORT.md")
    assert "nothing has changed since" in box.cw(expect=0).stdout
    assert (box.status()["run"], len(actor.whips), box.read("CW-REPORT.md")) == (1, 2, report)
    box.cw("rewind", "0", expect=0)
    assert box.read("draft") == "my only copy"


def test_the_same_sentence_after_done_and_a_bare_cw_say_so_too(box):
    actor = Actor(box, ["touch paint; echo '<!-- CW:DONE -->'"])
    goal = ["paint it", "--verify", "test -f paint", "--cmd", " ".join(actor.table["options"]["command"])]
    box.cw(*goal, expect=0)
    for again in (goal, []):
        assert "nothing has changed since" in box.cw(*again, expect=0).stdout
    box.cw(*goal, "--fresh", "--max-rounds", "0", expect=10)


@pytest.mark.parametrize(
    "change",
    ["touch new", "echo '- [ ] lock' >>PLAN.md", "rm needed", "sed -i 's/test -f needed/true/' cw.toml"],
    ids=["a file", "an ignored plan", "an ignored file that the check needs", "the verify command"],
)
def test_any_change_after_done_begins_a_new_run(box, change):
    job(box, verify="test -f needed")
    box.sh("touch needed; printf 'needed\\nPLAN.md\\ncw.toml\\n' >.gitignore")
    box.cw("run", expect=0)
    box.sh(change)
    assert "nothing has changed since" not in box.cw("run", "--max-rounds", "0").stdout
    assert box.status()["run"] == 2


def test_a_run_in_a_worktree_stays_done_until_the_owners_checkout_changes(box):
    actor = job(box, agent={"worktree": True})
    box.sh("git init -q; git add -A; git commit -qm start")
    box.cw("run", expect=0)
    assert "nothing has changed since" in box.cw("run", expect=0).stdout and len(actor.whips) == 2
    box.write("new", "")
    box.sh(box.read("CW-REPORT.md").partition("To take it home")[2].split("`")[1])
    assert box.read("paint") == "ok\n"
    assert "Run 2 begins" in box.cw("run", expect=0).stdout


def test_an_earlier_run_keeps_its_report_its_diffs_and_its_checkpoints(box):
    job(box, ["finish paint; echo one >draft", "finish sweep; echo two >draft; echo I swept."])
    box.write("draft", "my only copy")
    box.cw("run", expect=0)
    box.write("PLAN.md", "# Night two\n- [ ] lock\n")
    box.cw("run", "--max-rounds", "1", expect=10)
    rows = [line.split() for line in box.cw("runs", expect=0).stdout.splitlines()]
    assert [(row[0], row[3], row[-1]) for row in rows[1:]] == [("2", "max-rounds", "two"), ("1", "done", "Shop")]
    assert "I swept." in box.cw("report", "--run", "1", expect=0).stdout
    assert "-my only copy" in box.cw("diff", "1", "--run", "1", expect=0).stdout
    box.cw("rewind", "0", "--run", "1", expect=0)
    assert (box.read("draft"), box.read("PLAN.md")) == ("my only copy", PLAN)
    for command in (["report"], ["diff"], ["rewind", "0"]):
        assert "`cw runs` lists" in box.cw(*command, "--run", "9", expect=1).stderr


def test_the_start_is_from_before_the_first_check(box):
    job(box, verify=f"echo formatted >draft; {VERIFY}")
    box.write("draft", "as I wrote it")
    box.cw("run", expect=0)
    box.cw("rewind", "0", expect=0)
    assert box.read("draft") == "as I wrote it"


def test_undo_is_a_stack_that_survives_later_runs_and_keeps_modes(box):
    job(box, TURNS)
    box.cw("run", expect=0)
    box.sh("mkdir -m 700 mine; echo thoughts >mine/notes.txt; chmod 640 mine/notes.txt")
    assert "Removed:\n  mine/notes.txt\n  sweep\n" in box.cw("rewind", "1", expect=0).stdout
    box.cw("rewind", "0", expect=0)
    box.cw("run", "--fresh", "--max-rounds", "0", expect=10)
    box.write("later.txt", "written meanwhile")
    box.cw("rewind", "--undo", expect=0)
    assert (box.read("notes"), box.read("mine/notes.txt")) == ("one\n", "")
    box.cw("rewind", "--undo", expect=0)
    assert [box.read(name) for name in ("mine/notes.txt", "later.txt")] == ["thoughts\n", "written meanwhile"]
    assert (permissions(box, "mine"), permissions(box, "mine/notes.txt")) == (0o700, 0o640)
    assert "no rewind to undo" in box.cw("rewind", "--undo", expect=1).stderr


def test_what_an_undo_replaces_is_kept_too(box):
    job(box, TURNS)
    box.cw("run", expect=0)
    box.cw("rewind", "1", expect=0)
    box.write("notes", "rewritten by hand")
    way_back = box.cw("rewind", "--undo", expect=0).stdout.split("`")[1]
    assert box.read("notes") == "two\n"
    box.sh(way_back)
    assert box.read("notes") == "rewritten by hand"


def test_an_env_file_that_an_older_gitignore_did_not_list_is_never_lost(box):
    job(box, ["finish paint", "finish sweep; echo .env >.gitignore"])
    box.cw("run", expect=0)
    box.write(".env", "KEY=mine").chmod(0o600)
    box.cw("rewind", "1", expect=0)
    assert box.read(".env") == "KEY=mine"
    assert "  .env\n" in box.cw("rewind", "0", expect=0).stdout
    box.sh("cw rewind --undo; cw rewind --undo")
    assert (box.read(".env"), permissions(box, ".env"), box.read(".gitignore")) == ("KEY=mine", 0o600, ".env\n")


def test_a_private_file_that_the_agent_deleted_comes_back_private(box):
    job(box, ["finish paint; finish sweep; rm -r keys"])
    box.sh("mkdir -m 700 keys; echo key >keys/id; chmod 600 keys/id")
    box.cw("run", expect=0)
    box.cw("rewind", "0", expect=0)
    assert (permissions(box, "keys"), permissions(box, "keys/id")) == (0o700, 0o600)


def test_a_large_file_is_restored_or_named(box):
    job(box, ["finish paint; finish sweep; rm deleted.bin huge.bin; echo small >overwritten.bin"])
    content = os.urandom(LARGE_FILE + 1)
    for name in ("deleted.bin", "overwritten.bin"):
        box.write(name, content)
    os.truncate(box.write("huge.bin", ""), LARGE_COPIES + 1)
    box.cw("run", expect=0)
    said = box.cw("rewind", "0", expect=0).stdout
    assert [(box.project / name).read_bytes() == content for name in ("deleted.bin", "overwritten.bin")] == [True, True]
    assert "at the start, but for 1 file." in said and "Not restored:\n  huge.bin (" in said
    assert "Restored" not in box.cw("rewind", "0", expect=0).stdout


@pytest.mark.parametrize("going_on", [["run", "--max-rounds", "2"], ["whip", "Go on.", "--max-rounds", "2"]])
def test_an_edit_between_two_turns_is_kept_before_the_agent_can_overwrite_it(box, going_on):
    job(box, TURNS, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.write("notes", "by hand")
    box.cw(*going_on, expect=0)
    assert box.read("notes") == "two\n"
    (backup,) = kept(box)["backups"]
    box.cw("rewind", "--backup", backup["backup"], expect=0)
    assert box.read("notes") == "by hand"


@pytest.mark.parametrize("folder_of_b", [".", "inner"])
def test_rewinding_one_of_two_agents_in_a_folder_is_refused_with_the_way_to_rewind_both(box, folder_of_b):
    actors = {name: Actor(box, [f"touch {name}.txt; echo '- [x] work' >{name}.md"]) for name in "ab"}
    box.write("a.md", "- [ ] work\n")
    box.write(f"{folder_of_b}/b.md", "- [ ] work\n")
    agents = [{"name": name, "plan": f"{name}.md", **actor.table} for name, actor in actors.items()]
    agents[1]["cwd"] = folder_of_b
    box.settings(evidence={"verify": ["true"]}, agents=agents)
    box.cw("run", expect=0)
    refusal = box.cw("rewind", "0", "--name", "a", expect=1).stderr
    assert "shares its folder with b" in refusal and len(list(box.project.rglob("*.txt"))) == 2
    box.sh(refusal.split("`")[1])
    assert not list(box.project.rglob("*.txt"))
    box.cw("rewind", "--undo", expect=0)
    assert len(list(box.project.rglob("*.txt"))) == 2


def test_agents_in_folders_of_their_own_are_rewound_one_by_one_or_all_at_once(box):
    crew(box, {name: Actor(box, HONEST) for name in "ab"})
    box.cw("run", expect=0)
    assert "--name" in box.cw("rewind", "0", expect=2).stderr
    box.cw("rewind", "1", "--name", "a", expect=0)
    assert (box.read("a/sweep"), box.read("b/sweep")) == ("", "ok\n")
    box.cw("rewind", "0", "--all", expect=0)
    assert box.read("a/paint") == box.read("b/paint") == ""
    box.cw("rewind", "--undo", expect=0)
    assert [box.read(name) for name in ("a/paint", "a/sweep", "b/sweep")] == ["ok\n", "", "ok\n"]


@pytest.mark.parametrize(("turns", "command"), [(HONEST, "run"), (HONEST[:1], "accept"), (HONEST[:1], "judge")])
def test_an_edit_that_a_check_overwrites_between_runs_is_backed_up(box, turns, command):
    job(box, turns, verify=f"ls paint sweep >INDEX; {VERIFY}", guard={"max_rounds": len(turns)})
    box.cw("run")
    box.write("INDEX", "by hand")
    box.cw(command)
    assert box.read("INDEX") != "by hand"
    box.cw("rewind", "--backup", kept(box)["backups"][0]["backup"], expect=0)
    assert box.read("INDEX") == "by hand"


@pytest.mark.parametrize("deed", ["rm key; echo other >key", "chmod 644 key"])
def test_a_private_file_comes_back_private(box, deed):
    job(box, [f"finish paint; finish sweep; {deed}"])
    box.write("key", "mine").chmod(0o600)
    box.cw("run", expect=0)
    box.cw("rewind", "0", expect=0)
    assert (box.read("key"), permissions(box, "key")) == ("mine", 0o600)


@pytest.mark.parametrize("setup", ["true", "git init -q; git add -A; git commit -qm start"])
def test_the_owners_files_that_are_named_like_reports_come_back(box, setup):
    names = ["CW-REPORT.md", "CW-REPORT-notes.md", "docs/CW-REPORT.md"]
    job(box, ["finish paint; echo lost >CW-REPORT.md", "finish sweep; rm -r CW-REPORT-notes.md docs"])
    for name in names:
        box.write(name, "mine")
    box.sh(setup)
    box.cw("run", expect=0)
    box.cw("rewind", "0", expect=0)
    assert [box.read(name) for name in names] == ["mine"] * 3


@pytest.mark.parametrize("command", [["diff"], ["rewind"], ["rewind", "--backup"], ["report", "--run"]])
def test_a_number_too_large_for_the_store_is_refused(box, command):
    assert "invalid number" in box.cw(*command, "9" * 30, expect=2).stderr
