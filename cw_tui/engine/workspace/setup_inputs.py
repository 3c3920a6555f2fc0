"""The files whose change makes the setup command due."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cw_tui.core.checks.globs import Globs

_LOCK_FILES = (
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*{-,.}lock.{json,yaml,yml,toml,hcl}",
    "pylock{,.*}.toml",
    "npm-shrinkwrap.json",
    "go.{sum,work.sum}",
    "Package.resolved",
    "{requirements,constraints}*.txt",
    "**/requirements/*.txt",
)


def digest_of_inputs(top: Path, cwd: Path, globs: Sequence[str], files: Iterable[str]) -> str:
    """`files` are full paths. A glob may be from the top or from `cwd`."""
    inputs = Globs(*_LOCK_FILES, *globs)
    prefix = f"{top}{os.sep}"
    paths = {file.removeprefix(prefix) for file in files if file.startswith(prefix)}
    chosen = set(inputs.select(paths))
    if cwd != top:
        below = f"{cwd.relative_to(top)}{os.sep}"
        chosen |= {path for path in paths if path.startswith(below) and path.removeprefix(below) in inputs}
    digest = hashlib.sha256()
    for path in sorted(chosen):
        if os.path.isfile(top / path):
            with open(top / path, "rb") as file:
                digest.update(os.fsencode(f"{path}\0") + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
