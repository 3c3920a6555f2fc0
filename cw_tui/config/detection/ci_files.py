"""The shell commands in a project's CI and pre-commit files. They are read, and never run as they stand."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents.support.lenient_json import table
from adapters.errors import Problem
from adapters.text import one_line
from cw_tui.config.files import SETTINGS_LIMIT_MB, read_text
from cw_tui.core.checks.tree import resolve

MAX_FILES = 50

_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.y*ml", ".pre-commit-config.y*ml", ".husky/pre-commit")
_ACTIONS = {
    "astral-sh/ruff-action": "ruff",
    "chartboost/ruff-action": "ruff",
    "psf/black": "black",
    "golangci/golangci-lint-action": "golangci-lint run",
    "jakebailey/pyright-action": "pyright",
}
# A hook that is not listed is named after its program.
_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "biome-check": "biome check",
    "biome-ci": "biome ci",
    "golangci-lint": "golangci-lint run",
    "golangci-lint-full": "golangci-lint run",
    "go-vet": "go vet",
    "go-fmt": "gofmt",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
}


class CiStep(NamedTuple):
    script: str
    folder: str = ""


def ci_files(root: Path) -> list[Path]:
    paths = [path for pattern in _FILES for path in sorted(root.glob(pattern))]
    return [path for path in paths if path.is_file()][:MAX_FILES]


def steps_in(path: Path) -> list[CiStep]:
    """Not those that may fail, or that only a person starts. Raises `Problem`."""
    text = read_text(path, "file", SETTINGS_LIMIT_MB)
    if not path.suffix:
        return [CiStep(text)]
    import yaml

    try:
        # This loader makes only strings, lists and tables, whatever the tags.
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Problem(f"{path} cannot be read: {one_line(str(error), 200)}.") from error
    return list(dict.fromkeys(_steps(content, "", set(), is_script=False)))


def _steps(node: object, folder: str, seen: set[int], *, is_script: bool) -> Iterator[CiStep]:
    if isinstance(node, str):
        if is_script:
            yield CiStep(node, folder)
        return
    if id(node) in seen:  # aliases can make a small file a huge tree
        return
    seen.add(id(node))
    if isinstance(node, list):
        yield from _steps_in_list(node, folder, seen, is_script=is_script)
    elif isinstance(node, dict) and not _is_optional(node):
        yield from _steps_in_table(node, _working_folder(node, folder), seen)


def _steps_in_list(items: list[Any], folder: str, seen: set[int], *, is_script: bool) -> Iterator[CiStep]:
    if is_script and all(isinstance(line, str) for line in items):
        yield CiStep("\n".join(items), folder)  # GitLab runs the lines in one shell
        return
    for item in items:
        yield from _steps(item, folder, seen, is_script=is_script)


def _steps_in_table(node: Mapping[str, Any], folder: str, seen: set[int]) -> Iterator[CiStep]:
    command = _hook_command(node) or _action_command(node)
    if command:
        yield CiStep(command, folder)
    for key, value in node.items():
        yield from _steps(value, folder, seen, is_script=key in ("run", "script"))


def _is_optional(node: Mapping[str, Any]) -> bool:
    may_fail = "true" in (node.get("continue-on-error"), node.get("allow_failure"))
    return may_fail or node.get("when") == "manual" or node.get("stages") == ["manual"]


def _working_folder(node: Mapping[str, Any], outer: str) -> str:
    defaults = table(table(node.get("defaults")).get("run"))
    folder = node.get("working-directory") or defaults.get("working-directory")
    return resolve("", folder) if isinstance(folder, str) else outer


def _hook_command(node: Mapping[str, Any]) -> str:
    """Empty unless the node is a pre-commit hook."""
    name = node.get("id")
    if not isinstance(name, str) or "run" in node or "uses" in node:
        return ""
    entry = node.get("entry")
    program = entry if isinstance(entry, str) else _HOOKS.get(name, name)
    arguments = node["args"] if isinstance(node.get("args"), list) else []
    words = [word for word in arguments if isinstance(word, str)]
    return f"{program} {shlex.join(words)}"


def _action_command(node: Mapping[str, Any]) -> str:
    """Empty unless the node is a GitHub action that runs a known linter."""
    action = node.get("uses")
    if not isinstance(action, str):
        return ""
    program = _ACTIONS.get(action.partition("@")[0], "")
    if program != "ruff":
        return program
    arguments = table(node.get("with")).get("args")
    return f"ruff {arguments}" if isinstance(arguments, str) else "ruff check"
