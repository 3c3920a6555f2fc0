"""Reading a git folder as gitrepository-layout(5) describes it. Git itself would obey the settings in it."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from adapters.git.plumbing import GitFailed, clean_environment
from adapters.git.repository import OWN_IDENTITY
from adapters.text import one_line

BRANCHES = "refs/heads/"
STASH_LOG = Path("logs", "refs", "stash")
# What an unfinished merge, cherry-pick or revert leaves. A rebase is not among them, since its list can hold commands.
UNFINISHED = ("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD")
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

_PACKED_BRANCH = re.compile(rf"^(\w+) ({BRANCHES}.+)", re.MULTILINE)
_LONGEST_CAUSE = 400


class GitFolders(NamedTuple):
    own: Path
    """Has the work tree's HEAD and index."""
    common: Path
    """Has the objects and the branches. It is `own` too, except in a linked worktree."""

    @classmethod
    def of(cls, top: Path) -> GitFolders:
        own = top / ".git"
        if own.is_file():
            own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
        own = own.resolve()
        return cls(own, (own / read_text(own / "commondir")).resolve())

    @property
    def branch(self) -> str:
        """The full name of the one that HEAD is on. Empty if it is detached."""
        name = read_text(self.own / "HEAD").removeprefix("ref: ")
        return name if name.startswith(BRANCHES) and ".." not in name else ""

    @property
    def head(self) -> str:
        """Empty before the first commit."""
        branch = self.branch
        return self.tip_of(branch) if branch else _if_object_id(read_text(self.own / "HEAD"))

    def tip_of(self, branch: str) -> str:
        return _if_object_id(read_text(self.common / branch) or self.packed_branches().get(branch, ""))

    def packed_branches(self) -> dict[str, str]:
        return {name: tip for tip, name in _PACKED_BRANCH.findall(read_text(self.common / "packed-refs"))}

    def stashes(self) -> dict[str, str]:
        """Each one's message by its commit, oldest first."""
        lines = read_text(self.common / STASH_LOG).split("\n")
        entries = (re.fullmatch(r"\w+ (\w+) [^\t]*\t([^\0]*)", line) for line in lines)
        return {entry[1]: entry[2] for entry in entries if entry and _if_object_id(entry[1])}


def is_plain_file(path: Path) -> bool:
    """A confined command may have left a link to a secret there, or a pipe that never ends."""
    return os.path.isfile(path) and os.path.realpath(path) == str(path)


def read_text(path: Path) -> str:
    is_readable = is_plain_file(path) and os.access(path, os.R_OK)
    return os.fsdecode(path.read_bytes()).strip() if is_readable else ""


def run_git(top: Path, *arguments: str, stdin: bytes | BinaryIO = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Blocks. Raises `GitFailed`."""
    argv = ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", *arguments]
    whole_env = {**clean_environment(), **OWN_IDENTITY, **(env or {})}
    source: dict[str, Any] = {"input" if isinstance(stdin, bytes) else "stdin": stdin}
    done: subprocess.CompletedProcess[bytes] = subprocess.run(
        argv, cwd=top, env=whole_env, capture_output=True, **source
    )
    if done.returncode:
        raise GitFailed(one_line(done.stderr.decode(errors="replace"), _LONGEST_CAUSE))
    return done.stdout


def _if_object_id(text: str) -> str:
    return text if OBJECT_ID.fullmatch(text) else ""
