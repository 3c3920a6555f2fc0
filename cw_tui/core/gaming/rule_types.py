"""What every rule is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cw_tui.core.gaming.code import Code
from cw_tui.core.gaming.examples import Example


@dataclass(frozen=True)
class Tests:
    """The tests that turned green."""

    examples: list[Example]
    paths: list[str]
    text: str
    """All of their files, with the tests that were green before."""
    literals: frozenset[str]
    """Every value in `text`."""


@dataclass(frozen=True)
class Product:
    """One file of product code."""

    path: str
    root: Code
    before: Code
    """The file before the change."""


@dataclass(frozen=True)
class RuleMatch:
    code: Code
    why: str
    essence: object
    """Stays the same when the code is moved, reformatted or renamed."""


Rule = Callable[[Code, Product, Tests], Iterator[RuleMatch]]
