"""Finding a project's verify commands by reading its files. Nothing is run."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from adapters.agents.loose import table
from adapters.errors import Problem
from adapters.git.repository import top_of
from cw_tui.config.files import parse_toml, read_text
from cw_tui.core.checks.makefile import statements
from cw_tui.core.checks.shell import calls
from cw_tui.core.checks.survey import MAKEFILES

MOST_COMMANDS = 2
MANIFEST_LIMIT_MB = 5
MOST_TEST_FILES = 50

_TEST_SCRIPTS, _OTHER_SCRIPTS = ("test", "test:unit"), ("lint", "typecheck", "build")
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_RUN_SCRIPT = {"npm": "npm run", "pnpm": "pnpm", "yarn": "yarn", "bun": "bun run"}
# These wait for changes for ever unless they are told not to.
_RUN_ONCE = {"react-scripts test": "--watchAll=false", "ng test": "--watch=false"}
_IDLE_PROGRAMS = ("echo", "printf", "exit", "true", "false", ":")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")
_MAY_NAME_PYTEST = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "*requirements*.txt", "requirements/*.txt")
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")


@dataclass(frozen=True)
class Found:
    command: str
    reason: str


@dataclass(frozen=True)
class Sniffed:
    found: list[Found]
    unread: list[str]
    """A sentence for each file that might have named a command, and could not be read."""


def sniff(folder: Path) -> Sniffed:
    found: list[Found] = []
    unread = []
    # Tests come first: a front end's linter must not take the place of the back end's tests.
    node_tests, node_others = partial(_node, _TEST_SCRIPTS), partial(_node, _OTHER_SCRIPTS)
    for look in (node_tests, _python, _cargo, _go, _make, _verify_script, node_others):
        try:
            found += look(folder) if len(found) < MOST_COMMANDS else ()
        except Problem as problem:
            unread.append(str(problem))
        except OSError as error:
            unread.append(f"{error.filename} cannot be read: {error.strerror}.")
    return Sniffed([_with_caveat(each, folder) for each in found[:MOST_COMMANDS]], list(dict.fromkeys(unread)))


def _with_caveat(found: Found, folder: Path) -> Found:
    program = found.command.split()[0]
    if shutil.which(folder / program if os.path.dirname(program) else program):
        return found
    return Found(found.command, f"{found.reason}; but {program} is not installed")


def _node(names: tuple[str, ...], folder: Path) -> Iterator[Found]:
    scripts = table(_document(folder / "package.json").get("scripts"))
    for name in names:
        script = scripts.get(name)
        if not isinstance(script, str) or not _does_work(script) or re.search(r"--watch(All)?(?![\w=-])", script):
            continue
        manager, sign = _package_manager(folder)
        once = [flag for runner, flag in _RUN_ONCE.items() if runner in script and "--watch" not in script]
        words = [_RUN_SCRIPT[manager], name, *(["--"] if once and manager == "npm" else []), *once]
        yield Found(" ".join(words), f'package.json has the script "{name}"{sign}')


def _package_manager(folder: Path) -> tuple[str, str]:
    for each in _up_to_repository(folder):
        named = str(_document(each / "package.json").get("packageManager")).partition("@")[0]
        if named in _RUN_SCRIPT:
            return named, f", and packageManager is {named}"
        for lock, manager in _LOCK_FILES.items():
            if (each / lock).is_file():
                return manager, f", and there is a {lock}"
    return "npm", ""


def _python(folder: Path) -> Iterator[Found]:
    if runner := _python_runner(folder):
        python, sign = _interpreter(folder, needs_pytest="pytest" in runner.command)
        yield Found(f"{python} {runner.command}", f"{runner.reason}{sign}")


def _python_runner(folder: Path) -> Found | None:
    pytest = "-m pytest -q"
    for sign in _PYTEST_FILES:
        if (folder / sign).is_file():
            return Found(pytest, f"there is a {sign}")
    for path in (path for pattern in _MAY_NAME_PYTEST for path in sorted(folder.glob(pattern))):
        if re.search(r"^[^#\n]*\bpytest\b", _text(path), re.MULTILINE):
            return Found(pytest, f"{path.relative_to(folder).as_posix()} names pytest")
    if "django" in _text(folder / "manage.py"):
        return Found("manage.py test", "manage.py is Django's")
    unittests = []
    for path in islice(_test_files(folder), MOST_TEST_FILES):
        source, name = path.read_bytes(), path.relative_to(folder)
        uses_unittest = re.search(rb"\bclass \w+\(.*TestCase\b", source)
        # unittest would pass over these without a word.
        if re.search(rb"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test)", source) or (
            not uses_unittest and re.search(rb"(?m)^class Test", source)
        ):
            return Found(pytest, f"{name.as_posix()} is written for pytest")
        unittests += [name] if uses_unittest else []
    if not unittests:
        return None
    first = unittests[0]
    # From the top, unittest looks only into packages, and only at test*.py.
    is_reached = all((folder / package / "__init__.py").is_file() for package in first.parents[:-1])
    options = [] if is_reached else ["-s", shlex.quote(first.parent.as_posix())]
    options += [] if first.name.startswith("test") else ["-p", '"*_test.py"']
    words = ["-m unittest", *(["discover", *options] if options else [])]
    return Found(" ".join(words), f"{first.as_posix()} is written for unittest")


def _test_files(folder: Path) -> Iterator[Path]:
    for place in ("", "tests/**/", "test/**/", "*/tests/**/", "src/*/tests/**/"):
        paths = sorted(path for name in _TEST_FILES for path in folder.glob(f"{place}{name}"))
        yield from (path for path in paths if path.is_file())


def _interpreter(folder: Path, *, needs_pytest: bool) -> tuple[str, str]:
    managed = _managed_interpreter(folder)
    for name in (".venv", "venv", "env"):
        python = Path(name, "Scripts", "python.exe") if os.name == "nt" else Path(name, "bin", "python")
        lacks_pytest = needs_pytest and not any((folder / name).glob("*/pytest*"))
        if (folder / python).is_file() and not (lacks_pytest and managed):
            return str(python), f", and {name} is its environment{'; but pytest is not in it' * lacks_pytest}"
    return managed or ("python" if shutil.which("python") else "python3", "")


def _managed_interpreter(folder: Path) -> tuple[str, str] | None:
    manifest = _document(folder / "pyproject.toml")
    tools = table(manifest.get("tool"))
    if "uv" in tools or any((each / "uv.lock").is_file() for each in _up_to_repository(folder)):
        # `uv run` installs the group "dev" by itself, but no other group and no extra.
        extras = table(table(manifest.get("project")).get("optional-dependencies"))
        sources = {
            f"--group {shlex.quote(name)} ": needs for name, needs in table(manifest.get("dependency-groups")).items()
        }
        sources |= {f"--extra {shlex.quote(name)} ": needs for name, needs in extras.items()}
        flags = [flag for flag, needs in sources.items() if "pytest" in str(needs)]
        return (
            f"uv run {flags[0] if flags and '--group dev ' not in flags else ''}python",
            ", and uv manages the project",
        )
    if "poetry" in tools or (folder / "poetry.lock").is_file():
        return "poetry run python", ", and Poetry manages the project"
    return None


def _cargo(folder: Path) -> Iterator[Found]:
    manifest = _document(folder / "Cargo.toml")
    if "workspace" in manifest:  # without the flag, a root package's tests would be the only ones
        yield Found("cargo test --workspace", "Cargo.toml is a workspace")
    elif "package" in manifest:
        yield Found("cargo test", "Cargo.toml is a package")


def _go(folder: Path) -> Iterator[Found]:
    if (folder / "go.mod").is_file():
        yield Found("go test ./...", "there is a go.mod")


def _make(folder: Path) -> Iterator[Found]:
    name = next((name for name in MAKEFILES if (folder / name).is_file()), "Makefile")
    text = _text(folder / name)
    included = [word for line in re.findall(r"^-?include +(.*)", text, re.MULTILINE) for word in line.split()]
    text = "\n".join([text, *(_text(folder / each) for each in included)])
    rules = [each for each in statements(text) if each.kind == "rule"]
    phony = {target for rule in rules if ".PHONY" in rule.names for target in rule.value.split()}
    for target in ("test", "check"):
        own = [rule for rule in rules if target in rule.names and "=" not in rule.value]
        if any(rule.value.strip() or any(_does_work(line.lstrip("@+- ")) for line in rule.recipe) for rule in own):
            # A folder of that name would make the target "up to date", which passes without a test.
            always = "-B " if target not in phony and (folder / target).exists() else ""
            yield Found(f"make {always}{target}", f'{name} has the target "{target}"')
            return


def _verify_script(folder: Path) -> Iterator[Found]:
    for name in ("verify.mjs", "verify.js"):
        if (folder / name).is_file():
            yield Found(f"node {name}", f"there is a {name}")


def _does_work(script: str) -> bool:
    """False for a placeholder such as npm's `echo "Error: no test specified" && exit 1`."""
    return any(call.program not in _IDLE_PROGRAMS for call in calls(script, ""))


def _up_to_repository(folder: Path) -> list[Path]:
    """A member of a workspace has its lock file further up."""
    folders = [folder, *folder.parents]
    return folders[: folders.index(top_of(folder)) + 1]


def _text(path: Path) -> str:
    return read_text(path, "file", MANIFEST_LIMIT_MB) if os.path.isfile(path) else ""


def _document(path: Path) -> Mapping[str, Any]:
    if not (text := _text(path)):
        return {}
    try:
        return table(json.loads(text) if path.suffix == ".json" else parse_toml(text))
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} cannot be read: {error}.") from error
