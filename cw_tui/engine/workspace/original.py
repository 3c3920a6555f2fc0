"""What a workspace is a copy of, and where each path of it lies in the copy."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from adapters.git.repository import top_of

# How far above the project a relative path still leads to the same thing in the copy.
LEVELS_ABOVE = 2


@dataclass(frozen=True)
class Original:
    folder: Path
    """Where the verify commands run. The paths below are relative to it."""
    commands: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """What the commands get there besides cw's own environment."""
    sources: Collection[str] = ()
    """Files that come along in any case, besides those that git sees."""
    built: Collection[str] = ()
    """Files that the commands write, although git sees them."""
    scripts: Collection[str] = ()
    """Scripts of the check that the commands no longer lead to."""

    @cached_property
    def top(self) -> Path:
        return top_of(self.folder)

    @property
    def has_distinct_path(self) -> bool:
        """In a test, a short one such as `/app` may just as well be a route."""
        return len(self.top.parents) > 1

    @property
    def whole_env(self) -> dict[str, str]:
        return {**os.environ, **self.env}

    def absolute(self, paths: Collection[str]) -> set[str]:
        folder = str(self.folder)
        return {os.path.normpath(f"{folder}/{path}") for path in paths}


@dataclass(frozen=True)
class Places:
    top: Path
    copy_of_top: Path
    root: Path
    """What is copied from outside the project lies in this folder."""

    def holds(self, copy: Path) -> bool:
        return copy.is_relative_to(self.root) or copy.is_relative_to(self.copy_of_top)

    def copy_of(self, path: Path) -> Path:
        if path.is_relative_to(self.top):
            return self.copy_of_top / path.relative_to(self.top)
        # Above the copy, the folders have the names that the project's had when it was first made.
        for above, copy_above in zip(self.top.parents[:LEVELS_ABOVE], self.copy_of_top.parents, strict=False):
            if path.is_relative_to(above):
                copy = copy_above / path.relative_to(above)
                is_taken = path != above and self._is_on_the_way(copy_above / path.relative_to(above).parts[0])
                if copy.is_relative_to(self.root) and not is_taken:
                    return copy
                break
        return self.root.joinpath(".elsewhere", *path.parts[1:])

    def _is_on_the_way(self, copy: Path) -> bool:
        return self.copy_of_top.is_relative_to(copy)
