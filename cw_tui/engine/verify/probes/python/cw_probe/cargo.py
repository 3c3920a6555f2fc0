"""Reads `cargo test`. Stable Rust prints its tests only as text; cargo's JSON says which source each program has."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from .libtest import TestProgram
from .report import FAILED, Report, Request
from .wrapped import STDERR, STDOUT, hand_over, run_by_line, show

_COMMAND = re.compile(r"(?:\+\S+ )?(?:(?:--config|--color|-Z) \S+ |-\S+ )*(?:test|t)(?: |$)")
_CANNOT_BE_READ = ("--no-run", "--help", "-h", "--list", "--message-format", "--format", "--bench=", "--unit-graph")
_QUIET = ("-q", "--quiet")
_COLOUR = re.compile(r"\x1b(?:\[[\d;]*m|\(B)")
_STATUS = re.compile(r" {1,11}[A-Z][\w-]+ ")
_STARTS_PROGRAM = re.compile(r" {5}Running (?:.* \((?P<path>.+)\)$|`(?P<command>.+)`$)| {3}Doc-tests (?P<crate>\S+)$")
_PROGRAM_FAILED = re.compile(r"error: (?:doc)?test failed")
_EXAMPLE = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
_MOST_FILTERS = 2000


def main(words: list[str]) -> int:
    is_test_run = _COMMAND.match(" ".join(words)) and not any(word.startswith(_CANNOT_BE_READ) for word in words)
    report = Report.begin() if is_test_run else None
    if not report:
        hand_over(["cargo", *words])
    run = _Run(report, is_quiet=any(word in _QUIET for word in words))
    exit_code = run_by_line(_command(words, report.request), run.take)
    run.end_program()
    if exit_code and not run.has_started and run.first_error:
        report.add_error("", run.first_error)
    report.finish()
    return 0 if report.is_excused() else exit_code


def _command(words: list[str], request: Request) -> list[str]:
    """Without -q, which prints a dot in place of each name."""
    words = [word for word in words if word not in _QUIET]
    end = words.index("--") if "--" in words else len(words)
    for_cargo = [*words[:end], "--message-format=json-render-diagnostics"]
    for_the_tests = words[end + 1 :]
    if request.runs_past_failures and "--no-fail-fast" not in for_cargo:
        for_cargo.append("--no-fail-fast")
    if request.only is not None and "--exact" not in for_the_tests:
        files = (names for file, names in request.only.items() if file.endswith((".rs", ".md")) or not file)
        names = sorted({name for names in files for name in names}) or ["no-test-is-selected"]
        if len(names) <= _MOST_FILTERS:
            for_the_tests += names
    return ["cargo", *for_cargo, "--", *for_the_tests]


class _Run:
    def __init__(self, report: Report, *, is_quiet: bool) -> None:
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

    def take(self, printed: str) -> None:
        line = _COLOUR.sub("", printed).rstrip()
        if not self.has_started and line.startswith('{"reason":'):
            self._take_artifact(line)
            return
        source = self._source_started_by(line)
        if source:
            self.end_program()
            self._program, self._source, self.has_started = TestProgram(), source, True
        elif self._program:
            self._program.take(line)
        if _PROGRAM_FAILED.match(line) and self._program and not self._program.is_quoting:
            self._has_failed = True
        if line.startswith("error") and not self.first_error:
            self.first_error = line
        is_cargos = bool(source) or not self.has_started or line.startswith("error: ")
        is_chatter = _STATUS.match(line) if is_cargos else re.match(r"test .* \.\.\. (?:ok|ignored.*)$", line)
        if not (self._is_quiet and is_chatter):
            show(printed, STDERR if is_cargos else STDOUT)

    def _take_artifact(self, line: str) -> None:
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
        programs = (os.path.basename(word).strip("'") for word in words)
        return next((self._sources[name] for name in programs if "-" in name and name in self._sources), None)

    def end_program(self) -> None:
        program, report = self._program, self._report
        if not program:
            return
        target = report.request.relative(str(self._source))
        for name, outcome in sorted(program.outcomes.items(), key=lambda test: _source_order(test[0])):
            self._add_test(name, outcome, program.messages.get(name, ""))
        if self._has_failed and FAILED not in program.outcomes.values():
            report.add_error(target, program.last_line)
        if self._source in self._integration_tests:
            report.test_files.add(target)
        report.is_complete = report.is_complete and program.has_reported
        self._program, self._has_failed = None, False

    def _add_test(self, name: str, outcome: str, message: str) -> None:
        report = self._report
        example = _EXAMPLE.match(name)
        if example:  # its line is no part of the id, since any edit above it moves that
            places = (folder / example["file"] for folder in self._source.parents)
            file = report.request.relative(str(next(filter(Path.is_file, places), self._source)))
            function = re.sub(r".*[: ]", "", example["item"]) or os.path.basename(file)
            report.add_test(f"{file}::{example['item'] or 'crate'} (doc)", outcome, file, function, message)
            return
        *modules, function = name.split("::")
        file = report.request.relative(str(_file_of(self._source, modules)))
        report.add_test(f"{report.request.relative(str(self._source))}::{name}", outcome, file, function, message)
        if self._source in self._integration_tests or re.search(r"(?:^|/)tests(?:/|\.rs$)", file):
            report.test_files.add(file)


def _source_order(name: str) -> tuple[str, int]:
    example = _EXAMPLE.match(name)
    return (example["file"], int(example["line"])) if example else (name, 0)


def _file_of(crate_root: Path, modules: list[str]) -> Path:
    """Of the innermost module that has a file of its own."""
    for depth in range(len(modules), 0, -1):
        folder = crate_root.parent.joinpath(*modules[:depth])
        for file in (folder.with_suffix(".rs"), folder / "mod.rs"):
            if file.is_file():
                return file
    return crate_root
