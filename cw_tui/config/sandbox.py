"""The `[sandbox]` table."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictBool

from adapters.errors import UsageProblem
from adapters.tables import Table
from cw_tui.core.sandbox import Confined

MAX_PATHS = 200

_UNEXPANDED = re.compile(r"^~|[*?$]")
_Paths = Annotated[list[Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]], Field(max_length=MAX_PATHS)]


class SandboxSettings(Table):
    checks: StrictBool | None = None
    """Confine the verify commands. The default is on in a backlog run, wherever the sandbox can be had."""
    turns: StrictBool = False
    """Confine the turns that cw launches, and `backlog.setup`. The turns then run without approval prompts."""
    writable: _Paths = []
    """Paths that may be written, besides the workspace, a private /tmp, tools' caches and the agent's own state."""
    hidden: _Paths = []
    """Paths that may not be read, besides ~/.ssh, cloud and git credentials, and cw's store and secrets."""
    network: StrictBool = True
    """Leave the network open."""

    @property
    def is_on(self) -> bool:
        return bool(self.checks or self.turns)

    @property
    def confined(self) -> Confined:
        return {"checks": bool(self.checks), "turns": self.turns, "network": self.network}

    def with_switches_of(self, kept: SandboxSettings) -> SandboxSettings:
        """Where it leaves them out, since `--sandbox` may have set them."""
        left_out = {"checks", "turns"} - self.model_dump(exclude_unset=True, exclude_none=True).keys()
        return self.model_copy(update={switch: getattr(kept, switch) for switch in left_out})

    def at_least(self, kept: SandboxSettings) -> SandboxSettings:
        """The stricter of the two in each setting."""
        return SandboxSettings(
            checks=kept.checks or self.checks,
            turns=kept.turns or self.turns,
            writable=[name for name in self.writable if name in kept.writable],
            hidden=list(dict.fromkeys([*kept.hidden, *self.hidden])),
            network=kept.network and self.network,
        )

    def loosenings_of(self, kept: SandboxSettings) -> Iterator[str]:
        if kept.checks and not self.checks:
            yield "checks are no longer confined"
        if kept.turns and not self.turns:
            yield "turns are no longer confined"
        if self.network and not kept.network:
            yield "the network is open"
        yield from (f"{name} is writable" for name in self.writable if name not in kept.writable)
        yield from (f"{name} is no longer hidden" for name in kept.hidden if name not in self.hidden)


def full_paths(names: Iterable[str], project: Path) -> list[Path]:
    return [_full_path(name, project) for name in names]


def check_paths(settings: SandboxSettings, project: Path) -> None:
    """Raises `UsageProblem` for a path that would not do what its owner expects."""
    changeable = [project, *full_paths(settings.writable, project)]
    for name in settings.writable:
        _refuse("writable", name, _fault_of_writable(_full_path(name, project), changeable))
    for name in settings.hidden:
        _refuse("hidden", name, _fault_of_hidden(name, project))


def goes_through_link(path: Path, folders: Iterable[Path]) -> bool:
    """Through one that lies in those folders. Whoever may write there can point it anywhere."""
    links = [step for step in (path, *path.parents) if os.path.islink(step)]
    return any(folder in link.parents for folder in folders for link in links)


def _full_path(name: str, project: Path) -> Path:
    return Path(os.path.normpath(project / os.path.expanduser(name)))


def _refuse(setting: str, name: str, fault: str | None) -> None:
    if fault:
        raise UsageProblem(f'sandbox.{setting} has "{name}", which {fault}')


def _fault_of_writable(path: Path, changeable: Iterable[Path]) -> str | None:
    if not os.path.exists(path):
        return f"does not exist. Create {path}, or remove it from the list."
    real_path = os.path.realpath(path)
    if real_path == "/":
        return "is the whole disk. Name less, or switch the sandbox off."
    if goes_through_link(path, changeable):
        return f"goes through a link that an agent could change. Name {real_path} instead."
    return None


def _fault_of_hidden(name: str, project: Path) -> str | None:
    """A missing path is fine, since it may hold a secret on another machine."""
    path = _full_path(name, project)
    if not os.path.lexists(path) and _UNEXPANDED.search(os.path.expanduser(name)):
        return "would hide nothing, since patterns and variables are not expanded. Name each file or folder."
    if os.path.realpath(path) in ("/", str(project)):
        return "would hide all that the commands need. Name the files or folders with the secrets."
    if path.is_relative_to(project) and _is_tracked(path, project):
        return "is tracked, so git would still show it, and could commit its deletion. Untrack it, or move it."
    return None


def _is_tracked(path: Path, project: Path) -> bool:
    from adapters.git.repository import is_top, top_of
    from adapters.sandbox.git_files import run_git

    is_in_repository = is_top(top_of(project))
    return is_in_repository and bool(run_git(project, "--literal-pathspecs", "ls-files", "--", str(path)))
