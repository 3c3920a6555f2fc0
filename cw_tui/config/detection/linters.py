"""The linters and type checkers that cw knows, and the form of each that changes no file."""

from __future__ import annotations

import re
import shlex
import shutil
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cw_tui.config.detection.manifests import managed_python, node_program, virtualenv_pythons
from cw_tui.core.checks.shell.call import ShellCall

_WRITING_FLAG = re.compile(r"--(?:fix(?!=false)|write|apply|in-place|unsafe-fixes)\b.*|-w")
_PLAIN_WORD = re.compile(r"[\w.*{},/@=:-]+")
_SAFE_SWITCHES = {"--strict", "--ignore-missing-imports", "--all", "--all-targets", "--all-features", "--workspace"}
_SAFE_OPTIONS = {
    "--config",
    "--config-file",
    "--select",
    "--extend-select",
    "--ignore",
    "--exclude",
    "--profile",
    "--ext",
    "--max-warnings",
    "--max-line-length",
    "--line-length",
    "--project",
    "-p",
    "--ignore-path",
    "--rcfile",
}
_OUTPUT_WORDS = (">", ">>", "2>", "-o", "--output-file")


@dataclass(frozen=True)
class Linter:
    name: str
    """The program, with its subcommand."""
    ecosystem: Literal["python", "node", "system"]
    check_flag: str = ""
    """Without it, the program rewrites files."""
    default_paths: str = "."

    @property
    def program(self) -> str:
        return self.words[0]

    @property
    def words(self) -> list[str]:
        return self.name.split()

    @property
    def writes_by_default(self) -> bool:
        """Whether it rewrites the source unless it is told only to check. `tsc` writes only its output."""
        return self.check_flag not in ("", "--noEmit") and self.name not in _CHECKS_BY_DEFAULT


_LINTERS = (
    Linter("ruff format", "python", "--check"),
    Linter("ruff check", "python", "--no-fix"),  # its settings may say `fix = true`
    Linter("black", "python", "--check"),
    Linter("isort", "python", "--check"),
    Linter("flake8", "python", default_paths=""),
    Linter("pylint", "python"),
    Linter("mypy", "python", default_paths=""),
    Linter("pyright", "python", default_paths=""),
    Linter("ty check", "python", default_paths=""),
    Linter("eslint", "node"),
    Linter("oxlint", "node", default_paths=""),
    Linter("stylelint", "node", default_paths="'**/*.css'"),
    Linter("prettier", "node", "--check"),
    Linter("biome check", "node"),
    Linter("biome ci", "node"),
    Linter("biome lint", "node"),
    Linter("tsc", "node", "--noEmit", ""),
    Linter("vue-tsc", "node", "--noEmit", ""),
    Linter("cargo clippy", "system", default_paths=""),
    Linter("cargo fmt", "system", "--check", ""),
    Linter("go vet", "system", default_paths="./..."),
    Linter("gofmt", "system", "-l"),
    Linter("staticcheck", "system", default_paths="./..."),
    Linter("golangci-lint run", "system", "--fix=false", ""),
)
# These only report unless they are told to write.
_CHECKS_BY_DEFAULT = ("ruff check", "golangci-lint run", "prettier", "gofmt")


def linter_of(call: ShellCall) -> Linter | None:
    words = [call.program, *(word for word in call.words[1:] if not word.startswith("+"))]  # cargo +nightly fmt
    return next((linter for linter in _LINTERS if words[: len(linter.words)] == linter.words), None)


def rewrites_files(call: ShellCall) -> bool:
    if any(_WRITING_FLAG.fullmatch(word) for word in call.words):
        return True
    linter = linter_of(call)
    if not linter or not linter.writes_by_default:
        return False
    return not any(word.startswith(("--check", "--diff")) for word in call.words)


def launcher_of(linter: Linter, folder: Path) -> str | None:
    """The command that starts its program in this folder. None if it is not installed."""
    if linter.ecosystem == "node":
        return node_program(folder, linter.program)
    if linter.ecosystem == "python":
        return _python_program(folder, linter.program)
    return linter.program if shutil.which(linter.program) else None


def _python_program(folder: Path, program: str) -> str | None:
    for python in virtualenv_pythons(folder):
        if shutil.which(program, path=folder / python.parent):
            return str(python.with_name(program))
    managed = managed_python(folder)
    if shutil.which(program):
        return program
    if managed and shutil.which(managed.command.split()[0]):
        return managed.command.removesuffix("python") + program
    return None


def check_only_command(linter: Linter, call: ShellCall, launcher: str, folder: Path) -> str:
    """Of the call's arguments it keeps the project's paths, and the options that only choose what to check."""
    options, paths = _safe_arguments(call.words[len(linter.words) :], folder)
    targets = shlex.join(paths) or linter.default_paths or _mypy_path(linter, options, folder)
    parts = [launcher, *linter.words[1:], linter.check_flag, shlex.join(options), targets]
    if linter.name == "cargo clippy" and re.search(r"(?:-D ?|--deny[ =])warnings", " ".join(call.words)):
        parts.append("-- -D warnings")
    command = " ".join(part for part in parts if part)
    # gofmt lists the files and exits 0.
    return f'test -z "$({command})"' if linter.name == "gofmt" else command


def _safe_arguments(words: Sequence[str], folder: Path) -> tuple[list[str], list[str]]:
    """The options, and the paths."""
    options = []
    paths = []
    rest = deque(words)
    while rest:
        word = rest.popleft()
        if word.partition("=")[0] in _SAFE_OPTIONS:
            options += _take_option(word, rest)
        elif word in _SAFE_SWITCHES:
            options.append(word)
        elif word in _OUTPUT_WORDS and rest:
            rest.popleft()
        elif _is_path_in(folder, word):
            paths.append(word)
    return options, paths


def _take_option(word: str, rest: deque[str]) -> list[str]:
    """The option with its value, which may be the next word. Nothing, unless both are plain."""
    option = [word]
    if "=" not in word and rest:
        value = rest.popleft()
        if value.startswith("-"):
            return []
        option.append(value)
    return option if all(map(_PLAIN_WORD.fullmatch, option)) else []


def _is_path_in(folder: Path, word: str) -> bool:
    if len(word) > 200 or not _PLAIN_WORD.fullmatch(word) or word.startswith(("-", "@")):
        return False
    if word.startswith("/") or ".." in word.split("/"):
        return False
    return "*" in word or (folder / word.removesuffix("...")).exists()


def _mypy_path(linter: Linter, options: list[str], folder: Path) -> str:
    """pre-commit gives mypy the files. Alone it needs a path, unless its settings have one."""
    if linter.name != "mypy" or "-p" in options:
        return ""
    names_files = rb"(?m)^\[(?:tool\.)?mypy\]\s*\n(?:(?!\[).*\n)*?(?:files|packages|modules) *="
    for name in ("pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg"):
        path = folder / name
        if path.is_file() and re.search(names_files, path.read_bytes()):
            return ""
    return "."
