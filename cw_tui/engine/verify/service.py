"""The one service of a run through which its verify commands go."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.verify.runner import CheckRunner

# For each command in each environment. A result can hold thousands of tests.
KEPT_TREES = 2


class VerifyService:
    """It limits how many verify runs go at once, and remembers passes by tree, command and environment.

    The folder is part of the environment, since no tree shows an ignored file. For the same reason done never rests on
    a remembered pass.
    """

    def __init__(self, most_at_once: int) -> None:
        self._slots = asyncio.Semaphore(most_at_once)
        self._passes: dict[Hashable, dict[str, CheckResult]] = {}

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._slots:
            yield

    def recall(self, environment: Hashable, command: str, tree: str) -> CheckResult | None:
        check = self._passes.get((environment, command), {}).get(tree)
        return replace(check, cached=True) if check else None

    def remember(self, environment: Hashable, tree: str, check: CheckResult) -> None:
        """A failure clears the command's passes: its cause may lie outside the tree."""
        passes = self._passes.setdefault((environment, check.source), {})
        if not check.passed:
            passes.clear()
            return
        passes.pop(tree, None)
        passes[tree] = check
        if len(passes) > KEPT_TREES:
            oldest = next(iter(passes))
            del passes[oldest]


def environment_of(runner: CheckRunner, folder: Path) -> Hashable:
    variables = frozenset(runner.env.items())
    return folder, variables, runner.timeout, tuple(runner.known_failures), tuple(runner.junit)
