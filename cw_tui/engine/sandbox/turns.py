"""The sandbox of one agent's turns."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.agents.contract import AgentState
from adapters.sandbox import places
from adapters.sandbox.agent_state import places_for_logins, with_agent_state
from adapters.sandbox.bubblewrap import confined
from adapters.sandbox.git import git_variables
from adapters.sandbox.visit import enter
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.sandbox.rules import base_confinement, with_owners_paths

_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|bun|ruby|perl")


@dataclass(frozen=True)
class SandboxForTurns:
    settings: SandboxSettings
    project: Path
    area: Area
    cwd: Path
    read_by_cw: Sequence[Path] = ()

    def confine(self, argv: Sequence[str], env: Mapping[str, str], state: AgentState, scratch: Path) -> list[str]:
        logins = places_for_logins(state, scratch.resolve())
        confinement = base_confinement(self.settings, self.project, self.area, env)
        confinement = confinement.adding(read_only=self._program_files(argv, env))
        confinement = with_agent_state(confinement, state, logins)
        confinement = with_owners_paths(confinement, self.settings, self.project, self.area)
        # In a copy, a change to the project's settings is work like any other, which the owner reviews.
        is_owners_checkout = not self.area.sources
        confinement = enter(
            confinement,
            self.cwd,
            self.area.root,
            scratch,
            guards_settings=is_owners_checkout,
            read_by_cw=self.read_by_cw,
            logins=logins,
        )
        confinement = replace(confinement, may_nest=state.has_own_sandbox, dies_with_parent=True)
        return confined(confinement, argv, _variables_inside({**os.environ, **env}, state))

    def _program_files(self, argv: Sequence[str], env: Mapping[str, str]) -> list[Path]:
        """The program and its script may lie in a temporary folder, which is empty in the sandbox."""
        temporary = places.temporary_folders({**os.environ, **env})
        # No other argument counts, since the agent may have chosen it.
        words = argv[:2] if _INTERPRETER.fullmatch(Path(argv[0]).name) else argv[:1]
        programs = [Path(word) for word in words if os.path.isabs(word)]
        files = [_installation_of(step) for program in programs for step in self._links_from(program)]
        return [file for file in files if any(map(file.resolve().is_relative_to, temporary))]

    def _links_from(self, file: Path) -> Iterator[Path]:
        """It, and each step to the real file. The agent may have made a link that lies in its own folder."""
        while file.exists() and not file.is_relative_to(self.area.root):
            yield file
            if not file.is_symlink():
                return
            file = Path(os.path.normpath(file.parent.resolve() / file.readlink()))


def _installation_of(file: Path) -> Path:
    """A program from npm or pip needs the packages beside it."""
    for folder in reversed(file.parents):
        if folder.name == "node_modules" or (folder / "pyvenv.cfg").exists():
            return folder
    return file


def _variables_inside(env: Mapping[str, str], state: AgentState) -> dict[str, str]:
    variables = git_variables(env)
    if state.first_on_path:
        variables["PATH"] = f"{state.first_on_path}{os.pathsep}{env.get('PATH', os.defpath)}"
    return variables
