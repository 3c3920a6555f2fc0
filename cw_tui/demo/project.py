"""A repository for the demo: a task list, a passing test, and lazy agents."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import tomlkit

from adapters.git.repository import git_without_hooks
from adapters.process.commands import python_module
from cw_tui.demo.shop import first_files

PYTHON = Path(sys.executable)
# The owner's own git may lack an identity, or ask for a passphrase.
_GIT_SETTINGS = {"user.name": "cw demo", "user.email": "demo@cw.invalid", "commit.gpgsign": "false"}


async def create(folder: Path, workers: int) -> None:
    """The verify command needs `put_python_on_path`, or a Python of that name."""
    folder.mkdir(parents=True)
    files = first_files(workers) | {"cw.toml": _settings(workers)}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    await git_without_hooks(folder, "init", "--quiet", "--initial-branch=main")
    for key, value in _GIT_SETTINGS.items():
        await git_without_hooks(folder, "config", key, value)
    await git_without_hooks(folder, "add", "--force", "--all")
    await git_without_hooks(folder, "commit", "--quiet", "--message", "Begin the shop")


def _settings(workers: int) -> str:
    options = {"command": python_module("cw_tui.demo.agent"), "use_stdin": True}
    settings = {
        "plan": "TODO.md",
        "agent": {"adapter": "generic-cli", "options": options},
        "evidence": {"verify": [f"{PYTHON.name} -m unittest"]},
        "backlog": {"workers": workers},
        "guard": {"max_wall_clock": "1h"},
        "notify": {"toast": False},
    }
    return tomlkit.dumps(settings)


def put_python_on_path() -> None:
    """cw's own interpreter is the one that is sure to be there, and its whole path would crowd the cards."""
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
