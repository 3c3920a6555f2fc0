"""The projects in a repository: the folders that have a manifest of their own."""

from __future__ import annotations

from cw_tui.core.checks.ecosystems.registry import PROJECTS, TESTS
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.tree import Tree, folder_of, folders_above


def is_project_manifest(path: str, manifests: Globs = PROJECTS) -> bool:
    """One inside a test folder is only test data."""
    return path in manifests and f"{folder_of(path)}/" not in TESTS


def projects_in(tree: Tree, manifests: Globs = PROJECTS) -> set[str]:
    return {folder_of(path) for path in tree if is_project_manifest(path, manifests)}


def project_of(path: str, projects: set[str]) -> str:
    """The nearest of the `projects` above a path, or else the top folder."""
    return next((folder for folder in folders_above(path) if folder in projects), "")
