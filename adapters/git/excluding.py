"""Keeping one of cw's files out of `git add -A`, without touching a file that is committed."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from adapters.git.plumbing import environment

# The exit code of `git check-ignore`. Outside a repository it is another.
_NOT_IGNORED = 1


def exclude(file: Path) -> bool:
    """Lists it in `.git/info/exclude` if need be. False if git would still stage it, as it does a tracked file."""
    if not _would_be_staged(file):
        return True
    places = _git(file.parent, "rev-parse", "--git-path", "info/exclude", "--show-prefix").stdout
    rules_name, _, prefix = os.fsdecode(places).removesuffix("\n").partition("\n")
    rule = os.fsencode("/" + re.sub(r"([\\*?\[ ])", r"\\\1", prefix + file.name))
    rules = file.parent / rules_name
    present = rules.read_bytes() if rules.exists() else b""
    if rule not in present.splitlines():
        rules.parent.mkdir(exist_ok=True)
        with rules.open("ab") as opened:
            opened.write(b"\n" if present and not present.endswith(b"\n") else b"")
            opened.write(rule + b"\n")
    return not _would_be_staged(file)


def _would_be_staged(file: Path) -> bool:
    return _git(file.parent, "check-ignore", "--quiet", "--", f"./{file.name}").returncode == _NOT_IGNORED


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    argv = ["git", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(argv, cwd=folder, env=environment(), capture_output=True, stdin=subprocess.DEVNULL)
