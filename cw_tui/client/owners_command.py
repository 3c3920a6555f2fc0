"""Running one of cw's commands for the panel, as a process of its own."""

from __future__ import annotations

import subprocess
import tempfile

from adapters.errors import Problem
from adapters.process.commands import DETACHED, python_module
from adapters.process.withheld import own_environment
from cw_tui.store.project import Project


def run_owners_command(project: Project, *arguments: str) -> str:
    """Returns what it printed, or raises that as a `Problem`.

    It goes on to its end if the panel closes. It has no terminal, so no prompt can draw over the panel.
    """
    environment = own_environment()
    environment.pop("GPG_TTY", None)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        exit_code = subprocess.call(
            python_module("cw_tui", *arguments),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=project.root,
            env=environment,
            **DETACHED,
        )
        output.seek(0)
        printed = output.read().strip()
    if exit_code:
        raise Problem(printed.replace("cw: ", "", 1) or f"`cw {arguments[0]}` ended with exit {exit_code}.")
    return printed
