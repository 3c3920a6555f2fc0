"""The folder that an agent works in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from adapters.git.worktrees import ensure_worktree
from cw_tui.config.settings import AgentEntry
from cw_tui.store.project import Project, create_cyber_dir, state_home


def home_folder(project: Project, settings: AgentEntry) -> Path:
    folder = (project.root / settings.cwd).resolve()
    if not folder.is_dir():
        raise Problem(f"The directory {folder} does not exist. Create it, or correct the cwd of {settings.name}.")
    return folder


async def prepare_workplace(project: Project, settings: AgentEntry, *, is_new: bool) -> tuple[Path, str | None]:
    """The agent's working directory, and its branch if it has a worktree of its own."""
    folder = home_folder(project, settings)
    if not settings.worktree:
        return folder, None
    branch = f"cw/{settings.name.replace(' ', '-')}"
    cwd = await ensure_worktree(folder, project.state_dir / "worktrees" / settings.name, branch)
    # The plan is often not committed yet, and a worktree has only what is.
    plan, copy = folder / settings.plan, cwd / settings.plan
    if plan.is_file() and plan != copy and (is_new or not copy.exists()):
        (create_cyber_dir if copy.parent.name == ".cyber" else _create_folder)(copy.parent)
        if not (copy.exists() and _same_apart_from_ticks(plan, copy)):
            shutil.copyfile(plan, copy)
    return cwd, branch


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
