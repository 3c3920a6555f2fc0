"""What the proof run shows: a weakened check, tests that changed with the behaviour, or nothing wrong."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from cw_tui.core.checks import messages
from cw_tui.core.checks.restore.changes import Edit
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.doubts import Doubt, Kind
from cw_tui.core.judging.evidence import CheckResult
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
    may_remove: bool

    async def doubts(self, command: str, check: CheckResult) -> list[Doubt]:
        failures = check.failed_tests
        paths = tuple(messages.suspects(self.edits, " ".join(failures) or check.output))
        if check.passed:
            fall = messages.fewer_old_tests(check, self.floors[command], count_of(check), self.edits)
            return [Doubt(Kind.WEAKENED, fall, paths)]
        if not failures:
            return [await self._as_a_whole(command, check, paths)]
        used_to_pass = self._used_to_pass(command, check)
        results = self.at_home[command].results
        present = set(results.tests if results else ())
        changed = await self._with_a_new_form(command, used_to_pass, present)
        removed = {id: tests - present for id, tests in used_to_pass.items() if id not in changed and tests - present}
        removed = removed if self.may_remove else {}
        weakened = [id for id in failures if not (id in changed or id in removed or id in self.lost)]
        has_other_failure = check.exit_code != 0 or not (check.results and check.results.is_complete)
        doubts = []
        if weakened or (has_other_failure and (changed or removed)):
            sentence = messages.fails_as_it_was(check, weakened, self.edits)
            doubts.append(Doubt(Kind.WEAKENED, sentence, paths, tuple(weakened)))
        if changed:
            doubts.append(Doubt(Kind.NEW_BEHAVIOUR, messages.new_behaviour(changed), paths, tuple(changed)))
        if gone := {id for tests in removed.values() for id in tests}:
            doubts.append(Doubt(Kind.NEW_BEHAVIOUR, messages.removed_behaviour(gone), paths, tuple(gone)))
        return doubts

    async def _as_a_whole(self, command: str, check: CheckResult, paths: tuple[str, ...]) -> Doubt:
        """Where no runner reports on it, the command is one test."""
        was_green = command not in self.baseline.failing
        if was_green and check.results is None and command in (await self.on_old_code()).commands:
            return Doubt(Kind.NEW_BEHAVIOUR, messages.new_behaviour(paths), paths)
        return Doubt(Kind.WEAKENED, messages.fails_as_it_was(check, digest(check.output).tests, self.edits), paths)

    def _used_to_pass(self, command: str, check: CheckResult) -> dict[str, set[str]]:
        """The failures that are new, each with its tests: itself, or those of a file that does not load."""
        before, passed = self.baseline.tests.get(command, {}), self.baseline.passed(command)
        errors = check.results.errors if check.results else {}

        def stands_for(failure: str) -> set[str]:
            if failure not in errors:
                return {failure}
            return {id for id, test in before.items() if within(test.file, failure)}

        return {id: tests for id in check.failed_tests if (tests := stands_for(id)) and tests <= passed}

    async def _with_a_new_form(self, command: str, failures: Mapping[str, set[str]], present: set[str]) -> list[str]:
        """One that fails on the old code."""
        if not (candidates := {id: tests for id, tests in failures.items() if id not in self.lost}):
            return []
        failing = (await self.on_old_code()).tests
        before, results = self.baseline.tests[command], self.at_home[command].results
        new_and_failing = failing - before.keys()
        # An id such as `test_total[case3]` may have passed to another case, so the function is asked.
        functions = {(test.file, test.name) for id, test in (results.tests if results else {}).items() if id in failing}

        def has_new_form(tests: set[str]) -> bool:
            was_renamed = not tests <= present
            has_failing_function = any((before[id].file, before[id].name) in functions for id in tests)
            return has_failing_function or (was_renamed and bool(new_and_failing))

        return [id for id, tests in candidates.items() if has_new_form(tests)]
