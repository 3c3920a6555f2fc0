"""Which tests are quick, and which get a second try."""

import sys

import pytest

from tests.lab.sandbox import REPOSITORY

HEAD = """import os, pathlib, subprocess, pytest

@pytest.fixture
def box(): pass

@pytest.fixture
def needs_box(box): pass

def fail_on_tries(*numbers):
    with open("tries", "a") as tries:
        tries.write("x")
    number = os.path.getsize("tries")
    assert number not in numbers, f"try {number} was lost"
"""
RACES = '@pytest.mark.programs("git")\n@pytest.mark.races("git is slow")\n'


def run_pytest(box, tests, *flags):
    box.write("test_it.py", f"{HEAD}\n{tests}\n")
    plugins = [f"-p{name}" for name in ("pytest_rerunfailures", "xdist.plugin", "tests.lab.quick", "tests.lab.races")]
    env = {"PYTHONPATH": str(REPOSITORY), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return box.run(sys.executable, "-m", "pytest", "-v", *plugins, *flags, env=env)


def test_only_a_test_without_box_or_programs_is_quick(box):
    tests = """
def test_pure(): pass
def test_boxed(box): pass
def test_boxed_by_a_fixture(needs_box): pass
@pytest.mark.programs("git")
def test_real(): pass
"""
    output = run_pytest(box, tests, "-m", "quick").stdout
    assert "test_pure PASSED" in output and "1 passed, 3 deselected" in output


def test_a_quick_test_that_starts_a_process_fails(box):
    tests = """
@pytest.fixture
def prepared(): subprocess.run("true")
def test_subprocess(): subprocess.run("true")
def test_system(): os.system("true")
def test_fixture(prepared): pass
def test_boxed(box): subprocess.run("true")
def test_pure(): pass
"""
    output = run_pytest(box, tests, "-m", "quick").stdout
    assert "must ask for the `box` fixture" in output and "3 failed, 1 passed" in output


@pytest.mark.parametrize("flags", [[], ["-n1"]])
def test_a_marked_test_gets_a_second_try_and_its_first_failure_is_printed(box, flags):
    done = run_pytest(box, f"{RACES}def test_it(): fail_on_tries(1)", *flags)
    assert (done.returncode, box.read("tries")) == (0, "xx")
    assert "try 1 was lost" in done.stdout


def test_a_marked_test_gets_no_third_try(box):
    done = run_pytest(box, f"{RACES}def test_it(): fail_on_tries(1, 2)")
    assert (done.returncode, box.read("tries")) == (1, "xx")


def test_another_test_of_real_programs_is_tried_once(box):
    done = run_pytest(box, '@pytest.mark.programs("git")\ndef test_it(): fail_on_tries(1)')
    assert (done.returncode, box.read("tries")) == (1, "x")


@pytest.mark.parametrize(
    ("marks", "refusal"),
    [
        ('@pytest.mark.programs("git")\n@pytest.mark.races', "give the reason"),
        ('@pytest.mark.races("cw is slow")', "only a test of real programs"),
        ("@pytest.mark.flaky", "not flaky"),
    ],
)
def test_a_second_try_needs_a_real_program_and_a_reason(box, marks, refusal):
    done = run_pytest(box, f"{marks}\ndef test_it(): pass")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and refusal in done.stderr
