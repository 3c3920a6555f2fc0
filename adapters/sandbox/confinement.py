"""What a confined command may touch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

EMPTY_FILE = Path(__file__).with_name("empty")

_NONE: Mapping[Path, Path] = MappingProxyType({})


class Access(Enum):
    WRITABLE = auto()
    """A socket from outside answers only if it is itself named so."""
    READ_ONLY = auto()
    HIDDEN = auto()
    """It looks empty."""
    PRIVATE = auto()
    """A folder that starts empty, may be written, and is gone afterwards."""
    REPLACED = auto()
    """The rule's source takes its place, and may be written."""


class Rule(NamedTuple):
    path: Path
    access: Access
    source: Path | None = None
    """What is seen at the path, if not the path itself."""


@dataclass(frozen=True)
class Confinement:
    """What no rule covers is read-only.

    The rule of the deepest path decides, and of two for the same path the later. A rule follows links, and one for a
    missing path does nothing.
    """

    rules: tuple[Rule, ...] = ()
    network: bool = True
    may_nest: bool = False
    """Lets it start a sandbox of its own. A socket that appears later in a readable folder then stays reachable."""
    dies_with_parent: bool = False
    """All its processes are killed when it ends, or when bubblewrap or the process that started it does."""
    locked: tuple[Path, ...] = ()
    """Files on which it holds a shared lock for as long as it runs."""

    def adding(
        self,
        *,
        private: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        read_only: Iterable[Path] = (),
        hidden: Iterable[Path] = (),
        replaced: Mapping[Path, Path] = _NONE,
        shown: Mapping[Path, Path] = _NONE,
        locked: Iterable[Path] = (),
    ) -> Confinement:
        """`replaced` and `shown` have a source for each path. `shown` ones are read-only, and need not exist."""
        added = (
            *(Rule(path, Access.PRIVATE) for path in private),
            *(Rule(path, Access.WRITABLE) for path in writable),
            *(Rule(path, Access.READ_ONLY) for path in read_only),
            *(Rule(path, Access.HIDDEN) for path in hidden),
            *(Rule(path, Access.REPLACED, source) for path, source in replaced.items()),
            *(Rule(path, Access.READ_ONLY, source) for path, source in shown.items()),
        )
        return replace(self, rules=self.rules + added, locked=(*self.locked, *locked))
