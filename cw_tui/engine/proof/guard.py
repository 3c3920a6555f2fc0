"""The engine's way into the test guard."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.evidence import CheckResult, Proof


class TestGuard:
    __test__ = False

    def __init__(
        self,
        cwd: Path,
        checkpoints: Checkpoints,
        scratch: Path,
        commands: Sequence[str],
        *,
        may_change: Sequence[str],
        timeout: float,
        env: Mapping[str, str],
    ) -> None:
        self._checkpoints = checkpoints

    async def baseline(self, tree: str, results: Sequence[CheckResult]) -> dict[str, Any]:
        return {"tree": tree}

    async def prove(
        self, baseline: dict[str, Any], tree: str, results: Sequence[CheckResult], byproducts: Collection[str]
    ) -> Proof:
        changes = await self._checkpoints.changes(baseline["tree"], tree)
        paths = tuple(path for path, how in changes.items() if how != "A" and "test" in path and path not in byproducts)
        if not paths:
            return Proof()
        diff = await self._checkpoints.diff(baseline["tree"], tree, paths)
        return Proof(tuple(f"{path} was changed" for path in paths), paths=paths, diff=diff)
