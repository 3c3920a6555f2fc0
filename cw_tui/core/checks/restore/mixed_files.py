"""Files of which only a part is the check: manifests, and code with its tests or examples inside."""

from __future__ import annotations

import re
from functools import partial

from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest
from cw_tui.core.checks.ecosystems.linters import LINTERS
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.python import PYTHON
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.languages.doctests import with_old_examples
from cw_tui.core.checks.languages.package_json import package_scripts
from cw_tui.core.checks.restore.changes import AgentWork, Edit
from cw_tui.core.checks.restore.inline_rust_tests import InlineRustTests
from cw_tui.core.checks.restore.make_targets import with_old_check
from cw_tui.core.checks.restore.manifests import with_old_scripts, with_old_settings
from cw_tui.core.checks.tree import folder_of, resolve

_PYTHON_CHECK_SECTION = re.compile(r"(?m)^\[tool[.:](?:pytest|coverage|mypy|ruff)")


class MixedFiles:
    def __init__(self, work: AgentWork) -> None:
        self._work = work
        self._survey = work.survey
        self._rust_tests = InlineRustTests(work)
        self.with_new_check: set[str] = set()
        """The files that gained a script or target which the commands ask for."""

    def edit(self, path: str, unsilenced: str | None) -> Edit | None:
        """None if the file's part of the check is unchanged. `unsilenced` stands in for the agent's text."""
        is_manifest = bool(_manifests_matching(path))
        if not is_manifest and not self._may_have_tests_inside(path):
            return None
        change = self._work.changes[path]
        if change == "D":
            return Edit("D", is_test=False) if is_manifest and self._held_the_check(path) else None
        old = self._work.old.text(path)
        new = unsilenced or self._work.now.text(path)
        merged = self._restore_manifest(path, old, new) if is_manifest else self._restore_tests(path, old, new)
        if merged == new:
            return None
        return Edit(change, is_test=not is_manifest, text=merged)

    def _may_have_tests_inside(self, path: str) -> bool:
        return path in CARGO.inline or (self._survey.doctests and path in PYTHON.code)

    def _restore_tests(self, path: str, old: str, new: str) -> str:
        merged = with_old_examples(path, old, new)
        if path in CARGO.inline:
            return self._rust_tests.restore(path, old, merged)
        return merged

    def _restore_manifest(self, path: str, old: str, new: str) -> str:
        merged = new
        for ecosystem, manifest in _manifests_matching(path):
            if manifest.format == "make":
                merged = self._restore_makefile(path, old, merged)
            elif not self._may_stay(ecosystem, manifest, path):
                harmless = self._work.harmless_settings(path, ecosystem) if manifest.harmless_in else {}
                merged = with_old_settings(manifest, old, merged, partial(self._has_member, path), harmless)
        if path in NODE.projects:
            return self._restore_package_scripts(path, old, merged)
        return merged

    def _may_stay(self, ecosystem: Ecosystem, manifest: Manifest, path: str) -> bool:
        if manifest.new_is_build and path not in self._work.old:
            return True
        return ecosystem is not LINTERS and self._work.sets_up_first_suite(path, ecosystem)

    def _restore_makefile(self, path: str, old: str, new: str) -> str:
        check_names = self._survey.make_names
        if not check_names.issuperset(self._goals_of(path)):
            self.with_new_check.add(path)
        if not check_names or path not in self._work.old:
            return new
        return with_old_check(old, new, check_names)

    def _restore_package_scripts(self, path: str, old: str, new: str) -> str:
        merged = with_old_scripts(old, new, self._survey.package_scripts)
        new_scripts = package_scripts(merged).keys() - package_scripts(old).keys()
        if new_scripts & self._survey.package_scripts:
            self.with_new_check.add(path)
        return merged

    def _held_the_check(self, deleted_manifest: str) -> bool:
        """Whether the check ran through it, and its project has not moved or gone."""
        if folder_of(deleted_manifest) not in self._work.now.folders:
            return False
        text = self._work.old.text(deleted_manifest)
        used_scripts = package_scripts(text).keys() & self._survey.package_scripts
        return bool(used_scripts or self._goals_of(deleted_manifest) or _PYTHON_CHECK_SECTION.search(text))

    def _goals_of(self, makefile: str) -> list[str]:
        return [goal for path, goal in self._survey.make_goals if path == makefile]

    def _has_member(self, manifest: str, member: str) -> bool:
        return "*" in member or resolve(folder_of(manifest), member) in self._work.now.folders


def _manifests_matching(path: str) -> list[tuple[Ecosystem, Manifest]]:
    """One file may hold the settings of several ecosystems."""
    return [
        (ecosystem, manifest) for ecosystem in ECOSYSTEMS for manifest in ecosystem.manifests if manifest.matches(path)
    ]
