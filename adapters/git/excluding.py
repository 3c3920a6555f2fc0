"""Keeping one of cw's files out of `git add -A`, without touching a file that is committed."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from adapters.git.plumbing import clean_environment

# The exit code of `git check-ignore`. Outside a repository it is another.
_NOT_IGNORED = 1


def exclude(file: Path) -> bool:
    """Lists it in `.git/info/exclude` if need be. False if git would still stage it, as it does a tracked file."""
    if not _would_be_staged(file):
        return True
    output = _git(file.parent, "rev-parse", "--git-path", "info/exclude", "--show-prefix").stdout
    rule_file, _, prefix = os.fsdecode(output).removesuffix("\n").partition("\n")
    escaped = re.sub(r"([\\*?\[ ])", r"\\\1", prefix + file.name)
    _add_rule(file.parent / rule_file, os.fsencode(f"/{escaped}"))
    return not _would_be_staged(file)


def _add_rule(rule_file: Path, rule: bytes) -> None:
    rules = rule_file.read_bytes() if rule_file.exists() else b""
    if rule in rules.splitlines():
        return
    rule_file.parent.mkdir(exist_ok=True)
    with rule_file.open("ab") as opened:
        if rules and not rules.endswith(b"\n"):
            opened.write(b"\n")
        opened.write(rule + b"\n")


def _would_be_staged(file: Path) -> bool:
    return _git(file.parent, "check-ignore", "--quiet", "--", f"./{file.name}").returncode == _NOT_IGNORED


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    argv = ["git", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(argv, cwd=folder, env=clean_environment(), capture_output=True, stdin=subprocess.DEVNULL)
