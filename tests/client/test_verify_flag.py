"""`--verify "a; b"` gives two commands, and each runs where the shell would have run it."""

import shlex

import pytest

from adapters.errors import UsageProblem
from cw_tui.client.start.verify_flag import split_commands
from tests.lab.actor import Actor


@pytest.mark.parametrize(
    ("given", "commands"),
    [
        ("cd api; pytest; ruff check;", ["cd api && pytest", "cd api && ruff check"]),
        ("cd api; pytest; cd ../web; npm test", ["cd api && pytest", "cd api && cd ../web && npm test"]),
        ("cd api && pytest; mypy", ["cd api && pytest", "cd api && mypy"]),
        ("cd api && pytest; cd web && npm test", ["cd api && pytest", "cd web && npm test"]),
        ("(cd api; pytest); mypy", ["(cd api; pytest)", "mypy"]),
        ("export A=1; B=2; . env.sh >/dev/null; a", ["export A=1 && B=2 && . env.sh >/dev/null && a"]),
        ("A=1 a; b", ["A=1 a", "b"]),
        ("cd api || exit 1; a || b", ["{ cd api || exit 1; } && { a || b; }"]),
        ("if [ -f e ]; then source e; fi; a", ["if [ -f e ]; then source e; fi && a"]),
        ("serve & sleep 1; a", ["{ serve & sleep 1; } && a"]),
        ("for f in *.sh; do sh $f || exit 1; done; b", ["for f in *.sh; do sh $f || exit 1; done", "b"]),
        ("if a; then b; else c; fi; d", ["if a; then b; else c; fi", "d"]),
        ("case $A in a) b;; *) c;; esac; d", ["case $A in a) b;; *) c;; esac", "d"]),
        ("a; test $? -eq 5; b", ["a; test $? -eq 5", "b"]),
        ("a; code=$?; b; exit $code", ["a; code=$?; b; exit $code"]),
        ("a # b; c", ["a # b; c"]),
        (". ./check.sh", [". ./check.sh"]),
    ],
)
def test_what_a_part_does_to_the_shell_is_carried_along(given, commands):
    assert split_commands(given) == commands


def test_a_loop_that_never_ends_is_refused():
    with pytest.raises(UsageProblem, match="cannot be split"):
        split_commands("for f in *; do a; b")


def test_the_folder_that_was_named_is_the_one_that_is_tested(box):
    box.write("paint", "")
    box.write("api/README", "")
    done = "echo '<!-- CW:DONE -->'"
    actor = Actor(box, [f"touch other; {done}", f"touch api/paint; {done}"])
    agent = shlex.join(actor.table["options"]["command"])
    box.cw("paint it", "--cmd", agent, "--verify", "cd api; test -f paint", expect=0)
    assert len(actor.whips) == 2
