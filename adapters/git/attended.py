"""Calling git with the owner's terminal and environment, since signing and pushing may ask for a passphrase."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from adapters.git.plumbing import GitFailed
from adapters.text import one_line

# A hook or an alias that calls cw has these set, perhaps for another repository.
_NAMING_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_LONGEST_CAUSE = 600


def owners_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NAMING_A_REPOSITORY}


def attended_git(top: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    """Git's output. The owner's hooks run. Raises `GitFailed`."""
    environment = {**owners_environment(), **(env or {})}
    result = subprocess.run(["git", *arguments], cwd=top, env=environment, capture_output=True, check=False)
    if result.returncode:
        cause = (result.stderr or result.stdout).decode(errors="replace")
        raise GitFailed(one_line(cause[-_LONGEST_CAUSE:], _LONGEST_CAUSE))
    return os.fsdecode(result.stdout).removesuffix("\n")
