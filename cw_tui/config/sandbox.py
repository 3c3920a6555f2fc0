"""The `[sandbox]` table."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictBool

from adapters.errors import UsageProblem
from adapters.tables import Table

MAX_PATHS = 200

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


def full_paths(names: Iterable[str], project: Path) -> list[Path]:
    return [_full_path(name, project) for name in names]


def check_paths(settings: SandboxSettings, project: Path) -> None:
    """Raises `UsageProblem` for a path that would not do what its owner expects."""
    for name in settings.writable:
        _refuse("writable", name, _fault_of_writable(_full_path(name, project), project))
    for name in settings.hidden:
        _refuse("hidden", name, _fault_of_hidden(_full_path(name, project), project))


def _full_path(name: str, project: Path) -> Path:
    return Path(os.path.normpath(project / os.path.expanduser(name)))


def _refuse(setting: str, name: str, fault: str | None) -> None:
    if fault:
        raise UsageProblem(f'sandbox.{setting} has "{name}", which {fault}')


def _fault_of_writable(path: Path, project: Path) -> str | None:
    if not os.path.exists(path):
        return f"does not exist. Create {path}, or remove it from the list."
    real_path = os.path.realpath(path)
    if real_path == "/":
        return "is the whole disk. Name less, or switch the sandbox off."
    if path.is_relative_to(project) and real_path != str(path):
        return f"goes through a link that an agent could change. Name {real_path} instead."
    return None


def _fault_of_hidden(path: Path, project: Path) -> str | None:
    """A missing path is fine, since it may hold a secret on another machine."""
    if not os.path.lexists(path) and any(sign in str(path.relative_to(path.anchor)) for sign in "*?$"):
        return "would hide nothing, since patterns and variables are not expanded. Name each file or folder."
    if os.path.realpath(path) in ("/", str(project)):
        return "would hide all that the commands need. Name the files or folders with the secrets."
    return None
