"""Where a round gets its plan from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cw_tui.config.plan_file import read_plan
from cw_tui.core.plan.plan import Plan, parse_plan


class PlanSource(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def is_from_sentence(self) -> bool:
        """cw wrote it from the owner's one sentence."""

    def read(self) -> tuple[str, Plan]:
        """Raises `Problem`."""


@dataclass(frozen=True)
class FixedPlan:
    """A plan that nobody follows: the file at `path`, or a text that stands in for it."""

    path: Path
    text: str | None = None
    is_from_sentence: bool = False

    def read(self) -> tuple[str, Plan]:
        if self.text is None:
            return read_plan(self.path)
        return self.text, parse_plan(self.text)
