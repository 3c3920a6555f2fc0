"""The proof run: the verify commands in a scratch copy, with the check put back."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from adapters.git.files import EXECUTABLE, PLAIN, File
from cw_tui.core.checks import sentences
from cw_tui.core.checks.counts import Count, count_tests, has_fallen
from cw_tui.core.checks.ecosystems import NODE, language_of
from cw_tui.core.checks.failures import digest, lacks_fixtures, lacks_tests
from cw_tui.core.checks.steps import is_linter, may_want_more, prefixed
from cw_tui.core.checks.work import Edit, Reversal
from cw_tui.core.evidence import CheckResult, Proof
from cw_tui.engine.proof.copy import Copy, fresh_copy
from cw_tui.engine.proof.sides import Origin, Side
from cw_tui.engine.running.runner import CheckRunner
from cw_tui.engine.workspace.original import Original

# With -E, the copy's import path reaches the step but not this program.
_LENIENT = shlex.join([sys.executable, "-BEPm", "cw_tui.engine.proof.lenient"])


@dataclass(frozen=True)
class _Setback:
    """A command that failed in a copy, or ran too few tests there."""

    check: CheckResult
    command: str
    """The verify command that `check` is a part of."""
    wants_more: bool = False
    """It failed for lack of tests, and no command had a failing one."""
    is_cut_short: bool = False
    """Steps after the one that wants more may not have run."""


@dataclass(frozen=True)
class Trial:
    origin: Origin
    now: Side
    found: Reversal
    results: Sequence[CheckResult]
    """The green run in the agent's own tree."""
    floors: Mapping[str, int]
    """How many tests each command has to run at least."""
    byproducts: Collection[str]
    scratch: Path
    runner: CheckRunner

    async def run(self) -> Proof:
        edits, entries = self.found.edits, self.origin.side.entries
        if lost := [path for path in edits if path in entries and not entries[path].stored]:
            return Proof(fault=sentences.cannot_put_back(lost), paths=tuple(lost))
        try:
            return await self._judged()
        except OSError as error:
            return Proof(fault=f"cw could not make a scratch copy ({error})", paths=tuple(sentences.suspects(edits)))

    async def _judged(self) -> Proof:
        found, kept = self.found, set[str]()
        setback, fullest = await self._attempt(kept)
        fixtures = found.fixtures if setback and lacks_fixtures(setback.check.output) else set()
        if setback and found.needed | fixtures:
            kept = found.needed | fixtures
            setback, fullest = await self._attempt(kept)
        if setback and setback.wants_more:
            more = found.more_tests
            if setback.is_cut_short:  # an old test that has not had its turn cannot give way to the agent's version
                more = {path for path in more if language_of(path) and found.edits[path] == Edit("A", True)}
            if more - kept:
                kept, counted = kept | more, self if setback.is_cut_short else replace(self, floors={})
                setback, _ = await counted._attempt(kept)
        if setback:
            return await self._explained(setback, self._edits(kept))
        notes = [sentences.needed(kept)] if kept else []
        for check in self.results:
            # The baseline's count is too low where its tests could not even be loaded.
            old, count = fullest.get(check.source), count_tests(check.output)
            if not has_fallen(before := old.ran if old else self.floors.get(check.source), count):
                continue
            if not (found.merges and old and count and count.ran and count.skipped <= old.skipped):
                shortcut = sentences.fewer_tests(check, before, count, found.edits)
                return Proof((shortcut,), paths=tuple(sentences.suspects(found.edits)))
            notes.append(sentences.merged(check, old.ran, count))
        return Proof(notes=tuple(notes))

    def _edits(self, kept: Collection[str]) -> dict[str, Edit]:
        return self.found.unsilenced | {path: edit for path, edit in self.found.edits.items() if path not in kept}

    async def _attempt(self, kept: Collection[str]) -> tuple[_Setback | None, dict[str, Count]]:
        """The first setback with all but these files put back, and how many tests each command ran."""
        if not (edits := self._edits(kept)):
            return None, {}
        has_silenced_tests = any(edit.is_test and edit.silencer for edit in edits.values())
        setback, counts = await self._in_a_copy(edits, linters_apart=has_silenced_tests)
        if (
            setback
            and setback.command in self.origin.layout.survey.lints_inside
            and not (has_silenced_tests or digest(setback.check.output).tests)
            and any(edit.is_test and edit.change != "A" for edit in edits.values())
        ):
            return await self._in_a_copy(edits, linters_apart=True)
        return setback, counts

    async def _in_a_copy(
        self, edits: Mapping[str, Edit], *, linters_apart: bool
    ) -> tuple[_Setback | None, dict[str, Count]]:
        """With `linters_apart`, a command that lints and tests runs whole on new tests, then unlinted on old ones."""
        survey = self.origin.layout.survey
        settings = self.found.unsilenced | {path: edit for path, edit in edits.items() if not edit.is_test}
        async with fresh_copy(self._original, self.runner, self.scratch) as copy:
            # Linters get the old settings but the new tests: tidying a test is often what they ask for.
            copy.workspace.put(await self._files(settings))
            for command, part in survey.linting.items():
                part = command if linters_apart and command in survey.lints_inside else part
                if part and settings and not (check := await copy.check(part)).passed:
                    return _Setback(check, command), {}
            copy.workspace.put(await self._files({path: edit for path, edit in edits.items() if edit.is_test}))
            for path in self._task_files if linters_apart else ():
                copy.rewrite(path, partial(prefixed, "true", is_linter, path))
            return await self._tested(copy)

    async def _tested(self, copy: Copy) -> tuple[_Setback | None, dict[str, Count]]:
        wanting, counts = list[_Setback](), {}
        for command, part in self.origin.layout.survey.testing.items():
            if not part:
                continue
            check, is_cut_short = await copy.check(part), False
            if not check.passed and lacks_tests(check.output):
                # The new tests may be let in for this, so every other step and command must first pass the old ones.
                for path in self._task_files:
                    copy.rewrite(path, partial(prefixed, _LENIENT, may_want_more, path))
                rest = await copy.check(prefixed(_LENIENT, may_want_more, "", part))
                is_cut_short = not rest.passed and lacks_tests(rest.output)
                wanting.append(_Setback(check, command, True, is_cut_short))
                check = replace(rest, command=check.command, source=part)
            count = count_tests(check.output)
            if not is_cut_short and (not check.passed or has_fallen(self.floors.get(command), count)):
                return _Setback(check, command), {}
            if count and count.is_whole:
                counts[command] = count
        return max(wanting, key=lambda setback: setback.is_cut_short, default=None), counts

    async def _explained(self, setback: _Setback, edits: Mapping[str, Edit]) -> Proof:
        """Before the agent is blamed, its own tree has to do as well in a copy as it did at home."""
        check, paths = setback.check, tuple(sentences.suspects(edits, setback.check.output))
        async with fresh_copy(self._original, self.runner, self.scratch) as copy:
            for earlier in self.results:  # an earlier command may build what this one needs
                control = await copy.check(earlier.source)
                if not control.passed:
                    return Proof(fault=_with_gaps(sentences.fails_in_any_copy(control), copy), paths=paths)
                if earlier.source == setback.command:
                    break
        if not check.passed:
            return Proof((sentences.fails_as_it_was(check, edits),), paths=paths)
        at_home = count_tests(earlier.output)
        if has_fallen(at_home.ran if at_home else None, count_tests(control.output)):
            return Proof(fault=_with_gaps(sentences.runs_fewer_in_any_copy(control), copy), paths=paths)
        fall = sentences.fewer_old_tests(check, self.floors[setback.command], count_tests(check.output), edits)
        return Proof((fall,), paths=paths)

    async def _files(self, edits: Mapping[str, Edit]) -> dict[str, File | None]:
        old = await self.origin.side.read(path for path, edit in edits.items() if edit.text is None)
        files: dict[str, File | None] = {path: old.get(path) for path in edits}
        for path, edit in edits.items():
            if edit.text is not None:
                mode = EXECUTABLE if edit.text.startswith("#!") else PLAIN
                files[path] = File(mode, edit.text.encode(errors="surrogateescape"))
        return files

    @property
    def _task_files(self) -> set[str]:
        survey, old = self.origin.layout.survey, self.origin.side.tree
        shells = (path for path in survey.scripts if path.endswith(".sh") or old.text(path).startswith("#!"))
        return {*shells, *(path for path, _ in survey.make_goals), *filter(NODE.projects.__contains__, old)}

    @property
    def _original(self) -> Original:
        return Original(
            self.now.checkpoints.root,
            [self.runner.relocated(check.source) for check in self.results],
            self.runner.env,
            sources=self.now.tree.ids.keys(),
            built=self.byproducts,
            scripts=self.origin.layout.survey.scripts,
        )


def _with_gaps(fault: str, copy: Copy) -> str:
    return ". ".join([fault, *(gap.removesuffix(".") for gap in copy.workspace.gaps)])
