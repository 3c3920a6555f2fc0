"""What cw asks of a runner, and what the runner reports back. `node/report.cjs` is the same for JavaScript.

Both are files in the folder that CW_RESULTS names. A report is empty from the runner's start until it has finished.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable

FOLDER_VARIABLE = "CW_RESULTS"
REQUEST_FILE = "request.json"
_REPORT_SUFFIX = ".report"
PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"
_LONGEST_MESSAGE = 4000
_MATCHES_NOTHING = "(?!)"
_TEST_WORD = re.compile(r"(?i)(?<![a-z])(?:test|specs?(?![a-z])|checks?(?![a-z]))")


class ReportedTest(NamedTuple):
    outcome: str
    file: str
    name: str
    message: str


class ProbeRequest:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, REQUEST_FILE), encoding="utf-8") as file:
            fields = json.load(file)
        self.folder = folder
        self.root: str = fields["root"]
        self.junit: list[str] = fields["junit"]
        self.keep_going: bool = fields["keep_going"]
        self.only: dict[str, list[str]] | None = fields["only"]
        """The names of the tests to run, by file."""
        self.runs_past_failures = self.keep_going or bool(fields["known"])
        self._known = re.compile(fields["known"] or _MATCHES_NOTHING)
        self._relative_paths: dict[str, str] = {}

    def is_known(self, id: str) -> bool:
        """Whether `evidence.known_failures` lists it."""
        return self._known.match(id) is not None

    def relative(self, path: str) -> str:
        """The path from the root. That of the root itself is empty."""
        if path not in self._relative_paths:
            relative = os.path.relpath(_with_real_folders(path), self.root).replace(os.sep, "/")
            self._relative_paths[path] = "" if relative == "." else relative
        return self._relative_paths[path]

    def without_root(self, text: str) -> str:
        return text.replace(self.root + os.sep, "").replace(self.root, ".")

    def selected_names(self, *suffixes: str) -> set[str]:
        """The names in `only` whose file has one of these endings, or is not known."""
        selected: set[str] = set()
        for file, names in (self.only or {}).items():
            if not file or file.endswith(suffixes):
                selected.update(names)
        return selected

    def selects(self, file: str, name: str) -> bool:
        return self.only is None or name in self.only.get(file, ())


class RunnerReport:
    def __init__(self, request: ProbeRequest) -> None:
        self.request = request
        self.tests: dict[str, ReportedTest] = {}
        self.errors: dict[str, str] = {}
        self.known: set[str] = set()
        self.test_files: set[str] = set()
        self.is_complete = True
        self._start_folder = request.relative(os.getcwd())
        self._times_seen: dict[str, int] = {}
        self._path = os.path.join(request.folder, f"{time.time_ns()}-{os.getpid()}{_REPORT_SUFFIX}")

    @classmethod
    def begin(cls) -> RunnerReport | None:
        """None inside another runner: the outermost takes the variable out of the environment."""
        try:
            report = cls(ProbeRequest(os.environ[FOLDER_VARIABLE]))
            open(report._path, "x").close()
        except (KeyError, OSError):
            return None
        del os.environ[FOLDER_VARIABLE]
        return report

    def add_test(self, id: str, outcome: str, file: str, name: str, message: str = "") -> str:
        """Returns the id, which has a number after it if it was taken."""
        id = self.request.without_root(id)
        self._times_seen[id] = self._times_seen.get(id, 0) + 1
        if self._times_seen[id] > 1:
            id = f"{id} #{self._times_seen[id]}"
        self.tests[id] = ReportedTest(outcome, file, name, self._first_line(message))
        if outcome == FAILED and self.request.is_known(id):
            self.known.add(id)
        return id

    def add_error(self, place: str, message: str) -> None:
        self.errors.setdefault(place, self._first_line(message))
        if self.request.is_known(place) or self.request.is_known(f"{place}::"):
            self.known.add(place)

    @property
    def failures(self) -> list[str]:
        failed_tests = [id for id, test in self.tests.items() if test.outcome == FAILED]
        return [*failed_tests, *self.errors]

    def is_excused(self, *, fails_otherwise: bool = False) -> bool:
        """Whether the runner is to exit 0. It `fails_otherwise` if it has a reason besides its tests."""
        if self.request.only is not None:
            return True
        failures = self.failures
        if not failures:
            return False
        if self.request.keep_going:
            return True
        return self.known.issuperset(failures) and self.is_complete and not fails_otherwise

    def content(self) -> dict[str, Any]:
        return {
            "start_folder": self._start_folder,
            "tests": self.tests,
            "errors": self.errors,
            "known": sorted(self.known),
            "test_files": sorted(self.test_files),
            "is_complete": self.is_complete,
        }

    def finish(self) -> None:
        os.environ[FOLDER_VARIABLE] = self.request.folder
        with contextlib.suppress(OSError), open(self._path, "w", encoding="utf-8") as file:
            file.write(json.dumps(self.content()))

    def withdraw(self) -> None:
        """Deletes the report, for a runner that was not asked to run tests, or that cannot be read."""
        os.environ[FOLDER_VARIABLE] = self.request.folder
        with contextlib.suppress(OSError):
            os.remove(self._path)

    def _first_line(self, message: str) -> str:
        return self.request.without_root(message.strip().partition("\n")[0])[:_LONGEST_MESSAGE]


def read_reports(folder: str) -> list[dict[str, Any] | None]:
    """In the order in which the runners began. None stands for one that has not finished."""
    if not os.path.isdir(folder):
        return []
    names = sorted(name for name in os.listdir(folder) if name.endswith(_REPORT_SUFFIX))
    return [_read_report(os.path.join(folder, name)) for name in names]


def _read_report(path: str) -> dict[str, Any] | None:
    try:
        with open(path, encoding="utf-8") as file:
            report: dict[str, Any] = json.load(file)
    except (OSError, ValueError):
        return None
    return report


def _with_real_folders(path: str) -> str:
    """Follows the links to folders, but not a link to a file."""
    if os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def prepend_path(folder: str, search_path: str | None) -> str:
    return f"{folder}{os.pathsep}{search_path}" if search_path else folder


def is_python_test_file(file: str, patterns: Iterable[str] = ()) -> bool:
    """A runner also takes product code with tests inside, if it is named or if the pattern takes every file."""
    name = os.path.basename(file)
    matches_pattern = any(fnmatch(name, pattern) for pattern in patterns if pattern not in ("*", "*.py"))
    return matches_pattern or _TEST_WORD.search(file) is not None


def exception_line(traceback: str) -> str:
    """The line of a printed traceback that has the kind of error: the first that is not indented."""
    last_traceback = traceback.rpartition("Traceback (most recent call last):\n")[2]
    for line in last_traceback.splitlines():
        if line and not line[0].isspace():
            return line
    return last_traceback
