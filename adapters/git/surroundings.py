"""The rest of a repository, around a folder inside it."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from adapters.git.repository import ask_git, top_of

_OUTSIDE = ("--", ":/", ":!.")


class Surroundings(NamedTuple):
    commit: str
    differences: str
    """A checksum of how the files outside the folder differ from that commit."""


async def surroundings_of(folder: Path, commit: str = "HEAD") -> Surroundings | None:
    """None at the top of a repository, outside any, and before the first commit."""
    if top_of(folder) == folder or not (commit := await ask_git(folder, "rev-parse", "--verify", commit)):
        return None
    changed = await ask_git(folder, "diff-index", "--patch", commit, *_OUTSIDE)
    untracked = await ask_git(folder, "ls-files", "--others", "--exclude-standard", *_OUTSIDE)
    return Surroundings(commit, hashlib.sha256(os.fsencode(changed + untracked)).hexdigest())
