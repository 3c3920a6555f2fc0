"""Shutting off the Unix sockets that were made outside a sandbox, as far as the kernel can.

Mounts cannot hide an abstract socket, or one that is made later. Landlock can, but it would forbid bubblewrap's mounts,
so the sandbox's first program has to apply it. That is in Perl, which starts in a fifth of the time that Python takes.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from pathlib import Path

from adapters.sandbox.places import find_system_program

# Landlock's versions, of Linux 6.12 and 7.1.
SHUTS_ABSTRACT_SOCKETS = 6
SHUTS_ALL_SOCKETS = 9
# Perl would warn of a locale that is not installed, as is common over SSH. The command does not inherit this.
LAUNCHER_VARIABLES = {"PERL_SKIP_LOCALE_INIT": "1"}

_SCRIPT = str(Path(__file__).with_suffix(".pl"))
# With -t it loads nothing that PERL5OPT or PERL5LIB names, and -X silences that mode's warnings.
_PERL_FLAGS = ("-t", "-X")

# From linux/landlock.h.
_CREATE_RULESET = 444
_ASK_VERSION = 1
_SCOPE_ABSTRACT_SOCKETS = 1
_ACCESS_REFER = 1 << 13
_ACCESS_RESOLVE_UNIX = 1 << 16

_libc = ctypes.CDLL(None)


def landlock_version() -> int:
    """0 if the kernel has none."""
    version: int = _libc.syscall(*map(ctypes.c_long, (_CREATE_RULESET, 0, 0, _ASK_VERSION)))
    return max(version, 0)


def shuts_named_sockets(*, may_nest: bool) -> bool:
    """It takes a rule on files, under which a further sandbox could mount nothing."""
    return not may_nest and landlock_version() >= SHUTS_ALL_SOCKETS


def launcher(open_sockets: Iterable[str], *, may_nest: bool) -> list[str]:
    """What goes before the command."""
    scopes = _SCOPE_ABSTRACT_SOCKETS if landlock_version() >= SHUTS_ABSTRACT_SOCKETS else 0
    file_access = 0
    allowed = {}
    if shuts_named_sockets(may_nest=may_nest):
        file_access = _ACCESS_RESOLVE_UNIX | _ACCESS_REFER
        allowed = dict.fromkeys(open_sockets, _ACCESS_RESOLVE_UNIX)
        allowed["/"] = _ACCESS_REFER  # any rule on files would else forbid moving one to another folder
    rules = [str(word) for rule in allowed.items() for word in rule]
    perl = find_system_program("perl") or "perl"
    return [perl, *_PERL_FLAGS, _SCRIPT, str(scopes), str(file_access), *rules, "--"]
