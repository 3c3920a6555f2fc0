"""Deciding what a proof run restores, leaves out and keeps."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.discover.projects import project_of, projects_in
from cw_tui.core.checks.ecosystems.linters import LINTERS
from cw_tui.core.checks.ecosystems.python import CONFTEST, PYTHON
from cw_tui.core.checks.ecosystems.registry import BOUNDARIES, ECOSYSTEMS, language_of
from cw_tui.core.checks.file_names import has_check_name
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.python import same_code
from cw_tui.core.checks.restore.changes import AgentWork, Edit, RestorePlan
from cw_tui.core.checks.restore.hidden_code import unhide_old_code
from cw_tui.core.checks.restore.mixed_files import MixedFiles
from cw_tui.core.checks.restore.moved_code import follow_moved_code
from cw_tui.core.checks.restore.optional_edits import mark_optional_edits
from cw_tui.core.checks.restore.self_tests import with_old_self_test
from cw_tui.core.checks.restore.silencers import review_silencers
from cw_tui.core.checks.tree import folder_of, name_of, resolve, within

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#|//).*")


def plan_restore(work: AgentWork, may_change: Globs, byproducts: Collection[str]) -> RestorePlan:
    """`byproducts` are the files that the verify commands write."""
    restore_plan = RestorePlan()
    generated = set(work.added).intersection(byproducts)
    if work.survey.heeds_comments:
        written_code = [path for path in work.changes if language_of(path) and path not in generated]
        review_silencers(work, [path for path in written_code if path not in may_change], restore_plan)
    for path, edit in _find_edits(work, generated, restore_plan).items():
        if path in may_change:
            restore_plan.allowed[path] = edit
        else:
            restore_plan.edits[path] = edit
    follow_moved_code(work, restore_plan)
    mark_optional_edits(work, restore_plan)
    for path, unsilenced in restore_plan.unsilenced.items():
        edit = restore_plan.edits.get(path, unsilenced)
        restore_plan.edits[path] = replace(edit, silencer=unsilenced.silencer)
    return restore_plan


def _find_edits(work: AgentWork, generated: set[str], restore_plan: RestorePlan) -> dict[str, Edit]:
    """It also notes in `restore_plan.written_by_agent` the parts of the check that the baseline lacked."""
    mixed_files = MixedFiles(work)
    edits = {}
    for path, role in work.roles.items():
        # The verify commands may also rewrite a test that the agent has weakened, so only their new data is ignored.
        is_generated_data = path in generated and role is Role.TEST and not language_of(path)
        if is_generated_data:
            continue
        if role is Role.SOURCE:
            edit = _edit_of_source(work, path, mixed_files, restore_plan.unsilenced.get(path))
        elif _is_first_of_its_kind(work, path):
            restore_plan.written_by_agent.add(path)
            continue
        else:
            edit = _edit_of_check_file(work, path)
        if edit:
            edits[path] = edit
    restore_plan.written_by_agent |= mixed_files.with_new_check
    return edits


def _edit_of_source(work: AgentWork, path: str, mixed_files: MixedFiles, unsilenced: Edit | None) -> Edit | None:
    if _splits_tests_off(work, path):
        return Edit("A", is_test=False)
    edit = mixed_files.edit(path, unsilenced.text if unsilenced else None)
    if edit is None and work.survey.heeds_comments:
        return unhide_old_code(work, path)
    return edit


def _splits_tests_off(work: AgentWork, path: str) -> bool:
    """As a new `go.mod` does, in a folder that had tests."""
    if path in work.old or path not in BOUNDARIES:
        return False
    folder = folder_of(path)
    outer_project = project_of(folder, projects_in(work.old, BOUNDARIES))
    return resolve(outer_project, name_of(path)) in work.old and work.layout.had_tests(folder, None)


def _edit_of_check_file(work: AgentWork, path: str) -> Edit | None:
    change = work.changes[path]
    role = work.roles[path]
    if change == "M" and path in PYTHON.code:
        old = work.old.text(path)
        new = work.now.text(path)
        if same_code(old, new):
            return None
        may_be_product_too = role is Role.SCRIPT and not has_check_name(path)
        merged = with_old_self_test(old, new) if may_be_product_too else None
        if merged:
            return Edit(change, is_test=True, text=merged)
    return Edit(change, is_test=role is Role.TEST or path in CONFTEST)


def _is_first_of_its_kind(work: AgentWork, path: str) -> bool:
    """Whether a file is a part of the check that the baseline did not have."""
    if work.changes[path] != "A":
        return _fills_placeholder_test(work, path) and work.is_in_first_suite(path)
    match work.roles[path]:
        case Role.SCRIPT:
            return True
        case Role.TEST:
            return _is_asked_for(work, path) or work.is_in_first_suite(path)
        case Role.STEERING:
            return path in LINTERS.required_settings and not LINTERS.required_settings.select(work.old)
    return _is_settings_of_first_suite(work, path)


def _fills_placeholder_test(work: AgentWork, path: str) -> bool:
    """Whether a test file held nothing but comments."""
    is_test_code = work.roles[path] is Role.TEST and language_of(path)
    if not is_test_code or path not in work.now:
        return False
    return not _COMMENT_LINE.sub("", work.old.text(path)).strip()


def _is_asked_for(work: AgentWork, path: str) -> bool:
    """Whether a command names the file, or a folder above it, that the baseline lacked."""
    missing = (named for named in work.survey.named if named not in work.old and named not in work.old.folders)
    return any(within(path, named) for named in missing)


def _is_settings_of_first_suite(work: AgentWork, path: str) -> bool:
    # The hooks in a conftest.py reach tests outside its folder too.
    if path in CONFTEST and work.layout.had_tests("", language_of(path)):
        return False
    ecosystem = next(ecosystem for ecosystem in ECOSYSTEMS if path in ecosystem.settings)
    return work.sets_up_first_suite(path, ecosystem)
