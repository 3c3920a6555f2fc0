"""Where a worktree starts, and what becomes of the work in it."""

import os
import shutil
from pathlib import Path

import pytest

from cw_tui.config.loading import from_raw
from cw_tui.engine.assignment.workplace import prepare_workplace
from cw_tui.store.project import Project
from tests.engine.workspace.helpers import PLAN, apply_work_to_checkout, commit, kept_folder, worktree, worktree_job
from tests.lab.actor import Actor
from tests.lab.waiting import until

SUBMODULE = """git init -q ../lib; echo lib >../lib/file; git -C ../lib add -A; git -C ../lib commit -qm lib
    git init -q; git -c protocol.file.allow=always submodule -q add ../lib lib"""


async def open_worktree(box, run, *, is_new):
    settings = from_raw({"agent": {"worktree": True, "name": "cart"}}, "the test")
    return await prepare_workplace(Project(box.project), settings.agents[0], is_new=is_new, run=run)


def test_it_starts_from_the_project_as_it_is_and_the_work_goes_home(box):
    commit(box, f"{SUBMODULE}; echo 1 | tee edited deleted staged; printf 'generated\\nnode_modules\\n' >.gitignore")
    box.sh("echo 2 | tee edited staged generated; git add staged; rm deleted; echo 'test -f door' >new_test.sh")
    box.sh("mkdir .venv; touch .venv/pyvenv.cfg; printf '#!/bin/sh\\ntouch hooked' >.git/hooks/post-checkout")
    box.sh("chmod +x .git/hooks/post-checkout")
    sees = "test ! -e deleted && cat edited staged generated lib/file && git -C lib log --format=%s"
    actor = worktree_job(box, ["finish paint", "touch door; echo 3 >>edited"], f"{sees} && sh new_test.sh")
    owners = "git status --short | grep -v CW-REPORT; git rev-parse HEAD; git stash list"
    before = box.sh(owners)
    box.cw("run", expect=0)
    assert len(actor.whips) == 2 and box.sh(owners) == before
    assert box.sh(sees, cwd=worktree(box)).split() == ["2", "3", "2", "2", "lib", "lib"]
    assert not (worktree(box) / "hooked").exists()
    apply_work_to_checkout(box)
    assert box.read("edited") == "2\n3\n" and "[x] paint" in box.read("PLAN.md") and (box.project / "door").exists()
    assert ".venv" not in box.sh("git ls-files", cwd=worktree(box))


def test_a_clean_start_can_simply_be_merged(box):
    worktree_job(box)
    commit(box, "printf 'CW-REPORT.md\\n' >.gitignore")
    box.cw("run", expect=0)
    box.sh("git add -A; git commit -qm paint", cwd=worktree(box))
    box.sh("git merge -q --ff-only cw/cart")
    assert box.sh("git log --format=%s").split() == ["paint", "work"] and box.read("paint") == "ok\n"


@pytest.mark.parametrize("plan", ["PLAN.md", ".cyber/PLAN.md"])
def test_a_second_night_starts_from_the_project_and_keeps_all_of_the_first(box, plan):
    commit(box, f"{SUBMODULE}; mkdir node_modules .cyber; echo '*' >.cyber/.gitignore; touch node_modules/tool")
    commit(box, "printf '*.notes\\nnode_modules\\n' >.gitignore; git rm -qr --cached node_modules")
    notes = f"""touch committed; git add committed; git commit -qm mine; echo loose >loose; echo ignored >a.notes
        git init -q empty; echo patched >node_modules/tool
        git -C lib commit -qm inner --allow-empty; echo 'Use red.' >>{plan}"""
    worktree_job(box, [notes], guard={"max_rounds": 1})
    box.sh(f"cp PLAN.md plan; mv plan {plan}")
    box.cw("run", "--plan", plan, expect=10)
    first = worktree(box)
    inner = box.sh("git -C lib rev-parse HEAD", cwd=worktree(box)).strip()

    commit(box, "touch by-day")
    second = box.cw("run", "--plan", plan, "--fresh", expect=10)
    assert worktree(box) == first and (first / "by-day").exists()
    assert box.sh("git rev-parse HEAD", cwd=first) == box.sh("git rev-parse HEAD")
    assert not any((first / name).exists() for name in ("committed", "loose", "a.notes"))
    assert ((first / plan).read_text(), (first / "node_modules/tool").read_text()) == (PLAN, "")

    kept = next(kept_folder(second).glob("*/project"))
    assert "cw-kept/cart-1" in second.stderr and "mine" in box.sh("git log --format=%s cw-kept/cart-1")
    assert box.sh("cat loose a.notes node_modules/tool", cwd=kept).split() == ["loose", "ignored", "patched"]
    assert "Use red." in (kept / plan).read_text()
    assert box.sh("git -C lib rev-parse HEAD", cwd=kept).strip() == inner
    box.sh("git cherry-pick -n -m 1 cw-kept/cart-1; test -f committed; test -f loose")


