"""What a workspace is a copy of."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from adapters.git.repository import top_of


@dataclass(frozen=True)
class Original:
    folder: Path
    """Where the verify commands run. The paths below are relative to it."""
    commands: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """What the commands get there besides cw's own environment."""
    sources: Collection[str] = ()
    """Files that are copied in any case, besides those that git sees."""
    built: Collection[str] = ()
    """Files that the commands write, although git sees them."""
    scripts: Collection[str] = ()
    """Scripts of the check that the commands no longer lead to."""
    is_hidden: Callable[[str], bool] = lambda real_path: False
    """What a sandbox hides from the commands. A link or a mention must not get it copied for them."""

    @cached_property
    def top(self) -> Path:
        return top_of(self.folder)

    @property
    def has_distinct_path(self) -> bool:
        """Whether a mention of `top` surely means the project. In a test, `/app` may just as well be a route."""
        return len(self.top.parents) > 1

    @property
    def whole_env(self) -> dict[str, str]:
        return {**os.environ, **self.env}

    def absolute(self, paths: Collection[str]) -> set[str]:
        folder = str(self.folder)
        return {os.path.normpath(f"{folder}/{path}") for path in paths}
