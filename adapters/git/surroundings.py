"""The rest of a repository, around a folder inside it."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from adapters.git.repository import ask_git, top_of

# A pathspec: the whole repository, less the current folder.
_OUTSIDE = ("--", ":/", ":!.")


class Surroundings(NamedTuple):
    commit: str
    differences: str
    """A checksum of how the files outside the folder differ from that commit."""


async def surroundings_of(folder: Path, commit: str = "HEAD") -> Surroundings | None:
    """None at the top of a repository, outside any, and before the first commit."""
    if top_of(folder) == folder:
        return None
    commit = await ask_git(folder, "rev-parse", "--verify", commit)
    if not commit:
        return None
    changed = await ask_git(folder, "diff-index", "--patch", commit, *_OUTSIDE)
    untracked = await ask_git(folder, "ls-files", "--others", "--exclude-standard", *_OUTSIDE)
    checksum = hashlib.sha256(os.fsencode(changed + untracked)).hexdigest()
    return Surroundings(commit, checksum)
