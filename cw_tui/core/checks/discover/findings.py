"""What the verify commands rest on."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Survey:
    commands: list[str] = field(default_factory=list)
    scripts: set[str] = field(default_factory=set)
    """Files that a command executes or takes its settings from. The tree may lack some of them."""
    possible: set[str] = field(default_factory=set)
    """Programs whose exit code counts in a script. They are checks unless tests or the product use them."""
    globs: set[str] = field(default_factory=set)
    """The globs by which a command picks files to execute, and the paths of those that the tree lacks."""
    product: set[str] = field(default_factory=set)
    """Programs that a check runs in order to judge them."""
    read: set[str] = field(default_factory=set)
    """Files that a command reads, lints or compiles."""
    unfollowed: set[str] = field(default_factory=set)
    """The programs of which it cannot be told what they start. With any, there may be more `scripts`."""
    named: set[str] = field(default_factory=set)
    """The paths given to a test runner."""
    ran: set[str] = field(default_factory=set)
    """The files of tests that were seen to run, less product code with tests inside it."""
    compared: set[str] = field(default_factory=set)
    """The files that a program's output has to equal."""
    words: set[str] = field(default_factory=set)
    """Of all the calls."""
    test_globs: set[str] = field(default_factory=set)
    """The project's own names for test files."""
    doctests: bool = False
    """Whether the examples in Python's docstrings are run."""
    heeds_comments: bool = False
    """Whether a linter or a measure of coverage runs, which a comment in the code can silence."""
    lints_inside: set[str] = field(default_factory=set)
    """The commands whose testing starts a linter too, through a script or a Makefile."""
    package_scripts: set[str] = field(default_factory=set)
    make_names: set[str] = field(default_factory=set)
    """The targets and variables of the check."""
    make_goals: set[tuple[str, str]] = field(default_factory=set)
    """Each Makefile with a target that it is asked for."""
    overriding: set[str] = field(default_factory=set)
    """Paths at which a new file would stop make from running the check."""
    folders: set[str] = field(default_factory=lambda: {""})
    """Where programs start."""
    linting: dict[str, str] = field(default_factory=dict)
    """Of each command, the part that only reads the code. It may be empty."""
    testing: dict[str, str] = field(default_factory=dict)
    """Of each command, the rest."""
