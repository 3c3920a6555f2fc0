"""What a project's files say about its tools: its scripts, its make targets, its package manager and its Python."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from adapters.agents.support.lenient_json import table
from adapters.errors import Problem
from adapters.git.repository import top_of
from cw_tui.config.files import parse_toml, read_text
from cw_tui.core.checks.discover.tracing import MAKEFILES
from cw_tui.core.checks.restore.makefile import Statement, statements

MANIFEST_LIMIT_MB = 5
ENVIRONMENTS = (".venv", "venv", "env")
RUN_SCRIPT = {"npm": "npm run", "pnpm": "pnpm", "yarn": "yarn", "bun": "bun run"}

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def scripts_of(folder: Path) -> dict[str, str]:
    scripts = table(document(folder / "package.json").get("scripts"))
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def package_manager(folder: Path) -> tuple[str, str]:
    for each in up_to_repository(folder):
        named = str(document(each / "package.json").get("packageManager")).partition("@")[0]
        if named in RUN_SCRIPT:
            return named, f", and packageManager is {named}"
        for lock, manager in _LOCK_FILES.items():
            if (each / lock).is_file():
                return manager, f", and there is a {lock}"
    return "npm", ""


def node_program(folder: Path, name: str) -> str | None:
    """The words that start an installed package's program in this folder."""
    for each in up_to_repository(folder):
        if shutil.which(name, path=each / "node_modules" / ".bin"):
            return shlex.quote(os.path.relpath(each / "node_modules" / ".bin" / name, folder))
        if (each / ".pnp.cjs").is_file():
            return f"yarn {name}"
    return name if shutil.which(name) else None


def environments(folder: Path) -> Iterator[Path]:
    """The Python of each virtual environment, from the folder. A subfolder may use that of the repository."""
    for each in up_to_repository(folder):
        for name in ENVIRONMENTS:
            python = each / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
            if python.is_file():
                yield Path(os.path.relpath(python, folder))


def managed_interpreter(folder: Path) -> tuple[str, str] | None:
    manifest = document(folder / "pyproject.toml")
    tools = table(manifest.get("tool"))
    if "uv" in tools or any((each / "uv.lock").is_file() for each in up_to_repository(folder)):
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


def makefile_name(folder: Path) -> str:
    return next((name for name in MAKEFILES if (folder / name).is_file()), "Makefile")


def makefile(folder: Path) -> list[Statement]:
    text = text_of(folder / makefile_name(folder))
    included = [word for line in re.findall(r"^-?include +(.*)", text, re.MULTILINE) for word in line.split()]
    return statements("\n".join([text, *(text_of(folder / each) for each in included)]))


def up_to_repository(folder: Path) -> list[Path]:
    """A member of a workspace has its lock file further up."""
    folders = [folder, *folder.parents]
    return folders[: folders.index(top_of(folder)) + 1]


def text_of(path: Path) -> str:
    return read_text(path, "file", MANIFEST_LIMIT_MB) if os.path.isfile(path) else ""


def document(path: Path) -> Mapping[str, Any]:
    if not (text := text_of(path)):
        return {}
    try:
        return table(json.loads(text) if path.suffix == ".json" else parse_toml(text))
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} cannot be read: {error}.") from error
