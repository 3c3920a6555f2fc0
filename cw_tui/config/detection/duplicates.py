"""Dropping a command when the others already do all that it does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from adapters.errors import Problem
from cw_tui.config.detection.finders import FoundCommand
from cw_tui.config.detection.manifests import text_of
from cw_tui.config.detection.scripts import runs_workspaces
from cw_tui.core.checks.ecosystems.registry import TEST_COMMANDS
from cw_tui.core.checks.shell.call import ShellCall

EXCLUSION = re.compile(r"(?:--[\w-]*(?:ignore|exclude|deselect)[\w-]*[= ]|\bnot )\S+", re.IGNORECASE)
"""Words that leave tests out, such as `--ignore tests/e2e` and `-m "not e2e"`."""

_SETUP = ("venv", "pip", "pip3", "uv sync", "poetry install", "npm ci", "npm install", "touch", "mkdir", "rm", "set")
_SAME_RUNNER = {"py.test": "pytest", "tox": "pytest", "nox": "pytest"}
_SELECTS_NO_TESTS = {"run", "test", "discover", ".", "./...", "auto"}
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")


class _Work(NamedTuple):
    """What one program does, in just enough detail to tell two commands apart."""

    program: str
    folder: str
    selection: tuple[str, ...] = ()


def without_duplicates(root: Path, programs: Mapping[FoundCommand, list[ShellCall]]) -> list[FoundCommand]:
    """Of two commands that do the same, the first stays."""
    kept = {found: _work_in(calls) for found, calls in programs.items()}
    for found in reversed(list(programs)):
        if _is_duplicate(root, found, kept) or _is_run_by_workspace(found, programs):
            del kept[found]
    return list(kept)


def _is_duplicate(root: Path, found: FoundCommand, kept: Mapping[FoundCommand, set[_Work]]) -> bool:
    if not kept[found]:
        return False
    done_by_others: set[_Work] = set()
    for other, work in kept.items():
        if other != found and other.kind != "linter":  # a linter may still be left out, so it replaces nothing
            done_by_others |= work
    return all(any(_covers(root, done, work) for done in done_by_others) for work in kept[found])


def _is_run_by_workspace(found: FoundCommand, programs: Mapping[FoundCommand, list[ShellCall]]) -> bool:
    """Whether the root's script of the same name runs that script in every package."""
    if not found.folder:
        return False
    root_scripts = [other for other in programs if not other.folder and other.words == found.words]
    return any(runs_workspaces(call) for script in root_scripts for call in programs[script])


def _work_in(programs: list[ShellCall]) -> set[_Work]:
    work = set()
    for call in programs:
        if call.is_a(*_SETUP):
            continue
        line = " ".join(call.words)
        # The owner keeps those tests out for a reason, so no plain run of the runner replaces this one.
        for exclusion in EXCLUSION.findall(line):
            work.add(_Work("leaves out", call.folder, (exclusion,)))
        other_words = tuple(EXCLUSION.sub("", line).split())
        work.add(_work_of(ShellCall(other_words or call.words, call.folder)))
    return work


def _work_of(call: ShellCall) -> _Work:
    program = _SAME_RUNNER.get(call.program, call.program)
    with_subcommand = " ".join([program, *call.words[1:2]])
    if with_subcommand in TEST_COMMANDS:
        program = with_subcommand
    if program not in TEST_COMMANDS:
        return _Work(program, call.folder, call.words[1:])
    settings = call.option("-c", "--config", "--project", "--tags", "-tags", "--features")
    if settings:
        program = f"{program} with {settings}"
    return _Work(program, call.folder, tuple(filter(_selects_tests, call.words[1:])))


def _selects_tests(word: str) -> bool:
    if word.startswith("-"):
        return word.startswith(("--testPath", "--grep"))
    return word not in _SELECTS_NO_TESTS and not word.isdigit()


def _covers(root: Path, wide: _Work, narrow: _Work) -> bool:
    if wide == narrow:
        return True
    runs_all_tests = wide.program in TEST_COMMANDS and not wide.selection
    is_same_runner = wide.program == narrow.program or (wide.program, narrow.program) == ("pytest", "unittest")
    if not (runs_all_tests and is_same_runner):
        return False
    if wide.folder == narrow.folder:
        return wide.program != "mocha"  # without arguments, it looks only into test/
    return not wide.folder and _reaches(root, wide.program, narrow.folder)


def _reaches(root: Path, runner: str, subfolder: str) -> bool:
    """Whether the runner, started in the root, runs the tests of this subfolder too."""
    if runner == "cargo test":
        members = _listed_folders(root / "Cargo.toml", "members")
        return members is not None and subfolder in members
    if runner == "pytest":
        test_paths = (_listed_folders(root / name, "testpaths") for name in _PYTEST_SETTINGS)
        return all(paths is None or subfolder in paths for paths in test_paths)
    return False


def _listed_folders(path: Path, key: str) -> set[str] | None:
    """The top folder of each path in the key's value. None if the file does not set the key."""
    try:
        text = text_of(path)
    except Problem:
        return None
    setting = re.search(rf"^{key} *=(\s*\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", text, re.MULTILINE)
    if not setting:
        return None
    return {PurePosixPath(word).parts[0] for word in re.findall(r"\w[\w./-]*", setting[1])}
