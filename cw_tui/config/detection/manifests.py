"""What a project's files say about its tools: its scripts, its make targets, its package manager and its Python."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents.support.lenient_json import table
from adapters.errors import Problem
from adapters.git.repository import top_of
from cw_tui.config.files import parse_toml, read_text
from cw_tui.core.checks.discover.tracing import MAKEFILES
from cw_tui.core.checks.languages.makefile import Statement, read_statements

MANIFEST_LIMIT_MB = 5
VIRTUALENV_NAMES = (".venv", "venv", "env")
RUN_SCRIPT = {"npm": "npm run", "pnpm": "pnpm", "yarn": "yarn", "bun": "bun run"}

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


class Tool(NamedTuple):
    command: str
    why: str = ""
    """A clause that ends a reason: ", and there is a yarn.lock"."""


def scripts_of(folder: Path) -> dict[str, str]:
    scripts = table(document(folder / "package.json").get("scripts"))
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def package_manager(folder: Path) -> Tool:
    for parent in up_to_repository(folder):
        declared = str(document(parent / "package.json").get("packageManager")).partition("@")[0]
        if declared in RUN_SCRIPT:
            return Tool(declared, f", and packageManager is {declared}")
        for lock_file, manager in _LOCK_FILES.items():
            if (parent / lock_file).is_file():
                return Tool(manager, f", and there is a {lock_file}")
    return Tool("npm")


def node_program(folder: Path, name: str) -> str | None:
    """The command that starts an installed package's program in this folder."""
    for parent in up_to_repository(folder):
        programs = parent / "node_modules" / ".bin"
        if shutil.which(name, path=programs):
            return shlex.quote(os.path.relpath(programs / name, folder))
        if (parent / ".pnp.cjs").is_file():
            return f"yarn {name}"
    return name if shutil.which(name) else None


def virtualenv_pythons(folder: Path) -> Iterator[Path]:
    """Relative to the folder. A subfolder may use the virtual environment of the repository."""
    executable = "Scripts/python.exe" if os.name == "nt" else "bin/python"
    for parent in up_to_repository(folder):
        for name in VIRTUALENV_NAMES:
            python = parent / name / executable
            if python.is_file():
                yield Path(os.path.relpath(python, folder))


def managed_python(folder: Path) -> Tool | None:
    """How to start Python, if uv or Poetry manages the project."""
    pyproject = document(folder / "pyproject.toml")
    tools = table(pyproject.get("tool"))
    if "uv" in tools or any((parent / "uv.lock").is_file() for parent in up_to_repository(folder)):
        command = ["uv", "run", *_uv_flags_for_pytest(pyproject), "python"]
        return Tool(shlex.join(command), ", and uv manages the project")
    if "poetry" in tools or (folder / "poetry.lock").is_file():
        return Tool("poetry run python", ", and Poetry manages the project")
    return None


def _uv_flags_for_pytest(pyproject: Mapping[str, Any]) -> list[str]:
    """`uv run` installs the group "dev" by itself, but no other group and no extra."""
    groups = table(pyproject.get("dependency-groups"))
    extras = table(table(pyproject.get("project")).get("optional-dependencies"))
    if "pytest" in str(groups.get("dev")):
        return []
    for flag, requirements_by_name in (("--group", groups), ("--extra", extras)):
        for name, requirements in requirements_by_name.items():
            if "pytest" in str(requirements):
                return [flag, name]
    return []


def makefile_name(folder: Path) -> str:
    return next((name for name in MAKEFILES if (folder / name).is_file()), "Makefile")


def read_makefile(folder: Path) -> list[Statement]:
    text = text_of(folder / makefile_name(folder))
    included = [word for line in re.findall(r"^-?include +(.*)", text, re.MULTILINE) for word in line.split()]
    return read_statements("\n".join([text, *(text_of(folder / name) for name in included)]))


def make_rules(makefile: list[Statement]) -> list[Statement]:
    """Not `target: NAME = value`, which only sets a variable."""
    return [statement for statement in makefile if statement.kind == "rule" and "=" not in statement.value]


def recipe_commands(rule: Statement) -> list[str]:
    return [line.lstrip("@+- ") for line in rule.recipe]


def up_to_repository(folder: Path) -> list[Path]:
    """A member of a workspace has its lock file further up."""
    folders = [folder, *folder.parents]
    return folders[: folders.index(top_of(folder)) + 1]


def text_of(path: Path) -> str:
    return read_text(path, "file", MANIFEST_LIMIT_MB) if os.path.isfile(path) else ""


def document(path: Path) -> Mapping[str, Any]:
    text = text_of(path)
    if not text:
        return {}
    try:
        return table(json.loads(text) if path.suffix == ".json" else parse_toml(text))
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} cannot be read: {error}.") from error
