"""Which files of a project are its check."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property

from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.programs import matching
from cw_tui.core.checks.ecosystems import (
    ECOSYSTEMS,
    EXPECTATIONS,
    FIXTURES,
    PYTHON,
    SETUP,
    TESTS,
    Ecosystem,
    every,
    language_of,
)
from cw_tui.core.checks.tree import Tree, folders_above, resolve, within

MAY_BE_TESTS = Globs(*TESTS.patterns, *every("maybe_tests").patterns, *FIXTURES.patterns)
_INLINE, _SETTINGS, _PROJECTS = every("inline"), every("settings"), every("projects")
_STEERING = Globs(*every("steering").patterns, *every("required").patterns)
_SHADOWS = "|".join(name for ecosystem in ECOSYSTEMS for name in ecosystem.shadows)
_SHADOW = re.compile(rf"(?:^|/)(?:{_SHADOWS})(?:/__(?:init|main)__)?\.pyc?$")
_WATCHED = Globs(*_SETTINGS.patterns, *_STEERING.patterns, *every("watched").patterns, *every("boundaries").patterns)
# Ignored JavaScript is left out: it is mostly built.
_SCRIPT_NAMES = Globs("*.{sh,bash,py}")
# How a test that uses no framework fails.
_GIVES_UP = r"\b(?:exit|raise|throw|assert)\b"
# A suite is taken to have tests without reading them all.
_ENOUGH_FILES = 20


class Role(Enum):
    TEST = auto()
    """A test, or its helper or data."""
    SCRIPT = auto()
    SETTINGS = auto()
    STEERING = auto()
    SOURCE = auto()


class Layout:
    """The project as the baseline has it."""

    def __init__(self, tree: Tree, survey: Survey) -> None:
        self.tree, self.survey = tree, survey
        self._own_names = Globs(*survey.test_globs)
        self._executed = Globs(*survey.globs)

    def role(self, path: str, tree: Tree) -> Role:
        """`tree` is the baseline, or for a new file the present."""
        if path in self.survey.scripts:
            return Role.SCRIPT
        if path in _SETTINGS:
            return Role.SETTINGS
        if path in _STEERING or (path not in self.tree and self._overrides(path)):
            return Role.STEERING
        if path in _PROJECTS and not _is_test_data(path):
            return Role.SOURCE
        language = language_of(path)
        if (
            path in TESTS
            or path in self._own_names
            or path in self.survey.ran
            or (path not in self.tree and path in self._among_checks)
            or (path in self.survey.named if language else path in EXPECTATIONS or path in self.survey.compared)
        ):
            # Rust's code declares each module under src/, so a new one cannot be left out.
            return Role.SOURCE if path not in self.tree and re.search(r"(?:^|/)src/.*\.rs$", path) else Role.TEST
        if language and path in language.maybe_tests and re.search(language.test_content, tree.text(path)):
            return Role.TEST
        return Role.SOURCE

    def is_watched(self, path: str) -> bool:
        """Whether a file matters although git ignores it."""
        if path.startswith("../"):
            return path in SETUP or path in _STEERING
        is_a_test = self.may_be_test(path) and language_of(path) is not None
        may_be_run = self.is_executed(path) or (bool(self.survey.unfollowed) and path in _SCRIPT_NAMES)
        return is_a_test or may_be_run or self.steers(path)

    def is_executed(self, path: str) -> bool:
        """As a check or as the product."""
        return path in self.survey.scripts or path in self._executed

    def steers(self, path: str) -> bool:
        """Whether a file can change what a runner does just by being there."""
        return path in _WATCHED or self._overrides(path)

    def had_tests(self, folder: str, language: Ecosystem | None) -> bool:
        """In that language, or with None in any."""
        if self.survey.doctests and language in (None, PYTHON):
            return True
        code = ((path, own) for path, own in self._check_code if within(path, folder) and language in (None, own))
        files = [(path, own) for path, own in code if path not in _SETTINGS]
        return len(files) > _ENOUGH_FILES or any(
            re.search(f"{own.test_content}|{_GIVES_UP}", self.tree.text(path)) for path, own in files
        )

    def may_be_test(self, path: str) -> bool:
        """By its name alone."""
        is_known = path in self.survey.named or path in self.survey.ran
        return is_known or path in MAY_BE_TESTS or path in self._own_names

    def tests(self) -> list[str]:
        """The files of code that are tests, their helpers or their fixtures."""
        return [path for path, _ in self._check_code if path in FIXTURES or self.role(path, self.tree) is Role.TEST]

    @cached_property
    def setup_files(self) -> list[str]:
        return list(filter(SETUP.__contains__, self.tree))

    @cached_property
    def _among_checks(self) -> Globs:
        """Where a new file is one more check."""
        globs = self.survey.globs
        return Globs(*(glob for glob in globs if matching(glob, self.survey.scripts) or _is_unmet(glob, self.tree)))

    @cached_property
    def _check_code(self) -> list[tuple[str, Ecosystem]]:
        likely = (
            path for path in self.tree if self.may_be_test(path) or path in _INLINE or path in self.survey.scripts
        )
        return [(path, language) for path in likely if (language := language_of(path))]

    def _overrides(self, path: str) -> bool:
        if path in self.survey.overriding:
            return True
        if not (shadow := _SHADOW.search(path)):
            return False
        folder = path[: shadow.start()]
        return folder in self.survey.folders or resolve(folder, "__init__.py") not in self.tree


def _is_unmet(glob: str, tree: Tree) -> bool:
    return "*" in glob and not matching(glob, tree)


def _is_test_data(path: str) -> bool:
    return path.rpartition("/")[0] + "/" in TESTS


def project_of(path: str, projects: set[str]) -> str:
    """The nearest of the `projects` folders above a path."""
    return next((folder for folder in folders_above(path) if folder in projects), "")


def projects_in(tree: Tree, manifests: Globs = _PROJECTS) -> set[str]:
    return {path.rpartition("/")[0] for path in tree if path in manifests and not _is_test_data(path)}
