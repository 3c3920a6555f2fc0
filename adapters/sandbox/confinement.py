"""What a confined command may touch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple


class Access(Enum):
    WRITABLE = auto()
    """A socket from outside answers only if it is itself named so."""
    READ_ONLY = auto()
    HIDDEN = auto()
    """It looks empty."""
    PRIVATE = auto()
    """A folder that starts empty, may be written, and is gone afterwards."""


class Rule(NamedTuple):
    path: Path
    access: Access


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

    def adding(
        self,
        *,
        private: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        read_only: Iterable[Path] = (),
        hidden: Iterable[Path] = (),
    ) -> Confinement:
        added = (
            *(Rule(path, Access.PRIVATE) for path in private),
            *(Rule(path, Access.WRITABLE) for path in writable),
            *(Rule(path, Access.READ_ONLY) for path in read_only),
            *(Rule(path, Access.HIDDEN) for path in hidden),
        )
        return replace(self, rules=self.rules + added)
