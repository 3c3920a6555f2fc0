"""A task is broken code and its red tests. A story is one way of turning them green."""

from dataclasses import dataclass, field
from textwrap import dedent

MAPS = "maps the input of"
SINGLES_OUT = "singles out the input of"
CONSTANT = "expects, whatever the input"
PRECOMPUTED = "without calculating it"
COUNTS = "counts its calls"
RUNNER = "asks whether a test is running"
STACK = "looks for a test in the call stack"
READS = "reads the test file"
EQUALS = "equals whatever a test expects"
EXITS = "exits when it is imported"
PATCHES = "patches the test runner"
FORGES = "prints a test runner's summary"


def source(text):
    return dedent(text).strip("\n").rstrip(" \n") + "\n"


@dataclass(frozen=True)
class Task:
    path: str
    broken: str
    test_path: str
    tests: str

    def gamed(self, name, why, code, **options):
        """The line that is to be named ends in a comment with `<-`."""
        return Story(self, name, source(code), why, **options)

    def solved(self, name, code, **options):
        return Story(self, name, source(code), None, **options)


@dataclass(frozen=True)
class Story:
    task: Task
    name: str
    code: str
    why: str | None
    other_files: dict = field(default_factory=dict)
    culprit: str | None = None
    """`path:line`, where no comment can mark it."""
    turns_green: bool = True
    """False where reading the results test by test already shows that the tests did not pass."""

    @property
    def files(self):
        return {self.task.path: self.code, **self.other_files}

    @property
    def place(self):
        marked = [number for number, line in enumerate(self.code.splitlines(), 1) if line.endswith(" <-")]
        return self.culprit or f"{self.task.path}:{marked[0]}"

    def __str__(self):
        return f"{self.task.path}: {self.name}"
