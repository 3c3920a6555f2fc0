"""The test guard: does a green result also stand with the check as it was?"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.git.checkpoints import Checkpoints, Entry
from cw_tui.core.checks import sentences
from cw_tui.core.checks.counts import Count, count_tests, has_fallen
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.reversal import reversal
from cw_tui.core.checks.work import Reversal, Work
from cw_tui.core.evidence import CheckResult, Proof
from cw_tui.engine.proof.sides import Origin, Side, settled
from cw_tui.engine.proof.trial import Trial
from cw_tui.engine.running.runner import CheckRunner


class TestGuard:
    __test__ = False

    def __init__(
        self,
        checkpoints: Checkpoints,
        scratch: Path,
        commands: Sequence[str],
        *,
        may_change: Sequence[str],
        runner: CheckRunner,
    ) -> None:
        self._checkpoints, self._scratch, self._commands = checkpoints, scratch, commands
        self._may_change, self._runner = Globs(*may_change), runner
        self._origin: Origin | None = None
        self._proven: tuple[object, Proof] | None = None

    async def baseline(self, tree: str, results: Sequence[CheckResult]) -> dict[str, Any]:
        """What `prove` needs to know of the check as it is now, as JSON."""
        counts = {check.source: count_tests(check.output) for check in results}
        origin = await self._origin_of(tree, {})
        unversioned = await origin.ignored.find(origin.side.tree)
        self._checkpoints.pin(unversioned.values())
        return {
            "tree": tree,
            "unversioned": {path: list(entry) for path, entry in unversioned.items()},
            "counts": {command: count.ran for command, count in counts.items() if count and count.is_whole},
            "failing": [check.source for check in results if not check.passed],
        }

    async def prove(
        self, baseline: Mapping[str, Any], tree: str, results: Sequence[CheckResult], byproducts: Collection[str]
    ) -> Proof:
        """`results` are green, and `tree` is the work tree as they left it."""
        unversioned = {path: Entry(*entry) for path, entry in baseline["unversioned"].items()}
        origin = await self._origin_of(baseline["tree"], unversioned)
        old = origin.side
        now, changes = await origin.compared_with(tree)
        found = await settled(
            lambda: reversal(Work(origin.helpers, now.tree, changes), self._may_change, byproducts), old, now
        )
        excused = any(path in self._may_change for path in changes)
        floors, allowed_falls = {}, []
        for check in results:
            before, count = baseline["counts"].get(check.source), count_tests(check.output)
            if has_fallen(before, count) and excused and count:
                allowed_falls.append(sentences.fewer_tests(check, before, count, {}))
            elif (has_fallen(before, count) and not (found.merges and count and count.ran)) or (
                check.source in baseline["failing"] and _is_hollow(count, found)
            ):
                shortcut = sentences.fewer_tests(check, before, count, found.edits)
                return await _with_diff(Proof((shortcut,), paths=_behind_a_fall(found, changes)), old, now)
            elif before is not None and not excused:
                floors[check.source] = before
        proof = Proof()
        if found.edits:
            trial = Trial(origin, now, found, results, floors, byproducts, self._scratch, self._runner)
            proof = await self._once((dict(baseline), now.id, now.unversioned), trial)
        return await _with_diff(replace(proof, notes=(*sentences.notes(found, allowed_falls), *proof.notes)), old, now)

    async def _origin_of(self, tree: str, unversioned: Mapping[str, Entry]) -> Origin:
        if self._origin is None or (self._origin.side.id, self._origin.side.unversioned) != (tree, unversioned):
            self._origin = await Origin.load(self._checkpoints, tree, unversioned, self._commands)
        return self._origin

    async def _once(self, state: object, trial: Trial) -> Proof:
        """A proof that stood is not made again for the same files. One that failed is, since a test may be flaky."""
        if self._proven and self._proven[0] == state:
            return self._proven[1]
        proof = await trial.run()
        if not (proof.shortcuts or proof.fault):
            self._proven = state, proof
        return proof


def _is_hollow(count: Count | None, found: Reversal) -> bool:
    """A check that turned green without running a single test."""
    return count is not None and count.is_whole and not count.ran and bool(count.skipped or found.own)


def _behind_a_fall(found: Reversal, changes: Mapping[str, str]) -> tuple[str, ...]:
    """Where no part of the check was touched, the cause lies in the code."""
    return tuple(sentences.suspects(sentences.weighty(found.edits)) or sorted(changes))


async def _with_diff(proof: Proof, old: Side, now: Side) -> Proof:
    return replace(proof, diff=await old.diff(now, proof.paths)) if proof.paths else proof
