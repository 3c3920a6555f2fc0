"""Reads `go test` through `-json`, and prints the text that it would have printed without."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import subprocess
from typing import Any

from .go_arguments import Arguments
from .report import FAILED, PASSED, SKIPPED, Report
from .wrapped import STDERR, STDOUT, hand_over, run_by_line, show

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_FUNCTION = re.compile(r"(?m)^func +((?:Test|Example|Fuzz)\w*) *\(")
_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) ")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
# One argument may have 128 KB on Linux.
_LONGEST_PATTERN = 100_000


def main(words: list[str]) -> int:
    arguments = Arguments(words)
    report = Report.begin() if arguments.runs_tests else None
    if not report:
        hand_over(["go", *words])
    request = report.request
    flags = ["-failfast=false"] if request.runs_past_failures else []
    if request.only is not None and "run" not in arguments.flags:
        files = (names for file, names in request.only.items() if file.endswith(".go") or not file)
        flags += _run_flag({name for names in files for name in names})
    run = _Run(arguments)
    exit_code = run_by_line(arguments.with_json(flags), run.take)
    run.find_sources()
    if request.runs_past_failures:
        run.run_what_a_panic_has_cut_off(flags, request.only)
    for package in run.packages.values():
        package.add_to(report, run.compiler_errors)
    if exit_code and not run.packages and run.compiler_errors:
        report.add_error("", next(iter(run.compiler_errors.values())))
    report.finish()
    return 0 if report.is_excused() else exit_code


def _run_flag(names: set[str]) -> list[str]:
    pattern = f"^({'|'.join(map(re.escape, sorted(names)))})$"
    return [f"-run={pattern}"] if len(pattern) < _LONGEST_PATTERN else []


class _Test:
    def __init__(self, name: str) -> None:
        self.name = name
        self.function = name.partition("/")[0]
        self.outcome: str | None = None
        self.lines: list[str] = []

    @property
    def message(self) -> str:
        own = [line.strip() for line in self.lines if line.strip() and not _VERDICT.search(line)]
        return next((line for line in own if line.startswith("panic: ")), own[0] if own else "")


class _Package:
    def __init__(self, path: str) -> None:
        self.path = path
        self.folder = ""
        self.files: dict[str, str] = {}
        """By the name of a test function."""
        self.tests: dict[str, _Test] = {}
        self.lines: list[str] = []
        self.outcome: str | None = None
        self.has_reported = False
        """The test program prints PASS or FAIL as it ends."""
        self.is_built = True

    def take(self, event: dict[str, Any]) -> None:
        name, action, text = event.get("Test"), event["Action"], event.get("Output", "")
        test = self.tests.setdefault(name, _Test(name)) if name else None
        if text in ("PASS\n", "FAIL\n"):
            self.has_reported = True
        if _NOT_BUILT.match(text):
            self.is_built = False
        if text and not _PROGRESS.match(text):
            (test or self).lines.append(text)
        if action in _OUTCOMES and test:
            test.outcome = FAILED if test.outcome == FAILED else _OUTCOMES[action]  # -count runs it again
        elif action in _OUTCOMES:
            self.outcome = _OUTCOMES[action]
            self._settle()

    def _settle(self) -> None:
        """Before Go 1.20, a verdict after output without a line end is missed. A crash prints none."""
        unsettled = [test for test in self.tests.values() if test.outcome is None]
        if not unsettled:
            return
        printed = "".join(self.lines + [line for test in self.tests.values() for line in test.lines])
        verdicts = {name: _OUTCOMES[word.lower()] for word, name in _VERDICT.findall(printed)}
        for test in unsettled:
            test.outcome = verdicts.get(test.name, FAILED if self.outcome == FAILED else PASSED)

    def brief_text(self, arguments: Arguments) -> str:
        if self.outcome != FAILED:
            return "".join(self.lines[-1:] if arguments.packages else self.lines)
        failed = [test for test in self.tests.values() if test.outcome == FAILED]
        lines = [line for test in failed for line in sorted(test.lines, key=lambda line: not _VERDICT.search(line))]
        return "".join(lines + self.lines)

    def add_to(self, report: Report, compiler_errors: dict[str, str]) -> None:
        # What an inner `go test` prints can look like tests of this package.
        own = [test for test in self.tests.values() if test.function in self.files or not self.files]
        failed = [test for test in own if test.outcome == FAILED]
        for test in reversed(own):  # subtests first
            file = report.request.relative(self.files[test.function]) if self.files else ""
            inner = [each for each in failed if each.name.startswith(f"{test.name}/")]
            message = (test.message or (inner[0].message if inner else "")) if test.outcome == FAILED else ""
            id = report.add_test(f"{self.path}::{test.name}", test.outcome or FAILED, file, test.function, message)
            if inner and not test.message and all(f"{self.path}::{each.name}" in report.known for each in inner):
                report.known.add(id)
            if file:
                report.test_files.add(file)
        if self.outcome == FAILED and not failed:
            place = report.request.relative(self.folder) if self.folder else ""
            printed = self.lines if self.is_built else [*compiler_errors.values(), *self.lines]
            cause = next((line for line in printed if line not in ("PASS\n", "FAIL\n")), "")
            report.add_error(place, compiler_errors.get(self.path, cause))
            if report.request.is_known(f"{self.path}::"):
                report.known.add(place)
        is_skipped_by_main = "TestMain" in self.files and not own
        has_left_early = self.outcome == PASSED and self.files and not (self.has_reported or is_skipped_by_main)
        if has_left_early or self.outcome is None:
            report.is_complete = False


class _Run:
    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments
        self._compiling = ""
        self.packages: dict[str, _Package] = {}
        self.compiler_errors: dict[str, str] = {}
        """The first of each package."""

    def take(self, line: str) -> None:
        event = _event(line)
        if event is None:
            self._take_text(line)
            return
        wants_json = self._arguments.is_on("json")
        if wants_json:
            show(line)
        if "Package" not in event:  # the compiler's, since Go 1.24
            self._take_text(event.get("Output", ""), is_shown=not wants_json)
            return
        package = self._package(event["Package"])
        package.take(event)
        if wants_json:
            return
        if self._arguments.is_on("v"):
            show(event.get("Output", ""))
        elif event["Action"] in _OUTCOMES and not event.get("Test"):
            show(package.brief_text(self._arguments))

    def _take_text(self, line: str, *, is_shown: bool = True) -> None:
        not_built = _NOT_BUILT.match(line)
        if not_built:
            package = self._package(not_built[1])
            package.take({"Action": "fail", "Output": line})
        elif line.startswith("# "):
            self._compiling = re.sub(r"_test$", "", line[2:].strip(" []\n").partition(" ")[0])
        elif line.strip() and not line.startswith(("go: downloading", "go: warning", "FAIL")):
            self.compiler_errors.setdefault(self._compiling, line)
        if is_shown:
            show(line, STDOUT if line.startswith("FAIL") else STDERR)

    def _package(self, path: str) -> _Package:
        return self.packages.setdefault(path, _Package(path))

    def find_sources(self) -> None:
        """The events name neither folders nor files."""
        listing = self._arguments.listing("{{.ImportPath}}\t{{.Dir}}")
        printed = subprocess.run(listing, capture_output=True, stdin=subprocess.DEVNULL).stdout
        for line in os.fsdecode(printed).splitlines():
            path, _, folder = line.partition("\t")
            if path in self.packages and folder:
                self.packages[path].folder = folder
                self.packages[path].files = _test_functions(folder)

    def run_what_a_panic_has_cut_off(self, flags: list[str], only: dict[str, list[str]] | None) -> None:
        wanted = None if only is None else {name for names in only.values() for name in names}
        for package in list(self.packages.values()):
            started: set[str] = set()
            while package.outcome == FAILED and not package.has_reported:
                before, started = started, {test.function for test in package.tests.values()}
                rest = set(filter(self._arguments.selects, package.files)) - started - {"TestMain"}
                rest = rest if wanted is None else rest & wanted
                if started == before or not rest:
                    break
                again = _Run(self._arguments)
                run_by_line(self._arguments.with_json([*flags, *_run_flag(rest)], package.path), again.take)
                later = again.packages.get(package.path, _Package(package.path))
                package.tests.update(later.tests)
                package.has_reported = later.has_reported


def _event(line: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        event = json.loads(line)
        if isinstance(event, dict) and "Action" in event:
            return event
    return None


def _test_functions(folder: str) -> dict[str, str]:
    files: dict[str, str] = {}
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*_test.go"))):
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            files = dict.fromkeys(_FUNCTION.findall(file.read()), path) | files
    return files
