"""Reads `go test` through `-json`, and prints the text that it would have printed without."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import subprocess
from typing import Any

from ..python.cw_probe.report import FAILED, ProbeRequest, RunnerReport
from ..real_program import STDERR, STDOUT, exec_unchanged, run_by_line, show
from .arguments import GoArguments
from .package import NOT_BUILT, OUTCOMES, GoPackage

_TEST_FUNCTION = re.compile(r"(?m)^func +((?:Test|Example|Fuzz)\w*) *\(")
# One argument may have 128 KB on Linux.
_LONGEST_PATTERN = 100_000


def main(words: list[str]) -> int:
    arguments = GoArguments(words)
    report = RunnerReport.begin() if arguments.runs_tests else None
    if not report:
        exec_unchanged(["go", *words])
    request = report.request
    flags = _extra_flags(request, arguments)
    run = _GoRun(arguments)
    exit_code = run_by_line(arguments.with_json(flags), run.feed)
    run.find_sources()
    if request.runs_past_failures:
        run.run_tests_cut_off_by_panics(flags, request)
    run.add_to(report, has_failed=exit_code != 0)
    report.finish()
    return 0 if report.is_excused() else exit_code


def _extra_flags(request: ProbeRequest, arguments: GoArguments) -> list[str]:
    flags = []
    if request.runs_past_failures:
        flags.append("-failfast=false")
    if request.only is not None and "run" not in arguments.flags:
        flags += _run_flag(request.selected_names(".go"))
    return flags


def _run_flag(names: set[str]) -> list[str]:
    alternatives = "|".join(re.escape(name) for name in sorted(names))
    pattern = f"^({alternatives})$"
    return [f"-run={pattern}"] if len(pattern) < _LONGEST_PATTERN else []


class _GoRun:
    def __init__(self, arguments: GoArguments) -> None:
        self._arguments = arguments
        self._package_being_compiled = ""
        self._packages: dict[str, GoPackage] = {}
        self._compiler_errors: dict[str, str] = {}
        """The first of each package."""

    def feed(self, line: str) -> None:
        event = _parse_event(line)
        if event is None:
            self._read_text(line)
            _show_text(line)
            return
        wants_json = self._arguments.is_on("json")
        if wants_json:
            show(line)
        if "Package" in event:
            self._package(event["Package"]).add_event(event)
        else:  # the compiler's, since Go 1.24
            self._read_text(event.get("Output", ""))
        if not wants_json:
            self._show_as_text(event)

    def _show_as_text(self, event: dict[str, Any]) -> None:
        output = event.get("Output", "")
        is_end_of_package = event["Action"] in OUTCOMES and not event.get("Test")
        if "Package" not in event:
            _show_text(output)
        elif self._arguments.is_on("v"):
            show(output)
        elif is_end_of_package:
            show(self._package(event["Package"]).brief_text(was_named=bool(self._arguments.packages)))

    def _read_text(self, line: str) -> None:
        """A line of the compiler or of the go command itself."""
        not_built = NOT_BUILT.match(line)
        if not_built:
            self._package(not_built[1]).add_event({"Action": "fail", "Output": line})
        elif line.startswith("# "):
            package = line[2:].strip(" []\n").partition(" ")[0]
            self._package_being_compiled = re.sub(r"_test$", "", package)
        elif line.strip() and not line.startswith(("go: downloading", "go: warning", "FAIL")):
            self._compiler_errors.setdefault(self._package_being_compiled, line)

    def _package(self, path: str) -> GoPackage:
        return self._packages.setdefault(path, GoPackage(path))

    def find_sources(self) -> None:
        """The events name neither folders nor files."""
        command = self._arguments.list_command("{{.ImportPath}}\t{{.Dir}}")
        output = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
        for line in os.fsdecode(output).splitlines():
            path, _, folder = line.partition("\t")
            if path in self._packages and folder:
                self._packages[path].folder = folder
                self._packages[path].files = _files_of_test_functions(folder)

    def run_tests_cut_off_by_panics(self, flags: list[str], request: ProbeRequest) -> None:
        for package in self._packages.values():
            self._run_remaining_tests(package, flags, self._selected_functions(package, request))

    def _selected_functions(self, package: GoPackage, request: ProbeRequest) -> set[str]:
        functions = {name for name in package.files if self._arguments.selects(name)} - {"TestMain"}
        if request.only is None:
            return functions
        return functions & {name for names in request.only.values() for name in names}

    def _run_remaining_tests(self, package: GoPackage, flags: list[str], selected: set[str]) -> None:
        """Again and again, since another test may panic too."""
        started_before: set[str] = set()
        while package.outcome == FAILED and not package.has_reported:
            started = {test.function for test in package.tests.values()}
            remaining = selected - started
            if started == started_before or not remaining:
                return
            started_before = started
            rerun = _GoRun(self._arguments)
            run_by_line(self._arguments.with_json([*flags, *_run_flag(remaining)], package.path), rerun.feed)
            rest = rerun._package(package.path)
            package.tests.update(rest.tests)
            package.has_reported = rest.has_reported

    def add_to(self, report: RunnerReport, *, has_failed: bool) -> None:
        for package in self._packages.values():
            package.add_to(report, self._compiler_errors)
        if has_failed and not self._packages and self._compiler_errors:
            first_error = next(iter(self._compiler_errors.values()))
            report.add_error("", first_error)


def _show_text(line: str) -> None:
    show(line, STDOUT if line.startswith("FAIL") else STDERR)


def _parse_event(line: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        event = json.loads(line)
        if isinstance(event, dict) and "Action" in event:
            return event
    return None


def _files_of_test_functions(folder: str) -> dict[str, str]:
    files: dict[str, str] = {}
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*_test.go"))):
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            for function in _TEST_FUNCTION.findall(file.read()):
                files.setdefault(function, path)
    return files
