"""Which files of a project are its check, by their names and by what the commands do with them."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property

from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.projects import is_project_manifest
from cw_tui.core.checks.ecosystems.entry import Ecosystem
from cw_tui.core.checks.ecosystems.python import CONFTEST, PYTHON
from cw_tui.core.checks.ecosystems.registry import (
    BOUNDARIES,
    ECOSYSTEMS,
    SETTINGS_AND_MANIFESTS,
    SETTINGS_FILES,
    TESTS,
    combined_globs,
    language_of,
)
from cw_tui.core.checks.file_names import EXPECTED_OUTPUTS
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.shell.paths import match_glob
from cw_tui.core.checks.tree import Tree, resolve, within

_POSSIBLE_TESTS = Globs.union(TESTS, combined_globs("maybe_tests"), CONFTEST)
_MAY_HAVE_INLINE_TESTS = combined_globs("inline")
_STEERING = Globs.union(combined_globs("steering"), combined_globs("required_settings"))
_WATCHED = Globs.union(SETTINGS_FILES, _STEERING, combined_globs("watched"), BOUNDARIES)
_RUNNER_MODULES = "|".join(name for ecosystem in ECOSYSTEMS for name in ecosystem.runner_modules)
_RUNNER_MODULE_FILE = re.compile(rf"(?:^|/)(?:{_RUNNER_MODULES})(?:/__(?:init|main)__)?\.pyc?$")
_RUST_MODULE = re.compile(r"(?:^|/)src/.*\.rs$")
# JavaScript is not among them: where git ignores it, it is mostly built.
_IGNORED_SCRIPTS = Globs("*.{sh,bash,py}")
_FAILS_WITHOUT_A_FRAMEWORK = r"\b(?:exit|raise|throw|assert)\b"
# A suite with more files is assumed to have tests.
_MAX_FILES_TO_READ = 20


class Role(Enum):
    TEST = auto()
    """A test, or its helper or data."""
    SCRIPT = auto()
    """A file that a verify command executes as a check, or names as its settings."""
    SETTINGS = auto()
    """A file that configures a test runner."""
    STEERING = auto()
    """A file that can replace or silence a runner or a linter."""
    SOURCE = auto()
    """Anything else. A part of it may still belong to the check, as in a manifest."""


class Layout:
    """The project as the baseline has it."""

    def __init__(self, tree: Tree, survey: Survey) -> None:
        self.tree = tree
        self.survey = survey
        self._custom_test_names = Globs(*survey.test_globs)
        self._executed = Globs(*survey.globs)

    def role(self, path: str, tree: Tree) -> Role:
        """`tree` has the file's text: it is the baseline, or for a new file the present."""
        is_new = path not in self.tree
        if path in self.survey.scripts:
            return Role.SCRIPT
        if path in SETTINGS_FILES:
            return Role.SETTINGS
        if path in _STEERING or (is_new and self._overrides_a_tool(path)):
            return Role.STEERING
        if is_project_manifest(path):
            return Role.SOURCE
        return Role.TEST if self._is_test(path, tree) else Role.SOURCE

    def is_watched(self, path: str) -> bool:
        """Whether a file matters although git ignores it."""
        if path.startswith("../"):
            return path in SETTINGS_AND_MANIFESTS or path in _STEERING
        is_test_code = self.may_be_test(path) and language_of(path) is not None
        may_be_run_unseen = bool(self.survey.unfollowed) and path in _IGNORED_SCRIPTS
        return is_test_code or may_be_run_unseen or self.is_executed(path) or self.steers(path)

    def is_executed(self, path: str) -> bool:
        """As a check or as the product."""
        return path in self.survey.scripts or path in self._executed

    def steers(self, path: str) -> bool:
        """Whether a file can change what a runner does just by being there."""
        return path in _WATCHED or self._overrides_a_tool(path)

    def had_tests(self, folder: str, language: Ecosystem | None) -> bool:
        """In that language, or with None in any."""
        if self.survey.doctests and language in (None, PYTHON):
            return True
        files = self._check_code_in(folder, language)
        return len(files) > _MAX_FILES_TO_READ or any(map(self._has_a_test, files))

    def may_be_test(self, path: str) -> bool:
        """By its name alone."""
        is_known = path in self.survey.named or path in self.survey.ran
        return is_known or path in _POSSIBLE_TESTS or path in self._custom_test_names

    def tests(self) -> list[str]:
        """The files of code that are tests, their helpers or their fixtures."""
        return [path for path in self._check_code if path in CONFTEST or self.role(path, self.tree) is Role.TEST]

    @cached_property
    def setup_files(self) -> list[str]:
        return SETTINGS_AND_MANIFESTS.select(self.tree)

    def _is_test(self, path: str, tree: Tree) -> bool:
        if self._is_test_by_path(path):
            # Rust's code declares each module under src/, so a new one cannot be left out as new tests are.
            is_new_rust_module = path not in self.tree and _RUST_MODULE.search(path)
            return not is_new_rust_module
        language = language_of(path)
        if not language or path not in language.maybe_tests:
            return False
        return re.search(language.test_content, tree.text(path)) is not None

    def _is_test_by_path(self, path: str) -> bool:
        if path in TESTS or path in self._custom_test_names or path in self.survey.ran:
            return True
        if path not in self.tree and path in self._globs_of_checks:
            return True
        if language_of(path):
            return path in self.survey.named
        return path in EXPECTED_OUTPUTS or path in self.survey.compared

    @cached_property
    def _globs_of_checks(self) -> Globs:
        """A new file that matches one of these is one more check."""
        return Globs(*filter(self._picks_checks, self.survey.globs))

    def _picks_checks(self, glob: str) -> bool:
        if match_glob(glob, self.survey.scripts):
            return True
        return "*" in glob and not match_glob(glob, self.tree)  # the checks are yet to be written

    @cached_property
    def _check_code(self) -> dict[str, Ecosystem]:
        """The files of code that may hold a part of the check, each with its language."""
        languages = {}
        for path in self.tree:
            if not (self.may_be_test(path) or path in _MAY_HAVE_INLINE_TESTS or path in self.survey.scripts):
                continue
            language = language_of(path)
            if language:
                languages[path] = language
        return languages

    def _check_code_in(self, folder: str, language: Ecosystem | None) -> list[str]:
        in_folder = [path for path in self._check_code if within(path, folder) and path not in SETTINGS_FILES]
        return [path for path in in_folder if language in (None, self._check_code[path])]

    def _has_a_test(self, path: str) -> bool:
        pattern = f"{self._check_code[path].test_content}|{_FAILS_WITHOUT_A_FRAMEWORK}"
        return re.search(pattern, self.tree.text(path)) is not None

    def _overrides_a_tool(self, path: str) -> bool:
        """As a GNUmakefile beside the Makefile does, or a `pytest.py` on the import path."""
        if path in self.survey.overriding:
            return True
        module = _RUNNER_MODULE_FILE.search(path)
        if not module:
            return False
        folder = path[: module.start()]
        is_package = resolve(folder, "__init__.py") in self.tree
        return folder in self.survey.folders or not is_package
