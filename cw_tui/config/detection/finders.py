"""Finding the builds, test suites and lint scripts that the files of one folder name."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from cw_tui.config.detection.manifests import (
    RUN_SCRIPT,
    Tool,
    document,
    make_rules,
    makefile_name,
    managed_python,
    package_manager,
    read_makefile,
    recipe_commands,
    scripts_of,
    text_of,
    virtualenv_pythons,
)
from cw_tui.config.detection.scripts import does_work
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.languages.makefile import Statement

MAX_TEST_FILES = 50
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt", "manage.py")

Kind = Literal["build", "suite", "linter"]

_TEST_SCRIPT = re.compile(r"test(?:[:-][\w:-]+)?|e2e")
_LINT_SCRIPT = re.compile(r"lint|type-?check|check-types|(?:format|fmt|prettier)[:-]check")
# Another way to run the same tests, or no tests at all.
_VARIANT = re.compile(r"\b(?:watch|dev|debug|ui|open|update|fix|cov|coverage|report|setup|clean|bench|perf|mutation)\b")
_WATCHES = re.compile(r"--watch(All)?(?![\w=-])")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")
_MAY_NAME_PYTEST = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "*requirements*.txt", "requirements/*.txt")
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
_RUN_PYTEST = "-m pytest -q"


@dataclass(frozen=True)
class FoundCommand:
    words: str
    """The command as it is typed in its own folder."""
    reason: str
    kind: Kind = "suite"
    folder: str = ""
    """Relative to the project's root."""

    @property
    def command(self) -> str:
        return f"cd {shlex.quote(self.folder)} && {self.words}" if self.folder else self.words


class _PythonRunner(NamedTuple):
    arguments: str
    """What follows `python`."""
    reason: str


def node_scripts(folder: Path) -> Iterator[FoundCommand]:
    scripts = scripts_of(folder)
    for name in sorted(scripts, key=lambda name: name != "test"):
        script = scripts[name]
        kind = _kind_of_script(name)
        if not kind or not does_work(script) or _WATCHES.search(script):
            continue
        manager = package_manager(folder)
        command = f"{RUN_SCRIPT[manager.command]} {name}"
        watches_by_default = "react-scripts test" in script and "--watch" not in script
        if watches_by_default:
            command += " -- --watchAll=false" if manager.command == "npm" else " --watchAll=false"
        yield FoundCommand(command, f'package.json has the script "{name}"{manager.why}', kind)


def python_tests(folder: Path) -> Iterator[FoundCommand]:
    runner = _runner_named_by_project(folder) or _runner_for_test_files(folder)
    if runner:
        python = _interpreter(folder, needs_pytest="pytest" in runner.arguments)
        yield FoundCommand(f"{python.command} {runner.arguments}", f"{runner.reason}{python.why}")


def has_python_tests(folder: Path) -> bool:
    one_level_down = (path for name in _TEST_FILES for path in folder.glob(f"*/{name}"))
    return any(path.is_file() for path in one_level_down) or any(_test_files(folder))


def cargo_tests(folder: Path) -> Iterator[FoundCommand]:
    manifest = document(folder / "Cargo.toml")
    if "workspace" in manifest:  # without the flag, a root package's tests would be the only ones
        yield FoundCommand("cargo test --workspace", "Cargo.toml is a workspace")
    elif "package" in manifest:
        yield FoundCommand("cargo test", "Cargo.toml is a package")


def suggested_commands(folder: Path) -> Iterator[FoundCommand]:
    for ecosystem in ECOSYSTEMS:
        for name, command in ecosystem.suggested_commands.items():
            if (folder / name).is_file():
                yield FoundCommand(command, f"there is a {name}")


def make_targets(folder: Path) -> Iterator[FoundCommand]:
    rules = make_rules(read_makefile(folder))
    phony = {target for rule in rules if ".PHONY" in rule.names for target in rule.value.split()}
    for target in ("test", "check"):
        if _target_does_work(rules, target):
            yield _make_command(folder, target, "suite", is_phony=target in phony)
            if "build" in phony and _target_does_work(rules, "build"):
                yield _make_command(folder, "build", "build", is_phony=True)
            return


def _target_does_work(rules: list[Statement], target: str) -> bool:
    for rule in rules:
        has_prerequisites = bool(rule.value.strip())
        if target in rule.names and (has_prerequisites or any(map(does_work, recipe_commands(rule)))):
            return True
    return False


