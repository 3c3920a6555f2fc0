"""Turning a confinement and a command into a command line of bubblewrap."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from adapters.sandbox import landlock
from adapters.sandbox.confinement import EMPTY_FILE, Access, Confinement, Rule
from adapters.sandbox.places import find_system_program
from adapters.sandbox.sockets import sockets_in_use

_COVERED = (Access.HIDDEN, Access.PRIVATE, Access.REPLACED)

_ISOLATION = (
    *("--unshare-user", "--unshare-ipc"),
    "--unshare-pid",  # /proc shows another process's environment and files
    "--new-session",  # or it could type into the terminal
    *("--cap-drop", "ALL"),  # or root could undo the mounts
    *("--ro-bind", "/", "/"),
    *("--dev", "/dev"),
    *("--proc", "/proc"),
    *("--unsetenv", "TMUX"),
    *("--unsetenv", "TMUX_PANE"),
    *("--unsetenv", "DBUS_SESSION_BUS_ADDRESS"),
)


def confined(confinement: Confinement, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> list[str]:
    """Call it just before the start, since it looks at the disk. `variables` are added to the command's environment.

    If a signal ends it, the exit code is 128 plus the signal's number.
    """
    mounts = Mounts(confinement)
    options = [*_ISOLATION, *mounts.arguments()]
    for name, value in {**(variables or {}), **landlock.LAUNCHER_VARIABLES}.items():
        options += ["--setenv", name, value]
    if not confinement.network:
        options.append("--unshare-net")
    if confinement.may_nest and os.getuid() == 0:
        options += ["--cap-add", "CAP_SETFCAP"]  # without it, root cannot be root in a further namespace
    if confinement.dies_with_parent:
        options.append("--die-with-parent")
    for file in filter(os.path.exists, confinement.locked):
        options += ["--lock-file", str(file)]
    launcher = landlock.launcher(mounts.open_sockets(), may_nest=confinement.may_nest)
    return [find_system_program("bwrap") or "bwrap", *options, "--", *launcher, *argv]


class Mounts:
    """A confinement's rules by real path, as the disk is now."""

    def __init__(self, confinement: Confinement) -> None:
        self._may_nest = confinement.may_nest
        self._access: dict[str, Access] = {}
        self._sources: dict[str, Path | None] = {}
        self._links: dict[str, str] = {}
        self._real_folder = functools.cache(os.path.realpath)  # most rules share a few folders
        for rule in confinement.rules:
            if os.path.exists(rule.source or rule.path):
                self._add(rule)

    def access_to(self, real_path: str) -> Access:
        path = real_path
        while path and path not in self._access:
            path = path.rpartition("/")[0]
        return self._access.get(path, Access.READ_ONLY)

    def hides(self, real_path: str) -> bool:
        return self.access_to(real_path) in _COVERED

    def open_sockets(self) -> list[str]:
        writable = [path for path, access in self._access.items() if access is Access.WRITABLE]
        return [path for path in writable if Path(path).is_socket()]

    def arguments(self) -> list[str]:
        mounts = {path: access for path, access in self._access.items() if self._changes_anything(path, access)}
        if not landlock.shuts_named_sockets(may_nest=self._may_nest):
            mounts |= dict.fromkeys(self._sockets_to_hide(), Access.HIDDEN)
        mounts |= dict.fromkeys(self._renamable_parents(mounts), Access.WRITABLE)
        arguments = []
        for path in sorted(mounts):  # a folder comes before what is in it
            arguments += _mount(path, mounts[path], str(self._sources.get(path) or path))
        for link, target in self._links.items():
            if self.hides(link):
                arguments += ["--symlink", target, link]
        for path, access in mounts.items():
            if access is Access.HIDDEN and os.path.isdir(path):
                arguments += ["--remount-ro", path]
        return arguments

    def _add(self, rule: Rule) -> None:
        folder, name = os.path.split(rule.path)
        is_plain_name = name != ".." and not os.path.islink(rule.path)
        real_path = os.path.join(self._real_folder(folder), name) if is_plain_name else os.path.realpath(rule.path)
        self._access[real_path] = rule.access
        self._sources[real_path] = rule.source
        if rule.access in _COVERED or real_path == str(rule.path):
            return
        for step in (rule.path, *rule.path.parents):
            if step.is_symlink():
                self._links[os.path.join(os.path.realpath(step.parent), step.name)] = os.path.realpath(step)

    def _changes_anything(self, path: str, access: Access) -> bool:
        around = self.access_to(os.path.dirname(path))
        if access is Access.HIDDEN:
            return around not in _COVERED
        return access in _COVERED or access is not around or self._sources[path] is not None

    def _sockets_to_hide(self) -> list[str]:
        """A read-only mount does not stop anybody from connecting."""
        named = self.open_sockets()
        return [path for path in sockets_in_use() if not self.hides(path) and path not in named]

    def _renamable_parents(self, mounts: dict[str, Access]) -> list[str]:
        """A command could rename the folder above a protected file, and make a new one. A mount cannot be renamed."""
        protected = [path for path, access in mounts.items() if access is not Access.WRITABLE]
        parents = {parent for path in protected for parent in _parents(path)}
        return [parent for parent in parents if parent not in mounts and self.access_to(parent) is Access.WRITABLE]


def _mount(path: str, access: Access, source: str) -> list[str]:
    if access in (Access.WRITABLE, Access.REPLACED):
        is_device = f"{source}/".startswith("/dev/")
        return ["--dev-bind-try" if is_device else "--bind-try", source, path]
    if access is Access.READ_ONLY:
        return ["--ro-bind-try", source, path]
    if os.path.isdir(path):
        return ["--tmpfs", path]
    return ["--ro-bind", str(EMPTY_FILE), path]


def _parents(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        path = parent
        yield path
