"""The verify commands are found by reading the project's files."""

import json
import sys

import pytest

from cw_tui.config.detection.commands import detect_commands

PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
UNITTEST = (
    "import unittest\n\nclass TestTill(unittest.TestCase):\n    def test_rings(self):\n        self.fail('mute')\n"
)
PYTEST = "def test_rings():\n    assert False, 'mute'\n"
PROJECT = '[project]\nname = "shop"\nversion = "1"\n'
WITH_PYTEST = PROJECT + '[dependency-groups]\ndev = ["pytest"]\n'


def package(scripts, **more):
    return {"package.json": json.dumps({"scripts": scripts, **more})}


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def installed(box):
    """The choice only looks for these on PATH."""
    for program in ("npm", "pnpm", "yarn", "bun", "node", "go", "cargo", "poetry", "jest", "vitest", "tsc"):
        box.write(f"../bin/{program}", "", executable=True)


def commands(box, files, folder=""):
    for name, text in files.items():
        box.write(name, text, executable=name.endswith("bin/python"))
    return [found.command for found in detect_commands(box.project / folder).found]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        (package({"build": "tsc", "lint": "eslint .", "test": "jest"}), ["npm run build", "npm run test"]),
        (package({"test": PLACEHOLDER}), []),
        (package({"test": "echo no tests && exit 0", "typecheck": "tsc"}), ["npm run typecheck"]),
        (package({"test": "echo testing && jest"}), ["npm run test"]),
        (package({"test": "jest --watch", "test:unit": "jest --watchAll=false"}), ["npm run test:unit"]),
        (package({"test": "react-scripts test"}), ["npm run test -- --watchAll=false"]),
        (package({"test": "jest"}) | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package({"build": "tsc"}) | {"go.mod": "module a"}, ["npm run build", "go test ./..."]),
        (package({"test": "jest"}) | {"yarn.lock": ""}, ["yarn test"]),
        (package({"test": "jest"}) | {"bun.lock": ""}, ["bun run test"]),
        (package({"test": "jest"}, packageManager="pnpm@9.0.0") | {"package-lock.json": ""}, ["pnpm test"]),
        (package({}) | {"yarn.lock": ""}, []),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}\r\n'}, ["npm run test"]),
        ({"package.json": '{"scripts": ["test"]}'}, []),
        ({"pyproject.toml": PROJECT + "# pytest, one day\n"}, []),
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, ["python -m pytest -q"]),
        ({"pytest.ini": ""}, ["python -m pytest -q"]),
        ({"requirements-dev.txt": "pytest>=8\n"}, ["python -m pytest -q"]),
        ({"pyproject.toml": PROJECT, "test_till.py": UNITTEST}, ["python -m unittest"]),
        ({"tests/test_a.py": UNITTEST, "tests/test_b.py": PYTEST}, ["python -m pytest -q"]),
        ({"manage.py": "import django"}, ["python manage.py test"]),
        ({"pytest.ini": "", ".venv/bin/python": ""}, [".venv/bin/python -m pytest -q"]),
        ({"pyproject.toml": WITH_PYTEST, "uv.lock": ""}, ["uv run python -m pytest -q"]),
        ({"pyproject.toml": WITH_PYTEST, "uv.lock": "", ".venv/bin/python": ""}, ["uv run python -m pytest -q"]),
        (
            {"pyproject.toml": WITH_PYTEST, "uv.lock": "", ".venv/bin/python": "", ".venv/bin/pytest": ""},
            [".venv/bin/python -m pytest -q"],
        ),
        (
            {"pyproject.toml": PROJECT + 'optional-dependencies.test = ["pytest"]\n', "uv.lock": ""},
            ["uv run --extra test python -m pytest -q"],
        ),
        ({"pyproject.toml": '[tool.poetry.dev-dependencies]\npytest = "*"'}, ["poetry run python -m pytest -q"]),
        ({"Cargo.toml": '[package]\nname = "shop"'}, ["cargo test"]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"]),
        ({"go.mod": "module shop"}, ["go test ./..."]),
        ({"Makefile": "all:\n\tcc shop.c\n# test:\ntest := 1\nintegration-test:\n\t./run\n"}, []),
        ({"Makefile": ".PHONY: test\ntest:\n\t@echo TODO\n"}, []),
        ({"Makefile": "test: unit\r\nunit:\r\n\t./run\r\n"}, ["make test"]),
        ({"makefile": "include rules.mk\n", "rules.mk": "check:\n\t./run\n"}, ["make check"]),
        ({"verify.mjs": ""}, ["node verify.mjs"]),
    ],
)
def test_what_is_found(box, installed, files, expected):
    assert commands(box, files) == expected


