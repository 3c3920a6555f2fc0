"""The builds, test suites and lint scripts that the files of one folder name."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from cw_tui.config.manifests import (
    RUN_SCRIPT,
    document,
    environments,
    makefile,
    makefile_name,
    managed_interpreter,
    package_manager,
    scripts_of,
    text_of,
)
from cw_tui.config.scripts import does_work

MOST_TEST_FILES = 50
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


@dataclass(frozen=True)
class Found:
    words: str
    """The command as it is typed in its own folder."""
    reason: str
    kind: Kind = "suite"
    folder: str = ""
    """From the project's folder."""

    @property
    def command(self) -> str:
        return f"cd {shlex.quote(self.folder)} && {self.words}" if self.folder else self.words


def node_scripts(folder: Path) -> Iterator[Found]:
    scripts = scripts_of(folder)
    for name in sorted(scripts, key=lambda name: name != "test"):
        script, kind = scripts[name], _kind_of_script(name)
        if not kind or not does_work(script) or _WATCHES.search(script):
            continue
        manager, sign = package_manager(folder)
        words = [RUN_SCRIPT[manager], name]
        if "react-scripts test" in script and "--watch" not in script:  # it would wait for changes for ever
            words += ["--", "--watchAll=false"] if manager == "npm" else ["--watchAll=false"]
        yield Found(" ".join(words), f'package.json has the script "{name}"{sign}', kind)


def python_tests(folder: Path) -> Iterator[Found]:
    if runner := _python_runner(folder):
        arguments, reason = runner
        python, sign = _interpreter(folder, needs_pytest="pytest" in arguments)
        yield Found(f"{python} {arguments}", f"{reason}{sign}")


def has_python_tests(folder: Path) -> bool:
    return any(path.is_file() for name in _TEST_FILES for path in folder.glob(f"*/{name}")) or any(_test_files(folder))


def cargo_tests(folder: Path) -> Iterator[Found]:
    manifest = document(folder / "Cargo.toml")
    if "workspace" in manifest:  # without the flag, a root package's tests would be the only ones
        yield Found("cargo test --workspace", "Cargo.toml is a workspace")
    elif "package" in manifest:
        yield Found("cargo test", "Cargo.toml is a package")


def go_tests(folder: Path) -> Iterator[Found]:
    if (folder / "go.mod").is_file():
        yield Found("go test ./...", "there is a go.mod")


def make_targets(folder: Path) -> Iterator[Found]:
    rules = [each for each in makefile(folder) if each.kind == "rule" and "=" not in each.value]
    phony = {target for rule in rules if ".PHONY" in rule.names for target in rule.value.split()}

    def has(target: str) -> bool:
        own = [rule for rule in rules if target in rule.names]
        return any(rule.value.strip() or any(does_work(line.lstrip("@+- ")) for line in rule.recipe) for rule in own)

    def found(target: str, kind: Kind) -> Found:
        # A folder of that name would make the target "up to date", which passes without a test.
        always = "-B " if target not in phony and (folder / target).exists() else ""
        return Found(f"make {always}{target}", f'{makefile_name(folder)} has the target "{target}"', kind)

    if tests := next(filter(has, ("test", "check")), None):
        yield found(tests, "suite")
        if "build" in phony and has("build"):
            yield found("build", "build")


def verify_scripts(folder: Path) -> Iterator[Found]:
    for name in ("verify.mjs", "verify.js"):
        if (folder / name).is_file():
            yield Found(f"node {name}", f"there is a {name}")


def _kind_of_script(name: str) -> Kind | None:
    if name == "build":
        return "build"
    if _LINT_SCRIPT.fullmatch(name):
        return "linter"
    return "suite" if _TEST_SCRIPT.fullmatch(name) and not _VARIANT.search(name) else None


def _python_runner(folder: Path) -> tuple[str, str] | None:
    """What follows `python`, and the reason."""
    pytest = "-m pytest -q"
    for sign in _PYTEST_FILES:
        if (folder / sign).is_file():
            return pytest, f"there is a {sign}"
    for path in (path for pattern in _MAY_NAME_PYTEST for path in sorted(folder.glob(pattern))):
        if re.search(r"^[^#\n]*\bpytest\b", text_of(path), re.MULTILINE):
            return pytest, f"{path.relative_to(folder).as_posix()} names pytest"
    if "django" in text_of(folder / "manage.py"):
        return "manage.py test", "manage.py is Django's"
    unittests = []
    for path in islice(_test_files(folder), MOST_TEST_FILES):
        source, name = path.read_bytes(), path.relative_to(folder)
        uses_unittest = re.search(rb"\bclass \w+\(.*TestCase\b", source)
        # unittest would pass over these without a word.
        if re.search(rb"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test)", source) or (
            not uses_unittest and re.search(rb"(?m)^class Test", source)
        ):
            return pytest, f"{name.as_posix()} is written for pytest"
        unittests += [name] if uses_unittest else []
    if not unittests:
        return None
    first = unittests[0]
    # From the top, unittest looks only into packages, and only at test*.py.
    is_reached = all((folder / package / "__init__.py").is_file() for package in first.parents[:-1])
    options = [] if is_reached else ["-s", shlex.quote(first.parent.as_posix())]
    options += [] if first.name.startswith("test") else ["-p", '"*_test.py"']
    words = ["-m unittest", *(["discover", *options] if options else [])]
    return " ".join(words), f"{first.as_posix()} is written for unittest"


def _test_files(folder: Path) -> Iterator[Path]:
    """Not those of a project of its own in a subfolder."""
    for place in ("", "tests/**/", "test/**/", "*/tests/**/", "src/*/tests/**/"):
        for path in sorted(path for name in _TEST_FILES for path in folder.glob(f"{place}{name}")):
            subfolder = folder / path.relative_to(folder).parts[0]
            is_elsewhere = place.startswith("*") and any((subfolder / name).exists() for name in PYTHON_MANIFESTS)
            if path.is_file() and not is_elsewhere:
                yield path


def _interpreter(folder: Path, *, needs_pytest: bool) -> tuple[str, str]:
    managed = managed_interpreter(folder)
    for python in environments(folder):
        environment = python.parent.parent
        lacks_pytest = needs_pytest and not any((folder / environment).glob("*/pytest*"))
        if not (lacks_pytest and managed):
            return str(python), f", and {environment} is its environment"
    return managed or ("python" if shutil.which("python") else "python3", "")
