"""What cw and its command line write into a project, which is nobody's work."""

from __future__ import annotations

import contextlib
import os
import stat

import psutil

from cw_tui.config.loading import Loaded
from cw_tui.config.paths import agent_files, run_files
from cw_tui.store.project import Project


def own_paths(project: Project, loaded: Loaded) -> list[str]:
    files = [run_files(project.root, loaded), *(agent_files(project.root, loaded, agent) for agent in loaded.agents)]
    return list(dict.fromkeys(os.path.realpath(path) for each in files for path in each.all()))


def log_paths() -> list[str]:
    """Where this process's lines end up: neither `cw run > log` nor `cw run | tee log` may look like progress."""
    me = psutil.Process()
    logs = [file.path for file in me.open_files() if file.fd in (1, 2)]
    if hasattr(os, "getpgid") and any(stat.S_ISFIFO(os.fstat(fd).st_mode) for fd in (1, 2)) and (shell := me.parent()):
        for sibling in set(shell.children()) - {me}:
            with contextlib.suppress(psutil.Error, OSError):
                if os.getpgid(sibling.pid) == os.getpgid(0):
                    logs += [file.path for file in sibling.open_files() if getattr(file, "mode", "w") != "r"]
    return logs
