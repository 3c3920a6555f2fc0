"""Variables that a program withheld from this process, which it started."""

from __future__ import annotations

import contextlib
import os
import sys

import psutil


def withheld_variables(prefixes: tuple[str, ...]) -> dict[str, str]:
    """Those with such a name that the starting program has, and this process lacks."""
    withheld: dict[str, str] = {}
    with contextlib.suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            theirs = parent.environ()
            if theirs.get("HOME") != os.environ.get("HOME"):
                break
            withheld = {name: value for name, value in theirs.items() if name.startswith(prefixes)} | withheld
            # A launcher in between, such as a shell or uvx, stays in this process group.
            if sys.platform == "win32" or os.getpgid(parent.pid) != os.getpgrp():
                break
    return {name: value for name, value in withheld.items() if name not in os.environ}
