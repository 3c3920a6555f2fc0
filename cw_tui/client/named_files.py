"""Finding the files that --config and --plan name. `cwd` is what --cwd says, if it was given."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.store.project import Project


def find_config(name: str | None, cwd: str | None) -> Path | None:
    if name is None:
        return None
    path = Path(name).expanduser()
    root = Project.find(cwd).root
    for folder in (Path(cwd or "."), Path(), root):
        if (folder / path).exists():
            return (folder / path).resolve()
    is_generated = path.parent.name == ".cyber"
    if is_generated:  # the engine restores it
        return (root / path).resolve()
    raise UsageProblem(f"There is no settings file {name}. Check the path; `cw init` creates one.")


def find_plan(name: str, cwd: str | None) -> str:
    """Typed in a subfolder, the name means the file there, if there is one."""
    here = Path(cwd or ".").resolve()
    is_subfolder = here != Project.find(cwd).root
    return str(here / name) if is_subfolder and (here / name).is_file() else name
