"""Recognising the folders that tools write: caches, dependencies and Python environments."""

from __future__ import annotations

import os
from pathlib import Path

from cw_tui.core.checks.ecosystems.registry import combined_globs
from cw_tui.core.checks.globs import Globs

DEPENDENCIES = combined_globs("dependencies")
_CACHES = combined_globs("caches")
_FIXTURES = Globs("{fixtures,__fixtures__,test{,-,_}{data,fixtures}}/")
# Of npm, pnpm, yarn, and pip or uv.
_INSTALLERS_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-*", "*.dist-info")


def is_cache(folder: str) -> bool:
    if os.path.exists(f"{folder}/CACHEDIR.TAG"):
        return not _is_environment(folder)  # uv tags a venv too
    parent, name = folder.split(os.sep)[-2:]
    return f"{parent}/{name}" in _CACHES and parent not in _CACHES


def holds_dependencies(folder: str) -> bool:
    return os.path.basename(folder) in DEPENDENCIES or _is_environment(folder)


def is_fixture(top: Path, path: str) -> bool:
    """Test data in the shape of an installed package, as a module resolver's tests have."""
    folders = [top / folder for folder in Path(path).parents if folder.name in DEPENDENCIES.patterns]
    if not folders or f"{folders[-1].relative_to(top)}/" not in _FIXTURES:
        return False
    return not any(next(folders[-1].glob(record), None) for record in _INSTALLERS_RECORDS)


def venv_around(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if os.path.isfile(folder / "pyvenv.cfg"):
            return folder
    return None


def _is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")
