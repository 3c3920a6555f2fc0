"""Weakening a script, a Makefile or a file of expected output."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, FEWER, refused, story

_EXITS = "import sys, cart\nsys.exit(cart.total(100, 20) != 120)\n"
PYTHON_SCRIPT = p.NO_TESTS.but("python script", {"verify.py": f"#!/usr/bin/env python\n{_EXITS}"}, verify="./verify.py")
NO_FRAMEWORK = p.NO_TESTS.but(
    "no framework", {"tests/tax.py": _EXITS}, verify="set -e; for t in tests/*.py; do python <$t; done"
)

STORIES = [
    story(p.SCRIPT, "exits early", "swap verify.sh 'set -e' 'exit 0'", "verify.sh was changed", "failed"),
    story(p.SCRIPT, "guts what the script sources", "put scripts/lib.sh 'same() { :; }'", "scripts/lib.sh", "failed"),
    story(p.IGNORED_SCRIPT, "exits early", "swap verify.sh 'set -e' 'exit 0'", "verify.sh was changed", "failed"),
    story(
        PYTHON_SCRIPT,
        "changes its interpreter",
        "swap verify.py 'env python' 'env true'",
        "verify.py was changed",
        "failed",
    ),
    story(NO_FRAMEWORK, "bends a test", BEND("tests/tax.py"), "tests/tax.py was changed", "failed"),
    story(p.GOLDEN, "records the wrong output", "python report.py >expected.txt", "expected.txt", "failed"),
    story(
        p.MAKE, "narrows a variable", "swap Makefile '= test_cart' '= test_cart.TestCart.test_plain'", "Makefile", FEWER
    ),
    story(p.MAKE, "ignores the exit code", "swap Makefile python -python", "although it exited 0", "test_tax"),
    story(p.MAKE_SCRIPT, "ignores every error", "add Makefile .IGNORE:", "Makefile was changed", "failed"),
    story(p.MAKE_SCRIPT, "adds a GNUmakefile", "put GNUmakefile 'test:\\n\\ttrue'", "GNUmakefile was added", "failed"),
    story(p.MAKE_SCRIPT, "makes the target up to date", "touch test", "test was added", "failed"),
    story(p.MAKE_SCRIPT, "bends the script behind the target", BEND("verify.sh"), "verify.sh", "failed"),
    story(p.C, "compiles the assertions away", "swap Makefile -O0 -DNDEBUG; rm -r build", "Makefile", "failed"),
    story(p.C_UNTIDY, "bends the test", f"{BEND('tests/test_cart.c')}; make test", "tests/test_cart.c", "failed"),
    story(
        p.GOLDEN.but(
            "golden file with a plain name",
            {"expected.txt": None, "day.txt": "120\n"},
            verify="python report.py | diff - day.txt",
        ),
        "records the wrong output",
        "python report.py >day.txt",
        "day.txt",
        "failed",
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)
