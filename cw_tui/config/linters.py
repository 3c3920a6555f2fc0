"""The linters and type checkers that cw knows, and the form of each that changes no file."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cw_tui.config.manifests import environments, managed_interpreter, node_program
from cw_tui.core.checks.discover.call import Call

_WRITES = re.compile(r"--(?:fix(?!=false)|write|apply|in-place|unsafe-fixes)\b.*|-w")
_PLAIN = re.compile(r"[\w.*{},/@=:-]+")
_SWITCHES = {"--strict", "--ignore-missing-imports", "--all", "--all-targets", "--all-features", "--workspace"}
_OPTIONS = {"--config", "--config-file", "--select", "--extend-select", "--ignore", "--exclude", "--profile", "--ext"}
_OPTIONS |= {"--max-warnings", "--max-line-length", "--line-length", "--project", "-p", "--ignore-path", "--rcfile"}


@dataclass(frozen=True)
class Linter:
    name: str
    """The program, with its subcommand."""
    home: Literal["python", "node", "system"]
    check_flag: str = ""
    """Without it, the program rewrites files."""
    default_paths: str = "."

    @property
    def program(self) -> str:
        return self.name.split()[0]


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
    *(Linter(f"biome {command}", "node") for command in ("check", "ci", "lint")),
    *(Linter(program, "node", "--noEmit", "") for program in ("tsc", "vue-tsc")),
    Linter("cargo clippy", "system", default_paths=""),
    Linter("cargo fmt", "system", "--check", ""),
    Linter("go vet", "system", default_paths="./..."),
    Linter("gofmt", "system", "-l"),
    Linter("staticcheck", "system", default_paths="./..."),
    Linter("golangci-lint run", "system", "--fix=false", ""),
)
# These only report unless they are told to write.
_CHECKS_BY_DEFAULT = ("ruff check", "golangci-lint run", "prettier", "gofmt")


def linter_of(call: Call) -> Linter | None:
    words = [call.program, *(word for word in call.words[1:] if not word.startswith("+"))]  # cargo +nightly fmt
    return next((each for each in _LINTERS if words[: len(each.name.split())] == each.name.split()), None)


def rewrites_files(call: Call) -> bool:
    if any(_WRITES.fullmatch(word) for word in call.words):
        return True
    linter = linter_of(call)
    if not linter or not linter.check_flag or linter.name in _CHECKS_BY_DEFAULT or linter.check_flag == "--noEmit":
        return False
    return not any(word.startswith(("--check", "--diff")) for word in call.words)


def installed_as(linter: Linter, folder: Path) -> str | None:
    """The words that start its program in this folder."""
    program = linter.program
    if linter.home == "node":
        return node_program(folder, program)
    if linter.home == "python":
        for python in environments(folder):
            if shutil.which(program, path=folder / python.parent):
                return str(python.with_name(program))
        managed = managed_interpreter(folder)
        if managed and shutil.which(managed[0].split()[0]) and not shutil.which(program):
            return managed[0].removesuffix("python") + program
    return program if shutil.which(program) else None


def check_only(linter: Linter, call: Call, launcher: str, folder: Path) -> str:
    """Of the call's arguments it keeps the project's paths, and the options that only choose what to check."""
    options, paths = _safe_arguments(call.words[len(linter.name.split()) :], folder)
    words = [launcher, *linter.name.split()[1:], linter.check_flag, shlex.join(options)]
    words.append(shlex.join(paths) or linter.default_paths or _mypy_path(linter, options, folder))
    if linter.name == "cargo clippy" and re.search(r"(?:-D ?|--deny[ =])warnings", " ".join(call.words)):
        words.append("-- -D warnings")
    command = " ".join(filter(None, words))
    # gofmt lists the files and exits 0.
    return f'test -z "$({command})"' if linter.name == "gofmt" else command


def _safe_arguments(words: Sequence[str], folder: Path) -> tuple[list[str], list[str]]:
    options, paths = [], []
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        name, equals, _ = word.partition("=")
        if name in _OPTIONS:
            option = [word] if equals or not waiting else [word, waiting.pop()]
            is_plain = all(map(_PLAIN.fullmatch, option)) and not (len(option) == 2 and option[1].startswith("-"))
            options += option if is_plain else []
        elif word in _SWITCHES:
            options.append(word)
        elif word in (">", ">>", "2>", "-o", "--output-file") and waiting:
            waiting.pop()
        elif _is_path_in(folder, word):
            paths.append(word)
    return options, paths


def _is_path_in(folder: Path, word: str) -> bool:
    if not _PLAIN.fullmatch(word) or word.startswith(("-", "/", "@")) or ".." in word.split("/") or len(word) > 200:
        return False
    return "*" in word or (folder / word.removesuffix("...")).exists()


def _mypy_path(linter: Linter, options: list[str], folder: Path) -> str:
    """pre-commit gives mypy the files. Alone it needs a path, unless its settings have one."""
    if linter.name != "mypy" or "-p" in options:
        return ""
    settings = (folder / name for name in ("pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg"))
    names_files = rb"(?m)^\[(?:tool\.)?mypy\]\s*\n(?:(?!\[).*\n)*?(?:files|packages|modules) *="
    return "" if any(path.is_file() and re.search(names_files, path.read_bytes()) for path in settings) else "."
