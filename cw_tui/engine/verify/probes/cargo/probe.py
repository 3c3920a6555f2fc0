"""Reads `cargo test`. Stable Rust prints its tests only as text; cargo's JSON says which source each program has."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from ..python.cw_probe.report import FAILED, ProbeRequest, RunnerReport
from ..real_program import STDERR, STDOUT, exec_unchanged, run_by_line, show
from .libtest import TestProgram

_TEST_COMMAND = re.compile(r"(?:\+\S+ )?(?:(?:--config|--color|-Z) \S+ |-\S+ )*(?:test|t)(?: |$)")
_CANNOT_BE_READ = ("--no-run", "--help", "-h", "--list", "--message-format", "--format", "--bench=", "--unit-graph")
_QUIET = ("-q", "--quiet")
_COLOUR = re.compile(r"\x1b(?:\[[\d;]*m|\(B)")
_STATUS = re.compile(r" {1,11}[A-Z][\w-]+ ")
_STARTS_PROGRAM = re.compile(r" {5}Running (?:.* \((?P<path>.+)\)$|`(?P<command>.+)`$)| {3}Doc-tests (?P<crate>\S+)$")
_PROGRAM_FAILED = re.compile(r"error: (?:doc)?test failed")
_TEST_WITHOUT_FAILURE = re.compile(r"test .* \.\.\. (?:ok|ignored.*)$")
_TESTS_MODULE = re.compile(r"(?:^|/)tests(?:/|\.rs$)")
_DOCTEST = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
_MOST_FILTERS = 2000


def main(words: list[str]) -> int:
    report = RunnerReport.begin() if _is_readable_test_run(words) else None
    if not report:
        exec_unchanged(["cargo", *words])
    run = _CargoRun(report, is_quiet=any(word in _QUIET for word in words))
    exit_code = run_by_line(_command(words, report.request), run.feed)
    run.end_program()
    did_not_build = exit_code != 0 and not run.has_started
    if did_not_build and run.first_error:
        report.add_error("", run.first_error)
    report.finish()
    return 0 if report.is_excused() else exit_code


def _is_readable_test_run(words: list[str]) -> bool:
    if not _TEST_COMMAND.match(" ".join(words)):
        return False
    return not any(word.startswith(_CANNOT_BE_READ) for word in words)


def _command(words: list[str], request: ProbeRequest) -> list[str]:
    """Without -q, which prints a dot in place of each name."""
    words = [word for word in words if word not in _QUIET]
    end = words.index("--") if "--" in words else len(words)
    for_cargo = [*words[:end], "--message-format=json-render-diagnostics"]
    for_the_tests = words[end + 1 :]
    if request.runs_past_failures and "--no-fail-fast" not in for_cargo:
        for_cargo.append("--no-fail-fast")
    if request.only is not None and "--exact" not in for_the_tests:
        for_the_tests += _filters(request)
    return ["cargo", *for_cargo, "--", *for_the_tests]


def _filters(request: ProbeRequest) -> list[str]:
    """With no filter at all, every test runs."""
    names = sorted(request.selected_names(".rs", ".md"))
    if len(names) > _MOST_FILTERS:
        return []
    return names or ["no-test-is-selected"]


class _CargoRun:
    def __init__(self, report: RunnerReport, *, is_quiet: bool) -> None:
        self._report = report
        self._is_quiet = is_quiet
        self._sources: dict[str, Path] = {}
        """The root of each crate, by the name of its test program, and of a library also by its own."""
        self._integration_tests: set[Path] = set()
        self._program: TestProgram | None = None
        self._source = Path()
        self._has_failed = False
        self.has_started = False
        self.first_error = ""

    def feed(self, printed: str) -> None:
        line = _COLOUR.sub("", printed).rstrip()
        if not self.has_started and line.startswith('{"reason":'):
            self._read_artifact(line)
            return
        source = self._source_started_by(line)
        if source:
            self._start_program(source)
        elif self._program:
            self._program.feed(line)
        self._note_errors(line)
        is_from_cargo = bool(source) or not self.has_started or line.startswith("error: ")
        self._echo(printed, line, is_from_cargo=is_from_cargo)

    def _start_program(self, source: Path) -> None:
        self.end_program()
        self._program = TestProgram()
        self._source = source
        self.has_started = True

    def _note_errors(self, line: str) -> None:
        if _PROGRAM_FAILED.match(line) and self._program and not self._program.is_quoting:
            self._has_failed = True
        if line.startswith("error") and not self.first_error:
            self.first_error = line

    def _echo(self, printed: str, line: str, *, is_from_cargo: bool) -> None:
        """On the stream that it came from, and with -q without what that would have hidden."""
        hidden_by_quiet = _STATUS if is_from_cargo else _TEST_WITHOUT_FAILURE
        if self._is_quiet and hidden_by_quiet.match(line):
            return
        show(printed, STDERR if is_from_cargo else STDOUT)

    def _read_artifact(self, line: str) -> None:
        with contextlib.suppress(ValueError, KeyError):
            artifact = json.loads(line)
            target = artifact["target"]
            source = Path(target["src_path"])
            if artifact["executable"]:
                self._sources[os.path.basename(artifact["executable"])] = source
            if target["doctest"] and "path+file" in artifact["package_id"]:
                self._sources[target["name"].replace("-", "_")] = source
            if target["kind"] == ["test"]:
                self._integration_tests.add(source)

    def _source_started_by(self, line: str) -> Path | None:
        started = _STARTS_PROGRAM.match(line)
        if not started or (self._program and self._program.is_quoting):
            return None
        if started["crate"]:
            return self._sources.get(started["crate"].replace("-", "_"))
        words = [started["path"]] if started["path"] else started["command"].split()
        for word in words:
            name = os.path.basename(word).strip("'")
            if "-" in name and name in self._sources:  # a test program's name ends in a hash
                return self._sources[name]
        return None

    def end_program(self) -> None:
        program = self._program
        if not program:
            return
        report = self._report
        crate_root = self._relative(self._source)
        for name in sorted(program.outcomes, key=_source_order):
            self._add_test(name, program.outcomes[name], program.messages.get(name, ""))
        if self._has_failed and FAILED not in program.outcomes.values():
            report.add_error(crate_root, program.last_line)
        if self._source in self._integration_tests:
            report.test_files.add(crate_root)
        if not program.has_reported:
            report.is_complete = False
        self._program = None
        self._has_failed = False

    def _add_test(self, name: str, outcome: str, message: str) -> None:
        doctest = _DOCTEST.match(name)
        if doctest:
            self._add_doctest(doctest["file"], doctest["item"], outcome, message)
            return
        *modules, function = name.split("::")
        file = self._relative(_file_of(self._source, modules))
        self._report.add_test(f"{self._relative(self._source)}::{name}", outcome, file, function, message)
        if self._source in self._integration_tests or _TESTS_MODULE.search(file):
            self._report.test_files.add(file)

    def _add_doctest(self, printed_path: str, item: str, outcome: str, message: str) -> None:
        """Its line is no part of the id, since any edit above it moves that."""
        candidates = (folder / printed_path for folder in self._source.parents)
        file = self._relative(next(filter(Path.is_file, candidates), self._source))
        function = re.sub(r".*[: ]", "", item) or os.path.basename(file)
        self._report.add_test(f"{file}::{item or 'crate'} (doc)", outcome, file, function, message)

    def _relative(self, path: Path) -> str:
        return self._report.request.relative(str(path))


def _source_order(name: str) -> tuple[str, int]:
    doctest = _DOCTEST.match(name)
    if doctest:
        return doctest["file"], int(doctest["line"])
    return name, 0


def _file_of(crate_root: Path, modules: list[str]) -> Path:
    """Of the innermost module that has a file of its own."""
    for depth in range(len(modules), 0, -1):
        folder = crate_root.parent.joinpath(*modules[:depth])
        for file in (folder.with_suffix(".rs"), folder / "mod.rs"):
            if file.is_file():
                return file
    return crate_root
