"""The DSH profile that the `dsh-jsonrpc` adapter needs."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.agents.dsh import profile
from adapters.agents.dsh.install import Install, is_early
from adapters.agents.dsh.options import JsonRpcOptions
from adapters.errors import Problem, UsageProblem
from cw_tui.config.settings import AgentEntry
from cw_tui.store.project import Project


@dataclass(frozen=True)
class DshProfile:
    name: str
    chosen_name: str | None
    """By --profile or the settings. None if `name` is cw's default."""
    needs_setting: bool
    """The adapter uses it only once agent.options.profile names it."""
    dsh_home: Path
    dsh_version: str

    @property
    def folder(self) -> Path:
        return profile.folder_of(self.dsh_home, self.name)

    @property
    def is_ready(self) -> bool:
        return profile.serves_jsonrpc(self.folder)

    @property
    def comes_with_dsh(self) -> bool:
        return not is_early(self.dsh_version) and self.chosen_name in (None, profile.SHIPPED)

    def files(self, sdk_path: str | None) -> dict[Path, str]:
        needs_server_plugin = sdk_path or is_early(self.dsh_version)
        server = _find_server_plugin(sdk_path) if needs_server_plugin else None
        return {self.folder / name: content for name, content in profile.files(self.name, server).items()}

    def write(self, sdk_path: str | None, *, force: bool) -> None:
        if self.folder.exists() and not force:
            raise Problem(f"{self.folder} holds another profile. Choose another --profile, or replace it with --force.")
        files = self.files(sdk_path)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for path, content in files.items():
                path.write_text(content, encoding="utf-8")
        except OSError as error:
            raise Problem(f"Cannot write {self.folder} ({error.strerror}). Check --dsh-home.") from error


def find_profile(project: Project, agents: Sequence[AgentEntry], name: str | None, dsh_home: str | None) -> DshProfile:
    """Runs DSH, to learn its version. `name` and `dsh_home` win over the settings."""
    options = _options(agents, dsh_home)
    chosen_name = name or options.profile
    name = chosen_name or profile.OWN
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageProblem(f'"{name}" is not a valid profile name. Use letters, digits, dots and dashes.')
    install = Install(options, project.root)
    availability = asyncio.run(install.probe())
    if not availability.usable:
        raise Problem(availability.detail)
    needs_setting = name not in (profile.OWN, options.profile)
    return DshProfile(name, chosen_name, needs_setting, install.home, availability.version)


def _options(agents: Sequence[AgentEntry], dsh_home: str | None) -> JsonRpcOptions:
    configured = next((agent.options for agent in agents if agent.adapter == "dsh-jsonrpc"), {})
    options = JsonRpcOptions.model_validate(dict(configured))
    if not dsh_home:
        return options
    return options.model_copy(update={"dsh_home": str(Path(dsh_home).expanduser().absolute())})


def _find_server_plugin(sdk_path: str | None) -> Path:
    advice = f"Install {profile.SERVER_PACKAGE} with npm and name that folder with --sdk-path, or update DSH."
    if not sdk_path:
        raise Problem(f"This DSH does not bring its JSON-RPC server. {advice}")
    server = profile.find_server(Path(sdk_path).expanduser().absolute())
    if not server:
        raise Problem(f"{sdk_path} does not hold the server plugin. {advice}")
    return server
