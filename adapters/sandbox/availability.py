"""Whether a sandbox can be had on this machine, and if not, what to do about it."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
from dataclasses import dataclass

from adapters.sandbox.bubblewrap import confined
from adapters.sandbox.confinement import Confinement
from adapters.sandbox.places import find_system_program
from adapters.text import one_line

_TIMEOUT_SECONDS = 20
_APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
_NAMESPACE_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_CONTAINER_MARKERS = ("/.dockerenv", "/run/.containerenv", "/run/secrets/kubernetes.io")


@dataclass(frozen=True)
class Obstacle:
    cause: str
    """A clause, without a full stop."""
    remedy: str


@functools.cache
def find_obstacle(*, network: bool = True) -> Obstacle | None:
    """It starts a real sandbox, once in a process. None if that works."""
    if sys.platform != "linux":
        return Obstacle("the sandbox needs Linux", "Run cw in a Linux virtual machine, or in WSL 2.")
    program = find_system_program("bwrap")
    if program is None:
        return _not_installed("bubblewrap")
    if find_system_program("perl") is None:
        return _not_installed("perl")
    argv = confined(Confinement(network=network), ["/bin/sh", "-c", ":"])
    try:
        done = subprocess.run(argv, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return explain(program, str(error))
    return explain(program, done.stderr.decode(errors="replace")) if done.returncode else None


def explain(program: str, error: str) -> Obstacle:
    """Bubblewrap's words are the same for several causes, so the kernel's switches tell them apart."""
    said = one_line(error, 120)
    if any(map(os.path.exists, _CONTAINER_MARKERS)):
        return Obstacle(
            f"this container allows no sandbox inside it ({said})",
            "Run cw outside it, or start it with `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`.",
        )
    for name, value in _NAMESPACE_SWITCHES.items():
        if _read_switch(f"/proc/sys/{name.replace('.', '/')}") == "0":
            return Obstacle(
                "user namespaces are switched off",
                f"Run `echo {name}={value} | sudo tee /etc/sysctl.d/60-userns.conf && sudo sysctl --system`.",
            )
    if _read_switch(_APPARMOR_SWITCH) == "1":
        profile = f"abi <abi/4.0>, profile bwrap {os.path.realpath(program)} flags=(unconfined) {{ userns, }}"
        return Obstacle(
            "AppArmor restricts user namespaces, as on Ubuntu 24.04",
            f"Allow them for bubblewrap: `echo '{profile}' | sudo tee /etc/apparmor.d/bwrap "
            "&& sudo apparmor_parser -r /etc/apparmor.d/bwrap`.",
        )
    return Obstacle(f"bubblewrap fails ({said})", "Make `bwrap --unshare-all --ro-bind / / --proc /proc true` work.")


def _not_installed(package: str) -> Obstacle:
    return Obstacle(f"{package} is not installed", f"Install it, for example with `sudo apt install {package}`.")


def _read_switch(path: str) -> str:
    try:
        with open(path, encoding="ascii") as file:
            return file.read().strip()
    except OSError:
        return ""
