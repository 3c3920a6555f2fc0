"""Where each original path lies in a workspace."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

# How far above the project a relative path still leads to the same thing in the copy.
LEVELS_ABOVE = 2


@dataclass(frozen=True)
class CopyPaths:
    top: Path
    copy_of_top: Path
    root: Path
    """What is copied from outside the project lies in this folder."""

    def is_in_workspace(self, path: Path) -> bool:
        return path.is_relative_to(self.root) or path.is_relative_to(self.copy_of_top)

    def copy_of(self, path: Path) -> Path:
        if path.is_relative_to(self.top):
            return self.copy_of_top / path.relative_to(self.top)
        return self._copy_beside_project(path) or self.root.joinpath(".elsewhere", *path.parts[1:])

    def _copy_beside_project(self, path: Path) -> Path | None:
        """The place that keeps a relative path such as `../site` working, if there is one."""
        for parent, copy_of_parent in zip(self.top.parents[:LEVELS_ABOVE], self.copy_of_top.parents, strict=False):
            if not path.is_relative_to(parent):
                continue
            relative = path.relative_to(parent)
            # The folders above the copy keep their first names, so after a rename a neighbour may have the same one.
            if relative.parts and self.copy_of_top.is_relative_to(copy_of_parent / relative.parts[0]):
                return None
            copy = copy_of_parent / relative
            return copy if copy.is_relative_to(self.root) else None
        return None
