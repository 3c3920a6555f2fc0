"""The first program in a sandbox. Its arguments are `SOCKET... -- COMMAND...`.

As far as the kernel can, it shuts off all other Unix sockets that were made outside. Mounts cannot hide an abstract
socket, or one that is made later. Then it becomes the command. Each check and turn waits for it, so it imports little.
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import struct
import sys

# Landlock's versions, of Linux 6.12 and 7.1.
SHUTS_ABSTRACT_SOCKETS = 6
SHUTS_ALL_SOCKETS = 9
NOT_FOUND = 127
CANNOT_RUN = 126

# From linux/landlock.h.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_RULE_PATH_BENEATH = 1
_SCOPE_ABSTRACT_SOCKETS = 1
_ACCESS_REFER = 1 << 13
_ACCESS_RESOLVE_UNIX = 1 << 16

_libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    """0 if the kernel has none."""
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def _shut_sockets(allowed: list[str]) -> None:
    version = landlock_version()
    if version < SHUTS_ABSTRACT_SOCKETS:
        return
    # Under any rule on files the kernel forbids mounts, so there is none where it would allow everything.
    shuts_paths = version >= SHUTS_ALL_SOCKETS and "/" not in allowed
    file_access = _ACCESS_RESOLVE_UNIX | _ACCESS_REFER if shuts_paths else 0
    attributes = struct.pack("QQQ", file_access, 0, _SCOPE_ABSTRACT_SOCKETS)
    ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    if shuts_paths:
        _allow(ruleset, "/", _ACCESS_REFER)  # any rule on files would else forbid moving one to another folder
        for socket in filter(os.path.exists, allowed):  # its server may have ended since
            _allow(ruleset, socket, _ACCESS_RESOLVE_UNIX)
    _call(_RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str, access: int) -> None:
    _call(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", access, os.open(path, os.O_PATH)), 0)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = _libc.syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def main() -> None:
    separator = sys.argv.index("--")
    command = sys.argv[separator + 1 :]
    # Python ignores these two, and the command would inherit that.
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    try:
        _shut_sockets(sys.argv[1:separator])
        os.execvp(command[0], command)
    except OSError as error:
        sys.stderr.write(f"cw could not start {command[0]} in the sandbox: {error.strerror}\n")
        sys.exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN)
