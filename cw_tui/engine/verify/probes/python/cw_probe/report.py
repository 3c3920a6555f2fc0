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
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable

VARIABLE = "CW_RESULTS"
REQUEST = "request.json"
SUFFIX = ".report"
PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
_LONGEST_MESSAGE = 4000


class Request:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, REQUEST), encoding="utf-8") as file:
            asked = json.load(file)
        self.folder = folder
        self.root: str = asked["root"]
        self.junit: list[str] = asked["junit"]
        self.keep_going: bool = asked["keep_going"]
        self.only: dict[str, list[str]] | None = asked["only"]
        """The names of the tests to run, by file."""
        self.runs_past_failures = self.keep_going or bool(asked["known"])
        self._known = re.compile(asked["known"] or "(?!)")
        self._relative: dict[str, str] = {}

    def is_known(self, id: str) -> bool:
        return self._known.match(id) is not None

    def relative(self, path: str) -> str:
        """The root itself is the empty text."""
        if path not in self._relative:
            folder, name = os.path.split(os.path.abspath(path))
            real = os.path.realpath(path) if os.path.isdir(path) else os.path.join(os.path.realpath(folder), name)
            found = os.path.relpath(real, self.root).replace(os.sep, "/")
            self._relative[path] = "" if found == "." else found
        return self._relative[path]

    def without_root(self, text: str) -> str:
        return text.replace(self.root + os.sep, "").replace(self.root, ".")

    def selects(self, file: str, name: str) -> bool:
        return self.only is None or name in self.only.get(file, ())


class Report:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.tests: dict[str, list[str]] = {}
        self.errors: dict[str, str] = {}
        self.known: set[str] = set()
        self.test_files: set[str] = set()
        self.is_complete = True
        self._start_folder = request.relative(os.getcwd())
        self._repeats: dict[str, int] = {}
        self._path = os.path.join(request.folder, f"{time.time_ns()}-{os.getpid()}{SUFFIX}")

    @classmethod
    def begin(cls) -> Report | None:
        """None inside another runner: the outermost takes the variable out of the environment."""
        try:
            report = cls(Request(os.environ[VARIABLE]))
            open(report._path, "x").close()
        except (KeyError, OSError):
            return None
        del os.environ[VARIABLE]
        return report

    def add_test(self, id: str, outcome: str, file: str, name: str, message: str = "") -> str:
        """Returns the id, which has a number after it if it was taken."""
        id = self.request.without_root(id)
        self._repeats[id] = self._repeats.get(id, 0) + 1
        if self._repeats[id] > 1:
            id = f"{id} #{self._repeats[id]}"
        self.tests[id] = [outcome, file, name, self._first_line(message)]
        if outcome == FAILED and self.request.is_known(id):
            self.known.add(id)
        return id

    def add_error(self, place: str, message: str) -> None:
        self.errors.setdefault(place, self._first_line(message))
        if self.request.is_known(place) or self.request.is_known(f"{place}::"):
            self.known.add(place)

    @property
    def failures(self) -> list[str]:
        return [id for id, test in self.tests.items() if test[0] == FAILED] + list(self.errors)

    def is_excused(self, *, fails_otherwise: bool = False) -> bool:
        """Whether the runner is to exit 0. It `fails_otherwise` if it has a reason besides its tests."""
        if self.request.only is not None:
            return True
        failures = self.failures
        if self.request.keep_going:
            return bool(failures)
        return bool(failures) and self.known.issuperset(failures) and self.is_complete and not fails_otherwise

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
        os.environ[VARIABLE] = self.request.folder
        with contextlib.suppress(OSError), open(self._path, "w", encoding="utf-8") as file:
            file.write(json.dumps(self.content()))

    def withdraw(self) -> None:
        """For a runner that was not asked to run tests, or that cannot be read."""
        os.environ[VARIABLE] = self.request.folder
        with contextlib.suppress(OSError):
            os.remove(self._path)

    def _first_line(self, message: str) -> str:
        return self.request.without_root(message.strip().partition("\n")[0])[:_LONGEST_MESSAGE]


def read_reports(folder: str) -> list[dict[str, Any] | None]:
    """In the order in which the runners began. None stands for one that has not finished."""
    reports: list[dict[str, Any] | None] = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if name.endswith(SUFFIX):
            try:
                with open(os.path.join(folder, name), encoding="utf-8") as file:
                    reports.append(json.load(file))
            except (OSError, ValueError):
                reports.append(None)
    return reports


def is_python_test_file(file: str, patterns: Iterable[str] = ()) -> bool:
    """A runner also takes product code with tests inside, if it is named or if the pattern takes every file."""
    name = os.path.basename(file)
    is_matched = any(fnmatch(name, pattern) for pattern in patterns if pattern not in ("*", "*.py"))
    return is_matched or re.search(r"(?i)(?<![a-z])(?:test|specs?(?![a-z])|checks?(?![a-z]))", file) is not None


def exception_line(traceback: str) -> str:
    """The line of a printed traceback that has the kind of error."""
    last = traceback.rpartition("Traceback (most recent call last):\n")[2]
    return next((line for line in last.splitlines() if line[:1].strip()), last)
