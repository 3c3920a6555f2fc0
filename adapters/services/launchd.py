"""launchd, with a LaunchAgent in the user's graphical session."""

from __future__ import annotations

import os
import plistlib
import re
import time
from pathlib import Path

from adapters.errors import Problem
from adapters.services.manager import ServiceManager, ServiceSpec, ServiceStatus

UNLOAD_SECONDS = 30
FINAL_EXIT_CODES = "CW_SERVICE_FINAL_EXIT_CODES"
"""launchd restarts after any failure, so the program is asked to exit 0 in place of these."""


class Launchd(ServiceManager):
    title = "launchd"
    suffix = ".plist"
    program = "launchctl"
    remedy = "It needs a user who is logged in at the Mac's screen."
    caveat = "It does not run while you are logged out or the Mac sleeps."

    def __init__(self) -> None:
        self.folder = Path.home() / "Library" / "LaunchAgents"

    def render(self, service: ServiceSpec) -> bytes:
        final_exit_codes = " ".join(map(str, service.final_exit_codes))
        job = {
            "Label": service.name,
            "ProgramArguments": list(service.argv),
            "WorkingDirectory": str(service.folder),
            "EnvironmentVariables": {**service.env, FINAL_EXIT_CODES: final_exit_codes},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
            "Umask": 0o077,
            "StandardOutPath": str(service.log),
            "StandardErrorPath": str(service.log),
        }
        try:
            return plistlib.dumps(job)
        except ValueError:
            raise Problem("A path or an argument holds a control character, which launchd cannot store.") from None

    def start(self, name: str) -> None:
        if self._is_loaded(name):
            self._run("kickstart", _target(name))
        else:
            self._run("bootstrap", _domain(), str(self.file(name)))

    def stop(self, name: str) -> None:
        """Unloads it, since a job that is merely killed comes back."""
        if not self._is_loaded(name):
            return
        self._run("bootout", _target(name))
        deadline = time.monotonic() + UNLOAD_SECONDS
        while self._is_loaded(name) and time.monotonic() < deadline:
            time.sleep(0.1)

    def restart(self, name: str) -> None:
        self.stop(name)
        self.start(name)

    def uninstall(self, name: str) -> None:
        self.stop(name)
        self.file(name).unlink()

    def report(self, name: str) -> ServiceStatus:
        description = self._describe(name)
        if description is None:
            return ServiceStatus(False, "not loaded")
        facts = dict(re.findall(r"^\t(state|pid|last exit code) = (.*)$", description, re.MULTILINE))
        detail = ", ".join(f"{key} {value}" for key, value in facts.items())
        return ServiceStatus(facts.get("state") == "running", detail)

    def logs(self, name: str, log: Path) -> str:
        return str(log)

    def _register(self, name: str) -> None:
        self.restart(name)

    def _is_loaded(self, name: str) -> bool:
        return self._describe(name) is not None

    def _describe(self, name: str) -> str | None:
        """None for a job that is not loaded."""
        result = self._run("print", _target(name), may_fail=True)
        return None if result.returncode else result.stdout


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(name: str) -> str:
    return f"{_domain()}/{name}"
