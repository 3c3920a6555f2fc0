"""Globs as in `.gitignore`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.checks.globs import Globs


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("test_*.py", "a/test_b.py", "a/my_test_b.py"),
        ("tests", "a/tests/b/c.py", "tests.py"),
        ("./tests/*.py", "tests/a.py", "a/tests/a.py"),
        ("tests/**/*.{js,ts}", "tests/a.ts", "tests/a.py"),
        ("case[0-9].txt", "case7.txt", "casex.txt"),
    ],
)
def test_globs_are_those_of_gitignore(glob, inside, outside):
    assert inside in Globs(glob) and outside not in Globs(glob)


@given(st.text("ab/*?[]{},!-\\^", max_size=12))
def test_any_glob_can_be_asked(glob):
    assert ("z" in Globs(glob)) in (False, any(sign in glob for sign in "*?[/"))
