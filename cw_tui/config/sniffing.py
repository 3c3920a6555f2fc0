"""Finding a project's verify commands by reading its files. Nothing is run."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from adapters.errors import Problem
from cw_tui.config import suites
from cw_tui.config.ci_files import ci_files, steps_in
from cw_tui.config.linters import check_only, installed_as, linter_of, rewrites_files
from cw_tui.config.manifests import RUN_SCRIPT, node_program, text_of
from cw_tui.config.scripts import Scripts, runs_workspaces
from cw_tui.config.suites import Found
from cw_tui.core.checks.discover.call import Call

MOST_SUBFOLDERS = 200
MOST_LINTERS = 12

_LOOKS = (
    suites.node_scripts,
    suites.python_tests,
    suites.cargo_tests,
    suites.go_tests,
    suites.make_targets,
    suites.verify_scripts,
)
_NO_SUBPROJECT = re.compile(
    r"[._].*|node_modules|vendor|third.?party|external|deps|examples?|samples?|demos?|docs?|templates?|fixtures"
    r"|testdata|dist|build|target|out|v?env|tmp"
)
_NEEDS = {
    "a browser": re.compile(
        r"\b(?:e2e|playwright|cypress|wdio|testcafe|nightwatch|selenium|puppeteer|karma|ng test)\b|(?:--|test:)browser"
    ),
    "a service": re.compile(r"\b(?:docker|podman|kubectl|start-server-and-test|wait-on|emulators:exec)\b|test:live"),
}
# `--ignore tests/e2e` and `-m "not e2e"` need no browser.
_EXCLUSION = re.compile(r"(?:--[\w-]*(?:ignore|exclude|deselect)[\w-]*[= ]|\bnot )\S+", re.IGNORECASE)
_NODE_TOOLS = {"jest", "vitest", "mocha", "ava", "tap", "react-scripts", "tsc", "tsx", "vite", "next", "webpack"}
_RUNNERS = {"pytest", "unittest", "jest", "vitest", "mocha", "go test", "cargo test"}
_SETS_UP = ("venv", "pip", "pip3", "uv sync", "poetry install", "npm ci", "npm install", "touch", "mkdir", "rm", "set")
_SAME_RUNNER = {"py.test": "pytest", "tox": "pytest", "nox": "pytest"}
_CHOOSES_NO_TESTS = {"run", "test", "discover", ".", "./...", "auto"}


@dataclass
class Sniffed:
    found: list[Found] = field(default_factory=list)
    """The builds, then the suites."""
    linters: list[Found] = field(default_factory=list)
    """They count only if they pass at the start."""
    left_out: list[Found] = field(default_factory=list)
    """The reason of each is why."""
    unread: list[str] = field(default_factory=list)
    """A sentence for each file that might have named a command, and could not be read."""


class _Work(NamedTuple):
    """What one program does, as far as that tells two commands apart."""

    program: str
    folder: str
    selection: tuple[str, ...] = ()


def sniff(folder: Path, missing: Mapping[str, str] | None = None) -> Sniffed:
    """`missing` names the program that a command lacks, where only running it could tell."""
    sniffed, scripts = Sniffed(), Scripts(folder)
    candidates = _candidates(folder, sniffed)
    programs = {each: scripts.programs(each.words, each.folder) for each in candidates}
    lacking = {each: (missing or {}).get(each.command) or _lacks(folder, each, programs[each]) for each in candidates}
    obstacles = {each: _obstacle(folder, each, programs[each]) for each in candidates}
    can_run = [each for each in candidates if not obstacles[each] and not lacking[each]]
    has_a_suite = any(each.kind == "suite" for each in can_run)
    usable = {}
    for each in candidates:
        if obstacles[each]:
            sniffed.left_out.append(replace(each, reason=obstacles[each]))
        elif lacking[each] and has_a_suite:
            sniffed.left_out.append(replace(each, reason=f"{lacking[each]} is not installed"))
        elif lacking[each]:
            usable[replace(each, reason=f"{each.reason}; but {lacking[each]} is not installed")] = programs[each]
        else:
            usable[each] = programs[each]
    chosen = _without_repeats(folder, usable)
    sniffed.found = [each for kind in ("build", "suite") for each in chosen if each.kind == kind]
    lint_scripts = [each for each in chosen if each.kind == "linter"]
    # With no tests, the job may well be to make these pass.
    (sniffed.linters if any(each.kind == "suite" for each in chosen) else sniffed.found).extend(lint_scripts)
    _add_linters_of_ci(folder, scripts, [call for each in chosen for call in usable[each]], sniffed)
    return sniffed


@contextmanager
def _noting_unread(sniffed: Sniffed) -> Iterator[None]:
    try:
        yield
    except (Problem, OSError) as error:
        note = f"{error.filename} cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        if note not in sniffed.unread:
            sniffed.unread.append(note)


def _candidates(root: Path, sniffed: Sniffed) -> list[Found]:
    found: list[Found] = []
    for look in _LOOKS:
        with _noting_unread(sniffed):
            found += look(root)
    subfolders: list[Path] = []
    with _noting_unread(sniffed):
        subfolders = _subfolders(root)
    for folder in subfolders:
        for look in _LOOKS:
            with _noting_unread(sniffed):
                if look is not suites.python_tests or _is_python_project(folder):
                    found += [_in_subfolder(each, folder.name) for each in look(folder)]
    with_suites = {each.folder for each in found if each.kind == "suite"}
    return [each for each in found if not each.folder or each.folder in with_suites]


def _subfolders(root: Path) -> list[Path]:
    """Not another checkout, and nothing that git ignores."""
    try:
        ignored = GitIgnoreSpec.from_lines(text_of(root / ".gitignore").splitlines())
    except (Problem, ValueError):
        ignored = GitIgnoreSpec.from_lines([])
    names = sorted(entry.name for entry in os.scandir(root) if entry.is_dir(follow_symlinks=False))
    names = [name for name in names if not _NO_SUBPROJECT.fullmatch(name) and not ignored.match_file(f"{name}/")]
    return [root / name for name in names[:MOST_SUBFOLDERS] if not os.path.exists(root / name / ".git")]


def _is_python_project(folder: Path) -> bool:
    has_manifest = any(os.path.isfile(folder / name) for name in suites.PYTHON_MANIFESTS)
    return has_manifest and folder.name not in ("test", "tests") and suites.has_python_tests(folder)


def _in_subfolder(found: Found, name: str) -> Found:
    folder = f"./{name}" if name.startswith("-") else name
    return replace(found, folder=folder, reason=f"in {name}, {found.reason}")


def _obstacle(root: Path, found: Found, programs: list[Call]) -> str:
    if found.kind == "linter":
        return "it rewrites files" if any(map(rewrites_files, programs)) else ""
    text = _EXCLUSION.sub("", "\n".join([found.command, *(" ".join(call.words) for call in programs)]))
    for need, sign in _NEEDS.items():
        if sign.search(text):
            return f"it needs {need}"
    has_services = any(any((root / folder).glob("*compose*.y*ml")) for folder in ("", found.folder))
    if has_services and "integration" in found.words:
        return "it may need the services of the compose file"
    if found.kind == "build" and re.search(r"\b(?:deploy|publish|push|upload)\b", text):
        return "it publishes what it builds"
    return ""


def _lacks(root: Path, found: Found, programs: list[Call]) -> str:
    """The name of a program that the command needs, and that is not installed."""
    program = found.words.split()[0]
    if not shutil.which(root / found.folder / program if os.path.dirname(program) else program):
        return program
    tools = [call for call in programs if call.program in _NODE_TOOLS] if program in RUN_SCRIPT else []
    return next((call.program for call in tools if not node_program(root / call.folder, call.program)), "")


def _without_repeats(root: Path, programs: Mapping[Found, list[Call]]) -> list[Found]:
    """A command goes if the others do all that it does. Of two that do the same, the first stays."""
    kept = {each: _work_in(calls) for each, calls in programs.items()}
    for found in reversed(list(programs)):
        # A linter may still be left out, so it stands in for nothing.
        others = [work for each, works in kept.items() if each != found and each.kind != "linter" for work in works]
        is_repeat = bool(kept[found]) and all(any(_covers(root, by, work) for by in others) for work in kept[found])
        if is_repeat or _is_run_by_workspace(found, programs):
            del kept[found]
    return list(kept)


def _work_in(programs: list[Call]) -> set[_Work]:
    work = set()
    for call in programs:
        if call.is_a(*_SETS_UP):
            continue
        # The owner keeps those tests out for a reason, so no plain run of the runner replaces this one.
        line = " ".join(call.words)
        work |= {_Work("leaves out", call.folder, (words,)) for words in _EXCLUSION.findall(line)}
        work.add(_work_of(Call(tuple(_EXCLUSION.sub("", line).split()) or call.words, call.folder)))
    return work


def _work_of(call: Call) -> _Work:
    program = " ".join([call.program, *call.words[1:2]]) if call.program in ("go", "cargo") else call.program
    program = _SAME_RUNNER.get(program, program)
    if program not in _RUNNERS:
        return _Work(program, call.folder, call.words[1:])
    if settings := call.option("-c", "--config", "--project", "--tags", "-tags", "--features"):
        program = f"{program} with {settings}"
    return _Work(program, call.folder, tuple(filter(_chooses_tests, call.words[1:])))


def _chooses_tests(word: str) -> bool:
    if word.startswith("-"):
        return word.startswith(("--testPath", "--grep"))
    return word not in _CHOOSES_NO_TESTS and not word.isdigit()


def _covers(root: Path, wide: _Work, narrow: _Work) -> bool:
    is_same_runner = wide.program == narrow.program or (wide.program, narrow.program) == ("pytest", "unittest")
    if wide == narrow or not is_same_runner or wide.selection or wide.program not in _RUNNERS:
        return wide == narrow
    if wide.folder == narrow.folder:
        return wide.program != "mocha"  # without arguments, it looks only into test/
    return not wide.folder and _reaches(root, wide.program, narrow.folder)


def _reaches(root: Path, runner: str, subfolder: str) -> bool:
    """Whether the runner, started at the top, runs the tests of this subfolder too."""
    if runner == "cargo test":
        return _lists(root / "Cargo.toml", "members", subfolder) is True
    if runner == "pytest":
        files = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
        return all(_lists(root / name, "testpaths", subfolder) is not False for name in files)
    return False


def _lists(path: Path, key: str, subfolder: str) -> bool | None:
    """None if the file does not set the key."""
    try:
        value = re.search(rf"^{key} *=(\s*\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", text_of(path), re.MULTILINE)
    except Problem:
        return None
    return value and subfolder in {PurePosixPath(word).parts[0] for word in re.findall(r"\w[\w./-]*", value[1])}


def _is_run_by_workspace(found: Found, programs: Mapping[Found, list[Call]]) -> bool:
    """The script of the same name at the top runs that of each package."""
    at_the_top = (calls for each, calls in programs.items() if not each.folder and each.words == found.words)
    return bool(found.folder) and any(runs_workspaces(call) for calls in at_the_top for call in calls)


def _add_linters_of_ci(root: Path, scripts: Scripts, already_run: list[Call], sniffed: Sniffed) -> None:
    known = {(linter_of(call), call.folder) for call in already_run}
    for path in ci_files(root):
        with _noting_unread(sniffed):
            for call in (call for step in steps_in(path) for call in scripts.programs(*step)):
                linter, folder = linter_of(call), root / call.folder
                is_inside = not call.folder.startswith(("/", "..")) and os.path.isdir(folder)
                if not linter or not is_inside or (linter, call.folder) in known:
                    continue
                known.add((linter, call.folder))
                launcher = installed_as(linter, folder)
                words = check_only(linter, call, launcher or linter.program, folder)
                found = Found(words, f"{path.relative_to(root).as_posix()} runs {linter.name}", "linter", call.folder)
                if not launcher:
                    sniffed.left_out.append(replace(found, reason=f"{linter.program} is not installed"))
                elif len(sniffed.linters) >= MOST_LINTERS:
                    sniffed.left_out.append(replace(found, reason=f"cw tries at most {MOST_LINTERS} linters"))
                else:
                    sniffed.linters.append(found)
