"""Splitting a command into steps, and skipping some of them."""

import pytest

from cw_tui.core.checks.shell.steps import chained_steps, is_linter, prefix_steps


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        ("cd a && ruff check . >log && pytest | tee log", ["cd a", "ruff check . >log", "pytest | tee log"]),
        ("ruff check $(ls) && pytest -k 'a && b'", ["ruff check $(ls)", "pytest -k 'a && b'"]),
        ("(cd a && ruff .) && \\\n pytest", ["(cd a && ruff .)", "pytest"]),
        ("ruff . && pytest || true", None),
        ("ruff . && true; pytest", None),
        ("ruff . && pytest 'a", None),
    ],
)
def test_only_a_plain_chain_is_split(command, steps):
    assert chained_steps(command) == (steps or [command])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("check", "#!/bin/sh\n<>python -m mypy . && pytest\nA='b c' <>ruff check .; pytest\nruff check $(pytest)\n"),
        ("Makefile", "LINT=ruff check\nruff: test\n\t@<>$(LINT) . || exit 1\n"),
        ("package.json", '{"scripts": {"test":"<>eslint . && jest"}}'),
    ],
)
def test_only_the_steps_that_lint_are_passed_over(path, text):
    assert prefix_steps("true", is_linter, path, text.replace("<>", "")) == text.replace("<>", "true ")
