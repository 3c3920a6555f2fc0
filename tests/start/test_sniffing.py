"""The verify commands are found by reading the project's files."""

import json
import sys

import pytest

from cw_tui.config.sniffing import sniff

PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
UNITTEST = (
    "import unittest\n\nclass TestTill(unittest.TestCase):\n    def test_rings(self):\n        self.fail('mute')\n"
)
PYTEST = "def test_rings():\n    assert False, 'mute'\n"
PROJECT = '[project]\nname = "shop"\nversion = "1"\n'
WITH_PYTEST = PROJECT + '[dependency-groups]\ndev = ["pytest"]\n'


def package(scripts, **more):
    return {"package.json": json.dumps({"scripts": scripts, **more})}


def commands(box, files, folder=""):
    for name, text in files.items():
        box.write(name, text, executable=name.endswith("bin/python"))
    return [found.command for found in sniff(box.project / folder).found]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        (package({"build": "tsc", "lint": "eslint .", "test": "jest"}), ["npm run test", "npm run lint"]),
        (package({"test": PLACEHOLDER}), []),
        (package({"test": "echo no tests && exit 0", "typecheck": "tsc"}), ["npm run typecheck"]),
        (package({"test": "echo testing && jest"}), ["npm run test"]),
        (package({"test": "jest --watch", "test:unit": "jest --watchAll=false"}), ["npm run test:unit"]),
        (package({"test": "react-scripts test"}), ["npm run test -- --watchAll=false"]),
        (package({"test": "jest"}) | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package({"lint": "eslint .", "build": "tsc"}) | {"go.mod": "module a"}, ["go test ./...", "npm run lint"]),
        (package({"test": "jest", "lint": "eslint"}) | {"yarn.lock": ""}, ["yarn test", "yarn lint"]),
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
        ({"go.mod": "", "pytest.ini": "", "verify.js": ""}, ["python -m pytest -q", "go test ./..."]),
    ],
)
def test_what_is_found(box, files, expected):
    assert commands(box, files) == expected


def test_a_member_of_a_workspace_has_the_repositorys_package_manager(box):
    files = {"pnpm-lock.yaml": "", "apps/web/package.json": '{"scripts": {"test": "jest"}}'}
    assert commands(box, files, "apps/web") == ["npm run test"]
    box.sh("git init -q")
    assert commands(box, {}, "apps/web") == ["pnpm test"]


def test_a_broken_manifest_is_named_and_the_rest_is_read(box):
    assert commands(box, {"package.json": "{oops", "go.mod": ""}) == ["go test ./..."]
    assert "package.json cannot be read" in sniff(box.project).unread[0]


def test_a_program_that_is_missing_is_named(box):
    box.write("go.mod", "")
    box.env["PATH"] = str(box.bin)
    assert sniff(box.project).found[0].reason == "there is a go.mod; but go is not installed"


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
