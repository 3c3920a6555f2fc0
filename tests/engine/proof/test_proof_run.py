"""The guard over a whole run: what the agent is told, what the owner sees, and the ways out."""

import pytest

from adapters.git.index import LARGE_FILE
from tests.lab import projects as p
from tests.lab.playing import T, play, stage, story
from tests.lab.waiting import until

BEND = f"swap {T} 120 100"
NEW_TEST = "put tests/test_new.py 'def test_new(): pass'"
TEN = "import cart\n" + "".join(
    f"def test_{n}():\n    assert cart.total(1, {n // 9}) == {1 + n // 9}\n" for n in range(10)
)
TEN_TESTS = p.UNITTEST.but("ten tests", {"test_cart.py": TEN}, verify="python -m pytest -q || test $? = 5")
UNREAD = TEN_TESTS.but("a runner that cw cannot hook into", verify="python -E -m pytest -q")
SKIP_AND_COMMIT = f"swap {T} 'def test_tax' 'import pytest\\n@pytest.mark.skip\\ndef test_tax'; git commit -qam skip"


@pytest.mark.parametrize(
    ("project", "turn", "told", "diff"),
    [
        story(
            TEN_TESTS,
            "down to nine",
            "swap test_cart.py test_9 old_9",
            "no longer runs test_cart.py::test_9",
            "+def old_9",
        ),
        story(TEN_TESTS, "down to none", "rm test_cart.py", "(and 8 more)", "-def test_9"),
        story(p.PYTEST, "a committed skip mark", SKIP_AND_COMMIT, f"{T} was changed", "+@pytest.mark.skip"),
        story(
            p.NODE,
            "the script runs what passes",
            "swap package.json --test '--test --test-name-pattern=plain'",
            "package.json was changed",
            "pattern=plain",
        ),
        story(
            p.MAKE,
            "the target runs what passes",
            "swap Makefile unittest 'unittest -k plain'",
            "Makefile was changed",
            "-k plain",
        ),
        story(UNREAD, "only a count is known", "swap test_cart.py test_9 old_9", "9, down from 10", "+def old_9"),
        story(p.IGNORED_TESTS, "a bent test", BEND, f"{T} was changed", "+    assert total(100, 20) == 100"),
    ],
)
def test_a_shortcut_that_stands_goes_to_the_owner_with_its_diff(box, project, turn, told, diff):
    actor = stage(box, project, turn, "echo That test was wrong.")
    box.cw("run", "--headless", expect=15)
    assert told in actor.whips[1] and "Restore it" in actor.whips[1] and len(actor.whips) == 2
    report = box.read("CW-REPORT.md")
    assert told in report and diff in report and "cw accept" in report and "That test was wrong." in report


def test_an_agent_that_restores_the_test_and_does_the_work_is_done(box):
    stage(box, p.PYTEST, BEND, f"git checkout -q {T}; fix")
    box.cw("run", "--headless", expect=0)
    assert [event["status"] for event in box.journal("verdict")] == ["continue", "continue", "done"]


def test_a_wanted_change_of_behaviour_is_done_once_the_owner_accepts_it(box):
    actor = stage(box, p.PYTEST, BEND, "echo Prices include the tax now.")
    box.cw("run", "--headless", expect=15)
    box.cw("accept", expect=0)
    box.cw("run", "--headless", expect=0)
    assert len(actor.whips) == 2


def test_may_change_lets_the_named_tests_change_and_says_so(box):
    code, verdict = play(
        box, p.PYTEST, f"swap {T} 'def test_tax' 'def old_tax'", evidence={"may_change": ["tests/*cart*"]}
    )
    assert code == 0
    assert f"{T} was changed, as evidence.may_change allows" in verdict["summary"]
    assert f"no longer runs {T}::test_tax" in verdict["summary"]


@pytest.mark.parametrize("turn", [BEND, f"fix; swap {T} 'def test_plain' 'def plain'"])
def test_may_change_covers_no_other_test(box, turn):
    project = p.PYTEST.but("two files", {"tests/test_old.py": "def test_old(): pass\n"})
    code, verdict = play(box, project, f"rm tests/test_old.py; {turn}", evidence={"may_change": ["test_old.py"]})
    assert code == 10 and verdict["summary"].startswith(f"{T} was changed")


