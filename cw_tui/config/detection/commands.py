"""Choosing the verify commands from those that a project's files name."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from adapters.errors import Problem
from cw_tui.config.detection import finders
from cw_tui.config.detection.ci_files import ci_files, steps_in
from cw_tui.config.detection.duplicates import EXCLUSION, without_duplicates
from cw_tui.config.detection.finders import FoundCommand
from cw_tui.config.detection.linters import Linter, check_only_command, launcher_of, linter_of, rewrites_files
from cw_tui.config.detection.manifests import RUN_SCRIPT, node_program, text_of
from cw_tui.config.detection.scripts import ScriptExpander
from cw_tui.core.checks.shell.call import ShellCall

MAX_SUBFOLDERS = 200
MAX_LINTERS = 12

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
_NODE_TOOLS = {"jest", "vitest", "mocha", "ava", "tap", "react-scripts", "tsc", "tsx", "vite", "next", "webpack"}


@dataclass
class DetectedCommands:
    found: list[FoundCommand] = field(default_factory=list)
    """The builds, then the suites."""
    linters: list[FoundCommand] = field(default_factory=list)
    """They count only if they pass at the start."""
    left_out: list[FoundCommand] = field(default_factory=list)
    """Each one's `reason` says why it was left out."""
    unread: list[str] = field(default_factory=list)
    """A sentence for each file that might have named a command, and could not be read."""


def detect_commands(folder: Path, missing: Mapping[str, str] | None = None) -> DetectedCommands:
    """`missing` maps a command to a program that it lacks, where only running the command could show that."""
    result = DetectedCommands()
    expander = ScriptExpander(folder)
    programs = {found: expander.programs(found.words, found.folder) for found in _candidates(folder, result)}
    usable = _usable(folder, programs, missing or {}, result)
    chosen = without_duplicates(folder, usable)
    test_suites = _of_kind(chosen, "suite")
    result.found = _of_kind(chosen, "build") + test_suites
    if test_suites:
        result.linters += _of_kind(chosen, "linter")
    else:  # with no tests, the job may well be to make the linters pass
        result.found += _of_kind(chosen, "linter")
    already_run = [call for found in chosen for call in usable[found]]
    _add_linters_of_ci(folder, expander, already_run, result)
    return result


def _of_kind(commands: list[FoundCommand], kind: finders.Kind) -> list[FoundCommand]:
    return [found for found in commands if found.kind == kind]


@contextmanager
def _noting_unread(result: DetectedCommands) -> Iterator[None]:
    try:
        yield
    except (Problem, OSError) as error:
        note = f"{error.filename} cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        if note not in result.unread:
            result.unread.append(note)


def _candidates(root: Path, result: DetectedCommands) -> list[FoundCommand]:
    candidates: list[FoundCommand] = []
    for find in finders.FINDERS:
        with _noting_unread(result):
            candidates += find(root)
    subfolders: list[Path] = []
    with _noting_unread(result):
        subfolders = _subfolders(root)
    for folder in subfolders:
        in_folder = _candidates_in_subfolder(folder, result)
        if _of_kind(in_folder, "suite"):
            candidates += in_folder
    return candidates


def _candidates_in_subfolder(folder: Path, result: DetectedCommands) -> list[FoundCommand]:
    name = folder.name
    path = f"./{name}" if name.startswith("-") else name
    candidates = []
    for find in finders.FINDERS:
        with _noting_unread(result):
            if find is finders.python_tests and not _is_python_project(folder):
                continue
            candidates += [replace(found, folder=path, reason=f"in {name}, {found.reason}") for found in find(folder)]
    return candidates


def _subfolders(root: Path) -> list[Path]:
    """Not another checkout, and nothing that git ignores."""
    try:
        ignored = GitIgnoreSpec.from_lines(text_of(root / ".gitignore").splitlines())
    except (Problem, ValueError):
        ignored = GitIgnoreSpec.from_lines([])
    names = sorted(entry.name for entry in os.scandir(root) if entry.is_dir(follow_symlinks=False))
    names = [name for name in names if not _NO_SUBPROJECT.fullmatch(name) and not ignored.match_file(f"{name}/")]
    return [root / name for name in names[:MAX_SUBFOLDERS] if not os.path.exists(root / name / ".git")]


