"""Deciding what a proof run puts back, leaves out and keeps."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from cw_tui.core.checks import makefile
from cw_tui.core.checks.blocks import (
    helpers_differ,
    rust_functions,
    rust_tests,
    with_old_rust_tests,
    with_old_test_modules,
)
from cw_tui.core.checks.doctests import with_old_examples
from cw_tui.core.checks.ecosystems import (
    ECOSYSTEMS,
    LINTERS,
    PASSED_OVER,
    SETUP,
    SKIP_LISTS,
    Ecosystem,
    Manifest,
    every,
    language_of,
)
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.layout import Layout, Role, project_of, projects_in
from cw_tui.core.checks.linting import without_new_silencers
from cw_tui.core.checks.manifests import with_old_scripts, with_old_settings
from cw_tui.core.checks.python_code import only_adds_fixtures, same_code
from cw_tui.core.checks.renames import defined, renamed, renames
from cw_tui.core.checks.survey import package_scripts
from cw_tui.core.checks.tree import Tree, resolve, within

_BOUNDARIES, _TESTS = every("boundaries"), every("tests")
_MOST_NAMESAKES = 20


@dataclass(frozen=True)
class Edit:
    """One file of the scratch copy goes back to the baseline, which may mean that it goes away."""

    change: str
    """What the agent did to it: `A`, `M` or `D`."""
    is_test: bool
    text: str | None = None
    """What to write where only a part of the file goes back."""


@dataclass
class Reversal:
    edits: dict[str, Edit] = field(default_factory=dict)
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
    renames: dict[str, str] = field(default_factory=dict)
    """The names that the code has changed, and that the old tests are given in their new form."""


def reversal(
    layout: Layout, now: Tree, changes: Mapping[str, str], may_change: Globs, byproducts: Collection[str]
) -> Reversal:
    return _Planner(layout, now, changes).plan(may_change, byproducts)


class _Planner:
    def __init__(self, layout: Layout, now: Tree, changes: Mapping[str, str]) -> None:
        self._layout, self._survey, self._old, self._now = layout, layout.survey, layout.tree, now
        self._changes = changes
        self._roles = {path: layout.role(path, now if how == "A" else self._old) for path, how in changes.items()}
        self._found = Reversal()

    def plan(self, may_change: Globs, byproducts: Collection[str]) -> Reversal:
        found = self._found
        for path, change in self._changes.items():
            role = self._roles[path]
            # The verify commands may also rewrite a test that the agent has bent, so only their new data is no change.
            if change == "A" and role is Role.TEST and path in byproducts and not language_of(path):
                continue
            if edit := self._edit(path, change, role):
                (found.allowed if path in may_change else found.edits)[path] = edit
        self._follow_renames()
        needed = {path for path in found.edits if self._may_be_needed(path)}
        found.fixtures = {path for path in needed if path.endswith("conftest.py")}
        found.needed = needed - found.fixtures
        found.fixtures |= self._helpers_of(found.fixtures)
        found.needed |= self._helpers_of(found.needed | found.own | found.allowed.keys()) | self._moved_with_code()
        tests = (path for path in found.edits if self._roles[path] is Role.TEST)
        found.more_tests = {path for path in tests if language_of(path) or self._changes[path] == "A"}
        return found

    def _follow_renames(self) -> None:
        edits = self._found.edits
        tests = [path for path, edit in edits.items() if edit.is_test and language_of(path)]
        old_tests = [path for path in tests if self._changes[path] != "A"]
        if not old_tests:
            return
        sources = [path for path, role in self._roles.items() if role is Role.SOURCE and language_of(path)]
        before, now = (
            defined({path: tree.text(path) for path in sources if path in tree}) for tree in (self._old, self._now)
        )
        pairs = renames(before - now, now - before, map(self._old.text, old_tests), map(self._now.text, tests))
        for path in old_tests if pairs else ():
            text = edits[path].text or self._old.text(path)
            if (followed := renamed(text, pairs)) != text:
                edits[path] = Edit(edits[path].change, True, followed)
                self._found.renames = pairs

    def _edit(self, path: str, change: str, role: Role) -> Edit | None:
        if role is Role.SOURCE:
            return Edit("A", False) if self._splits_project(path) else self._partial_edit(path, change)
        if change == "A" and self._is_first(path, role):
            self._found.own.add(path)
            return None
        if change == "M" and role is Role.TEST and self._was_placeholder(path) and self._is_first_suite(path):
            self._found.own.add(path)
            return None
        if change == "M" and path.endswith(".py") and same_code(self._old.text(path), self._now.text(path)):
            return None
        return Edit(change, role is Role.TEST or path.endswith("conftest.py"))

    def _is_first(self, path: str, role: Role) -> bool:
        """Whether a new file is a part of the check that the baseline did not have."""
        if role is Role.STEERING:
            return path in LINTERS.required and not any(other in LINTERS.required for other in self._old)
        if role is Role.SCRIPT or (role is Role.TEST and self._is_asked_for(path)):
            return True
        if role is Role.TEST:
            return self._is_first_suite(path)
        # Pytest's hooks reach beyond their own folder.
        reaches_others = path.endswith("conftest.py") and self._layout.had_tests("", language_of(path))
        owner = next(ecosystem for ecosystem in ECOSYSTEMS if path in ecosystem.settings)
        return not reaches_others and self._sets_up_first_suite(path, owner)

    def _is_asked_for(self, path: str) -> bool:
        """Whether a command names it, or a folder of it, that was not there."""
        missing = (name for name in self._survey.named if name not in self._old and name not in self._old.folders)
        return any(within(path, name) for name in missing)

    def _was_placeholder(self, path: str) -> bool:
        return bool(language_of(path)) and not re.sub(r"(?m)^[ \t]*(?:#|//).*", "", self._old.text(path)).strip()

    def _is_first_suite(self, path: str) -> bool:
        return not self._layout.had_tests(project_of(path, self._projects), language_of(path))

    def _sets_up_first_suite(self, path: str, owner: Ecosystem) -> bool:
        project = project_of(path, self._projects)
        tests = (test for test in self._new_test_code if project_of(test, self._projects) == project)
        return owner in map(language_of, tests) and not self._layout.had_tests(project, owner)

    def _splits_project(self, path: str) -> bool:
        if path in self._old or path not in _BOUNDARIES:
            return False
        folder, _, name = path.rpartition("/")
        outer = project_of(folder, projects_in(self._old, _BOUNDARIES))
        return resolve(outer, name) in self._old and self._layout.had_tests(folder, None)

    def _partial_edit(self, path: str, change: str) -> Edit | None:
        manifests = [(owner, each) for owner in ECOSYSTEMS for each in owner.manifests if path in each.files]
        has_examples = change == "M" and (path.endswith(".rs") or (path.endswith(".py") and self._survey.doctests))
        may_silence = change == "M" and self._survey.heeds_comments and language_of(path)
        if not (manifests or has_examples or may_silence):
            return None
        old, new = self._old.text(path), self._now.text(path)
        if change == "D":
            return Edit("D", False) if self._held_the_check(path, old) else None
        unsilenced = without_new_silencers(old, new) if may_silence else new
        merged = with_old_examples(path, old, unsilenced) if has_examples else unsilenced
        for owner, manifest in manifests:
            if owner is LINTERS or not manifest.settings or not self._sets_up_first_suite(path, owner):
                merged = self._merged(manifest, path, old, merged)
        if path.rpartition("/")[2] == "package.json":
            used, scripts = self._survey.package_scripts, package_scripts(old)
            merged = with_old_scripts(old, merged, scripts, used)
            if (package_scripts(merged).keys() - scripts.keys()) & used:
                self._found.own.add(path)
        return None if merged == new else Edit(change, path.endswith((".rs", ".py")) and merged != unsilenced, merged)

    def _merged(self, manifest: Manifest, path: str, old: str, new: str) -> str:
        if manifest.format == "rust":
            new = with_old_test_modules(old, new, lambda name: self._has_test_file(path, name))
            old = self._rust_heirs.get(path, old)
            # Tests that went to another file with their code are left there.
            tests = rust_tests(old)
            is_altered = tests - self._rust_tests_now or (tests <= rust_tests(new) and helpers_differ(old, new))
            return with_old_rust_tests(old, new) if tests and is_altered else new
        if manifest.format == "make":
            names = self._survey.make_names
            if any(file == path and goal not in names for file, goal in self._survey.make_goals):
                self._found.own.add(path)
            return makefile.with_old_check(old, new, names) if names and path in self._old else new
        if path not in self._old and path.rpartition("/")[2].startswith("tsconfig"):
            return new
        return with_old_settings(manifest, old, new, lambda member: self._has_member(path, member))

    def _has_test_file(self, parent: str, module: str) -> bool:
        """Whether a Rust module of tests is in the copy: still there, or put back."""
        folders = (parent.rpartition("/")[0], parent.removesuffix(".rs"))
        files = [resolve(folder, name) for folder in folders for name in (f"{module}.rs", f"{module}/mod.rs")]
        kept = (file for file in files if file in self._now or (file in _TESTS and not self._has_moved(file)))
        return any(file in self._old for file in kept)

    def _has_moved(self, path: str) -> bool:
        return rust_tests(self._old.text(path)) <= self._rust_tests_now

    def _held_the_check(self, path: str, old: str) -> bool:
        """A deleted manifest comes back if the check ran through it, and its project has not moved or gone."""
        folder = path.rpartition("/")[0]
        if path.endswith(".rs") or folder not in self._now.folders:
            return False
        through_make = any(file == path for file, _ in self._survey.make_goals)
        through_scripts = package_scripts(old).keys() & self._survey.package_scripts
        return bool(through_make or through_scripts or re.search(r"(?m)^\[tool[.:](?:pytest|coverage|mypy|ruff)", old))

    def _has_member(self, manifest: str, member: str) -> bool:
        return "*" in member or resolve(manifest.rpartition("/")[0], member) in self._now.folders

    def _may_be_needed(self, path: str) -> bool:
        name, change = path.rpartition("/")[2], self._changes[path]
        if name == "conftest.py" and change != "D":
            others = [self._old.text(other) for other in self._conftests if other != path]
            return only_adds_fixtures(self._old.text(path), self._now.text(path), others)
        if change != "A" or self._roles[path] is not Role.TEST:
            return False
        if name.startswith("test") and language_of(path) and path.removesuffix(name) not in _TESTS:
            return self._is_used_by_the_product(path)
        if name == "__init__.py":
            return same_code("", self._now.text(path))
        return not (language_of(path) or name in SKIP_LISTS or name in SETUP or self._layout.is_watched(path))

    def _is_used_by_the_product(self, path: str) -> bool:
        """As a `test_mode.py` may be."""
        sources = (other for other, role in self._roles.items() if role is Role.SOURCE and language_of(other))
        imported = re.compile(rf"\b(?:import|from) [\w., ]{{0,200}}\b{re.escape(PurePosixPath(path).stem)}\b")
        return any(imported.search(self._now.text(source)) for source in sources)

    def _helpers_of(self, kept: set[str]) -> set[str]:
        """New modules that kept files mention, unless one could stand in for a module of the product."""
        words = {word for path in kept if language_of(path) for word in re.findall(r"[\w-]+", self._now.text(path))}
        if not words:
            return set()
        product = {part for path in self._now if path not in self._found.edits for part in re.split(r"[/.]", path)}
        helpers = (path for path in self._new_test_code if path in self._found.edits)
        return {path for path in helpers if PurePosixPath(path).stem in words - product}

    def _moved_with_code(self) -> set[str]:
        """Both paths of each test that went, unchanged, to where the code beside it went."""
        arrivals: dict[str, list[str]] = {}
        for path, change in self._changes.items():
            if change == "A" and path not in PASSED_OVER:
                arrivals.setdefault(path.rpartition("/")[2], []).append(path)
        gone = (path for path, change in self._changes.items() if change == "D")
        moves = [(old, new) for old in gone for new in arrivals.get(old.rpartition("/")[2], [])[:_MOST_NAMESAKES]]
        code = {_move(old, new) for old, new in moves if self._roles[old] is Role.SOURCE and language_of(old)}
        tests = (
            (old, new)
            for old, new in moves
            if self._roles[old] is Role.TEST and self._old.ids[old] == self._now.ids[new] and _move(old, new) in code
        )
        return {path for move in tests for path in move if path in self._found.edits}

    @cached_property
    def _projects(self) -> set[str]:
        return projects_in(self._now)

    @cached_property
    def _conftests(self) -> list[str]:
        return [path for path in self._old if path.rpartition("/")[2] == "conftest.py"]

    @cached_property
    def _new_test_code(self) -> list[str]:
        tests = (path for path, role in self._roles.items() if role is Role.TEST and self._changes[path] == "A")
        return list(filter(language_of, tests))

    @cached_property
    def _rust_heirs(self) -> dict[str, str]:
        """For a file that took over the functions of a deleted one, the old text whose tests it must pass."""
        sources = [path for path, role in self._roles.items() if role is Role.SOURCE and path.endswith(".rs")]
        present = {path: rust_functions(self._now.text(path)) for path in sources if path in self._now}
        heirs: dict[str, str] = {}
        for old in (self._old.text(path) for path in sources if path not in self._now):
            functions = rust_functions(old) if rust_tests(old) else set()
            shared = {path: len(functions & own) for path, own in present.items()}
            if any(shared.values()) and not rust_tests(self._old.text(heir := max(shared, key=shared.__getitem__))):
                heirs[heir] = old
        return heirs

    @cached_property
    def _rust_tests_now(self) -> set[str]:
        return {test for path in self._changes if path.endswith(".rs") for test in rust_tests(self._now.text(path))}


def _move(old: str, new: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The folder that moved and where to: the two paths, less their common ending."""
    before, now = PurePosixPath(old).parts, PurePosixPath(new).parts
    while before and now and before[-1] == now[-1]:
        before, now = before[:-1], now[:-1]
    return before, now