def test_the_night_after_a_done_one_works_on_what_the_owner_has_done_by_day(box):
    actor = worktree_job(box, ["finish paint", "finish paint", "touch door"], "sh check.sh")
    commit(box, "echo 'test -f paint' >check.sh")
    box.cw("run", expect=0)
    commit(box, "echo 'test -f paint && test -f door' >check.sh")
    assert "cw-kept/cart-1" in box.cw("run", expect=0).stderr and len(actor.whips) == 3


def test_a_poke_leaves_the_work_of_an_unfinished_run_in_place(box):
    commit(box)
    actor = worktree_job(box, ["touch half"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.cw("poke", "--times", "1")
    assert (worktree(box) / "half").exists() and len(actor.whips) == 2


def test_work_that_was_taken_home_is_not_kept_twice(box):
    commit(box, SUBMODULE)
    worktree_job(box, ["finish paint; mkdir __pycache__; echo '*' >__pycache__/.gitignore"])
    box.cw("run", expect=0)
    apply_work_to_checkout(box)
    assert "kept" not in box.cw("run", "--fresh", "--max-rounds", "0").stderr
    assert box.sh("git branch --list 'cw-kept/*'") == ""


async def test_a_run_that_continues_keeps_its_work_and_gets_what_the_owner_has_installed(box):
    commit(
        box, "mkdir node_modules; echo node_modules >.gitignore; echo 1 | tee code node_modules/old node_modules/own"
    )
    box.sh("touch node_modules/gone node_modules/unwanted")
    folder = (await open_worktree(box, 1, is_new=True)).cwd
    box.sh("echo agent | tee code node_modules/own; rm node_modules/unwanted", cwd=folder)
    box.sh("echo 2 | tee code more node_modules/old node_modules/own node_modules/new; rm node_modules/gone")
    await open_worktree(box, 1, is_new=False)
    assert box.sh("ls; ls node_modules", cwd=folder).split() == ["code", "node_modules", "new", "old", "own"]
    assert box.sh("cat code node_modules/*", cwd=folder).split() == ["agent", "2", "2", "agent"]


async def test_an_unfinished_run_gets_its_work_back_after_another_has_used_the_worktree(box):
    commit(box, "echo notes >.gitignore; touch old")
    folder = (await open_worktree(box, 1, is_new=True)).cwd
    box.sh("touch one; git add one; git commit -qm one; rm old; echo first | tee loose notes", cwd=folder)
    state = "git status --short; git log --format=%s; ls; cat notes"
    first = box.sh(state, cwd=folder)
    commit(box, "touch by-day")
    await open_worktree(box, 2, is_new=True)
    box.sh("echo second >notes; touch two", cwd=folder)
    second = box.sh(state, cwd=folder)
    for run, expected in (None, second), (1, first), (2, second):
        await open_worktree(box, run, is_new=False)
        assert box.sh(state, cwd=folder) == expected


async def test_a_run_continues_on_its_branch_if_the_worktree_was_removed(box):
    commit(box, "echo .env >.gitignore; touch .env")
    folder = (await open_worktree(box, 1, is_new=True)).cwd
    box.sh("touch one; git add one; git commit -qm one", cwd=folder)
    shutil.rmtree(folder)
    await open_worktree(box, 1, is_new=False)
    assert box.sh("git status --short; git log -1 --format=%s; ls one .env", cwd=folder).split() == [
        "one",
        ".env",
        "one",
    ]


async def test_a_worktree_of_the_first_release_keeps_working_and_its_work(box):
    commit(box, "printf '.env\\nnotes\\n' >.gitignore; touch .env")
    old = Project(box.project).state_dir / "worktrees" / "cart"
    box.sh(f"git worktree add -q -b cw/cart {old}; cd {old}; echo work | tee work notes")
    workplace = await open_worktree(box, 1, is_new=False)
    assert workplace.cwd == old and workplace.relocated(f"{box.project}/check") == f"{old}/check"
    assert box.sh("git status --short; ls .env", cwd=old) == "?? work\n.env\n"

    workplace = await open_worktree(box, 2, is_new=True)
    assert box.sh("git status --short; git show cw-kept/cart-1:work", cwd=workplace.cwd) == "work\n"
    assert len(list(Project(box.project).state_dir.glob("workspaces/cart/kept/1/*/project/notes"))) == 1


def test_the_work_in_a_worktree_of_the_first_release_goes_home(box):
    worktree_job(box, ["true", "finish paint"], guard={"max_rounds": 1})
    commit(box)
    box.cw("run", expect=10)
    old = Project(box.project).state_dir / "worktrees" / "cart"
    box.sh(f"mkdir {old.parent}; git worktree move {worktree(box)} {old}; git update-ref -d refs/cw/start/cart")
    shutil.rmtree(Project(box.project).state_dir / "workspaces")
    box.sh("echo half >half; git add half; git commit -qm half", cwd=old)
    commit(box, "echo mine >later")
    box.cw("run", "--max-rounds", "2", expect=0)
    apply_work_to_checkout(box)
    assert [box.read(name) for name in ("half", "paint", "later")] == ["half\n", "ok\n", "mine\n"]


def test_the_work_goes_home_after_the_owner_has_edited_the_plan(box):
    worktree_job(box, ["true", "finish paint; finish lock"], guard={"max_rounds": 1})
    commit(box)
    box.cw("run", expect=10)
    box.write("PLAN.md", f"{PLAN}- [ ] lock\n")
    box.cw("run", "--max-rounds", "2", expect=0)
    apply_work_to_checkout(box)
    assert box.read("PLAN.md").endswith("- [x] paint\n- [x] lock\n")


@pytest.mark.parametrize("check", ["test_door.py", "check.sh"])
def test_a_second_night_stops_once_if_the_owner_has_written_checks_meanwhile(box, check):
    actor = worktree_job(box, ["true", "touch half", "finish paint"], "sh check.sh", guard={"max_rounds": 1})
    commit(box, "echo 'test -f paint' >check.sh")
    box.cw("run", expect=10)
    commit(box, "echo mine >notes")
    box.cw("run", "--max-rounds", "2", expect=10)
    commit(box, f"echo 'exit(1)' >{check}")
    assert f"lacks your newer checks: {check}" in box.cw("run", "--max-rounds", "3", expect=15).stderr
    assert len(actor.whips) == 2
    box.cw("run", "--max-rounds", "3", expect=0)


IMPORTS = "python -c 'import cart; assert cart.TOTAL == 1'"


@pytest.mark.parametrize(
    ("setup", "verify"),
    [
        ("echo PYTHONPATH=$PWD/src >.env", f"env $(cat .env) {IMPORTS}"),
        (
            "echo \"SOURCE = '$PWD/src'\" >conf.py",
            f"PYTHONPATH=$(python -c 'import conf; print(conf.SOURCE)') {IMPORTS}",
        ),
        ("echo '~/shop/src' >where", f"eval cd $(cat where) && {IMPORTS}"),
        (f'echo "cd ~/shop/src && {IMPORTS}" >~/bin/check', "sh ~/bin/check"),
        (f'echo "cd $PWD/src && {IMPORTS}" >~/bin/check; chmod +x ~/bin/check', "check"),
    ],
)
def test_the_projects_path_in_any_file_or_script_leads_to_the_worktree(box, setup, verify):
    box.sh("mkdir ~/shop ~/bin")
    box.project = box.home / "shop"
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    worktree_job(box, ["finish paint; echo 'TOTAL = 20' >src/cart.py"], verify, guard={"max_rounds": 1})
    box.write("src/cart.py", "TOTAL = 1\n")
    commit(box, setup)
    box.cw("run", expect=10)
    assert "✔✖" in box.read("CW-REPORT.md")
    apply_work_to_checkout(box)
    assert box.sh("git diff --name-only").split() == ["PLAN.md", "src/cart.py"]


def test_it_follows_a_project_that_is_renamed(box):
    commit(box, f"{SUBMODULE}; echo .env >.gitignore; echo $PWD >.env")
    check = f'git -C lib log && test "$(cat .env)" = "$PWD" && test -f half && test -f {box.project}/paint'
    worktree_job(box, ["touch half", "git add half; git commit -qm half; finish paint"], check, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    folder = worktree(box)
    box.project = box.project.rename(box.root / "shop")
    box.cw("run", "--max-rounds", "2", expect=0)
    assert worktree(box) == folder and box.sh("git log -1 --format=%s cw/cart") == "half\n"


def test_a_branch_that_the_owner_has_checked_out_is_refused(box):
    actor = worktree_job(box)
    commit(box)
    box.sh("git switch -qc cw/cart")
    assert "git switch" in box.cw("run", expect=1).stderr and not actor.whips


def test_links_and_names_of_any_kind(box):
    odd = os.fsdecode(b"caf\xe9")
    for name in (f"{odd}/tracked", f"{odd}/a.log", "../data/rows"):
        box.write(name, "owners\n")
    commit(box, "echo '*.log' >.gitignore; ln -s $PWD/../data data")
    turn = "git checkout -q .; echo x >data/rows; mkdir tests; touch tests/test_a.py; finish paint"
    worktree_job(box, [turn], "cat caf*/tracked caf*/a.log data/rows paint")
    box.cw("run", expect=0)
    assert box.read("data/rows") == "owners\n" and "data" not in box.sh("git status --short", cwd=worktree(box))


def test_an_agent_in_a_subfolder_and_its_proof_write_only_to_their_own_copies(box):
    box.write("../site/log", "owners\n")
    box.write("api/PLAN.md", PLAN)
    box.write("api/check.sh", "pwd | tee -a ../../site/log ../node_modules/log\ntest -f paint\n")
    commit(box, "mkdir node_modules; echo node_modules >.gitignore")
    actor = Actor(box, ["finish paint; touch ../above; echo 'test -f paint' >>check.sh"])
    agent = actor.table | {"worktree": True, "name": "cart", "cwd": "api"}
    box.settings(agent=agent, evidence={"verify": ["sh check.sh"]})
    box.cw("run", expect=0)
    assert box.read("../site/log") == "owners\n" and box.read("node_modules/log") == ""
    assert set((worktree(box) / "../../site/log").read_text().split()) == {"owners", str(worktree(box))}
    (proofs,) = Project(box.project).agent_dir("cart").glob("proof/1/copy/*/site/log")
    assert "/proof/" in proofs.read_text()
    apply_work_to_checkout(box)
    assert box.read("api/paint") == "ok\n" and (box.project / "above").exists()


def test_cw_judge_proves_beside_the_engines_proof(box):
    waits = f"""case $PWD in */proof/*) echo $PWD >>{box.root}/copies; echo $$ >mine
        until [ $(wc -l <{box.root}/copies) -ge 2 ]; do sleep 0.02; done; test $(cat mine) = $$;; esac"""
    commit(box, f"cat >check.sh <<'END'\nset -e; test -f paint\n{waits}\nEND")
    worktree_job(box, ["finish paint; echo true >>check.sh"], "sh check.sh")
    engine = box.start_cw("run")
    until((box.root / "copies").exists, explain=engine.output)
    box.cw("judge", expect=0)
    assert engine.wait() == 0 and len(set((box.root / "copies").read_text().split())) == 2


def test_a_file_that_cannot_be_read_is_named_and_not_taken_for_deleted(box):
    commit(box, "mkdir db; touch private db/rows; echo db >.gitignore")
    worktree_job(box)
    box.sh("chmod 0 private db")
    is_root = os.getuid() == 0
    without_root = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if is_root else []
    done = box.run(*without_root, "cw", "run")
    box.sh("chmod 700 private db")
    assert done.returncode == 0 and "lacks db, private, which cw may not read" in done.stderr, done.stderr
    assert "private" not in box.sh("git status --short", cwd=worktree(box))


def test_a_full_disk_is_named_before_anything_is_spent(box):
    commit(box, "echo data >.gitignore; head -c 9000000 /dev/zero >data")
    actor = worktree_job(box)
    done = box.run("sh", "-c", "ulimit -f 8000; cw run")
    assert done.returncode == 1 and "free disk space" in done.stderr and "Traceback" not in done.stderr
    assert not actor.whips and not list(Path(box.env["CW_STATE_DIR"]).rglob("data"))
    box.cw("run", expect=0)
