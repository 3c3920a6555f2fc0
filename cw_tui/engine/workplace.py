"""The folder that an agent works in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from adapters.git.worktrees import ensure_worktree
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.verify import CheckRunner
from cw_tui.store.project import Project, create_cyber_dir, state_home


@dataclass(frozen=True)
class Workplace:
    cwd: Path
    branch: str | None = None
    """Set if it is a worktree of the agent's own."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What the agent and its verify commands need in their environment there."""
    relocated: Callable[[str], str] = str
    """Turns the paths of the owner's checkout in a text to those of this folder."""
    warnings: Sequence[str] = ()

    def check_runner(self, settings: AgentEntry, marks: Mapping[str, str], secrets: Secrets) -> CheckRunner:
        return CheckRunner(settings.evidence.verify_timeout, {**self.env, **marks}, secrets, self.relocated)


def home_folder(project: Project, settings: AgentEntry) -> Path:
    folder = (project.root / settings.cwd).resolve()
    if not folder.is_dir():
        raise Problem(f"The directory {folder} does not exist. Create it, or correct the cwd of {settings.name}.")
    return folder


async def prepare_workplace(project: Project, settings: AgentEntry, *, is_new: bool) -> Workplace:
    folder = home_folder(project, settings)
    if not settings.worktree:
        return Workplace(folder)
    branch = f"cw/{settings.name.replace(' ', '-')}"
    cwd = await ensure_worktree(folder, project.state_dir / "worktrees" / settings.name, branch)
    # The plan is often not committed yet, and a worktree has only what is.
    plan, copy = folder / settings.plan, cwd / settings.plan
    if plan.is_file() and plan != copy and (is_new or not copy.exists()):
        (create_cyber_dir if copy.parent.name == ".cyber" else _create_folder)(copy.parent)
        if not (copy.exists() and _same_apart_from_ticks(plan, copy)):
            shutil.copyfile(plan, copy)
    return Workplace(cwd, branch)


def checkpoints_for(
    project: Project, agent: str, cwd: Path, own_paths: Sequence[str], store: Path | None = None
) -> Checkpoints:
    paths = map(Path, [*own_paths, os.path.realpath(state_home())])
    inside = [path.relative_to(cwd).as_posix() for path in paths if path.is_relative_to(cwd) and path != cwd]
    store = store or project.agent_dir(agent) / "checkpoints"
    return Checkpoints(cwd, store, [name for name in inside if not _is_standard(name)])


def _is_standard(name: str) -> bool:
    """Checkpoints leave these out anyway, and a fleet has hundreds of them."""
    return ".cyber" in name.split("/") or name.rpartition("/")[2].startswith("CW-REPORT")


def _create_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)


def _same_apart_from_ticks(one: Path, other: Path) -> bool:
    return len({path.read_bytes().replace(b"[x]", b"[ ]").replace(b"[X]", b"[ ]") for path in (one, other)}) == 1
