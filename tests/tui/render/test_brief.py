"""cw's sentences where room is short."""

import pytest

from cw_tui.core.judging.evidence import CheckResult
from cw_tui.tui.render import brief


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pytest -q", "pytest -q"),
        (".venv/bin/python3.11 -m pytest -q -p no:cacheprovider", "pytest"),
        ("CI=1 PYTHONPATH=src uv run pytest --maxfail=3", "pytest"),
        ("npx vitest run --reporter=dot", "vitest run"),
        ("npm run lint", "npm run lint"),
        ("go test ./...", "go test ./..."),
        ("sh scripts/check.sh", "check.sh"),
        ("A=1", "A=1"),
    ],
)
def test_a_command_is_known_by_its_program(command, name):
    assert brief.short_command(command) == name


@pytest.mark.parametrize("exit_code", [1, 0, None])
@pytest.mark.parametrize(
    ("tests", "names"),
    [
        ("tests/test_cart.py::TestCart::test_total[1.5], tests/a.py::test_b", "test_total[1.5], test_b"),
        ("test/cart.test.ts > cart > adds an item", "adds an item"),
        ("shop/cart::TestTotal (and 3 more)", "TestTotal (and 3 more)"),
    ],
)
def test_the_failing_tests_come_before_the_command(exit_code, tests, names):
    outcome = CheckResult("", exit_code, output="1 failed in 0.1s").outcome
    sentence = f"Nothing changed. `python -m pytest -q --tb=short` {outcome}: {tests}. Waiting for the owner."

    assert brief.news(sentence) == f"✖ {names}"
    assert brief.reason(sentence) == f"Nothing changed. Failing: {names} (pytest). Waiting for the owner."


@pytest.mark.parametrize(
    ("effect", "news"),
    [
        ("`python -m unittest` no longer runs test_stock.py::TestStock::test_boxes", "test_boxes no longer runs"),
        ("with the check as it was `python -m pytest` failed: test_stock.py::test_left", "test_left fails as it was"),
    ],
)
def test_a_weakened_check_is_known_by_its_test(effect, news):
    assert brief.news(f"test_stock.py was changed, and {effect}.") == news


def test_a_failure_with_no_test_keeps_its_outcome():
    assert brief.reason("`uv run mypy --strict src` failed (exit 2).") == "`mypy` failed (exit 2)."
