"""`cw merge` moves the owner's branch only to a verified tree, and never touches their other work."""

import asyncio
import json

import pytest

from adapters.git.owners_checkout import BranchMoved, CheckoutMove, FilesInTheWay
from adapters.git.plumbing import GitFailed
from tests.lab.backlog import BRANCH, CHECK, HONEST, Night, shared_folder
from tests.lab.sandbox import CW
from tests.lab.waiting import until

PYTEST = "python -m pytest -q"
SHOP = {
    "cart.py": "def total(net):\n    return net + 1\n",
    "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total(1) == 2\n",
}
NEW_BEHAVIOUR = "sed -i 's/+ 1/+ 5/' cart.py; sed -i 's/== 2/== 6/' test_cart.py; done_"
# With GATE set, it says that it has begun, and waits for the test.
GATED_CHECK = f'[ -z "$GATE" ] || {{ touch "$GATE.in"; until [ -e "$GATE" ]; do sleep 0.02; done; }}\n{CHECK}'


def night_with_a_review(box, tasks, turns=None):
    """Task 2 changes an old test."""
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    night = Night(box, tasks, {"2": NEW_BEHAVIOUR} | (turns or {}), files=SHOP, verify=PYTEST)
    night.work(expect=15)
    return night


def sign_with_ssh(box, passphrase=""):
    box.sh(f"""
        ssh-keygen -q -t ed25519 -N '{passphrase}' -f ~/key
        echo "test@example.org $(cat ~/key.pub)" >~/signers
        git config commit.gpgsign true
        git config gpg.format ssh
        git config user.signingkey ~/key
        git config gpg.ssh.allowedSignersFile ~/signers
    """)


def everything_of_the_owners(box):
    files = "find . -name .git -prune -o -name .cyber -prune -o -type f -exec cksum {} + | sort"
    return box.sh(f"git for-each-ref refs/heads; git rev-parse HEAD; git ls-files --stage; git stash list; {files}")


def refusal(box, *flags):
    before = everything_of_the_owners(box)
    message = box.cw("merge", *flags, expect=1).stderr
    assert everything_of_the_owners(box) == before
    return message


def merge_at_the_gate(box):
    """Returns the process, and what lets its check go on."""
    shared = shared_folder(box)
    gate = shared / f"gate-{len(list(shared.glob('gate-*')))}"
    merging = box.start_cw("merge", env={"GATE": str(gate)})
    until(gate.with_suffix(".in").exists, explain=merging.output)
    return merging, gate.touch


def test_the_morning_merge_ticks_what_landed_and_leaves_the_owners_changes_alone(box):
    turns = {"2": "blocked 'Which broom?'", "4": "done_"}
    night = Night(box, ["Paint", "Sweep", "Dust", "Look"], turns, files={"a": "a\n", "b": "b\n"})
    night.work(expect=15)
    box.cw("accept", "4", expect=0)
    box.sh("echo staged >a; git add a; echo unstaged >>a; echo mine >b; echo new >c")
    box.write("TODO.md", "\ufeff# Shop\r\n- [ ] Mop\r\n- [ ] Paint\r\n- [ ] Sweep\r\n- [ ] Dust\r\n- [ ] Look\r\n")

    said = box.cw("merge", expect=0).stdout

    assert night.git("rev-parse main") == night.git(f"rev-parse {BRANCH}")
    assert night.checks[-1] == night.files("main")
    assert box.sh("git status --short") == " M TODO.md\nMM a\n M b\n?? c\n"
    assert (night.git("show :a"), box.read("a"), box.read("task-3.txt")) == ("staged", "staged\nunstaged\n", "3\n")
    ticked = "\ufeff# Shop\r\n- [ ] Mop\r\n- [x] Paint\r\n- [ ] Sweep\r\n- [x] Dust\r\n- [x] Look\r\n"
    assert (box.project / "TODO.md").read_bytes() == ticked.encode()
    assert [night.states()[id] for id in "1234"] == ["merged", "parked", "merged", "merged"]
    assert "Merged tasks 1, 3, 4" in said
    assert "Parked: task 2. `cw inbox`" in said
    assert "nothing to merge" in box.cw("merge", expect=0).stdout


