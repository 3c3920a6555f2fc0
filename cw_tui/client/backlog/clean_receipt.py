"""What `cw clean` has removed and kept."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from cw_tui.core.units import counted

_SHOWN = 20


@dataclass
class Receipt:
    force: bool
    removed: Counter[str] = field(default_factory=Counter)
    """By the noun."""
    branches: list[str] = field(default_factory=list)
    """Merged, and removed."""
    unmerged: list[str] = field(default_factory=list)
    """Removed with `force`, and else kept."""
    kept: list[str] = field(default_factory=list)
    """Even with `force`."""

    def gives_up(self, unmerged_work: str) -> bool:
        """Notes it, and says whether it is to be removed."""
        self.unmerged.append(unmerged_work)
        return self.force

    def lines(self) -> list[str]:
        removed = [counted(number, noun) for noun, number in self.removed.items()]
        removed += [f"the merged branch {name}" for name in self.branches]
        lines = [f"Removed {', '.join(removed)}."] if removed else []
        heading = "Removed unmerged work:" if self.force else "Kept unmerged work, which `cw clean --force` removes:"
        lines += _section(heading, self.unmerged)
        lines += _section("Kept:", self.kept)
        return lines or ["There is nothing to remove."]


def _section(heading: str, items: list[str]) -> list[str]:
    more = [f"- and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return [heading, *(f"- {item}" for item in items[:_SHOWN]), *more] if items else []