API = inside("api", {"pyproject.toml": PROJECT, "tests/test_till.py": PYTEST})
WEB = inside("web", package({"test": "vitest run", "build": "tsc"}))
PYTEST_RUN = "python -m pytest -q"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"go.mod": "", "pytest.ini": "", "verify.js": ""}, [PYTEST_RUN, "go test ./...", "node verify.js"]),
        (API | WEB, ["cd web && npm run build", f"cd api && {PYTEST_RUN}", "cd web && npm run test"]),
        (API | {"pytest.ini": "[pytest]\n"}, [PYTEST_RUN]),
        (API | {"pytest.ini": "[pytest]\ntestpaths = tests\n"}, [PYTEST_RUN, f"cd api && {PYTEST_RUN}"]),
        ({"my app/go.mod": "", "go.mod": ""}, ["go test ./...", "cd 'my app' && go test ./..."]),
        ({"Cargo.toml": '[workspace]\nmembers = ["a"]', "a/Cargo.toml": "[package]"}, ["cargo test --workspace"]),
        (WEB | package({"test": "npm test --workspaces", "build": "turbo build"}), ["npm run build", "npm run test"]),
        (WEB | package({"test": "cd web && npm test"}), ["cd web && npm run build", "npm run test"]),
        ({"vendor/go.mod": "", "fork/go.mod": "", "fork/.git": "", "old/go.mod": "", ".gitignore": "old/"}, []),
        ({"pytest.ini": "", "Makefile": "PY = python3\ntest:\n\t@echo go\n\t$(PY) -m pytest -v\n"}, [PYTEST_RUN]),
        ({"pytest.ini": "", "Makefile": "test: unit\n\t./more.sh\nunit:\n\tpytest\n"}, ["make test"]),
        ({"Makefile": ".PHONY: build\nbuild:\n\tcc a.c\ntest:\n\t./a.out\n"}, ["make build", "make test"]),
        (package({"test": "jest", "test:unit": "jest unit", "test:cov": "jest --coverage"}), ["npm run test"]),
        (package({"test:a": "jest a", "test:b": "node b.js", "test": "npm-run-all test:*"}), ["npm run test"]),
        (package({"test": "jest a", "test:api": "jest b"}), ["npm run test", "npm run test:api"]),
        (package({"test": "jest", "test:api": "jest -c api.js"}), ["npm run test", "npm run test:api"]),
        (package({"pretest": "npm run build", "build": "tsc", "test": "jest"}), ["npm run test"]),
        ({"pytest.ini": "", "Makefile": "test:\n\tpip install -e .\n\tpytest tests\n"}, [PYTEST_RUN]),
        ({"pytest.ini": "", "Makefile": "test:\n\tpytest -n 4 -m 'not e2e'\n"}, ["make test"]),
        ({"pytest.ini": "", "Makefile": "test:\n\t./all.sh\n", "all.sh": "set -e\npytest\n"}, [PYTEST_RUN]),
        (package({"test": "npm test", "test:a": "jest"}), ["npm run test", "npm run test:a"]),
        (package({"test": "vitest run --exclude e2e"}), ["npm run test"]),
    ],
)
def test_every_suite_runs_once_and_after_the_builds(box, installed, files, expected):
    assert commands(box, files) == expected


@pytest.mark.parametrize(
    ("files", "command", "why"),
    [
        (package({"test:e2e": "node run.js"}), "npm run test:e2e", "it needs a browser"),
        (package({"test": "npm run all", "all": "playwright test"}), "npm run test", "it needs a browser"),
        ({"Makefile": "test: up\n\tpytest\nup:\n\tdocker compose up -d\n"}, "make test", "it needs a service"),
        (package({"test": "mocha"}), "npm run test", "mocha is not installed"),
        (package({"lint": "eslint --fix ."}), "npm run lint", "it rewrites files"),
    ],
)
def test_what_cannot_run_is_left_out_with_its_reason(box, installed, files, command, why):
    assert commands(box, files | {"pytest.ini": ""}) == [PYTEST_RUN]
    assert [(each.command, each.reason) for each in detect_commands(box.project).left_out] == [(command, why)]


def test_a_member_of_a_workspace_has_the_repositorys_package_manager(box):
    files = {"pnpm-lock.yaml": "", "apps/web/package.json": '{"scripts": {"test": "jest"}}'}
    assert commands(box, files, "apps/web") == ["npm run test"]
    box.sh("git init -q")
    assert commands(box, {}, "apps/web") == ["pnpm test"]


def test_a_broken_manifest_is_named_and_the_rest_is_read(box):
    assert commands(box, {"package.json": "{oops", "go.mod": ""}) == ["go test ./..."]
    assert "package.json cannot be read" in detect_commands(box.project).unread[0]


def test_a_program_that_is_missing_is_named(box):
    box.write("go.mod", "")
    box.env["PATH"] = str(box.bin)
    assert detect_commands(box.project).found[0].reason == "there is a go.mod; but go is not installed"


def fails_on_the_test(box, files):
    (command,) = commands(box, files)
    done = box.run("sh", "-c", command)
    return done.returncode != 0 and "mute" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_till.py": PYTEST},
        {"tests/test_till.py": UNITTEST},
        {"tests/test_till.py": UNITTEST, "tests/__init__.py": ""},
        {"tests/unit tests/test_till.py": UNITTEST},
        {"till_test.py": UNITTEST},
        {"Makefile": "test:\n\techo mute; ./test/run\n", "test/run": ""},
    ],
)
def test_the_command_really_reaches_a_failing_test(box, files):
    assert fails_on_the_test(box, files)


def test_the_projects_own_environment_runs_the_tests(box):
    box.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (next((box.project / ".venv").glob("lib/*/site-packages")) / "only_here.py").touch()
    assert fails_on_the_test(box, {"test_till.py": f"import only_here\n{UNITTEST}"})


def test_uv_runs_the_tests(box):
    box.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    assert fails_on_the_test(box, {"pyproject.toml": f"{PROJECT}[tool.uv]\npackage = false", "test_till.py": UNITTEST})
    assert (box.project / "uv.lock").exists()


@pytest.mark.programs("node", "npm", "pnpm", "yarn")
@pytest.mark.parametrize("lock", [{}, {"pnpm-lock.yaml": "lockfileVersion: '9.0'\n"}, {"yarn.lock": ""}])
def test_each_package_manager_runs_the_script(box, lock):
    box.env["npm_config_update_notifier"] = "false"
    assert fails_on_the_test(box, package({"test": "node check.js"}) | {"check.js": "throw Error('mute')"} | lock)
