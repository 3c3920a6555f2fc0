"""How a verify command is run."""

import pytest

BIG = {"big.py": "for n in range(500_000):\n    print('x', n)\n"}


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("yes | head -1", 0),
        ("yes | cat | head -1 && true", 0),
        ("set -e; yes 2>&1 | head -1; true", 0),
        ("while :; do echo y; done | head -1", 0),
        ('test "$(yes | head -1)" = y', 0),
        ("python big.py | grep -q x", 0),
        ("python -u big.py | grep -q x", 0),
        ("python big.py | grep -q z", 1),
        ("! yes | grep -q y", 1),
        ("false | tee log", 1),
        ("false | true", 1),
        ("(exit 3) | yes | head -1", 3),
        ("sh -c 'echo x; exit 4' | grep -q x", 4),
        ("echo x | sh -c 'exit 141'", 141),
        ("mkdir a && cd a && echo x 2>&1 | cat && test ! -e big.py", 0),
        ("cat <<E | grep -q 'a | b'\na | b\nE", 0),
        ("echo a |\n  # why\n  cat \\\n | cat", 0),
        ("case a in a|b) true;; *) false;; esac", 0),
        ("echo 'é | ü' | grep -q 'é | ü' # a | b", 0),
        ("echo a | (", 2),
    ],
)
def test_a_pipe_fails_if_a_stage_fails_but_not_if_its_reader_left(check, command, exit_code):
    checked = check(command, BIG)
    assert (checked.exit_code, checked.results) == (exit_code, None), checked.output


def test_source_works(check):
    assert check('source env.sh && [[ $A = 1 ]] && echo "$A"', {"env.sh": "export A=1\n"}).output == "1\n"


def test_the_projects_own_scripts_do_not_get_pipefail(check):
    assert check("bash own.sh", {"own.sh": "false | true\n"}).passed


def test_without_bash_the_command_runs_in_sh(box, check):
    box.env["PATH"] = str(box.bin)
    assert check("false | true").passed


def test_nothing_is_left_behind(box, check):
    check("python -m pytest -p no:cacheprovider", {"test_a.py": "def test_a(): pass\n"})
    assert [path.name for path in box.project.iterdir()] == ["test_a.py"]
