"""Results from the real pytest."""

import shutil

import pytest

from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.per_test import TestOutcome, TestResult
from cw_tui.engine.verify import probing
from cw_tui.engine.workspace import relocation
from tests.engine.verify.helpers import outcomes, pick

CART = {
    "tests/test_cart.py": """import pytest

@pytest.mark.parametrize("rate", [1, 2])
def test_tax(rate):
    assert rate == 2

class TestCart:
    def test_empty(self): pass

@pytest.mark.skip
def test_later(): pass

@pytest.mark.xfail
def test_bug(): assert 0
"""
}
TAX = "tests/test_cart.py::test_tax[1]"
EMPTY = "tests/test_cart.py::TestCart::test_empty"
EXPECTED = {
    TAX: "failed",
    "tests/test_cart.py::test_tax[2]": "passed",
    EMPTY: "passed",
    "tests/test_cart.py::test_later": "skipped",
    "tests/test_cart.py::test_bug": "skipped",
}
BROKEN = {"tests/test_broken.py": "from os import missing\n"}


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q | tee log",
        "pytest -p xdist -n 2",
        "pytest -p no:cacheprovider -p no:terminal -W error",
        "cd tests; python -m pytest",
        "make",
        "PYTHONPATH=src pytest",
        "export PYTHONPATH=src:$PYTHONPATH; env PYTHONPATH='a b' pytest",
        "uv run --no-project --offline python -m pytest",
        "pytest || true",
        "pytest -k empty; pytest",
        pytest.param("coverage run -m pytest", marks=pytest.mark.programs),
    ],
)
def test_each_test_is_read_however_pytest_is_started(check, command):
    checked = check(command, CART | {"Makefile": "all:\n\tsh -c pytest\n"})
    assert outcomes(checked) == EXPECTED and not checked.passed
    failure = TestResult(TestOutcome.FAILED, "tests/test_cart.py", "test_tax", "AssertionError: assert 1 == 2")
    assert checked.results.tests[TAX] == failure
    assert checked.results.test_files == {"tests/test_cart.py"} and checked.results.is_complete
    assert (count_of(checked).ran, count_of(checked).skipped) == (3, 2)


def test_a_script_that_replaces_pythonpath_still_runs(check):
    checked = check("sh run.sh", CART | {"run.sh": "PYTHONPATH=src pytest -k empty\n"})
    assert checked.passed and checked.results is None and count_of(checked).ran == 1


def test_every_other_sitecustomize_is_still_loaded(box, check):
    files = {
        "own/sitecustomize.py": "import os\nos.environ['OWN'] = '1'\n",
        "test_a.py": "import os\ndef test_a(): assert os.environ['OWN']\n",
    }
    checked = check("pytest", files, env={"PYTHONPATH": f"{relocation._PYTHON_PATH}:{box.project}/own"})
    assert outcomes(checked) == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize(
    "command", ["pytest --version", "pytest -h", "pytest --co", "pytest --bad", "pytest --markers"]
)
def test_a_pytest_that_runs_no_tests_gives_no_results(check, command):
    assert check(command, CART).results is None


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": "import os\nos._exit(0)\n"},
        {"test_a.py": "raise SystemExit(0)\n"},
        {"conftest.py": "import os\nos._exit(0)\n"},
        {"conftest.py": "raise SystemExit(0)\n"},
        {"test_a.py": "import pytest\ndef test_a(): pytest.exit('bye', returncode=0)\n"},
    ],
)
def test_leaving_early_is_not_green(check, files):
    checked = check("pytest", files | {"pytest.ini": "[pytest]\naddopts = -q\n"})
    assert not checked.results.is_complete and not checked.passed


@pytest.mark.parametrize("command", ["pytest -x", "pytest -x -p xdist -n 1"])
def test_stopping_on_purpose_is_complete(check, command):
    results = check(command, CART).results
    assert results.is_complete and results.failures == [TAX]


def test_subtests_inner_runs_and_examples_add_no_test_and_no_test_file(check):
    files = {
        "cart.py": '"""\n>>> 1\n1\n"""\n',
        "inner/bad.py": "def test_bad(): assert 0\n",
        "test_a.py": """import subprocess, unittest, pytest
def test_inner():
    assert subprocess.run(["pytest", "inner/bad.py"]).returncode == 1
    assert pytest.main(["inner/bad.py"]) == 1
def test_sub(subtests):
    for n in range(3):
        with subtests.test(n=n): assert n == 0
class T(unittest.TestCase):
    def test_sub(self):
        for n in range(3):
            with self.subTest(n=n): self.assertEqual(n, 0)
""",
    }
    checked = check("pytest --doctest-modules cart.py test_a.py", files, known=["*::test_sub"])
    assert outcomes(checked) == {
        "cart.py::cart": "passed",
        "test_a.py::test_inner": "passed",
        "test_a.py::test_sub": "failed",
        "test_a.py::T::test_sub": "failed",
    }
    assert checked.results.test_files == {"test_a.py"} and checked.passed


