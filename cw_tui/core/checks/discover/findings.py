"""What the verify commands rest on. `survey` and `tracing` fill it in."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Survey:
    commands: list[str] = field(default_factory=list)

    # Files

    scripts: set[str] = field(default_factory=set)
    """Files that a command executes or takes its settings from. The tree may lack some of them."""
    possible_scripts: set[str] = field(default_factory=set)
    """Programs whose exit code counts in a script. They are checks unless tests or the product use them."""
    globs: set[str] = field(default_factory=set)
    """The globs by which a command picks files to execute, and the paths of executed files that the tree lacks."""
    product: set[str] = field(default_factory=set)
    """Programs that a check runs in order to inspect their output."""
    read: set[str] = field(default_factory=set)
    """Files that a command reads, lints or compiles."""
    compared: set[str] = field(default_factory=set)
    """Files that a program's output has to equal."""
    overriding: set[str] = field(default_factory=set)
    """Paths at which a new file would stop make from running the check."""

    # Tests

    named: set[str] = field(default_factory=set)
    """The paths given to a test runner."""
    ran: set[str] = field(default_factory=set)
    """The files whose tests were seen to run, except product code with tests inside it."""
    test_globs: set[str] = field(default_factory=set)
    """The project's own names for test files."""
    doctests: bool = False
    """Whether the examples in Python's docstrings are run."""

    # Calls

    words: set[str] = field(default_factory=set)
    """The words of all calls."""
    folders: set[str] = field(default_factory=lambda: {""})
    """The folders in which programs start."""
    unfollowed: set[str] = field(default_factory=set)
    """Programs that may start others which cw cannot see. With any, there may be more `scripts`."""
    package_scripts: set[str] = field(default_factory=set)
    """The names of the package.json scripts that may run."""
    make_names: set[str] = field(default_factory=set)
    """The make targets and variables of the check."""
    make_goals: set[tuple[str, str]] = field(default_factory=set)
    """Each Makefile with a target that it is asked for."""

    # Linters

    heeds_comments: bool = False
    """Whether a linter or a coverage tool runs, which a comment in the code can silence."""
    linting: dict[str, str] = field(default_factory=dict)
    """For each command, the part that only lints. It may be empty."""
    testing: dict[str, str] = field(default_factory=dict)
    """For each command, the rest."""
    lints_inside: set[str] = field(default_factory=set)
    """The commands whose `testing` part starts a linter too, through a script or a Makefile."""