def test_each_refusal_changes_nothing_and_the_owners_newer_commits_get_a_merge_commit(box):
    night = Night(box, ["Paint", "Sweep"])
    assert "no backlog run" in box.cw("merge", expect=1).stderr
    night.work()
    tip = night.git(f"rev-parse {BRANCH}")

    box.sh("git switch -q --detach")
    assert "HEAD is detached" in refusal(box)
    box.sh(f"git switch -q {BRANCH}")
    assert "git switch main" in refusal(box)
    box.sh("git switch -q main; echo task-1.txt >>.git/info/exclude; echo mine >task-1.txt")
    assert "uncommitted changes: task-1.txt" in refusal(box)
    box.sh("git add -f task-1.txt; git commit -qm Mine")
    assert "conflicts with main in task-1.txt" in refusal(box)
    box.sh(f"! git merge -q {BRANCH}")
    assert "A merge is in progress" in refusal(box)
    box.sh("git merge --abort; git mv task-1.txt mine.bad; git commit -qm Bad")
    assert "mine.bad is bad" in refusal(box)
    box.sh("git mv mine.bad mine.txt; git commit -qm Good; touch -d 2001-01-01 mine.txt .git/index.lock")
    assert "index.lock" in refusal(box)

    box.sh("rm .git/index.lock")
    mine = night.git("rev-parse main")
    box.cw("merge", "--no-tick", expect=0)
    assert night.git("log -1 --format=%P main").split() == [mine, tip]
    assert night.checks[-1] == night.files("main")
    assert night.git("status --short") == ""


def test_a_commit_during_the_verification_is_kept_and_a_leaving_engine_ends_no_check(box):
    night = Night(box, ["Paint", "Sweep"], {"2": f"hold; {HONEST}"}, files={"check.sh": GATED_CHECK})
    engine = night.start()
    night.until_state("1", "landed")
    merging, go_on = merge_at_the_gate(box)
    box.sh("git commit -q --allow-empty -m Meanwhile")
    go_on()
    assert merging.wait() == 1
    assert "main has moved" in merging.output()
    assert night.git("log --format=%s main").split() == ["Meanwhile", "Start"]

    merging, go_on = merge_at_the_gate(box)
    night.actor.release("2")
    assert engine.wait() == 0
    go_on()
    assert merging.wait() == 0, merging.output()
    assert night.states() == {"1": "merged", "2": "landed"}
    assert box.read("TODO.md").endswith("- [x] Paint\n- [ ] Sweep\n")

    box.cw("merge", expect=0)
    assert night.landed("main") == ["1", "2"]


def test_a_task_that_is_dropped_during_the_verification_is_not_merged(box):
    night = Night(box, ["Paint"], files={"check.sh": GATED_CHECK})
    night.work()
    merging, go_on = merge_at_the_gate(box)
    box.cw("drop", "1", expect=0)
    go_on()
    assert merging.wait() == 1
    assert night.landed("main") == []


def test_ready_leaves_out_what_awaits_review_and_a_later_merge_brings_only_the_rest(box):
    night = night_with_a_review(box, ["Paint", "Raise", "Label (after 2)", "Sweep"])
    first = night.tasks()["1"]["commit"]
    assert "`cw accept 2`" in refusal(box)

    said = box.cw("merge", "--ready", expect=0).stdout
    assert night.landed("main") == ["1", "4"]
    assert night.git("rev-parse main^") == first
    assert night.states() == {"1": "merged", "2": "landed", "3": "landed", "4": "merged"}
    assert "Left for your review: tasks 2, 3" in said

    box.cw("accept", "2", expect=0)
    box.cw("merge", expect=0)
    assert sorted(night.landed("main")) == ["1", "2", "3", "4"]
    assert night.git(f"diff main {BRANCH}") == ""
    assert box.read("TODO.md").count("[x]") == 4