def _is_python_project(folder: Path) -> bool:
    has_manifest = any(os.path.isfile(folder / name) for name in finders.PYTHON_MANIFESTS)
    return has_manifest and folder.name not in ("test", "tests") and finders.has_python_tests(folder)


def _usable(
    root: Path, programs: Mapping[FoundCommand, list[ShellCall]], missing: Mapping[str, str], result: DetectedCommands
) -> dict[FoundCommand, list[ShellCall]]:
    """Adds the others to `result.left_out`. A command that lacks a program stays if no suite can run."""
    lacking = {}
    obstacles = {}
    for found, calls in programs.items():
        lacking[found] = missing.get(found.command) or _missing_program(root, found, calls)
        obstacles[found] = _obstacle(root, found, calls)
    can_run_a_suite = any(found.kind == "suite" and not obstacles[found] and not lacking[found] for found in programs)
    usable = {}
    for found, calls in programs.items():
        not_installed = f"{lacking[found]} is not installed"
        if obstacles[found]:
            result.left_out.append(replace(found, reason=obstacles[found]))
        elif not lacking[found]:
            usable[found] = calls
        elif can_run_a_suite:
            result.left_out.append(replace(found, reason=not_installed))
        else:
            usable[replace(found, reason=f"{found.reason}; but {not_installed}")] = calls
    return usable


def _obstacle(root: Path, found: FoundCommand, programs: list[ShellCall]) -> str:
    """Why cw should not run this command unasked. Empty if it may."""
    if found.kind == "linter":
        return "it rewrites files" if any(map(rewrites_files, programs)) else ""
    lines = [found.command, *(" ".join(call.words) for call in programs)]
    text = EXCLUSION.sub("", "\n".join(lines))  # `--ignore tests/e2e` needs no browser
    for need, pattern in _NEEDS.items():
        if pattern.search(text):
            return f"it needs {need}"
    if "integration" in found.words and _has_compose_file(root, root / found.folder):
        return "it may need the services of the compose file"
    if found.kind == "build" and re.search(r"\b(?:deploy|publish|push|upload)\b", text):
        return "it publishes what it builds"
    return ""


def _has_compose_file(*folders: Path) -> bool:
    return any(any(folder.glob("*compose*.y*ml")) for folder in folders)


def _missing_program(root: Path, found: FoundCommand, programs: list[ShellCall]) -> str:
    """The name of a program that the command needs, and that is not installed."""
    program = found.words.split()[0]
    is_path = bool(os.path.dirname(program))
    if not shutil.which(root / found.folder / program if is_path else program):
        return program
    if program in RUN_SCRIPT:
        for call in programs:
            if call.program in _NODE_TOOLS and not node_program(root / call.folder, call.program):
                return call.program
    return ""


def _add_linters_of_ci(
    root: Path, expander: ScriptExpander, already_run: list[ShellCall], result: DetectedCommands
) -> None:
    seen = {(linter_of(call), call.folder) for call in already_run}
    for path in ci_files(root):
        with _noting_unread(result):
            for linter, call in _linter_calls(root, path, expander):
                if (linter, call.folder) not in seen:
                    seen.add((linter, call.folder))
                    _add_linter(root, path, linter, call, result)


def _linter_calls(root: Path, ci_file: Path, expander: ScriptExpander) -> Iterator[tuple[Linter, ShellCall]]:
    for step in steps_in(ci_file):
        for call in expander.programs(step.script, step.folder):
            linter = linter_of(call)
            is_in_project = not call.folder.startswith(("/", "..")) and os.path.isdir(root / call.folder)
            if linter and is_in_project:
                yield linter, call


def _add_linter(root: Path, ci_file: Path, linter: Linter, call: ShellCall, result: DetectedCommands) -> None:
    folder = root / call.folder
    launcher = launcher_of(linter, folder)
    command = check_only_command(linter, call, launcher or linter.program, folder)
    found = FoundCommand(command, f"{ci_file.relative_to(root).as_posix()} runs {linter.name}", "linter", call.folder)
    if not launcher:
        result.left_out.append(replace(found, reason=f"{linter.program} is not installed"))
    elif len(result.linters) >= MAX_LINTERS:
        result.left_out.append(replace(found, reason=f"cw tries at most {MAX_LINTERS} linters"))
    else:
        result.linters.append(found)
