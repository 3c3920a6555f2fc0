"""Reads the JUnit XML files that a command has written."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ..python.cw_probe.report import FAILED, PASSED, SKIPPED, ProbeRequest, RunnerReport, read_reports

_MOST_MEGABYTES = 50
_STAMPS_FILE = "junit-stamps.json"


class _JunitCase(NamedTuple):
    id: str
    outcome: str
    file: str
    title: str
    message: str


def _stamps(request: ProbeRequest) -> dict[str, list[int]]:
    """For each JUnit file, numbers that change when it is written."""
    stamps = {}
    for pattern in request.junit:
        for path in glob.glob(os.path.join(glob.escape(request.root), pattern), recursive=True):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if os.path.isfile(path):
                    stamps[os.path.normpath(path)] = [status.st_mtime_ns, status.st_size, status.st_ino]
    return stamps


def remember_stamps(request: ProbeRequest) -> dict[str, list[int]]:
    stamps = _stamps(request)
    with open(os.path.join(request.folder, _STAMPS_FILE), "w", encoding="utf-8") as file:
        json.dump(stamps, file)
    return stamps


def main(arguments: list[str]) -> int:
    """The exit code that one step of the command should have, by the files that this step wrote."""
    request = ProbeRequest(arguments[0])
    exit_code = int(arguments[1])
    with open(os.path.join(request.folder, _STAMPS_FILE), encoding="utf-8") as file:
        before = json.load(file)
    remember_stamps(request)
    if exit_code == 0:
        return 0
    reports = read_written_since(before, request)
    deciding = [report for report in reports if report.failures] or reports
    if deciding and all(report.is_excused() for report in deciding):
        return 0
    return exit_code


def read_written_since(before: dict[str, list[int]], request: ProbeRequest) -> list[RunnerReport]:
    written = sorted(path for path, stamp in _stamps(request).items() if stamp != before.get(path))
    if not written:
        return []
    probed = _ProbedTests([report for report in read_reports(request.folder) if report])
    reports = (_read_file(path, request, probed) for path in written)
    return [report for report in reports if report]


def _read_file(path: str, request: ProbeRequest, probed: _ProbedTests) -> RunnerReport | None:
    """None if it only repeats what a probe has reported."""
    report = RunnerReport(request)
    try:
        cases = _cases_in(path, request)
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        report.errors[request.relative(path)] = f"cw cannot read this JUnit XML file: {error}"
        return report
    if probed.includes(cases):
        return None
    for case in cases:
        name_without_parameters = re.sub(r"(?<=\w)[(\[].*", "", case.title)
        report.add_test(case.id, case.outcome, case.file, name_without_parameters, case.message)
        if case.file:
            report.test_files.add(case.file)
    return report


class _ProbedTests:
    """A runner that has a probe may write JUnit XML too, and its tests must not count twice."""

    def __init__(self, reports: list[dict[str, Any]]) -> None:
        self._titles: set[str] = set()
        self._failure_count = 0
        for report in reports:
            self._failure_count += len(report["errors"])
            for id, (outcome, _file, name, _message) in report["tests"].items():
                self._titles.add(_letters(id.rpartition("::")[2]))
                self._titles.add(_letters(name))
                if outcome == FAILED:
                    self._failure_count += 1

    def includes(self, cases: list[_JunitCase]) -> bool:
        """Whether at least half of them are known by their titles, and they bring no further failure."""
        if not self._titles:
            return False
        unknown = [case for case in cases if _letters(case.title.rpartition("::")[2]) not in self._titles]
        failed = [case for case in cases if case.outcome == FAILED]
        return 2 * len(unknown) <= len(cases) and len(failed) <= self._failure_count


def _letters(title: str) -> str:
    return re.sub(r"\W", "", title)


def _cases_in(path: str, request: ProbeRequest) -> list[_JunitCase]:
    if os.path.getsize(path) > _MOST_MEGABYTES << 20:
        raise ValueError(f"it is larger than {_MOST_MEGABYTES} MB")
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # without its namespace
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"it begins with <{root.tag}>, not with <testsuites> or <testsuite>")
    return [_read_case(case, suite, request) for suite in root.iter() for case in suite.findall("testcase")]


def _read_case(case: ElementTree.Element, suite: ElementTree.Element, request: ProbeRequest) -> _JunitCase:
    title = case.get("name", "")
    group = case.get("classname") or suite.get("name")
    id = f"{group}::{title}" if group else title
    path = os.path.join(request.root, case.get("file") or suite.get("file") or "")
    file = request.relative(path) if os.path.isfile(path) else ""
    outcome, message = _outcome_and_message(case)
    return _JunitCase(id, outcome, file, title, message)


def _outcome_and_message(case: ElementTree.Element) -> tuple[str, str]:
    for child in case:
        if child.tag in ("failure", "error"):
            return FAILED, _failure_message(child)
    is_skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped")
    return (SKIPPED if is_skipped else PASSED), ""


def _failure_message(failure: ElementTree.Element) -> str:
    kind = failure.get("type", "")
    message = (failure.get("message") or failure.text or "").strip()
    return message if message.startswith(kind) else f"{kind}: {message}"
