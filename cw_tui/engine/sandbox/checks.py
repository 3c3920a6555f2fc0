"""The sandbox of the commands that cw runs itself: verify commands, the formatter and setup."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.sandbox import visit
from adapters.sandbox.bubblewrap import Mounts, confined
from adapters.sandbox.confinement import Confinement
from adapters.sandbox.git import git_variables
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.sandbox.rules import base_confinement, with_owners_paths
from cw_tui.store.project import Project

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckSandbox:
    settings: SandboxSettings
    project: Project
    area: Area
    guards_settings: bool = True
    """Off for setup, which may make an agent's settings, and in a copy that no agent will work in."""

    def mounts(self, env: Mapping[str, str]) -> Mounts:
        return Mounts(self._confinement(env))

    @contextlib.contextmanager
    def around(
        self, command: str | Sequence[str], cwd: Path, env: Mapping[str, str], writable: Sequence[Path] = ()
    ) -> Iterator[list[str]]:
        """Gives what to run in place of the command."""
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        self.project.create_state_dir()
        with TemporaryDirectory(prefix="check-", dir=self.project.state_dir, ignore_cleanup_errors=True) as scratch:
            confinement = replace(self._confinement(env), dies_with_parent=True).adding(writable=writable)
            confinement = visit.enter(
                confinement, cwd, self.area.root, Path(scratch), guards_settings=self.guards_settings
            )
            try:
                yield confined(self._with_owners_paths(confinement), argv, git_variables({**os.environ, **env}))
            finally:
                for notice in visit.leave(Path(scratch), keeps_commits=False):
                    _log.warning(notice)

    def _confinement(self, env: Mapping[str, str]) -> Confinement:
        """Without git and the guards on single files."""
        return self._with_owners_paths(base_confinement(self.settings, self.project.root, self.area, env))

    def _with_owners_paths(self, confinement: Confinement) -> Confinement:
        return with_owners_paths(confinement, self.settings, self.project.root, self.area)
