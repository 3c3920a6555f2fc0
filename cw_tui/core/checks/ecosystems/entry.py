"""The fields that describe an ecosystem. Patterns are regular expressions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.tree import name_of

_NO_FILES = Globs()
_NEVER_MATCHES = "(?!)"


@dataclass(frozen=True)
class Manifest:
    """A file that holds the runner's settings among other things."""

    files: Globs
    format: Literal["toml", "json", "ini", "yaml", "object", "make"]
    settings: tuple[str, ...] = ()
    """The dotted keys, or the sections, that a proof restores. A key's last part may be a glob."""
    members: tuple[str, ...] = ()
    """The keys of lists of packages. Such a list may grow but not shrink."""
    harmless_in: tuple[str, ...] = ()
    """The tables in which the ecosystem's `harmless_settings` are kept."""
    new_is_build: bool = False
    """Whether a new file of this kind belongs to the build, and so is kept whole."""

    def matches(self, path: str) -> bool:
        """By the file's own name: a glob would also cover everything in a folder called `makefile`."""
        return name_of(path) in self.files


@dataclass(frozen=True)
class SummaryFormat:
    """How a runner prints the number of tests. A match counts as the number that it captures, or else as one."""

    lines: str
    """Matches the start of each line of the summary."""
    ran: str
    not_run: str = _NEVER_MATCHES
    """What to subtract from `ran`."""
    lines_per_run: int = 1
    """With more lines than this, the number is a sum over several runs or over single tests."""


@dataclass(frozen=True)
class Ecosystem:
    name: str

    # Code and tests

    code: Globs = _NO_FILES
    projects: Globs = _NO_FILES
    """The files that make a folder a project of its own."""
    boundaries: Globs = _NO_FILES
    """The files that take a folder out of the project around it."""
    tests: Globs = _NO_FILES
    maybe_tests: Globs = _NO_FILES
    """Names that product code has too. Such a file is a test if it matches `test_content`."""
    inline: Globs = _NO_FILES
    """Product code that may have tests inside it."""
    test_content: str = r"\S"
    helper_content: str = _NEVER_MATCHES
    """Matches a helper of the tests, and seldom product code."""
    imports: tuple[str, ...] = ()
    """Patterns for import statements, with the groups `module` and `names` (separated by commas)."""
    package_clause: str = ""
    """Where a test has to be beside its code: matches the line that names the package."""

    # Programs

    runners: tuple[str, ...] = ()
    """Programs that run the test files given to them."""
    test_commands: tuple[str, ...] = ()
    """Programs, with their subcommand if they need one, that run the whole suite unless arguments select tests."""
    suggested_commands: Mapping[str, str] = field(default_factory=dict)
    """Each file name, with the verify command that cw suggests for a folder that has this file."""
    shimmed: tuple[str, ...] = ()
    """Programs that no variable can load a probe into. A shim hands `NAME test` to `probes/NAME/probe.py`."""
    coverage_tools: tuple[str, ...] = ()
    """Other programs that can fail for lack of tests."""
    linters: tuple[str, ...] = ()
    """Programs that read tests without running them. A proof shows them the tests as they are now."""
    task_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each task runner, with the files that it executes by default."""
    all_packages_argument: str = ""
    """For a runner that prints no count: the argument without which it tests only some folders."""

    # Settings

    settings: Globs = _NO_FILES
    """Files that configure the runner. A project's first test suite may bring its own."""
    manifests: tuple[Manifest, ...] = ()
    settings_marker: str = _NEVER_MATCHES
    """Matches `path + newline + text` of the file that the runner takes its settings from. It then reads no other."""
    harmless_settings: Mapping[str, str] = field(default_factory=dict)
    """Settings that can only let tests run, each with a pattern for the values that a proof keeps."""
    loaded_files: str = _NEVER_MATCHES
    """Matches a setting that makes the runner load files or modules. The first group is their list."""
    steering: Globs = _NO_FILES
    """Files that can replace or silence the runner. A proof always leaves out a new one."""
    required_settings: Globs = _NO_FILES
    """Files that a program cannot run without, so a proof keeps the first one."""
    runner_modules: tuple[str, ...] = ()
    """A module with one of these names on the import path is loaded in place of the runner."""
    watched: Globs = _NO_FILES
    """Files that the runner loads by itself. cw looks for them even where git ignores them."""

    # Workspaces

    dependencies: Globs = _NO_FILES
    """Folders of installed packages, which a workspace clones whatever their size."""
    caches: Globs = _NO_FILES
    """Folders that a workspace starts without."""
    path_lists: Globs = _NO_FILES
    """Files besides the manifests that may name a dependency by its path."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Keeps the tools in a proof from installing anything."""

    # Output

    summaries: tuple[SummaryFormat, ...] = ()
    too_few_tests: tuple[str, ...] = ()
    """Patterns for what a command prints when it fails for lack of tests, not because of one."""
    failure_lines: tuple[str, ...] = ()
    """Patterns for lines that name a failing test. The groups are the parts of its name, the innermost first."""
