"""Listing refs in the owner's repository."""

from __future__ import annotations

import os
from pathlib import Path

from adapters.git.commits import Commit
from adapters.git.repository import git_without_hooks


async def refs_under(top: Path, prefix: str) -> dict[str, Commit]:
    """By their names after the prefix."""
    output = await git_without_hooks(top, "for-each-ref", "--format=%(refname) %(objectname) %(tree)", f"{prefix}/")
    rows = [os.fsdecode(line).split(" ") for line in output.splitlines()]
    return {ref.removeprefix(f"{prefix}/"): Commit(id, tree) for ref, id, tree in rows}
