"""The environment of a hook or an MCP server, whose agent may lack or withhold the variables of the owner's shell."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping

from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

STATE_VARIABLES = ("CW_STATE_DIR", "XDG_STATE_HOME")
# Codex gives its MCP servers only a few variables. Without these, a server would keep a store and start an engine of
# its own, miss that cw began the turn, or run the verify commands in another environment.
NEEDED_VARIABLES = ("CW_", "XDG_", "PATH", "VIRTUAL_ENV", "CONDA_PREFIX")


def restore_withheld_variables() -> None:
    from adapters.process.inheritance import withheld_variables

    os.environ.update(withheld_variables(NEEDED_VARIABLES))


def is_turn_started_by_cw() -> bool:
    return bool(os.environ.get("CW_DISPATCH"))


def with_running_engine(project: Project) -> Project:
    """If the project's engine keeps its state elsewhere, switches this process to that folder.

    Otherwise this process would start a second engine.
    """
    if engine_lock(project).is_held():
        return project
    own_variables = state_variables(os.environ)
    for variables in _state_variables_of_cw_processes():
        if variables == own_variables:
            continue
        _set_state_variables(variables)
        candidate = Project(project.root)
        if engine_lock(candidate).is_held():
            return candidate
        _set_state_variables(own_variables)
    return project


def state_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: env[name] for name in STATE_VARIABLES if env.get(name)}


def _state_variables_of_cw_processes() -> Iterator[dict[str, str]]:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_cw = any(os.path.basename(word).startswith("cw") for word in process.cmdline()[:4])
            if not is_cw:
                continue
            env = process.environ()
            if env.get("HOME") == os.environ.get("HOME"):
                yield state_variables(env)


def _set_state_variables(variables: Mapping[str, str]) -> None:
    for name in STATE_VARIABLES:
        os.environ.pop(name, None)
    os.environ.update(variables)
