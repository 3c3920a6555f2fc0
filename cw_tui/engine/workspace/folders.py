"""Telling the folders that tools write from the rest."""

from __future__ import annotations

import os

from cw_tui.core.checks.ecosystems import every

DEPENDENCIES = every("dependencies")
_CACHES = every("caches")


def is_cache(folder: str) -> bool:
    if os.path.exists(f"{folder}/CACHEDIR.TAG"):
        return not _is_environment(folder)  # uv tags a venv too
    above, name = folder.split(os.sep)[-2:]
    return f"{above}/{name}" in _CACHES and above not in _CACHES


def holds_dependencies(folder: str) -> bool:
    return os.path.basename(folder) in DEPENDENCIES or _is_environment(folder)


def _is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")
