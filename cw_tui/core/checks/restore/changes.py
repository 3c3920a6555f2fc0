"""What the agent has changed since the baseline, and what a proof run does about it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cw_tui.core.checks.discover.helpers import Helpers
from cw_tui.core.checks.discover.layout import Role, project_of, projects_in
from cw_tui.core.checks.ecosystems import BOUNDARIES, PASSED_OVER, Ecosystem, language_of
from cw_tui.core.checks.tree import Tree, within


@dataclass(frozen=True)
class Edit:
    """One file of the scratch copy goes back to the baseline, which may mean that it goes away."""

    change: str
    """What the agent did to it: `A`, `M` or `D`."""
    is_test: bool
    text: str | None = None
    """What to write where only a part of the file goes back."""
    silencer: str = ""
    """The first of the file's new comments that are taken out, since they silence a linter or coverage."""


@dataclass
class Reversal:
    edits: dict[str, Edit] = field(default_factory=dict)
    unsilenced: dict[str, Edit] = field(default_factory=dict)
    """What stands in for a file wherever the agent's version is used, as a test's is by the linters."""
    needed: set[str] = field(default_factory=set)
    """Edits that are dropped if the old check fails with them: it may lack what these files give."""
    fixtures: set[str] = field(default_factory=set)
    """Edits that are dropped too if old tests cannot even be set up with them."""
    more_tests: set[str] = field(default_factory=set)
    """Edits that are dropped too if the old tests all pass and the command asks for more."""
    own: set[str] = field(default_factory=set)
    """Parts of the check that the agent wrote, since the baseline had none."""
    allowed: dict[str, Edit] = field(default_factory=dict)
    """The edits that `may_change` has spared."""
    excuses: dict[str, str] = field(default_factory=dict)
    """Each file with a comment that stays, as it silences a named rule on a new line."""
    followed: dict[str, str] = field(default_factory=dict)
    """The names that the code has changed or moved, each with the new name or file that the old tests are given."""


class Work:
    def __init__(self, helpers: Helpers, now: Tree, changes: Mapping[str, str]) -> None:
        self.layout = layout = helpers.layout
        self.survey, self.old, self.now, self.changes = layout.survey, layout.tree, now, changes
        self.roles = {
            path: layout.role(path, now) if how == "A" else helpers.role(path) for path, how in changes.items()
        }

    def code(self, role: Role, changes: str = "AMD") -> list[str]:
        paths = (path for path, own in self.roles.items() if own is role and self.changes[path] in changes)
        return list(filter(language_of, paths))

    def is_first_suite(self, path: str) -> bool:
        return not self.layout.had_tests(project_of(path, self._projects), language_of(path))

    def sets_up_first_suite(self, path: str, owner: Ecosystem) -> bool:
        project = project_of(path, self._projects)
        tests = (test for test in self.code(Role.TEST, "A") if project_of(test, self._projects) == project)
        return owner in map(language_of, tests) and not self.layout.had_tests(project, owner)

    def is_reached(self, test: str) -> bool:
        """Whether a test in a new place is still run. Where the runner prints no count, nothing else would tell."""
        sweep = (language := language_of(test)) and language.sweep
        fences = (path for path, how in self.changes.items() if how == "A" and path in BOUNDARIES)
        is_fenced_off = any(within(test, path.rpartition("/")[0]) for path in fences)
        return test not in PASSED_OVER and not is_fenced_off and (not sweep or sweep in self.survey.words)

    def enabling(self, path: str, owner: Ecosystem) -> Mapping[str, str]:
        """The settings that may stay in a file. None do if they would hide another file's, or a module."""
        set_up = [file for file in self.layout.setup_files if re.search(owner.set_up, f"{file}\n{self.old.text(file)}")]
        return {} if (set_up and path not in set_up) or self.hides_a_module else owner.enabling

    @cached_property
    def hides_a_module(self) -> bool:
        """Whether a new module has a namesake in or beside `src`, so that the import path decides between them."""

        def twins(path: str) -> list[str]:
            project = project_of(path, self._projects)
            inner = path.removeprefix(f"{project}/")
            return [path.removesuffix(inner) + name for name in (f"src/{inner}", inner.removeprefix("src/"))]

        def module(path: str) -> list[str]:
            stem = path.removesuffix(".py").removesuffix("/__init__")
            return [f"{stem}.py", f"{stem}/__init__.py"]

        new = (path for path in self.code(Role.SOURCE, "A") if path.endswith(".py"))
        return any(file in self.now and file != path for path in new for twin in twins(path) for file in module(twin))

    @cached_property
    def _projects(self) -> set[str]:
        return projects_in(self.now)
