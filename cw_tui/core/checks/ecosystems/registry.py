"""All ecosystems, and what their entries add up to."""

from __future__ import annotations

from typing import Literal

from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.entry import Ecosystem
from cw_tui.core.checks.ecosystems.go import GO
from cw_tui.core.checks.ecosystems.linters import LINTERS
from cw_tui.core.checks.ecosystems.make import MAKE
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.python import PYTHON
from cw_tui.core.checks.ecosystems.scripts import SCRIPTS
from cw_tui.core.checks.globs import Globs

# SCRIPTS comes last, since it covers every language that has no entry of its own.
ECOSYSTEMS = (PYTHON, NODE, CARGO, GO, MAKE, LINTERS, SCRIPTS)

GlobField = Literal[
    "code", "projects", "boundaries", "tests", "maybe_tests", "inline", "settings", "steering", "required_settings",
    "watched", "dependencies", "caches", "path_lists",
]  # fmt: skip


def combined_globs(field: GlobField) -> Globs:
    """The globs that the entries have in one field, together."""
    return Globs.union(*(getattr(ecosystem, field) for ecosystem in ECOSYSTEMS))


def language_of(path: str) -> Ecosystem | None:
    """None for a file that is not code."""
    for ecosystem in ECOSYSTEMS:
        if path in ecosystem.code:
            return ecosystem
    return None


TEST_COMMANDS = [command for ecosystem in ECOSYSTEMS for command in ecosystem.test_commands]
TESTS = combined_globs("tests")
PROJECTS = combined_globs("projects")
BOUNDARIES = combined_globs("boundaries")
SETTINGS_FILES = combined_globs("settings")
_MANIFESTS = [manifest.files for ecosystem in ECOSYSTEMS for manifest in ecosystem.manifests]
SETTINGS_AND_MANIFESTS = Globs.union(SETTINGS_FILES, *_MANIFESTS)
"""Every file that may hold a runner's settings."""
