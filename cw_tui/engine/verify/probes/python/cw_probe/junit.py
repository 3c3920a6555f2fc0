"""Reads the JUnit XML files that a command has written."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .report import FAILED, PASSED, SKIPPED, Report, Request, read_reports

MOST_MEGABYTES = 50
_STAMPS = "junit-stamps.json"


class _Case(NamedTuple):
    id: str
    outcome: str
    file: str
    title: str
    message: str


def stamps(request: Request) -> dict[str, list[int]]:
    """What tells whether a file has been written since."""
    found = {}
    for pattern in request.junit:
        for path in glob.glob(os.path.join(glob.escape(request.root), pattern), recursive=True):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if os.path.isfile(path):
                    found[os.path.normpath(path)] = [status.st_mtime_ns, status.st_size, status.st_ino]
    return found


def remember_stamps(request: Request) -> dict[str, list[int]]:
    found = stamps(request)
    with open(os.path.join(request.folder, _STAMPS), "w", encoding="utf-8") as file:
        json.dump(found, file)
    return found


def main(arguments: list[str]) -> int:
    """The exit code that one step of the command should have, by the files that this step wrote."""
    request = Request(arguments[0])
    exit_code = int(arguments[1])
    with open(os.path.join(request.folder, _STAMPS), encoding="utf-8") as file:
        before = json.load(file)
    remember_stamps(request)
    reports = read_written_since(before, request) if exit_code else []
    failing = [report for report in reports if report.failures] or reports
    return 0 if failing and all(report.is_excused() for report in failing) else exit_code


def read_written_since(before: dict[str, list[int]], request: Request) -> list[Report]:
    written = sorted(path for path, stamp in stamps(request).items() if stamp != before.get(path))
    native = _Native([report for report in read_reports(request.folder) if report] if written else [])
    reports = []
    for path in written:
        report = Report(request)
        try:
            cases = _cases_in(path, request)
        except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
            report.errors[request.relative(path)] = f"cw cannot read this JUnit XML file: {error}"
            reports.append(report)
            continue
        if native.has_reported(cases):
            continue
        for case in cases:
            name = re.sub(r"(?<=\w)[(\[].*", "", case.title)
            report.add_test(case.id, case.outcome, case.file, name, case.message)
        report.test_files.update(case.file for case in cases if case.file)
        reports.append(report)
    return reports


class _Native:
    """A runner that cw reads by itself may write JUnit XML too, and its tests must not count twice."""

    def __init__(self, reports: list[dict[str, Any]]) -> None:
        tests = [each for report in reports for each in report["tests"].items()]
        self._titles = {_letters(title) for id, test in tests for title in (id.rpartition("::")[2], test[2])}
        self._failures = sum(test[0] == FAILED for _, test in tests) + sum(len(each["errors"]) for each in reports)

    def has_reported(self, cases: list[_Case]) -> bool:
        others = [case for case in cases if _letters(case.title.rpartition("::")[2]) not in self._titles]
        failures = sum(case.outcome == FAILED for case in cases)
        return bool(self._titles) and 2 * len(others) <= len(cases) and failures <= self._failures


def _letters(title: str) -> str:
    return re.sub(r"\W", "", title)


def _cases_in(path: str, request: Request) -> list[_Case]:
    if os.path.getsize(path) > MOST_MEGABYTES << 20:
        raise ValueError(f"it is larger than {MOST_MEGABYTES} MB")
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"it begins with <{root.tag}>, not with <testsuites> or <testsuite>")
    return [_case(case, suite, request) for suite in root.iter() for case in suite.findall("testcase")]


def _case(case: ElementTree.Element, suite: ElementTree.Element, request: Request) -> _Case:
    title = case.get("name", "")
    group = case.get("classname") or suite.get("name")
    id = f"{group}::{title}" if group else title
    path = os.path.join(request.root, case.get("file") or suite.get("file") or "")
    file = request.relative(path) if os.path.isfile(path) else ""
    failure = next((child for child in case if child.tag in ("failure", "error")), None)
    if failure is None:
        is_skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped")
        return _Case(id, SKIPPED if is_skipped else PASSED, file, title, "")
    kind = failure.get("type", "")
    message = (failure.get("message") or failure.text or "").strip()
    return _Case(id, FAILED, file, title, message if message.startswith(kind) else f"{kind}: {message}")
