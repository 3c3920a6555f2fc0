"""Python takes a file of the same size, written in the same second, for the one that it has compiled."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from pathlib import Path

from adapters.git.files import find_obstacle


def remove_bytecode(top: Path, paths: Iterable[str]) -> None:
    for path in paths:
        if path.endswith(".py") and not find_obstacle(top, path):
            source = top / path
            for compiled in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
                compiled.unlink(missing_ok=True)
