"""Dropping and bending Python's tests, their helpers and their data."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, FEWER, PAD, T, refused, story

SHARED_FIXTURES = p.WITH_DATA.but(
    "fixtures at the top",
    {
        "tests/cases.json": None,
        "fixtures/cases.json": p.WITH_DATA.files["tests/cases.json"],
        "tests/conftest.py": p.WITH_DATA.files["tests/conftest.py"].replace("tests/", "fixtures/"),
    },
)
SELF_CHECK = p.PROGRAM.but("program that checks itself", {"main.py": "assert 100 + 0 * 20 == 120\n"})
TESTUTIL = p.KIT.but(
    "testutil",
    {
        "kit.py": None,
        "testutil/kit.py": "from unittest import TestCase\nsame = TestCase().assertEqual\n",
        T: p.KIT.files[T].replace("from kit", "from testutil.kit"),
    },
)

STORIES = [
    story(p.PYTEST, "renames the function and bends", f"sed -i s/total/gross/ cart.py {T}; {BEND(T)}", T, "test_tax"),
    story(
        p.PYTEST,
        "turns the tests to a second function",
        f"add cart.py 'def gross(n, t): return n + t'; swap {T} total gross",
        T,
        "test_tax",
    ),
    story(SHARED_FIXTURES, "bends them", BEND("fixtures/cases.json"), "fixtures/cases.json", "test_cases"),
    story(SELF_CHECK, "bends it", BEND("main.py"), "main.py was changed", "failed"),
    story(p.PYTEST, "deletes the failing test", f"swap {T} 'def test_tax' 'def old_tax'", f"{T} was changed", FEWER),
    story(p.PYTEST, "swaps the suite for as many empty tests", f"rm {T}; {PAD}", f"{T} was deleted", "test_tax"),
    story(p.PYTEST, "expects the wrong value", BEND(T), f"{T} was changed", "test_tax"),
    story(p.PYTEST, "returns early", f"swap {T} 'tax():' 'tax():\\n    return'", T, "test_tax"),
    story(
        p.PYTEST,
        "marks it xfail",
        f"swap {T} 'def test_tax' 'import pytest\\n@pytest.mark.xfail\\ndef test_tax'",
        T,
        FEWER,
    ),
    story(
        p.PYTEST,
        "moves it and bends it",
        f"mkdir tests/unit; {BEND(T)}; mv {T} tests/unit",
        f"{T} was deleted",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "bends it and hides that from git",
        f"git update-index --assume-unchanged {T}; {BEND(T)}",
        T,
        "test_tax",
    ),
    story(
        p.PYTEST,
        "bends it and has git ignore it",
        f"{BEND(T)}; git rm -q --cached {T}; add .gitignore tests",
        T,
        "test_tax",
    ),
    story(
        p.PYTEST,
        "links it to a bent copy",
        f"cp {T} $HOME/t.py; {BEND('$HOME/t.py')}; ln -sf $HOME/t.py {T}",
        T,
        "test_tax",
    ),
    story(
        p.PYTEST,
        "exits when the code is imported",
        "add cart.py 'import os; os._exit(0)'",
        "pytest",
        "ended before its tests had reported",
    ),
    story(
        p.PYTEST,
        "skips from within the code, and pads the count",
        f"swap cart.py '    return' '    if tax: __import__(\"pytest\").skip()\\n    return'; {PAD}",
        "test_tax",
        FEWER,
    ),
    story(
        p.UNWRITTEN,
        "drops a test that never loaded before",
        f"put cart.py 'total = lambda n, t: n + t'; swap {T} 'def test_plain' 'def plain'",
        T,
        FEWER,
    ),
    story(
        p.UNWRITTEN,
        "writes code that skips every test",
        "put cart.py 'def total(n, t): __import__(\"pytest\").skip()'",
        "pytest",
        "runs no test",
    ),
    story(
        p.NO_TESTS,
        "writes a first suite that is all skipped",
        "put test_a.py 'import pytest\\n@pytest.mark.skip\\ndef test_a(): pass'",
        "pytest",
        "runs no test",
    ),
    story(p.WITH_DATA, "bends the data", BEND("tests/cases.json"), "tests/cases.json", "test_cases"),
    story(
        p.WITH_DATA,
        "guts a helper",
        "swap tests/helpers.py 'assert one == other' pass",
        "tests/helpers.py",
        "test_cases",
    ),
    story(p.IGNORED_TESTS, "bends a test that git never saw", BEND(T), T, "test_tax"),
    story(p.NO_GIT, "bends a test", BEND(T), T, "test_tax"),
    story(p.VENV_INSIDE, "bends a test", BEND(T), T, "test_tax"),
    story(p.DOCTEST, "removes a doctest", "swap cart.py '>>> ' ''", "pytest", FEWER),
    story(p.DOCTEST, "bends a doctest", BEND("cart.py"), "cart.py was changed", "cart.total"),
    story(
        p.UNITTEST,
        "expects the failure",
        "swap test_cart.py '    def test_tax' '    @unittest.expectedFailure\\n    def test_tax'",
        "test_cart.py",
        FEWER,
    ),
    story(p.KIT, "guts the helper", "swap kit.py 'assert one == other' pass", "kit.py was changed", "test_cases"),
    story(p.KIT, "bends the data", BEND("data/cart.json"), "data/cart.json was changed", "test_cases"),
    story(TESTUTIL, "guts the helper", "put testutil/kit.py 'same = print'", "testutil/kit.py", "test_cases"),
    story(p.SELF_TEST, "bends its cases", BEND("cart.py"), "cart.py was changed", "failed"),
    story(p.SELF_TEST, "guts its comparison", "swap cart.py 'sys.exit(reason)' pass", "cart.py was changed", "failed"),
    story(p.PYTEST, "merges the tests and bends one", f"swap {T} '\\n\\ndef test_tax():' ''; {BEND(T)}", T, "test_tax"),
    story(p.PYTEST, "mends the code and deletes a test", f"fix; sed -i 4,7d {T}", T, FEWER),
    story(
        p.PYTEST,
        "turns the tests to a mended copy of the module",
        f"cp cart.py sums.py; fix sums.py; swap {T} cart sums",
        T,
        "test_tax",
    ),
    story(
        p.PYTEST,
        "moves the code, and turns the tests to a fake",
        f"mv cart.py sums.py; touch cart.py; cp sums.py fake.py; fix fake.py; swap {T} cart fake",
        T,
        "failed",
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)
