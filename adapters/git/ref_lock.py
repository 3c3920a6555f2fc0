"""Moving the checked-out branch by compare-and-swap, with time for other work between the compare and the swap."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from adapters.git.plumbing import GitFailed, clean_environment
from adapters.process.commands import DETACHED
from adapters.text import one_line

_LONGEST_CAUSE = 400


@contextlib.contextmanager
def moving_head(top: Path, old: str, new: str, reason: str) -> Iterator[None]:
    """Inside, HEAD is at `old` and nobody can commit or switch. It moves unless the block raises.

    Raises `GitFailed`. If cw is killed, git sees the end of its input and frees the locks.
    """
    with subprocess.Popen(
        ["git", "-c", f"core.hooksPath={os.devnull}", "update-ref", "-m", reason, "--stdin"],
        cwd=top,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        **DETACHED,
    ) as transaction:
        _step(transaction, "start")
        _step(transaction, "prepare", f"update HEAD {new} {old}\nupdate ORIG_HEAD {old}\n")
        yield
        _step(transaction, "commit")


def _step(transaction: subprocess.Popen[bytes], command: str, updates: str = "") -> None:
    assert transaction.stdin
    assert transaction.stdout
    transaction.stdin.write(f"{updates}{command}\n".encode())
    if transaction.stdout.readline().decode().strip() != f"{command}: ok":
        _, errors = transaction.communicate()
        raise GitFailed(one_line(errors.decode(errors="replace"), _LONGEST_CAUSE))
