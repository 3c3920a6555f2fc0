"""What cw and its command line write into a project, which is nobody's work."""

from __future__ import annotations

import contextlib
import os
import stat

import psutil

from cw_tui.config.loading import LoadedSettings
from cw_tui.config.paths import agent_files, run_files
from cw_tui.store.project import Project

_OUTPUTS = (1, 2)


def own_paths(project: Project, loaded: LoadedSettings) -> list[str]:
    paths = run_files(project.root, loaded).all()
    for agent in loaded.agents:
        paths += agent_files(project.root, loaded, agent).all()
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def log_paths() -> list[str]:
    """Where this process's lines end up: neither `cw run > log` nor `cw run | tee log` may look like progress."""
    this = psutil.Process()
    logs = [file.path for file in this.open_files() if file.fd in _OUTPUTS]
    prints_to_pipe = any(stat.S_ISFIFO(os.fstat(fd).st_mode) for fd in _OUTPUTS)
    if prints_to_pipe and hasattr(os, "getpgid"):
        logs += _written_by_pipeline(this)
    return logs


def _written_by_pipeline(this: psutil.Process) -> list[str]:
    shell = this.parent()
    siblings = set(shell.children()) - {this} if shell else set()
    paths = []
    for sibling in siblings:
        with contextlib.suppress(psutil.Error, OSError):
            if os.getpgid(sibling.pid) == os.getpgid(0):
                paths += [file.path for file in sibling.open_files() if getattr(file, "mode", "w") != "r"]
    return paths
