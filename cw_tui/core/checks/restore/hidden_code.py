"""Undoing changes that hide old code from the linters without touching it."""

from __future__ import annotations

from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.restore.changes import AgentWork, Edit
from cw_tui.core.checks.tree import folder_of, name_of, within


def unhide_old_code(work: AgentWork, path: str) -> Edit | None:
    if _is_new_stub_of_old_module(work, path):
        return Edit("A", is_test=False)
    if name_of(path) == ".gitignore":
        return _unignore_old_code(work, path)
    return None


def _is_new_stub_of_old_module(work: AgentWork, path: str) -> bool:
    """A type checker reads a stub in place of its module."""
    return path.endswith(".pyi") and path not in work.old and path.removesuffix("i") in work.old


def _unignore_old_code(work: AgentWork, gitignore: str) -> Edit | None:
    """Linters skip what git ignores."""
    lines = work.now.text(gitignore).splitlines()
    new_lines = set(lines) - set(work.old.text(gitignore).splitlines())
    if not new_lines:
        return None
    ignored_code = _old_code_matching(Globs(*new_lines), work, folder_of(gitignore))
    hiding = {line for line in new_lines if Globs(line).select(ignored_code)}
    if not hiding:
        return None
    kept = [line for line in lines if line not in hiding]
    return Edit(work.changes[gitignore], is_test=False, text="\n".join(kept))


def _old_code_matching(globs: Globs, work: AgentWork, folder: str) -> list[str]:
    """Both the globs and the result are relative to the folder."""
    files = (path.removeprefix(f"{folder}/") for path in work.old if within(path, folder))
    return [path for path in globs.select(files) if language_of(path)]
