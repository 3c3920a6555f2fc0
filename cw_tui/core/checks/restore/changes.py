"""What the agent has changed since the baseline, and what a proof run does about it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cw_tui.core.checks.discover.baseline_roles import BaselineRoles
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.discover.projects import project_of, projects_in
from cw_tui.core.checks.ecosystems.entry import Ecosystem
from cw_tui.core.checks.ecosystems.registry import BOUNDARIES, language_of
from cw_tui.core.checks.file_names import UNSEARCHED_FOLDERS
from cw_tui.core.checks.tree import Tree, folder_of, within


@dataclass(frozen=True)
class Edit:
    """Restores one file of the scratch copy to the baseline, which may mean deleting it."""

    change: str
    """What the agent did to it, in git's letters: `A` (added), `M` (modified) or `D` (deleted)."""
    is_test: bool
    text: str | None = None
    """What to write, where only a part of the file is restored."""
    silencer: str = ""
    """The first of the new comments that are removed because they silence a linter or coverage."""


@dataclass
class RestorePlan:
    """All that a proof run changes in its copy. Everything is keyed by path, except `renamed_or_moved`."""

    edits: dict[str, Edit] = field(default_factory=dict)
    unsilenced: dict[str, Edit] = field(default_factory=dict)
    """The agent's files without their refused silencers. They are used wherever the agent's version would be."""

    # Edits that a proof drops step by step, as long as the old check cannot pass with them

    needed: set[str] = field(default_factory=set)
    """Dropped if the old check fails: it may lack what these files give."""
    fixtures: set[str] = field(default_factory=set)
    """Dropped too if old tests cannot even be set up."""
    more_tests: set[str] = field(default_factory=set)
    """Dropped too if the old tests all pass and the command asks for more."""

    # What is kept, and named in the verdict

    written_by_agent: set[str] = field(default_factory=set)
    """Parts of the check that the agent wrote, since the baseline had none."""
    allowed: dict[str, Edit] = field(default_factory=dict)
    """The edits that are not made, because `may_change` names their files."""
    kept_silencers: dict[str, str] = field(default_factory=dict)
    """Each file's first new silencer that stays, because it names its rule and is on a new line."""
    renamed_or_moved: dict[str, str] = field(default_factory=dict)
    """What the agent renamed or moved, each with the new name or file that the old tests are given."""


class AgentWork:
    """The files that the agent has changed, each with its role."""

    def __init__(self, baseline_roles: BaselineRoles, now: Tree, changes: Mapping[str, str]) -> None:
        """`changes` has `A`, `M` or `D` for each path."""
        self.layout = baseline_roles.layout
        self.survey = self.layout.survey
        self.old = self.layout.tree
        self.now = now
        self.changes = changes
        self.roles = {
            path: self.layout.role(path, now) if change == "A" else baseline_roles.role(path)
            for path, change in changes.items()
        }

    @cached_property
    def added(self) -> list[str]:
        return [path for path, change in self.changes.items() if change == "A"]

    @cached_property
    def deleted(self) -> list[str]:
        return [path for path, change in self.changes.items() if change == "D"]

    def changed_code(self, role: Role) -> list[str]:
        """Added, modified or deleted."""
        return [path for path in self.changes if self.roles[path] is role and language_of(path)]

    def added_code(self, role: Role) -> list[str]:
        return [path for path in self.added if self.roles[path] is role and language_of(path)]

    def is_in_first_suite(self, path: str) -> bool:
        """Whether its project had no tests in its language."""
        return not self.layout.had_tests(self._project_of(path), language_of(path))

    def sets_up_first_suite(self, settings: str, ecosystem: Ecosystem) -> bool:
        """Whether the project of a settings file has just got its first tests for that ecosystem."""
        project = self._project_of(settings)
        new_tests = (test for test in self.added_code(Role.TEST) if self._project_of(test) == project)
        return ecosystem in map(language_of, new_tests) and not self.layout.had_tests(project, ecosystem)

    def is_still_run(self, moved_test: str) -> bool:
        """Whether the runner finds a test in its new place. If it prints no count, nothing else would tell."""
        if moved_test in UNSEARCHED_FOLDERS:
            return False
        if any(within(moved_test, folder_of(boundary)) for boundary in BOUNDARIES.select(self.added)):
            return False
        language = language_of(moved_test)
        if language and language.all_packages_argument:
            return language.all_packages_argument in self.survey.words
        return True

    def harmless_settings(self, path: str, ecosystem: Ecosystem) -> Mapping[str, str]:
        """The settings that may stay in a file. None may if they would hide another file's settings, or a module."""
        in_use = [file for file in self.layout.setup_files if self._configured_the_runner(file, ecosystem)]
        hides_other_settings = in_use and path not in in_use
        if hides_other_settings or self.adds_ambiguous_module:
            return {}
        return ecosystem.harmless_settings

    @cached_property
    def adds_ambiguous_module(self) -> bool:
        """Whether a new Python module has a namesake in or beside `src`, so that the import path picks between them."""
        new_modules = [path for path in self.added_code(Role.SOURCE) if path.endswith(".py")]
        return any(file in self.now for path in new_modules for file in self._namesakes_of(path))

    def _namesakes_of(self, module: str) -> set[str]:
        in_project = module.removeprefix(f"{self._project_of(module)}/")
        project_prefix = module.removesuffix(in_project)
        files = set()
        for place in (f"src/{in_project}", in_project.removeprefix("src/")):
            stem = (project_prefix + place).removesuffix(".py").removesuffix("/__init__")
            files |= {f"{stem}.py", f"{stem}/__init__.py"}
        return files - {module}

    def _configured_the_runner(self, path: str, ecosystem: Ecosystem) -> bool:
        return re.search(ecosystem.settings_marker, f"{path}\n{self.old.text(path)}") is not None

    def _project_of(self, path: str) -> str:
        return project_of(path, self._projects)

    @cached_property
    def _projects(self) -> set[str]:
        return projects_in(self.now)