def test_the_present_settings_decide_and_a_failing_test_is_named(box):
    red = {"test_tax.py": "def test_rate():\n    assert False\n"}
    night = Night(box, ["Paint"], files=SHOP | red)
    night.work()
    box.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "SHOP_TOKEN": "tok-4f9a8c7d6e5b3a21", "HOOK": "hidden"}
    notify = {"webhook": "http://127.0.0.1/${HOOK}"}

    box.settings(evidence={"verify": ['echo "$SHOP_TOKEN hook=$HOOK."; exit 1']}, notify=notify)
    message = refusal(box)
    assert "hook=." in message
    assert "tok-4f9a8c7d6e5b3a21" not in message
    box.settings(evidence={"verify": [PYTEST]})
    assert "not in evidence.known_failures: test_tax.py::test_rate" in refusal(box)
    box.settings(evidence={"verify": [PYTEST], "known_failures": ["test_tax.py::test_rate"]})
    box.cw("merge", expect=0)


def test_after_plain_git_it_ticks_the_present_words_once_the_file_is_back(box):
    night = Night(box, ["T1 Paint", "T2 Sweep"])
    night.work()
    box.sh(f"git merge -q --squash {BRANCH}; git rm -q TODO.md; git commit -qm 'The night'")
    assert "There is no task file TODO.md" in box.cw("merge", expect=0).stderr

    night.write_list(["T2 Sweep (with the red broom)", "T3 Mop", "T1 Paint"])
    assert "nothing to merge" in box.cw("merge", expect=0).stdout
    assert box.read("TODO.md").endswith("- [x] T2 Sweep (with the red broom)\n- [ ] T3 Mop\n- [x] T1 Paint\n")


def test_an_edited_task_file_is_in_nobodys_way_although_the_branch_changes_it(box):
    night = Night(box, ["Paint"])
    night.work()
    box.sh(f"git switch -q {BRANCH}; sed -i s/Shop/Store/ TODO.md; git commit -qam Rename; git switch -q main")
    box.sh("echo '- [ ] Mop' >>TODO.md")
    box.cw("merge", expect=0)
    assert box.read("TODO.md") == "# Store\n\n- [x] Paint\n- [ ] Mop\n"
    assert box.sh("git status --short") == " M TODO.md\n"


def test_an_agent_cannot_merge_push_or_clean(box):
    tries = f'for command in merge pr clean; do {CW} $command 2>>"$HOME/refusals"; done; {HONEST}'
    Night(box, ["Paint"], {"1": tries}).work()
    assert (box.home / "refusals").read_text().count("is for the owner") == 3


@pytest.mark.programs("ssh-keygen")
def test_commits_are_signed_once_with_their_trees_authors_and_messages(box):
    night = Night(box, ["Paint", "Sweep"], {"2": ["blocked 'Which broom?'", HONEST]})
    sign_with_ssh(box)
    night.work(expect=15)
    box.sh("git commit -q --allow-empty -m Mine; mv ~/key ~/lost")
    mine = night.git("rev-parse main")
    assert "git cannot sign" in refusal(box)

    box.sh("mv ~/lost ~/key")
    box.cw("merge", expect=0)
    kept = "log -1 '--format=%T %an %ae %aI %B'"
    assert night.git(f"{kept} main^2") == night.git(f"{kept} {BRANCH}")
    assert night.git("rev-parse main^1") == mine

    box.cw("answer", "2", "The red one.", expect=0)
    box.cw("run", expect=0)
    box.cw("merge", expect=0)
    assert night.landed("main") == ["1", "2"]
    assert night.git(f"log --format=%G? {mine}..main").split() == ["G", "G", "G"]


@pytest.mark.programs("ssh-keygen", "tmux")
def test_the_signer_can_ask_for_a_passphrase_in_the_owners_terminal(box):
    night = Night(box, ["Paint"])
    night.work()
    sign_with_ssh(box, "open sesame")
    terminal = box.tmux()
    terminal.enter(f"{CW} merge")
    terminal.until("passphrase")
    terminal.enter("open sesame")
    terminal.until("The commits are signed.")
    assert night.git("log -1 --format=%G? main") == "G"


