"""The proof run: the verify commands in a scratch copy, with the check put back."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from adapters.git.files import EXECUTABLE, PLAIN, File
from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.steps import may_want_more, prefixed
from cw_tui.core.checks.ecosystems import language_of
from cw_tui.core.checks.restore.changes import Edit, Reversal
from cw_tui.core.checks.results.counts import count_of, has_fallen
from cw_tui.core.checks.results.failures import lacks_fixtures, lacks_tests
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.copy import Copy
from cw_tui.engine.verify.flaky import steadied

# With -E, the copy's import path reaches the step but not this program.
_LENIENT = shlex.join([sys.executable, "-BEPm", "cw_tui.engine.proof.lenient"])


@dataclass(frozen=True)
class Attempt:
    """One pass over the commands. Each mapping is by the verify command, of which a check may be a part."""

    runs: Mapping[str, CheckResult] = field(default_factory=dict)
    setbacks: Mapping[str, CheckResult] = field(default_factory=dict)
    """The runs that failed, or ran too few tests."""
    wants_more: bool = False
    """They only failed for lack of tests."""
    is_cut_short: bool = False
    """Steps after the one that wants more may not have run."""
    kept: Collection[str] = ()
    """The agent's changes to the check that were not put back."""


@dataclass(frozen=True)
class Trial:
    comparison: Comparison
    found: Reversal
    floors: Mapping[str, int]
    """How many tests each command has to run at least."""
    may_be_flaky: Collection[str]

    async def run(self) -> Attempt:
        """Raises OSError if no copy can be made."""
        found = self.found
        attempt = await self._attempt(set())
        lacks_a_fixture = any(lacks_fixtures(check.output) for check in attempt.setbacks.values())
        needed = found.needed | (found.fixtures if lacks_a_fixture else set())
        if attempt.setbacks and needed:
            attempt = await self._attempt(needed)
        if not attempt.wants_more:
            return attempt
        more = found.more_tests
        if attempt.is_cut_short:  # an old test that has not had its turn cannot give way to the agent's version
            more = {path for path in more if language_of(path) and found.edits[path] == Edit("A", True)}
        if more <= set(attempt.kept):
            return attempt
        trial = self if attempt.is_cut_short else replace(self, floors={})
        return replace(await trial._attempt({*attempt.kept, *more}), runs=attempt.runs)

    def edits(self, kept: Collection[str]) -> dict[str, Edit]:
        return self.found.unsilenced | {path: edit for path, edit in self.found.edits.items() if path not in kept}

    async def fault_of_the_copy(self, setbacks: Mapping[str, CheckResult]) -> str:
        """Before the agent is blamed, its own tree has to do as well in a copy as it did at home."""
        waiting = set(setbacks)
        async with self.comparison.copy() as copy:
            for at_home in self.comparison.checks:  # an earlier command may build what a later one needs
                control = await steadied(partial(copy.check, at_home.source), self.comparison.passing)
                if not control.passed:
                    return _with_gaps(messages.fails_in_any_copy(control), copy)
                ran_fewer = at_home.source in setbacks and setbacks[at_home.source].passed
                if ran_fewer and (count := count_of(at_home)) and has_fallen(count.ran, count_of(control)):
                    return _with_gaps(messages.runs_fewer_in_any_copy(control), copy)
                waiting.discard(at_home.source)
                if not waiting:
                    break
        return ""

    async def _attempt(self, kept: Collection[str]) -> Attempt:
        if not (edits := self.edits(kept)):
            return Attempt(kept=kept)
        has_silenced_tests = any(edit.is_test and edit.silencer for edit in edits.values())
        attempt = await self._in_a_copy(edits, linters_apart=has_silenced_tests)
        lints_inside = self.comparison.origin.layout.survey.lints_inside
        may_be_lint = any(command in lints_inside and check.exit_code for command, check in attempt.setbacks.items())
        has_old_tests_back = any(edit.is_test and edit.change != "A" for edit in edits.values())
        if may_be_lint and has_old_tests_back and not has_silenced_tests:
            attempt = await self._in_a_copy(edits, linters_apart=True)
        return replace(attempt, kept=kept)

    async def _in_a_copy(self, edits: Mapping[str, Edit], *, linters_apart: bool) -> Attempt:
        """With `linters_apart`, a command that lints and tests runs whole on new tests, then unlinted on old ones."""
        survey = self.comparison.origin.layout.survey
        settings = self.found.unsilenced | {path: edit for path, edit in edits.items() if not edit.is_test}
        async with self.comparison.copy() as copy:
            # Linters get the old settings but the new tests: tidying a test is often what they ask for.
            copy.workspace.put(await self._files(settings))
            for command in self._commands if settings else ():
                part = command if linters_apart and command in survey.lints_inside else survey.linting[command]
                if part and not (check := await copy.check(part)).passed:
                    return Attempt(setbacks={command: check})
            copy.workspace.put(await self._files({path: edit for path, edit in edits.items() if edit.is_test}))
            if linters_apart:
                copy.pass_over_linters()
            data = {path: edit for path, edit in edits.items() if edit.is_test and not language_of(path)}
            return await self._tested(copy, await self._files(data))

    async def _tested(self, copy: Copy, old_data: Mapping[str, File | None]) -> Attempt:
        async def with_old_data() -> bool:
            """A test that failed may have rewritten what it expects."""
            copy.workspace.put(old_data)
            return True

        runs, failed, wanting = dict[str, CheckResult](), {}, {}
        is_cut_short = False
        for command in self._commands:
            if not (part := self.comparison.origin.layout.survey.testing[command]):
                continue
            check = await steadied(partial(copy.check, part, keep_going=True), self.may_be_flaky, with_old_data)
            if _lacks_tests(check):
                # The new tests may be let in for this, so every other step and command must first pass the old ones.
                wanting[command] = check
                copy.rewrite_steps(_LENIENT, may_want_more)
                rest = await copy.check(prefixed(_LENIENT, may_want_more, "", part), keep_going=True)
                check = replace(rest, command=check.command, source=part)
                if _lacks_tests(check):
                    is_cut_short = True
                    continue
            runs[command] = check
            if not check.passed or has_fallen(self.floors.get(command), count_of(check)):
                failed[command] = check
        return Attempt(runs, failed or wanting, wants_more=bool(wanting and not failed), is_cut_short=is_cut_short)

    @property
    def _commands(self) -> list[str]:
        return [check.source for check in self.comparison.checks]

    async def _files(self, edits: Mapping[str, Edit]) -> dict[str, File | None]:
        old = await self.comparison.old.read(path for path, edit in edits.items() if edit.text is None)
        files: dict[str, File | None] = {path: old.get(path) for path in edits}
        for path, edit in edits.items():
            if edit.text is not None:
                mode = EXECUTABLE if edit.text.startswith("#!") else PLAIN
                files[path] = File(mode, edit.text.encode(errors="surrogateescape"))
        return files


def _lacks_tests(check: CheckResult) -> bool:
    has_failing_tests = check.results is not None and not check.results.is_green
    return not check.passed and not has_failing_tests and lacks_tests(check.output)


def _with_gaps(fault: str, copy: Copy) -> str:
    return ". ".join([fault, *(gap.removesuffix(".") for gap in copy.workspace.gaps)])
