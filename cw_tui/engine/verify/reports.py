"""Merging the reports of a command's runners into its results."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from adapters.text import one_line, plain
from cw_tui.core.checks.results.per_test import Results, TestOutcome, TestResult

_MESSAGE_LIMIT = 300
# Of a test that two steps run, the more severe outcome counts.
_SEVERITY = {TestOutcome.SKIPPED: 0, TestOutcome.PASSED: 1, TestOutcome.FAILED: 2}
_SUBMODULE_PATH = re.compile(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$')
# Keeps the masking from taking one text for the value of a name in the text before it.
_SEPARATOR = "\n;\n"


def results_of(reports: Sequence[dict[str, Any] | None], cwd: Path, mask: Callable[[str], str]) -> Results | None:
    """None if no runner has reported. Among the reports, None stands for a runner that exited too early."""
    if not reports:
        return None
    merger = _ReportMerger(cwd)
    for report in reports:
        merger.add(report)
    return _masked(merger.results(), mask)


class _ReportMerger:
    """It leaves out what lies in another checkout below `cwd`, unless the runner was started in that checkout."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._checkouts: dict[str, str] = {}
        self._tests: dict[str, TestResult] = {}
        self._errors: dict[str, str] = {}
        self._known: set[str] = set()
        self._test_files: set[str] = set()
        self._is_complete = True

    def add(self, report: dict[str, Any] | None) -> None:
        if not report:
            self._is_complete = False
            return
        own_checkouts = {"", self._checkout_of(report["start_folder"])}

        def counts(path: str) -> bool:
            return self._checkout_of(path) in own_checkouts

        for id, (outcome, file, name, message) in report["tests"].items():
            if counts(file):
                self._add_test(id, TestResult(TestOutcome(outcome), file, name, message))
        errors = {place: message for place, message in report["errors"].items() if counts(place)}
        self._errors = errors | self._errors  # the first message stays
        self._known.update(report["known"])
        self._test_files.update(filter(counts, report["test_files"]))
        if not report["is_complete"]:
            self._is_complete = False

    def results(self) -> Results:
        known = self._known & (self._tests.keys() | self._errors.keys())
        return Results(self._tests, self._errors, frozenset(known), self._is_complete, frozenset(self._test_files))

    def _add_test(self, id: str, test: TestResult) -> None:
        earlier = self._tests.get(id)
        if earlier is None or _SEVERITY[test.outcome] > _SEVERITY[earlier.outcome]:
            self._tests[id] = test

    def _checkout_of(self, path: str) -> str:
        """The folder of the other checkout that a path lies in. Empty if there is none."""
        if path in ("", ".") or path.startswith(("..", "/")):
            return ""
        if path not in self._checkouts:
            is_checkout = _is_other_checkout(self._cwd / path)
            self._checkouts[path] = path if is_checkout else self._checkout_of(str(PurePosixPath(path).parent))
        return self._checkouts[path]


def _is_other_checkout(folder: Path) -> bool:
    try:
        return (folder / ".git").exists() and not _is_submodule(folder)
    except OSError:
        return False


def _is_submodule(folder: Path) -> bool:
    for parent in folder.parents:
        with contextlib.suppress(OSError):
            gitmodules = (parent / ".gitmodules").read_text(encoding="utf-8", errors="replace")
            if folder.relative_to(parent).as_posix() in _SUBMODULE_PATH.findall(gitmodules):
                return True
    return False


def _masked(results: Results, mask: Callable[[str], str]) -> Results:
    """Files stay as they are, because they are for finding the source and not for showing."""
    texts = [*results.tests, *results.errors, *results.errors.values()]
    for test in results.tests.values():
        texts += (test.name, test.message)
    shown = _mask_all(texts, mask)

    new_ids = _unique_ids(results.tests, shown)
    tests = {}
    for id, test in results.tests.items():
        message = one_line(shown[test.message], _MESSAGE_LIMIT)
        tests[new_ids[id]] = TestResult(test.outcome, test.file, shown[test.name], message)
    errors = {shown[place]: one_line(shown[message], _MESSAGE_LIMIT) for place, message in results.errors.items()}
    known_tests = {new_ids[id] for id in results.known & results.tests.keys()}
    known_errors = {shown[place] for place in results.known & results.errors.keys()}
    return Results(tests, errors, frozenset(known_tests | known_errors), results.is_complete, results.test_files)


def _unique_ids(ids: Iterable[str], shown: Mapping[str, str]) -> dict[str, str]:
    """Two ids that differ only in a secret are equal once masked, so the later one gets a number."""
    times_seen: dict[str, int] = {}
    unique = {}
    for id in ids:
        masked_id = shown[id]
        number = times_seen.get(masked_id, 0) + 1
        times_seen[masked_id] = number
        unique[id] = masked_id if number == 1 else f"{masked_id} #{number}"
    return unique


def _mask_all(texts: Iterable[str], mask: Callable[[str], str]) -> dict[str, str]:
    """Each text with its masked form. One call for all is much faster than one for each."""
    lines = {text: plain(text).replace("\n", " ") for text in texts}
    masked = mask(_SEPARATOR.join(lines.values())).split(_SEPARATOR)
    if len(masked) != len(lines):  # a mask has reached over several texts
        masked = [mask(line) for line in lines.values()]
    return dict(zip(lines, masked, strict=True))
