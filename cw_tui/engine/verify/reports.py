"""Joining the reports of a command's runners into its results."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from adapters.text import one_line, plain
from cw_tui.core.checks.results.per_test import Outcome, Results, TestResult

MESSAGE_LIMIT = 300
# Of a test that two steps run, the outcome that comes later here counts.
_WEIGHT = (Outcome.SKIPPED, Outcome.PASSED, Outcome.FAILED)
# Keeps the masking from taking one text for the value of a name in the text before it.
_SEPARATOR = "\n;\n"


def results_of(reports: Sequence[dict[str, Any] | None], cwd: Path, mask: Callable[[str], str]) -> Results | None:
    if not reports:
        return None
    finished = [report for report in reports if report]
    tests: dict[str, TestResult] = {}
    errors: dict[str, str] = {}
    known: set[str] = set()
    test_files: set[str] = set()
    checkout_of = _checkout_finder(cwd)
    for report in finished:
        own = {"", checkout_of(report["start_folder"])}
        for id, (outcome, file, name, message) in report["tests"].items():
            test = TestResult(Outcome(outcome), file, name, message)
            is_worse = id not in tests or _WEIGHT.index(test.outcome) > _WEIGHT.index(tests[id].outcome)
            if is_worse and checkout_of(file) in own:
                tests[id] = test
        errors = {place: text for place, text in report["errors"].items() if checkout_of(place) in own} | errors
        known.update(report["known"])
        test_files.update(file for file in report["test_files"] if checkout_of(file) in own)
    is_complete = len(finished) == len(reports) and all(report["is_complete"] for report in finished)
    known &= tests.keys() | errors.keys()
    return _masked(Results(tests, errors, frozenset(known), is_complete, frozenset(test_files)), mask)


def _checkout_finder(cwd: Path) -> Callable[[str], str]:
    """Gives the folder of the other checkout below `cwd` that a path lies in, or the empty text."""

    @cache
    def checkout_of(path: str) -> str:
        if path in ("", ".") or path.startswith(("..", "/")):
            return ""
        if _is_other_checkout(cwd / path):
            return path
        return checkout_of(str(PurePosixPath(path).parent))

    return checkout_of


def _is_other_checkout(folder: Path) -> bool:
    try:
        return (folder / ".git").exists() and not _is_submodule(folder)
    except OSError:
        return False


def _is_submodule(folder: Path) -> bool:
    for parent in folder.parents:
        with contextlib.suppress(OSError):
            listed = (parent / ".gitmodules").read_text(encoding="utf-8", errors="replace")
            if folder.relative_to(parent).as_posix() in re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', listed):
                return True
    return False


def _masked(results: Results, mask: Callable[[str], str]) -> Results:
    """Files stay as they are, because they are for finding the source and not for showing."""
    texts = [text for test in results.tests.values() for text in (test.name, test.message)]
    shown = _mask_all([*results.tests, *results.errors, *results.errors.values(), *texts], mask)
    tests: dict[str, TestResult] = {}
    known = {shown[place] for place in results.errors if place in results.known}
    repeats: dict[str, int] = {}
    for id, test in results.tests.items():
        repeats[shown[id]] = number = repeats.get(shown[id], 0) + 1
        unique = shown[id] if number == 1 else f"{shown[id]} #{number}"
        message = one_line(shown[test.message], MESSAGE_LIMIT)
        tests[unique] = TestResult(test.outcome, test.file, shown[test.name], message)
        if id in results.known:
            known.add(unique)
    errors = {shown[place]: one_line(shown[text], MESSAGE_LIMIT) for place, text in results.errors.items()}
    return Results(tests, errors, frozenset(known), results.is_complete, results.test_files)


def _mask_all(texts: Iterable[str], mask: Callable[[str], str]) -> dict[str, str]:
    lines = {text: plain(text).replace("\n", " ") for text in texts}
    masked = mask(_SEPARATOR.join(lines.values())).split(_SEPARATOR)
    if len(masked) != len(lines):  # a mask has reached over several texts
        masked = [mask(line) for line in lines.values()]
    return dict(zip(lines, masked, strict=True))
