"""The part of the disk that commands work in."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Area:
    root: Path
    """The agent's folder, or a workspace with what it holds from beside the project."""
    sources: tuple[Path, ...] = ()
    """The checkouts that it is a copy of. Its git reads their objects."""
    relocations: tuple[Callable[[str], str], ...] = ()
    """For each of those, what turns a path there into that of its copy."""

    def with_copies(self, paths: Iterable[Path]) -> list[Path]:
        found = list(paths)
        for relocation in self.relocations:
            found += [Path(relocation(str(path))) for path in found]
        return list(dict.fromkeys(found))
