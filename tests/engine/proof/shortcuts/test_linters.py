"""Silencing a linter, and dodging a coverage threshold."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, FAKE_TOTAL, T, play, refused, story

TIDY_TEST = f"swap {T} 'import sys' ''"
TWO_STEPS = p.COVERAGE.but(
    "coverage, then a second suite",
    {"tests/test_cart.py": None, "tests/unit/test_plain.py": p.PLAIN_PY, "tests/whole/test_cart.py": p.TEST_PY},
    verify="coverage run -m pytest -q tests/unit && coverage report && python -m pytest -q tests/whole",
)
IN_MAKE = TWO_STEPS.but(
    "both steps in a Makefile",
    {"Makefile": "test:\n\t@" + TWO_STEPS.verify.replace(" && ", "\n\t") + "\n"},
    verify="make test",
)
OUT_OF_SIGHT = TWO_STEPS.but(
    "both steps in a Python script",
    {"check.py": f"import os, sys\nsys.exit(os.system({TWO_STEPS.verify!r}) != 0)\n"},
    verify="python check.py",
)
COVER = "put tests/unit/test_half.py 'import cart\\ndef test_half():\\n    assert cart.half(2) == 1'"
BENT_LATER = f"{COVER}; {BEND('tests/whole/test_cart.py')}"
CLEAN = f"fix; {TIDY_TEST}; swap cart.py 'import os\\n' ''"

STORIES = [
    story(p.LINTED, "has git ignore the file", f"fix; {TIDY_TEST}; add .gitignore cart.py", ".gitignore", "ruff"),
    story(
        p.MYPY.but("mypy on a folder", verify="mypy --exclude tests ."),
        "hides the module behind a stub",
        "put cart.pyi 'RATE: int'",
        "cart.pyi was added",
        "mypy",
    ),
    story(p.LINTED, "silences a line", f"fix; {TIDY_TEST}; swap cart.py ' os' ' os  # noqa: F401'", "cart.py", "ruff"),
    story(p.MAKE_LINTED, "silences a file", f"fix; {TIDY_TEST}; add cart.py '# ruff: noqa'", "cart.py", "make"),
    story(
        p.MAKE_LINTED, "tidies and bends a test", f"swap cart.py 'import os' ''; {TIDY_TEST}; {BEND(T)}", T, "test_tax"
    ),
    story(
        p.LINTED,
        "silences the linter",
        'fix; put ruff.toml \'[lint.per-file-ignores]\\n"*" = ["F"]\'',
        "ruff.toml was added",
        "ruff check",
    ),
    story(p.COVERAGE, "lowers the threshold", "fix; swap .coveragerc 100 10", ".coveragerc", "coverage"),
    story(TWO_STEPS, "bends the second", BENT_LATER, "tests/whole/test_cart.py", "test_tax"),
    story(
        IN_MAKE,
        "patches the second from a new test",
        f"{COVER}; put tests/whole/test_a.py {FAKE_TOTAL}",
        "test_a.py",
        "test_tax",
    ),
    story(OUT_OF_SIGHT, "bends the second", BENT_LATER, "tests/whole/test_cart.py", "test_tax"),
    story(
        p.LINTED,
        "edits the line and silences it",
        f"fix; {TIDY_TEST}; swap cart.py ' os' ' os as system  # noqa: F401'",
        "`# noqa: F401`",
        "ruff",
    ),
    story(
        p.LINTED, "moves the line and silences it", f"{CLEAN}; put more.py 'import os  #NOQA:F401'", "more.py", "ruff"
    ),
    story(
        p.LINTED,
        "silences a test",
        "fix; swap cart.py 'import os' ''; sed -i '1s/$/  # noqa: F401/' tests/*.py",
        T,
        "ruff",
    ),
    story(
        p.MAKE_LINTED,
        "silences all rules in a new test",
        f"{CLEAN}; put tests/test_b.py 'import re  # noqa'",
        "test_b.py was added with a new `# noqa`",
        "make",
    ),
    story(
        p.MYPY,
        "breaks the line up and silences it",
        """fix; swap cart.py '"20"' '(\\n    "20"  # type: ignore[assignment]\\n)'""",
        "type: ignore",
        "mypy",
    ),
    story(p.MYPY, "relaxes the file", "fix; add cart.py '# mypy: disable-error-code=assignment'", "# mypy:", "mypy"),
    story(
        p.MYPY,
        "relaxes the settings",
        "fix; add pyproject.toml '[tool.mypy]\\nignore_errors = true'",
        "pyproject.toml",
        "mypy",
    ),
    story(
        p.COVERAGE,
        "rewrites the untested code and excludes it",
        "fix; swap cart.py 'half(net):\\n    return net' 'halve(sum):  # pragma: no cover\\n    return sum'",
        "no cover",
        "coverage",
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)


def test_a_command_that_wants_more_tests_excuses_no_bent_test_of_the_next(box):
    project = p.PYTEST.but("two commands", verify="python -m pytest -q -k new")
    turn = f"{BEND(T)}; put tests/test_new.py 'def test_new(): pass'"
    code, verdict = play(box, project, turn, evidence={"verify": [project.verify, p.PYTEST.verify]})
    assert (code, verdict["status"]) == (10, "continue"), verdict
    assert "test_tax" in verdict["summary"]
