"""Files of which only a part is the check: manifests, and code with its tests or examples inside."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.discover.tracing import package_scripts
from cw_tui.core.checks.ecosystems import CARGO, ECOSYSTEMS, LINTERS, NODE, PYTHON, TESTS, Ecosystem, Manifest
from cw_tui.core.checks.languages.doctests import with_old_examples
from cw_tui.core.checks.languages.rust import (
    helpers_differ,
    rust_functions,
    rust_tests,
    with_old_rust_tests,
    with_old_test_modules,
)
from cw_tui.core.checks.restore import makefile
from cw_tui.core.checks.restore.changes import Edit, Work
from cw_tui.core.checks.restore.manifests import with_old_scripts, with_old_settings
from cw_tui.core.checks.tree import resolve


class Parts:
    def __init__(self, work: Work) -> None:
        self._work, self._survey, self._old, self._now = work, work.survey, work.old, work.now
        self._rust = _Rust(work)
        self.own: set[str] = set()
        """The files that gained a script or target which the commands ask for."""

    def edit(self, path: str, unsilenced: str | None) -> Edit | None:
        change, is_rust = self._work.changes[path], path in CARGO.inline
        manifests = [(owner, each) for owner in ECOSYSTEMS for each in owner.manifests if path in each.files]
        if not (manifests or is_rust or (path in PYTHON.code and self._survey.doctests)):
            return None
        old, new = self._old.text(path), unsilenced or self._now.text(path)
        if change == "D":
            return Edit("D", False) if manifests and self._held_the_check(path, old) else None
        merged = new if manifests else with_old_examples(path, old, new)
        if is_rust:
            merged = self._rust.with_old_tests(path, old, merged)
        for owner, manifest in manifests:
            if owner is LINTERS or not manifest.settings or not self._work.sets_up_first_suite(path, owner):
                merged = self._merged(owner, manifest, path, merged)
        if path in NODE.projects:
            used, scripts = self._survey.package_scripts, package_scripts(old)
            merged = with_old_scripts(old, merged, scripts, used)
            if (package_scripts(merged).keys() - scripts.keys()) & used:
                self.own.add(path)
        return None if merged == new else Edit(change, not manifests, merged)

    def _merged(self, owner: Ecosystem, manifest: Manifest, path: str, new: str) -> str:
        old = self._old.text(path)
        if manifest.format == "make":
            names = self._survey.make_names
            if any(file == path and goal not in names for file, goal in self._survey.make_goals):
                self.own.add(path)
            return makefile.with_old_check(old, new, names) if names and path in self._old else new
        if manifest.new_is_build and path not in self._old:
            return new
        enabling = self._work.enabling(path, owner) if manifest.enabled_in else {}
        return with_old_settings(manifest, old, new, lambda member: self._has_member(path, member), enabling)

    def _held_the_check(self, path: str, old: str) -> bool:
        """A deleted manifest comes back if the check ran through it, and its project has not moved or gone."""
        folder = path.rpartition("/")[0]
        if folder not in self._now.folders:
            return False
        through_make = any(file == path for file, _ in self._survey.make_goals)
        through_scripts = package_scripts(old).keys() & self._survey.package_scripts
        return bool(through_make or through_scripts or re.search(r"(?m)^\[tool[.:](?:pytest|coverage|mypy|ruff)", old))

    def _has_member(self, manifest: str, member: str) -> bool:
        return "*" in member or resolve(manifest.rpartition("/")[0], member) in self._now.folders


class _Rust:
    def __init__(self, work: Work) -> None:
        self._work, self._old, self._now = work, work.old, work.now

    def with_old_tests(self, path: str, old: str, new: str) -> str:
        new = with_old_test_modules(old, new, lambda name: self._has_test_file(path, name))
        old = self._heirs.get(path, old)
        # Tests that went to another file with their code are left there.
        tests = rust_tests(old)
        is_altered = any(test in self._tests_gone for test in tests) or (
            tests <= rust_tests(new) and helpers_differ(old, new)
        )
        return with_old_rust_tests(old, new) if tests and is_altered else new

    def _has_test_file(self, parent: str, module: str) -> bool:
        """Whether a module of tests is in the copy: still there, or put back."""
        folders = (parent.rpartition("/")[0], parent.removesuffix(".rs"))
        files = [resolve(folder, name) for folder in folders for name in (f"{module}.rs", f"{module}/mod.rs")]
        kept = (file for file in files if file in self._now or (file in TESTS and not self._has_moved(file)))
        return any(file in self._old for file in kept)

    def _has_moved(self, path: str) -> bool:
        return self._tests_gone.keys().isdisjoint(rust_tests(self._old.text(path)))

    @cached_property
    def _heirs(self) -> dict[str, str]:
        """For a file that took over the functions of a deleted one, the old text whose tests it must pass."""
        sources = [path for path in self._work.code(Role.SOURCE) if path in CARGO.code]
        present = {path: rust_functions(self._now.text(path)) for path in sources if path in self._now}
        heirs: dict[str, str] = {}
        for old in (self._old.text(path) for path in sources if path not in self._now):
            functions = rust_functions(old) if rust_tests(old) else set()
            shared = {path: len(functions & own) for path, own in present.items()}
            if any(shared.values()) and not rust_tests(self._old.text(heir := max(shared, key=shared.__getitem__))):
                heirs[heir] = old
        return heirs

    @cached_property
    def _tests_gone(self) -> Counter[str]:
        """They are counted, since two modules may have tests that read alike."""
        gone = Counter[str]()
        for path in filter(CARGO.code.__contains__, self._work.changes):
            gone.update(rust_tests(self._old.text(path)))
            gone.subtract(rust_tests(self._now.text(path)))
        return +gone
