"""Reading the plan against its contract."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.contract import Contract, Drift, as_agreed, drift
from cw_tui.core.plan.plan import Plan

# An editor that saves in place leaves the plan short for a moment.
SAVE_SECONDS = 1.0
_MOST_READS = 4


class PlanReading(NamedTuple):
    text: str
    plan: Plan
    drift: Drift


async def read_against(
    contract: Contract, path: Path, read: Callable[[Path], tuple[str, Plan]], mask: Mask, *, with_commands: bool
) -> PlanReading:
    for reads_left in reversed(range(_MOST_READS)):
        try:
            text, plan = read(path)
            reading = PlanReading(
                text, as_agreed(contract, plan), drift(contract, plan, mask, with_commands=with_commands)
            )
        except Problem as problem:
            cause = str(problem).rpartition(". ")[0] if path.exists() else f"The plan {path.name} was deleted"
            reading = PlanReading("", Plan(), Drift((cause,)))
        if not (reading.drift.weakened and reads_left) or (age := _age(path)) >= SAVE_SECONDS:
            break
        await asyncio.sleep(SAVE_SECONDS - age)
    return reading


def _age(path: Path) -> float:
    """Of a missing file, since its folder last changed."""
    existing = next(each for each in (path, *path.parents) if each.exists())
    return abs(time.time() - existing.stat().st_mtime)
