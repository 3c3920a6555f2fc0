"""Code that was renamed or moved. The old tests get its new names and places, and nothing else from the new tests."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.languages.definitions import defined_names
from cw_tui.core.checks.restore.changes import AgentWork, Edit, RestorePlan
from cw_tui.core.checks.restore.imports import ImportRewriter, Move
from cw_tui.core.checks.restore.renames import apply_renames, find_renames
from cw_tui.core.checks.tree import Tree, folder_of

_NamesByFile = Mapping[str, set[str]]


def follow_moved_code(work: AgentWork, restore_plan: RestorePlan) -> None:
    """Rewrites the edits of the old tests, and fills in `renamed_or_moved`."""
    tests = [path for path, edit in restore_plan.edits.items() if edit.is_test and language_of(path)]
    old_tests = [path for path in tests if path in work.old]
    if not old_tests:
        return
    renames, moves = _find_renames_and_moves(work, old_tests, tests)
    if not renames and not moves:
        return
    imports = ImportRewriter(moves, renames, {path: work.now.text(path) for path in tests})
    for path in old_tests:
        text = _adapt_test(work, restore_plan, path, renames, imports)
        if path not in work.now:
            _move_to_new_package(work, restore_plan, path, text, moves)
    restore_plan.renamed_or_moved |= imports.followed


def _find_renames_and_moves(
    work: AgentWork, old_tests: list[str], new_tests: list[str]
) -> tuple[dict[str, str], dict[str, Move]]:
    """Moves are keyed by the new name."""
    before = _names_by_file(work, work.old)
    now = _names_by_file(work, work.now)
    old_names = set[str]().union(*before.values())
    new_names = set[str]().union(*now.values())
    renames = find_renames(
        lost_names=old_names - new_names,
        new_names=new_names - old_names,
        old_tests=map(work.old.text, old_tests),
        new_tests=map(work.now.text, new_tests),
    )
    renamed = {path: {renames.get(name, name) for name in names} for path, names in before.items()}
    origins = _unique_differences(renamed, compared_to=now)
    destinations = _unique_differences(now, compared_to=renamed)
    moves = {name: Move(origins[name], destinations[name]) for name in origins.keys() & destinations.keys()}
    return renames, moves


def _names_by_file(work: AgentWork, tree: Tree) -> _NamesByFile:
    return {path: defined_names(path, tree.text(path)) for path in work.changed_code(Role.SOURCE) if path in tree}


def _unique_differences(state: _NamesByFile, compared_to: _NamesByFile) -> dict[str, str]:
    """Each name that a file has in this state but not in the other, with that file.

    A name for which there are two such files is ignored: we cannot tell which is the moved one, and one may be a fake.
    """
    files: dict[str, list[str]] = {}
    for path, names in state.items():
        for name in names - compared_to.get(path, set()):
            files.setdefault(name, []).append(path)
    return {name: paths[0] for name, paths in files.items() if len(paths) == 1}


def _adapt_test(
    work: AgentWork, restore_plan: RestorePlan, path: str, renames: Mapping[str, str], imports: ImportRewriter
) -> str:
    """Gives an old test the new names and imports, and returns its text."""
    edit = restore_plan.edits[path]
    original = edit.text or work.old.text(path)
    renamed = apply_renames(path, original, renames)
    if renamed != original:
        restore_plan.renamed_or_moved |= renames
    text = imports.rewrite(path, renamed)
    if text != original:
        restore_plan.edits[path] = replace(edit, text=text)
    return text


def _move_to_new_package(
    work: AgentWork, restore_plan: RestorePlan, old_test: str, text: str, moves: Mapping[str, Move]
) -> None:
    """In Go a test has to be beside its code. So a deleted test takes the place of its successor there."""
    language = language_of(old_test)
    if not language or not language.package_clause:
        return
    left_out = Edit("A", is_test=True)
    for new_test in _successors(work, old_test, text, moves):
        clause = re.search(language.package_clause, work.now.text(new_test))
        if clause and restore_plan.edits.get(new_test) == left_out:
            in_new_package = re.sub(language.package_clause, clause[0], text, count=1)
            restore_plan.edits[new_test] = replace(left_out, text=in_new_package)
            del restore_plan.edits[old_test]
            restore_plan.renamed_or_moved[old_test] = new_test
            return


def _successors(work: AgentWork, old_test: str, text: str, moves: Mapping[str, Move]) -> list[str]:
    """The new test files that define all that the old one did, and are where its code has moved."""
    folders = _folders_that_tested_code_moved_to(old_test, text, moves)
    names = defined_names(old_test, text) - {PurePosixPath(old_test).stem}
    candidates = [path for path in work.added_code(Role.TEST) if folder_of(path) in folders]
    return [
        path for path in candidates if names <= defined_names(path, work.now.text(path)) and work.is_still_run(path)
    ]


def _folders_that_tested_code_moved_to(test: str, text: str, moves: Mapping[str, Move]) -> set[str]:
    folder = folder_of(test)
    used_moves = [moves[word] for word in re.findall(r"\w+", text) if word in moves]
    destinations = {folder_of(move.destination) for move in used_moves if folder_of(move.origin) == folder}
    return destinations - {folder}
