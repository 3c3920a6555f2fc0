"""Deciding what a proof run puts back, leaves out and keeps."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Role, project_of, projects_in
from cw_tui.core.checks.discover.names import checks
from cw_tui.core.checks.discover.self_tests import with_old_self_test
from cw_tui.core.checks.ecosystems import BOUNDARIES, ECOSYSTEMS, FIXTURES, LINTERS, PYTHON, language_of
from cw_tui.core.checks.languages.python import same_code
from cw_tui.core.checks.restore.changes import Edit, Reversal, Work
from cw_tui.core.checks.restore.kept_changes import choose_what_may_stay
from cw_tui.core.checks.restore.mixed_files import Parts
from cw_tui.core.checks.restore.moved_code import follow_the_code
from cw_tui.core.checks.restore.silencers import judge_silencers, unhidden
from cw_tui.core.checks.tree import resolve, within


def reversal(work: Work, may_change: Globs, byproducts: Collection[str]) -> Reversal:
    found, parts = Reversal(), Parts(work)
    written = {path for path in byproducts if work.changes.get(path) == "A"}
    if work.survey.heeds_comments:
        code = (path for path in work.changes if language_of(path) and path not in written and path not in may_change)
        found.unsilenced, found.excuses = judge_silencers(work, list(code))
    for path, role in work.roles.items():
        # The verify commands may also rewrite a test that the agent has bent, so only their new data is no change.
        if path in written and role is Role.TEST and not language_of(path):
            continue
        if role is Role.SOURCE:
            unsilenced = found.unsilenced[path].text if path in found.unsilenced else None
            edit = Edit("A", False) if _splits_project(work, path) else parts.edit(path, unsilenced)
            edit = edit or (unhidden(work, path) if work.survey.heeds_comments else None)
        elif _is_first(work, path):
            found.own.add(path)
            continue
        else:
            edit = _whole_edit(work, path)
        if edit:
            (found.allowed if path in may_change else found.edits)[path] = edit
    found.own |= parts.own
    follow_the_code(work, found)
    choose_what_may_stay(work, found)
    for path, edit in found.unsilenced.items():
        found.edits[path] = replace(found.edits.get(path, edit), silencer=edit.silencer)
    return found


def _whole_edit(work: Work, path: str) -> Edit | None:
    change, role = work.changes[path], work.roles[path]
    if change == "M" and path in PYTHON.code:
        old, new = work.old.text(path), work.now.text(path)
        if same_code(old, new):
            return None
        if role is Role.SCRIPT and not checks(path) and (merged := with_old_self_test(old, new)):
            return Edit(change, True, merged)
    return Edit(change, role is Role.TEST or path in FIXTURES)


def _is_first(work: Work, path: str) -> bool:
    """Whether a file is a part of the check that the baseline did not have."""
    role = work.roles[path]
    if work.changes[path] != "A":
        return role is Role.TEST and path in work.now and _was_placeholder(work, path) and work.is_first_suite(path)
    if role is Role.STEERING:
        return path in LINTERS.required and not any(other in LINTERS.required for other in work.old)
    if role is Role.SCRIPT or role is Role.TEST:
        return role is Role.SCRIPT or _is_asked_for(work, path) or work.is_first_suite(path)
    # Pytest's hooks reach beyond their own folder.
    reaches_others = path in FIXTURES and work.layout.had_tests("", language_of(path))
    owner = next(ecosystem for ecosystem in ECOSYSTEMS if path in ecosystem.settings)
    return not reaches_others and work.sets_up_first_suite(path, owner)


def _is_asked_for(work: Work, path: str) -> bool:
    """Whether a command names it, or a folder of it, that was not there."""
    missing = (name for name in work.survey.named if name not in work.old and name not in work.old.folders)
    return any(within(path, name) for name in missing)


def _was_placeholder(work: Work, path: str) -> bool:
    return bool(language_of(path)) and not re.sub(r"(?m)^[ \t]*(?:#|//).*", "", work.old.text(path)).strip()


def _splits_project(work: Work, path: str) -> bool:
    if path in work.old or path not in BOUNDARIES:
        return False
    folder, _, name = path.rpartition("/")
    outer = project_of(folder, projects_in(work.old, BOUNDARIES))
    return resolve(outer, name) in work.old and work.layout.had_tests(folder, None)
