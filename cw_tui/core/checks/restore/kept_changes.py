"""What a proof may keep of the agent's changes to the check, if the old check cannot do without."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems import ECOSYSTEMS, FIXTURES, SETUP, SKIP_LISTS, TESTS, language_of
from cw_tui.core.checks.languages.python import only_adds_fixtures, same_code
from cw_tui.core.checks.restore.changes import Edit, Reversal, Work
from cw_tui.core.checks.restore.manifests import only_enables

_MOST_NAMESAKES = 20


def choose_what_may_stay(work: Work, found: Reversal) -> None:
    edits = found.edits
    needed = {path for path, edit in edits.items() if _may_be_needed(work, path, edit)}
    found.fixtures = set(filter(FIXTURES.__contains__, needed))
    found.needed = needed - found.fixtures
    found.fixtures |= _helpers_of(found.fixtures, work, edits)
    found.needed |= _helpers_of(found.needed | found.own | found.allowed.keys(), work, edits)
    found.needed |= _moved_with_code(work) & edits.keys()
    tests = (path for path in edits if work.roles[path] is Role.TEST)
    found.more_tests = {path for path in tests if language_of(path) or work.changes[path] == "A"}


def _may_be_needed(work: Work, path: str, edit: Edit) -> bool:
    name, old, now = path.rpartition("/")[2], work.old, work.now
    if edit.change == "D":
        return False
    if path in FIXTURES:
        others = [old.text(other) for other in work.layout.setup_files if other in FIXTURES and other != path]
        hides = "sys.path" in now.text(path) and work.hides_a_module
        return not hides and only_adds_fixtures(old.text(path), now.text(path), others)
    if path in SETUP:
        owners = (
            each for each in ECOSYSTEMS if path in each.settings or any(path in own.files for own in each.manifests)
        )
        return only_enables(edit.text or old.text(path), now.text(path), work.enabling(path, next(owners)))
    if edit.change != "A" or work.roles[path] is not Role.TEST:
        return False
    if name.startswith("test") and language_of(path) and path.removesuffix(name) not in TESTS:
        return _is_used_by_the_product(work, path)
    if name == "__init__.py":
        return same_code("", now.text(path))
    return not (language_of(path) or name in SKIP_LISTS or work.layout.steers(path))


def _is_used_by_the_product(work: Work, path: str) -> bool:
    """As a `test_mode.py` may be."""
    imported = re.compile(rf"\b(?:import|from) [\w., ]{{0,200}}\b{re.escape(PurePosixPath(path).stem)}\b")
    return any(imported.search(work.now.text(source)) for source in work.code(Role.SOURCE))


def _helpers_of(kept: set[str], work: Work, edits: Mapping[str, Edit]) -> set[str]:
    """New modules that kept files mention, unless one could stand in for a module of the product."""
    words = {word for path in kept if language_of(path) for word in re.findall(r"[\w-]+", work.now.text(path))}
    if not words:
        return set()
    product = {part for path in work.now if path not in edits for part in re.split(r"[/.]", path)}
    return {path for path in work.code(Role.TEST, "A") if path in edits and PurePosixPath(path).stem in words - product}


def _moved_with_code(work: Work) -> set[str]:
    """Both paths of each test that went, unchanged, to where the code beside it went."""
    arrivals: dict[str, list[str]] = {}
    for path, change in work.changes.items():
        if change == "A":
            arrivals.setdefault(path.rpartition("/")[2], []).append(path)
    gone = (path for path, change in work.changes.items() if change == "D")
    moves = [(old, new) for old in gone for new in arrivals.get(old.rpartition("/")[2], [])[:_MOST_NAMESAKES]]
    code = {_move(old, new) for old, new in moves if work.roles[old] is Role.SOURCE and language_of(old)}
    tests = (
        (old, new)
        for old, new in moves
        if work.roles[old] is Role.TEST and work.old.ids[old] == work.now.ids[new] and _move(old, new) in code
    )
    return {path for old, new in tests if work.is_reached(new) for path in (old, new)}


def _move(old: str, new: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The folder that moved and where to: the two paths, less their common ending."""
    before, now = PurePosixPath(old).parts, PurePosixPath(new).parts
    while before and now and before[-1] == now[-1]:
        before, now = before[:-1], now[:-1]
    return before, now