def test_a_project_in_a_subfolder_merges_a_json_list_with_the_runs_own_command(box):
    night = Night(box, [], files={"app/check.sh": CHECK})
    box.sh("git rm -q cw.toml; git commit -qm 'No settings'")
    box.write("app/prd.json", json.dumps({"userStories": [{"id": "US-1", "title": "Paint", "passes": False}]}))
    box.write("app/cw.toml", f'[sandbox]\nwritable = ["{night.shared}"]\n')
    app = box.project / "app"
    box.cw("work", "prd.json", "--cmd", night.actor.cmd, "--verify", "sh check.sh", cwd=app, expect=0)
    box.cw("merge", cwd=app, expect=0)
    assert night.checks[-1] == ["check.sh", "task-US-1.txt"]
    assert json.loads(box.read("app/prd.json"))["userStories"][0]["passes"] is True


# The move of the checkout, on its own

START = "echo old >changed; echo old >removed; mkdir folder; echo old >folder/file; echo '*.log' >.gitignore"
CHANGE = "echo new >changed; git rm -qr removed folder; echo new >folder; mkdir made; echo new | tee made/file z.log"


@pytest.fixture
def move(box):
    box.sh(f"git init -q -b main; {START}; git add -A; git commit -qm Old")
    box.sh(f"git switch -qc new; {CHANGE}; git add -Af; git commit -qm New; git switch -q main")
    return CheckoutMove(box.project, "main", *box.sh("git rev-parse main new").split())


@pytest.mark.parametrize(
    ("work", "path"),
    [
        ("echo mine >changed", "changed"),
        ("echo mine >changed; git add changed; echo old >changed", "changed"),
        ("rm changed", "changed"),
        ("echo mine >removed", "removed"),
        ("git mv removed renamed", "removed"),
        ("mkdir made; echo mine >made/file", "made/file"),
        ("echo mine >made", "made"),
        ("ln -s folder made", "made"),
        ("echo mine >z.log", "z.log"),
        ("echo mine >folder/ignored.log", "folder/ignored.log"),
    ],
)
def test_no_kind_of_uncommitted_work_is_overwritten(box, move, work, path):
    box.sh(work)
    before = everything_of_the_owners(box)
    with pytest.raises(FilesInTheWay) as refused:
        asyncio.run(move.perform("test"))
    assert refused.value.paths == [path]
    assert everything_of_the_owners(box) == before


def test_a_file_that_was_only_touched_is_in_nobodys_way(box, move):
    box.sh("touch -d 2001-01-01 changed; mkdir made; echo mine >made/other")
    asyncio.run(move.perform("test"))
    assert box.sh("git status --short; git rev-parse HEAD ORIG_HEAD") == f"?? made/other\n{move.new}\n{move.old}\n"


def test_a_sparse_checkout_stays_sparse(box, move):
    box.sh("git sparse-checkout set folder")
    asyncio.run(move.perform("test"))
    assert (box.read("changed"), box.read("made/file"), box.sh("git status --short")) == ("new\n", "", "")


def test_a_submodule_that_moves_is_named_and_its_files_stay(box, move):
    box.sh("git init -q lib; cd lib; git commit -q --allow-empty -m One; cd ..; git add lib; git commit -qm Lib")
    box.sh(f"git update-index --cacheinfo 160000,{move.new},lib; git commit -qm Bump; git reset -q HEAD^")
    box.write("lib/notes", "mine")
    bump = CheckoutMove(box.project, "main", *box.sh("git rev-parse HEAD ORIG_HEAD").split())
    asyncio.run(bump.perform("test"))
    assert (asyncio.run(bump.moved_submodules()), box.read("lib/notes")) == (["lib"], "mine")


def test_another_branch_at_the_same_commit_is_not_moved(box, move):
    box.sh("git switch -qc other")
    with pytest.raises(BranchMoved):
        asyncio.run(move.perform("test"))


@pytest.mark.parametrize(
    "trouble",
    [
        "git update-index --assume-unchanged changed; echo my own >changed",
        "echo 'z.log filter=x' >.git/info/attributes; git config filter.x.smudge false; git config filter.x.required 1",
    ],
)
def test_the_files_are_as_they_were_when_git_fails_at_once_or_halfway(box, move, trouble):
    box.sh(trouble)
    before = everything_of_the_owners(box)
    with pytest.raises(GitFailed):
        asyncio.run(move.perform("test"))
    assert everything_of_the_owners(box) == before
    box.sh("git commit -q --allow-empty -m 'No lock is left'")
