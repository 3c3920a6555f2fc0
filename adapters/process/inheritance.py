"""Recovering the environment variables that the program which started this process did not pass on."""

from __future__ import annotations

import contextlib
import os
import sys

import psutil


def withheld_variables(prefixes: tuple[str, ...]) -> dict[str, str]:
    """The variables with one of these prefixes that the starting program has and this process lacks."""
    found: dict[str, str] = {}
    with contextlib.suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            parent_env = parent.environ()
            if parent_env.get("HOME") != os.environ.get("HOME"):
                break
            for name, value in parent_env.items():
                if name.startswith(prefixes):
                    found.setdefault(name, value)  # the nearest parent wins
            if not _is_launcher(parent):
                break
    return {name: value for name, value in found.items() if name not in os.environ}


def _is_launcher(parent: psutil.Process) -> bool:
    """A launcher between the program and this process, such as a shell or uvx, is in the same process group."""
    return sys.platform != "win32" and os.getpgid(parent.pid) == os.getpgrp()