def _make_command(folder: Path, target: str, kind: Kind, *, is_phony: bool) -> FoundCommand:
    # A folder of that name would make the target "up to date", which passes without a test.
    needs_forcing = not is_phony and (folder / target).exists()
    command = f"make -B {target}" if needs_forcing else f"make {target}"
    return FoundCommand(command, f'{makefile_name(folder)} has the target "{target}"', kind)


def verify_scripts(folder: Path) -> Iterator[FoundCommand]:
    for name in ("verify.mjs", "verify.js"):
        if (folder / name).is_file():
            yield FoundCommand(f"node {name}", f"there is a {name}")


FINDERS = (node_scripts, python_tests, cargo_tests, suggested_commands, make_targets, verify_scripts)


def _kind_of_script(name: str) -> Kind | None:
    if name == "build":
        return "build"
    if _LINT_SCRIPT.fullmatch(name):
        return "linter"
    return "suite" if _TEST_SCRIPT.fullmatch(name) and not _VARIANT.search(name) else None


def _runner_named_by_project(folder: Path) -> _PythonRunner | None:
    for name in _PYTEST_FILES:
        if (folder / name).is_file():
            return _PythonRunner(_RUN_PYTEST, f"there is a {name}")
    for pattern in _MAY_NAME_PYTEST:
        for path in sorted(folder.glob(pattern)):
            if re.search(r"^[^#\n]*\bpytest\b", text_of(path), re.MULTILINE):
                return _PythonRunner(_RUN_PYTEST, f"{path.relative_to(folder).as_posix()} names pytest")
    if "django" in text_of(folder / "manage.py"):
        return _PythonRunner("manage.py test", "manage.py is Django's")
    return None


def _runner_for_test_files(folder: Path) -> _PythonRunner | None:
    unittest_files = []
    for path in islice(_test_files(folder), MAX_TEST_FILES):
        source = path.read_bytes()
        name = path.relative_to(folder)
        uses_unittest = re.search(rb"\bclass \w+\(.*TestCase\b", source)
        # unittest would silently skip both of these.
        has_pytest_code = re.search(rb"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test)", source)
        has_plain_test_class = not uses_unittest and re.search(rb"(?m)^class Test", source)
        if has_pytest_code or has_plain_test_class:
            return _PythonRunner(_RUN_PYTEST, f"{name.as_posix()} is written for pytest")
        if uses_unittest:
            unittest_files.append(name)
    return _unittest_runner(folder, unittest_files[0]) if unittest_files else None


def _unittest_runner(folder: Path, test_file: Path) -> _PythonRunner:
    """By default, unittest looks only into packages, and only at test*.py."""
    options = ""
    is_in_package = all((folder / package / "__init__.py").is_file() for package in test_file.parents[:-1])
    if not is_in_package:
        options += f" -s {shlex.quote(test_file.parent.as_posix())}"
    if not test_file.name.startswith("test"):
        options += ' -p "*_test.py"'
    arguments = f"-m unittest discover{options}" if options else "-m unittest"
    return _PythonRunner(arguments, f"{test_file.as_posix()} is written for unittest")


def _test_files(folder: Path) -> Iterator[Path]:
    """Not those of a separate project in a subfolder."""
    for place in ("", "tests/**/", "test/**/", "*/tests/**/", "src/*/tests/**/"):
        paths = sorted(path for name in _TEST_FILES for path in folder.glob(f"{place}{name}"))
        for path in paths:
            subfolder = folder / path.relative_to(folder).parts[0]
            is_in_other_project = place.startswith("*") and _has_python_manifest(subfolder)
            if path.is_file() and not is_in_other_project:
                yield path


def _has_python_manifest(folder: Path) -> bool:
    return any((folder / name).exists() for name in PYTHON_MANIFESTS)


def _interpreter(folder: Path, *, needs_pytest: bool) -> Tool:
    managed = managed_python(folder)
    for python in virtualenv_pythons(folder):
        environment = python.parent.parent
        lacks_pytest = needs_pytest and not any((folder / environment).glob("*/pytest*"))
        if lacks_pytest and managed:
            continue  # the manager installs it
        return Tool(str(python), f", and {environment} is its environment")
    return managed or Tool("python" if shutil.which("python") else "python3")
