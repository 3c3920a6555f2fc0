"""Finding a project's engine from a hook or an MCP server, whose agent may lack the variables of the owner's shell."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping

from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

STATE_VARIABLES = ("CW_STATE_DIR", "XDG_STATE_HOME")


def with_running_engine(project: Project) -> Project:
    """If its engine keeps the state elsewhere, this process takes that place on, and so starts no second engine."""
    if engine_lock(project).is_held():
        return project
    own = state_variables(os.environ)
    for place in _places_of_other_cws():
        if place != own:
            _move_to(place)
            if engine_lock(elsewhere := Project(project.root)).is_held():
                return elsewhere
            _move_to(own)
    return project


def state_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: env[name] for name in STATE_VARIABLES if env.get(name)}


def _places_of_other_cws() -> Iterator[dict[str, str]]:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_cw = any(os.path.basename(word).startswith("cw") for word in process.cmdline()[:4])
            if is_cw and (env := process.environ()).get("HOME") == os.environ.get("HOME"):
                yield state_variables(env)


def _move_to(place: Mapping[str, str]) -> None:
    for name in STATE_VARIABLES:
        os.environ.pop(name, None)
    os.environ.update(place)
