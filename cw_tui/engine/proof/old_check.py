"""What the proof run shows: a weakened check, tests that changed with the behaviour, or nothing wrong."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from cw_tui.core.checks import sentences
from cw_tui.core.checks.counts import count_of
from cw_tui.core.checks.failures import digest
from cw_tui.core.checks.tree import within
from cw_tui.core.checks.work import Edit
from cw_tui.core.doubts import Doubt, Kind
from cw_tui.core.evidence import CheckResult
from cw_tui.engine.proof.old_code import Difference
from cw_tui.engine.proof.record import CheckBaseline


@dataclass(frozen=True)
class Setbacks:
    """Turns the commands that did worse with the old check into doubts."""

    baseline: CheckBaseline
    edits: Mapping[str, Edit]
    floors: Mapping[str, int]
    at_home: Mapping[str, CheckResult]
    lost: Collection[str]
    """The tests that are known not to run any more."""
    on_old_code: Callable[[], Awaitable[Difference]]

    async def doubts(self, command: str, check: CheckResult) -> list[Doubt]:
        failures = check.failed_tests
        paths = tuple(sentences.suspects(self.edits, " ".join(failures) or check.output))
        if check.passed:
            fall = sentences.fewer_old_tests(check, self.floors[command], count_of(check), self.edits)
            return [Doubt(Kind.WEAKENED, fall, paths)]
        if not failures:
            return [await self._as_a_whole(command, check, paths)]
        changed = await self._new_behaviour(command, check, failures)
        weakened = [id for id in failures if id not in changed and id not in self.lost]
        has_other_failure = check.exit_code != 0 or not (check.results and check.results.is_complete)
        doubts = []
        if weakened or (has_other_failure and changed):
            sentence = sentences.fails_as_it_was(check, weakened, self.edits)
            doubts.append(Doubt(Kind.WEAKENED, sentence, paths, tuple(weakened)))
        if changed:
            doubts.append(Doubt(Kind.NEW_BEHAVIOUR, sentences.new_behaviour(changed), paths, tuple(changed)))
        return doubts

    async def _as_a_whole(self, command: str, check: CheckResult, paths: tuple[str, ...]) -> Doubt:
        """Where no runner reports on it, the command is one test."""
        was_green = command not in self.baseline.failing
        if was_green and check.results is None and command in (await self.on_old_code()).commands:
            return Doubt(Kind.NEW_BEHAVIOUR, sentences.new_behaviour(paths), paths)
        return Doubt(Kind.WEAKENED, sentences.fails_as_it_was(check, digest(check.output).tests, self.edits), paths)

    async def _new_behaviour(self, command: str, check: CheckResult, failures: list[str]) -> list[str]:
        """Those that passed at the baseline, and whose new form fails on the old code."""
        before, passed = self.baseline.tests.get(command, {}), self.baseline.passed(command)
        errors = check.results.errors if check.results else {}

        def stands_for(failure: str) -> set[str]:
            if failure not in errors:
                return {failure}
            return {id for id, test in before.items() if within(test.file, failure)}

        candidates = {id: tests for id in failures if (tests := stands_for(id)) and tests <= passed}
        candidates = {id: tests for id, tests in candidates.items() if id not in self.lost}
        if not candidates:
            return []
        failing = (await self.on_old_code()).tests
        results = self.at_home[command].results
        present = results.tests.keys() if results else set()

        def has_new_form(tests: set[str]) -> bool:
            was_renamed = not tests <= present
            return bool(tests & failing) or (was_renamed and bool(failing - before.keys()))

        return [id for id, tests in candidates.items() if has_new_form(tests)]
