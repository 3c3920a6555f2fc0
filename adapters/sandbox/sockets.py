"""Finding the Unix sockets through which a command could have another program act for it."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from pathlib import Path

_VARIABLES = ("SSH_AUTH_SOCK", "TMUX", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS")
_PATH_IN_ADDRESS = re.compile(r"/[^,;]*")
_PATH_IN_TABLE = re.compile(r"^\S+(?: +\S+){6} (/.*)", re.MULTILINE)


def sockets_in_use() -> set[str]:
    """Their real paths. The kernel's table lacks those of another network namespace, such as a container's host."""
    paths = set()
    for variable in _VARIABLES:
        paths.update(_PATH_IN_ADDRESS.findall(os.environ.get(variable, "")))
    with contextlib.suppress(OSError):
        paths.update(_PATH_IN_TABLE.findall(os.fsdecode(Path("/proc/net/unix").read_bytes())))
    return {os.path.realpath(path) for path in paths if _is_socket(path)}


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return False
