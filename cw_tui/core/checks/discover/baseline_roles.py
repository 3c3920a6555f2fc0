"""The role of each file of the baseline, including the parts of the check that are among the product's files."""

from __future__ import annotations

from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.stray_helpers import StrayHelpers
from cw_tui.core.checks.discover.stray_scripts import StrayScripts


class BaselineRoles:
    """Searches the project, which `Layout.role` does not, so it remembers its answers."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._stray_helpers = StrayHelpers(layout)
        self._stray_scripts = StrayScripts(layout)
        self._roles: dict[str, Role] = {}

    def role(self, path: str) -> Role:
        if path in self._roles:
            return self._roles[path]
        role = self._find_role(path)
        if not self.layout.tree.is_waiting:  # or else the answer may change once the texts are loaded
            self._roles[path] = role
        return role

    def _find_role(self, path: str) -> Role:
        role = self.layout.role(path, self.layout.tree)
        if role is not Role.SOURCE:
            return role
        if self._stray_helpers.includes(path):
            return Role.TEST
        if self._stray_scripts.includes(path):
            return Role.SCRIPT
        return Role.SOURCE
