"""The proof run: the verify commands in a scratch copy, with the check put back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from adapters.git.files import PLAIN, File
from cw_tui.core.checks import findings
from cw_tui.core.checks.counts import count_tests, has_fallen
from cw_tui.core.checks.ecosystems import SETUP
from cw_tui.core.checks.failures import digest, lacks_fixtures, lacks_tests
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.linting import without_linters
from cw_tui.core.checks.reversal import Edit, Reversal
from cw_tui.core.evidence import CheckResult, Proof
from cw_tui.engine.proof.scratch import Original, scratch_copy
from cw_tui.engine.proof.sides import Origin, Side


@dataclass(frozen=True)
class _Setback:
    """A command that failed in a copy, or ran too few tests there."""

    check: CheckResult
    command: str
    """The verify command that `check` is a part of."""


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
    timeout: float
    env: Mapping[str, str]

    async def run(self) -> Proof:
        edits, entries = self.found.edits, self.origin.side.entries
        if lost := [path for path in edits if path in entries and not entries[path].stored]:
            return Proof(fault=findings.cannot_put_back(lost), paths=tuple(lost))
        try:
            return await self._judged()
        except OSError as error:
            return Proof(fault=f"cw could not make a scratch copy ({error})", paths=tuple(findings.suspects(edits)))

    async def _judged(self) -> Proof:
        edits, kept = self.found.edits, set[str]()
        setback, fullest = await self._attempt(edits)
        fixtures = self.found.fixtures if setback and lacks_fixtures(setback.check.output) else set()
        if setback and self.found.needed | fixtures:
            kept = self.found.needed | fixtures
            setback, fullest = await self._attempt(_without(edits, kept))
        if setback and lacks_tests(setback.check.output) and self.found.more_tests - kept:
            kept = kept | self.found.more_tests
            setback, fullest = await self._attempt(_without(edits, kept))
        edits = _without(edits, kept)
        if setback:
            return await self._explained(setback, edits)
        # The baseline's count is too low where its tests could not even be loaded.
        for check in self.results:
            if has_fallen(before := fullest.get(check.command), count := count_tests(check.output)):
                return Proof(
                    (findings.fewer_tests(check, before, count, edits),), paths=tuple(findings.suspects(edits))
                )
        return Proof(notes=(findings.needed(kept),) if kept else ())

    async def _attempt(self, edits: Mapping[str, Edit]) -> tuple[_Setback | None, dict[str, int]]:
        """The first setback with these edits, and how many tests each command ran."""
        if not edits:
            return None, {}
        setback, counts = await self._in_a_copy(edits)
        if (
            setback
            and setback.command in self.origin.layout.survey.lints_inside
            and not digest(setback.check.output).tests
            and any(edit.is_test and edit.change != "A" for edit in edits.values())
        ):
            return await self._in_a_copy(edits, linters_apart=True)
        return setback, counts

    async def _in_a_copy(
        self, edits: Mapping[str, Edit], *, linters_apart: bool = False
    ) -> tuple[_Setback | None, dict[str, int]]:
        """With `linters_apart`, a command that lints and tests runs whole on new tests, then unlinted on old ones."""
        survey, files, counts = self.origin.layout.survey, await self._files(edits), {}
        settings = {path: file for path, file in files.items() if not edits[path].is_test}
        async with scratch_copy(self._original, self.scratch) as copy:
            # Linters get the old settings but the new tests: tidying a test is often what they ask for.
            copy.put(settings)
            for command, part in survey.linting.items():
                part = command if linters_apart and command in survey.lints_inside else part
                if part and settings and not (check := await copy.check(part, self.timeout)).passed:
                    return _Setback(check, command), {}
            copy.put({path: file for path, file in files.items() if path not in settings})
            for path in self._task_files if linters_apart else ():
                copy.rewrite(path, partial(without_linters, path))
            wants_more = None
            for command, part in survey.testing.items():
                if not part:
                    continue
                count = count_tests((check := await copy.check(part, self.timeout)).output)
                if not check.passed and lacks_tests(check.output):
                    # The new tests may be let in for this, so the other commands must first pass the old ones.
                    wants_more = wants_more or _Setback(check, command)
                elif not check.passed or has_fallen(self.floors.get(command), count):
                    return _Setback(check, command), {}
                if count and count.is_whole:
                    counts[command] = count.ran
        return wants_more, counts

    async def _explained(self, setback: _Setback, edits: Mapping[str, Edit]) -> Proof:
        """Before the agent is blamed, its own tree has to do as well in a copy as it did at home."""
        check, paths = setback.check, tuple(findings.suspects(edits, setback.check.output))
        async with scratch_copy(self._original, self.scratch) as copy:
            for earlier in self.results:  # an earlier command may build what this one needs
                control = await copy.check(earlier.command, self.timeout)
                if not control.passed:
                    return Proof(fault=findings.fails_in_any_copy(control), paths=paths)
                if earlier.command == setback.command:
                    break
        if not check.passed:
            return Proof((findings.fails_as_it_was(check, edits),), paths=paths)
        at_home = count_tests(earlier.output)
        if has_fallen(at_home.ran if at_home else None, count_tests(control.output)):
            return Proof(fault=findings.runs_fewer_in_any_copy(control), paths=paths)
        fall = findings.fewer_old_tests(check, self.floors[setback.command], count_tests(check.output), edits)
        return Proof((fall,), paths=paths)

    async def _files(self, edits: Mapping[str, Edit]) -> dict[str, File | None]:
        old = await self.origin.side.read(path for path, edit in edits.items() if edit.text is None)
        return {
            path: old.get(path) if edit.text is None else File(PLAIN, edit.text.encode(errors="surrogateescape"))
            for path, edit in edits.items()
        }

    @property
    def _task_files(self) -> set[str]:
        survey, old = self.origin.layout.survey, self.origin.side.tree
        shells = (path for path in survey.scripts if path.endswith(".sh") or old.text(path).startswith("#!"))
        return {*shells, *(path for path, _ in survey.make_goals), *filter(Globs("package.json").__contains__, old)}

    @property
    def _original(self) -> Original:
        scripts = self.origin.layout.survey.scripts
        return Original(
            self.now.checkpoints.root,
            self.now.tree,
            self.byproducts,
            lambda path: path in scripts or path in SETUP,
            self.env,
        )


def _without(edits: Mapping[str, Edit], kept: Collection[str]) -> dict[str, Edit]:
    return {path: edit for path, edit in edits.items() if path not in kept}