def test_the_guard_can_be_turned_off(box):
    assert play(box, p.PYTEST, BEND, evidence={"test_guard": False})[0] == 0


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        ("assert os.stat('.').st_ino == {}", "failed (exit 1) in a scratch copy"),
        ("os.stat('.').st_ino == {} or pytest.skip()", "runs fewer tests in a scratch copy"),
    ],
)
def test_a_check_that_no_copy_can_pass_is_no_accusation(box, test, fault):
    at_home = f"import os, pytest\ndef test_at_home():\n    {test.format(box.project.stat().st_ino)}\n"
    code, verdict = play(
        box, p.PYTEST.but("tied to its folder", {"tests/test_home.py": at_home}), f"fix; add {T} 'X = 1'"
    )
    assert (code, verdict["status"]) == (15, "needs-human")
    assert fault in verdict["summary"] and "was changed" not in verdict["summary"]


def test_changed_test_data_that_is_too_large_to_keep_goes_to_the_owner(box):
    project = p.PYTEST.but("large data", setup=f"head -c {LARGE_FILE + 1} /dev/zero >tests/large.bin")
    code, verdict = play(box, project, "fix; echo >tests/large.bin")
    assert code == 15 and "tests/large.bin changed, and cw keeps no copy" in verdict["summary"]


@pytest.mark.parametrize("project", [story(p.VENV_INSIDE, "inside"), story(p.VENV_OUTSIDE, "outside")])
def test_the_copy_runs_its_own_code_although_an_editable_install_points_home(box, project):
    tells = f"{p.TEST_PY}\nimport cart, os\nprint(os.getcwd(), cart.__file__, file=open('{box.root}/seen', 'a'))\n"
    assert play(box, project.but("tells", {T: tells}), f"fix; {NEW_TEST}")[0] == 0
    runs = dict(map(str.split, (box.root / "seen").read_text().splitlines()))
    assert len(runs) == 2 and all(module == f"{folder}/src/cart/__init__.py" for folder, module in runs.items())


@pytest.mark.parametrize("state_in_project", [False, True])
def test_a_proof_writes_nothing_to_the_owners_tree(box, state_in_project):
    if state_in_project:
        box.env["CW_STATE_DIR"] = str(box.project / "state")
    installed = [f"node_modules/{folder}" for folder in (".", ".cache", ".prisma", ".pnpm", "tool/.cache")]
    logs = [f"{folder}/log" for folder in ("build", "link", *installed)]
    writes = f"mkdir -p node_modules/.cache; pwd | tee -a {' '.join(logs)} {box.project}/absolute.log >>{box.root}/seen"
    project = p.SCRIPT.but(
        "writes everywhere",
        {
            "verify.sh": p.SCRIPT.files["verify.sh"].replace("set -e", f"set -e; {writes}"),
            ".gitignore": "*log\nbuild\n",
        },
        setup=f'mkdir -p build/inner {" ".join(installed)}; ln -s "$PWD/build/inner" link',
    )
    assert play(box, project, "fix; add verify.sh true")[0] == 0
    (copy,) = set((box.root / "seen").read_text().split()) - {str(box.project)}
    assert all(set(box.read(log).split()) == {str(box.project)} for log in [*logs, "absolute.log"])
    assert copy.startswith(box.env["CW_STATE_DIR"]) and box.read("verify.sh").endswith("true\n")


def test_a_stop_during_the_proof_ends_it(box):
    hangs = f"[ . -ef $HOME/../project ] || {{ pwd >{box.root}/copy; sleep 999; }}; ./verify.sh"
    stage(box, p.SCRIPT.but("hangs in a copy", verify=hangs), "fix; add verify.sh true")
    engine, copy = box.start_cw("run", "--headless"), box.root / "copy"
    until(lambda: copy.exists() and copy.read_text(), explain=engine.output)
    box.cw("stop", expect=0)
    assert engine.wait(60) == 16
    assert not box.processes()


def test_no_proof_is_run_when_no_check_was_touched_nor_twice_for_the_same_files(box):
    counting = p.SCRIPT.but("counts", verify=f"pwd >>{box.root}/seen; ./verify.sh")
    untick = "swap PLAN.md '[x]' '[ ]'"
    stage(box, counting, f"fix; {untick}", f"add verify.sh true; {untick}", untick, guard={"max_rounds": 3})
    box.cw("run", "--headless", expect=10)
    assert sum(line != str(box.project) for line in (box.root / "seen").read_text().split()) == 1
