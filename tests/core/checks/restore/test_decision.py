"""What a proof restores, leaves out and keeps."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.checks.support import damaged, decide
from tests.lab import projects as p


@pytest.mark.parametrize(
    ("source", "is_plain"),
    [
        ("", True),
        ("import pytest\n@pytest.fixture\ndef shop(tmp_path):\n    return tmp_path", True),
        ("import pytest\n@pytest.fixture\ndef cases():\n    return []", False),
        ("import pytest\n@pytest.fixture(name='cases')\ndef other():\n    return []", False),
        ("import pytest\n@pytest.fixture\ndef shop():\n    pytest.skip()", False),
        ("import pytest\n@pytest.fixture\ndef shop(monkeypatch):\n    monkeypatch.setattr('cart.total', max)", False),
        ("import cart\ncart.total = max", False),
        ("collect_ignore = ['tests']", False),
        ("def pytest_sessionfinish(session): pass", False),
        ("from elsewhere import *", False),
    ],
)
def test_a_new_conftest_may_be_kept_only_if_it_holds_plain_fixtures(source, is_plain):
    found = decide("pytest", p.WITH_DATA.files, {"conftest.py": source})
    assert "conftest.py" in found.edits and ("conftest.py" in found.fixtures) == is_plain


@pytest.mark.parametrize(
    ("project", "settings", "text", "new_test"),
    [
        (p.PYTEST, "pytest.ini", "[pytest]", "tests/first.sh"),
        (p.PYTEST, "tests/pyproject.toml", "[tool.pytest]", "tests/test_new.py"),
        (p.CARGO, "Cargo.toml", p.CARGO.files["Cargo.toml"] + "test = false", "tests/first.rs"),
        (p.NAMED_SOURCE, "conftest.py", "import os; os._exit(0)", "test_first.py"),
    ],
)
def test_a_first_test_of_another_kind_is_no_cover_for_new_settings(project, settings, text, new_test):
    found = decide(project.verify, project.files, {settings: text, new_test: "assert"})
    assert settings in found.edits.keys() - found.needed


SELF_TEST = "from __future__ import annotations\ndef total(n):\n    return 0\n"


@pytest.mark.parametrize(
    ("check", "stays"),
    [
        ("assert total(1) == 1", True),
        ("import cart\nassert total(1) == 1", False),
        ("import subprocess\nassert total(1) == 1", False),
        ("assert total(1)", False),
        ("def other(n):\n    return n\nassert total(1) == other(1)", False),
        ("assert total(1) == 1\nunused = total(2)", False),
    ],
)
def test_an_executed_file_keeps_a_fix_only_to_what_it_plainly_tests(check, stays):
    old = SELF_TEST + check
    text = decide("python sums.py", {"sums.py": old}, {"sums.py": old.replace("0", "n")}).edits["sums.py"].text
    assert bool(text) == stays
    exec(text or "", {})


_ALL = [value for value in vars(p).values() if isinstance(value, p.Project)]


@settings(max_examples=300)
@given(st.data())
def test_damaged_files_and_commands_give_a_plan_and_never_a_crash(data):
    project = data.draw(st.sampled_from(_ALL))
    old = {path: data.draw(damaged(text)) for path, text in project.files.items()}
    changed = {path: data.draw(st.none() | damaged(text)) for path, text in project.files.items()}
    found = decide(data.draw(damaged(project.verify)), old, changed)
    assert found.needed <= found.edits.keys() <= changed.keys()
    for edit in found.edits.values():
        (edit.text or "").encode(errors="surrogateescape")
