"""Reading the plan against its contract."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.contract import Contract, Drift, as_agreed, drift
from cw_tui.core.plan.plan import Plan
from cw_tui.engine.round.plan_source import PlanSource

# An editor that saves in place leaves the plan short for a moment.
SAVE_SECONDS = 1.0
_MOST_REREADS = 3


class PlanReading(NamedTuple):
    text: str
    plan: Plan
    drift: Drift


class PlanReader:
    def __init__(self, source: PlanSource, mask: Mask, *, with_commands: bool) -> None:
        self.source = source
        self._mask = mask
        self._with_commands = with_commands

    async def read_against(self, contract: Contract) -> PlanReading:
        reading = self._read(contract)
        for _ in range(_MOST_REREADS):
            seconds_left = SAVE_SECONDS - _age(self.source.path) if reading.drift.weakened else 0
            if seconds_left <= 0:
                break
            await asyncio.sleep(seconds_left)
            reading = self._read(contract)
        return reading

    def _read(self, contract: Contract) -> PlanReading:
        try:
            text, plan = self.source.read()
        except Problem as problem:
            return PlanReading("", Plan(), Drift((self._cause_of(problem),)))
        changes = drift(contract, plan, self._mask, with_commands=self._with_commands)
        return PlanReading(text, as_agreed(contract, plan), changes)

    def _cause_of(self, problem: Problem) -> str:
        if not self.source.path.exists():
            return f"The plan {self.source.path.name} was deleted"
        without_advice, _, _ = str(problem).rpartition(". ")
        return without_advice


def _age(path: Path) -> float:
    """Of a missing file, since its folder last changed."""
    existing = next(candidate for candidate in (path, *path.parents) if candidate.exists())
    return abs(time.time() - existing.stat().st_mtime)
