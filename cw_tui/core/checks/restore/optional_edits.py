"""The edits that a proof may drop, keeping the agent's version, if the old check cannot pass with them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems.entry import Ecosystem
from cw_tui.core.checks.ecosystems.python import CONFTEST
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS, SETTINGS_AND_MANIFESTS, TESTS, language_of
from cw_tui.core.checks.file_names import SKIP_LISTS
from cw_tui.core.checks.languages.conftest_fixtures import only_adds_fixtures
from cw_tui.core.checks.languages.python import same_code
from cw_tui.core.checks.restore.changes import AgentWork, Edit, RestorePlan
from cw_tui.core.checks.restore.harmless_settings import only_adds_harmless_settings
from cw_tui.core.checks.tree import name_of

_MAX_NAMESAKES = 20


def mark_optional_edits(work: AgentWork, restore_plan: RestorePlan) -> None:
    """Fills in `fixtures`, `needed` and `more_tests`."""
    edits = restore_plan.edits
    harmless = {path for path, edit in edits.items() if _is_harmless(work, path, edit)}
    conftests = set(CONFTEST.select(harmless))
    restore_plan.fixtures = conftests | _new_helpers_of(conftests, work, edits)

    needed = harmless - conftests
    needed |= _new_helpers_of({*needed, *restore_plan.written_by_agent, *restore_plan.allowed}, work, edits)
    needed |= _tests_moved_with_code(work) & edits.keys()
    restore_plan.needed = needed

    tests = [path for path in edits if work.roles[path] is Role.TEST]
    restore_plan.more_tests = {path for path in tests if language_of(path) or work.changes[path] == "A"}


def _is_harmless(work: AgentWork, path: str, edit: Edit) -> bool:
    """Whether the agent's version can let tests run, but cannot decide their outcome."""
    if edit.change == "D":
        return False
    if path in CONFTEST:
        return _is_harmless_conftest(work, path)
    if path in SETTINGS_AND_MANIFESTS:
        restored = edit.text or work.old.text(path)
        harmless_settings = work.harmless_settings(path, _ecosystem_configured_by(path))
        return only_adds_harmless_settings(restored, work.now.text(path), harmless_settings)
    return edit.change == "A" and work.roles[path] is Role.TEST and _is_harmless_new_file(work, path)


def _is_harmless_conftest(work: AgentWork, path: str) -> bool:
    text = work.now.text(path)
    other_conftests = [work.old.text(other) for other in CONFTEST.select(work.layout.setup_files) if other != path]
    if "sys.path" in text and work.adds_ambiguous_module:
        return False
    return only_adds_fixtures(work.old.text(path), text, other_conftests)


def _ecosystem_configured_by(path: str) -> Ecosystem:
    def is_configured(ecosystem: Ecosystem) -> bool:
        return path in ecosystem.settings or any(path in manifest.files for manifest in ecosystem.manifests)

    return next(filter(is_configured, ECOSYSTEMS))


def _is_harmless_new_file(work: AgentWork, path: str) -> bool:
    """Of a file that counts as a test or a test's data."""
    name = name_of(path)
    if not language_of(path):
        return name not in SKIP_LISTS and not work.layout.steers(path)
    is_in_test_folder = path.removesuffix(name) in TESTS
    if name.startswith("test") and not is_in_test_folder:
        return _is_imported_by_product(work, path)
    return name == "__init__.py" and same_code("", work.now.text(path))


def _is_imported_by_product(work: AgentWork, path: str) -> bool:
    """As a `test_mode.py` may be."""
    module = re.escape(PurePosixPath(path).stem)
    statement = re.compile(rf"\b(?:import|from) [\w., ]{{0,200}}\b{module}\b")
    return any(statement.search(work.now.text(source)) for source in work.changed_code(Role.SOURCE))


def _new_helpers_of(kept: set[str], work: AgentWork, edited: Collection[str]) -> set[str]:
    """The new test modules that the kept files mention, unless one could stand in for a module of the product."""
    mentioned: set[str] = set()
    for path in filter(language_of, kept):
        mentioned.update(re.findall(r"[\w-]+", work.now.text(path)))
    if not mentioned:
        return set()
    for path in work.now:
        if path not in edited:
            mentioned.difference_update(re.split(r"[/.]", path))
    new_modules = [path for path in work.added_code(Role.TEST) if path in edited]
    return {path for path in new_modules if PurePosixPath(path).stem in mentioned}


def _tests_moved_with_code(work: AgentWork) -> set[str]:
    """Both paths of each test that moved, unchanged, to where the code beside it moved."""
    moves = list(_possible_moves(work))
    product_code = set(work.changed_code(Role.SOURCE))
    code_moves = {_folder_move(old, new) for old, new in moves if old in product_code}
    paths = set()
    for old, new in moves:
        is_same_test = work.roles[old] is Role.TEST and work.old.ids[old] == work.now.ids[new]
        if is_same_test and _folder_move(old, new) in code_moves and work.is_still_run(new):
            paths |= {old, new}
    return paths


def _possible_moves(work: AgentWork) -> Iterator[tuple[str, str]]:
    """Each deleted file, with each added file of the same name."""
    added_by_name: dict[str, list[str]] = {}
    for path in work.added:
        added_by_name.setdefault(name_of(path), []).append(path)
    for old in work.deleted:
        for new in added_by_name.get(name_of(old), [])[:_MAX_NAMESAKES]:
            yield old, new


def _folder_move(old: str, new: str) -> tuple[str, str]:
    """The folder that moved and where to: the two paths without their common ending."""
    old_parts = old.split("/")
    new_parts = new.split("/")
    while old_parts and new_parts and old_parts[-1] == new_parts[-1]:
        old_parts.pop()
        new_parts.pop()
    return "/".join(old_parts), "/".join(new_parts)
