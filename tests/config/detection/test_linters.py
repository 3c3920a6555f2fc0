"""cw adds the linters that the project's CI or pre-commit runs, in a form that changes nothing."""

import asyncio
import json
import sys
import tomllib

import pytest

from cw_tui.client.start.verify_choice import choose_commands
from cw_tui.config.detection.commands import detect_commands
from tests.lab.actor import Actor

WORKFLOW = ".github/workflows/ci.yml"
HOOKS = ".pre-commit-config.yaml"


def workflow(*runs, **step):
    return json.dumps({"jobs": {"lint": {"steps": [{"run": run, **step} for run in runs]}}})


@pytest.fixture(autouse=True)
def shop(box):
    box.write("Makefile", "test:\n\ttest -f paint\nlint:\n\tblack src\n")
    box.write("ci/run", "set -e\nmake lint test\n")
    box.write("src/till.py", "TOTAL = 1\n")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (WORKFLOW, workflow("pip install ruff mypy", "curl x | sh", "./deploy.sh"), []),
        (WORKFLOW, workflow("uv run ruff check --fix src && rm -r src"), ["ruff check --no-fix src"]),
        (
            WORKFLOW,
            workflow("ruff format\npython -m mypy --strict src"),
            ["ruff format --check .", "mypy --strict src"],
        ),
        (WORKFLOW, workflow("ruff check --select --fix /etc ../x $FILES --add-noqa"), ["ruff check --no-fix ."]),
        (WORKFLOW, workflow("make lint"), ["black --check src"]),
        (WORKFLOW, workflow("bash ci/run"), ["black --check src"]),
        (WORKFLOW, workflow("npx prettier --write 'src/**/*.js'"), ["prettier --check 'src/**/*.js'"]),
        (WORKFLOW, workflow("cargo +stable clippy --fix -- -D warnings"), ["cargo clippy -- -D warnings"]),
        (WORKFLOW, workflow("gofmt -w ."), ['test -z "$(gofmt -l .)"']),
        (WORKFLOW, workflow("mypy .", **{"working-directory": "src"}), ["cd src && mypy ."]),
        (WORKFLOW, workflow("mypy .", **{"working-directory": ".."}), []),
        (WORKFLOW, workflow("mypy .", **{"continue-on-error": True}), []),
        (WORKFLOW, "jobs:\n  a:\n    steps:\n      - uses: astral-sh/ruff-action@v3\n", ["ruff check --no-fix ."]),
        (".gitlab-ci.yml", "\ufeffa:\r\n  x: !reference [b]\r\n  script: [cd src, mypy]\r\n", ["cd src && mypy ."]),
        (HOOKS, "repos:\n- hooks:\n  - {id: ruff, args: [--fix]}\n  - id: check-yaml\n", ["ruff check --no-fix ."]),
        (HOOKS, "repos:\n- hooks:\n  - {id: types, entry: uv run mypy src}\n", ["mypy src"]),
        (HOOKS, "repos:\n- hooks:\n  - {id: mypy, stages: [manual]}\n", []),
        (HOOKS, "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), []),
    ],
)
def test_only_known_linters_are_taken_and_only_to_check(box, name, text, expected):
    for program in ("black", "prettier", "cargo", "gofmt"):  # only looked for
        box.write(f"../bin/{program}", "", executable=True)
    box.write(name, text)
    sniffed = detect_commands(box.project)
    assert ([each.command for each in sniffed.linters], sniffed.unread) == (expected, [])


def test_a_broken_ci_file_is_named(box):
    box.write(WORKFLOW, "jobs: [")
    assert "ci.yml cannot be read" in detect_commands(box.project).unread[0]


def test_a_run_takes_the_linter_that_passes_and_holds_the_agent_to_it(box):
    box.write("src/ugly.py", "x=1\n")
    box.write(WORKFLOW, workflow("ruff check --fix .", "ruff format .", "pylint src"))
    done = "echo '<!-- CW:DONE -->'"
    actor = Actor(box, [f"touch paint; echo 'import os' >src/door.py; {done}", f"echo 'A = 1' >src/door.py; {done}"])
    box.settings(agent=actor.table)
    said = box.cw("paint it", expect=0).stdout
    assert f"verify  ruff check --no-fix .  ({WORKFLOW} runs ruff check; it passes now)" in said
    assert "verify  left out: ruff format --check .  (it fails before any work, with exit 1)" in said
    assert "verify  left out: pylint src  (pylint is not installed)" in said
    assert "F401" in actor.whips[1]
    assert box.read("src/ugly.py") == "x=1\n"


def test_init_writes_the_linter_that_passes(box):
    box.write(HOOKS, "repos:\n- hooks:\n  - id: ruff-format\n")
    box.cw("init", expect=0)
    assert tomllib.loads(box.read("cw.toml"))["evidence"]["verify"] == ["make test", "ruff format --check ."]


@pytest.mark.programs("node", "npm")
def test_a_lint_script_that_hangs_is_left_out(box):
    box.write("package.json", json.dumps({"scripts": {"lint": "sleep 600"}}))
    chosen = asyncio.run(choose_commands(box.project, seconds=1))
    assert [(each.command, each.reason) for each in chosen.left_out] == [("npm run lint", "it took over 1s")]


def test_a_python_without_pytest_leaves_the_other_suite(box):
    box.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    box.write("pytest.ini", "")
    chosen = asyncio.run(choose_commands(box.project))
    assert [each.command for each in chosen.found] == ["make test"]
    assert [each.reason for each in chosen.left_out] == ["pytest is not installed"]