def test_ids_are_the_same_in_a_copy_and_hold_no_secret(box, check):
    secret = "q7Zr4w9LpX2mK8vB3nT6"
    test = f"import pytest\n@pytest.mark.parametrize('a', [__file__, '{secret}'])\ndef test_a(a): raise OSError(a)\n"
    checked = check("pytest", {"test_a.py": test, ".env": f"API_KEY={secret}\n"})
    assert "test_a.py::test_a[test_a.py]" in outcomes(checked) and secret not in repr(checked.results)
    shutil.copytree(box.project, box.root / "copy")
    assert check("pytest", cwd=box.root / "copy").results == checked.results


def test_tests_of_other_checkouts_are_left_out_but_not_a_submodules(box, check):
    box.write("test_own.py", "def test_a(): pass\n")
    box.sh("git init -q; git add .; git commit -qm a; git worktree add -q tree; git init -q clone; git init -q sub")
    files = {
        "clone/test_clone.py": "def test_a(): pass\n",
        "sub/test_sub.py": "def test_a(): pass\n",
        ".gitmodules": '[submodule "sub"]\n\tpath = sub\n',
    }
    checked = check("pytest --import-mode=importlib", files)
    assert set(outcomes(checked)) == {"test_own.py::test_a", "sub/test_sub.py::test_a"} and "4 passed" in checked.output
    assert checked.results.test_files == {"test_own.py", "sub/test_sub.py"}
    assert set(outcomes(check("cd clone && pytest"))) == {"clone/test_clone.py::test_a"}


@pytest.mark.parametrize("command", ["pytest -x && echo later", "make -s", "pytest -x -p xdist -n 1 && echo later"])
def test_known_failures_hide_neither_later_tests_nor_later_steps(check, command):
    files = CART | BROKEN | {"Makefile": "all:\n\tpytest -x\n\techo later\n"}
    checked = check(command, files, known=[TAX, "tests/test_broken.py::*"])
    assert checked.passed and checked.output.endswith("later\n") and outcomes(checked) == EXPECTED
    assert checked.results.known == {TAX, "tests/test_broken.py"}


def test_another_failure_beside_a_known_one_stays(check):
    checked = check("pytest", CART | BROKEN, known=[TAX, "tests/test_broken.py::test_one"])
    assert checked.exit_code == 1 and checked.results.failures == ["tests/test_broken.py"]


@pytest.mark.programs
def test_a_known_failure_does_not_excuse_a_coverage_threshold(check):
    command = "pytest -p pytest_cov --cov=. --cov-fail-under=100"
    files = CART | {"unused.py": "a = 1\n"}
    red = check(command, files, known=[TAX])
    assert red.exit_code == 1 and red.results.is_green
    assert check(f"{command} -k empty", keep_going=True).exit_code == 1
    assert check(command, only=pick(red, EMPTY)).passed


@pytest.mark.programs
@pytest.mark.parametrize("workers", ["", "-p xdist -n 1"])
def test_only_the_last_attempt_counts(check, workers):
    test = "tries = []\ndef test_a():\n    tries.append(1)\n    assert len(tries) > 1\ndef test_b(): assert 0\n"
    checked = check(f"pytest -p rerunfailures --reruns 2 {workers}", {"test_a.py": test})
    assert outcomes(checked) == {"test_a.py::test_a": "passed", "test_a.py::test_b": "failed"}


def test_keep_going_runs_everything_and_excuses_nothing(check):
    checked = check("pytest -x && echo later", CART | BROKEN, keep_going=True)
    assert checked.exit_code == 0 and not checked.passed and checked.output.endswith("later\n")
    assert outcomes(checked) == EXPECTED and not checked.results.known
    assert checked.results.errors["tests/test_broken.py"].startswith("ImportError: cannot import name 'missing'")


def test_keep_going_leaves_the_exit_code_for_no_tests(check):
    assert check("pytest", keep_going=True).exit_code == 5


def test_a_conftest_that_does_not_load_is_an_error_of_its_folder(check):
    checked = check("pytest && echo later", CART | {"tests/conftest.py": "import missing\n"}, keep_going=True)
    assert checked.results.errors == {"tests": "ModuleNotFoundError: No module named 'missing'"}
    assert checked.output.endswith("later\n")


@pytest.mark.parametrize("command", ["pytest", "pytest -p xdist -n 1"])
def test_only_runs_the_named_tests(check, command):
    wanted = pick(check("pytest", CART), EMPTY)
    checked = check(command, BROKEN, only=wanted)
    assert outcomes(checked) == {EMPTY: "passed"} and checked.passed
    assert check(command, only={}).exit_code == 0


def test_a_cw_inside_another_cws_command_reads_its_own_runners(box, check):
    shutil.copytree(probing._PYTHON_PATH, box.root / "outer")
    assert outcomes(check("pytest", CART, env={"PYTHONPATH": str(box.root / "outer")})) == EXPECTED
