"""launchd, with a LaunchAgent in the user's graphical session."""

from __future__ import annotations

import os
import plistlib
import re
import time
from pathlib import Path

from adapters.errors import Problem
from adapters.services.manager import Manager, Report, Service

UNLOAD_SECONDS = 30
FINAL_EXIT_CODES = "CW_SERVICE_FINAL_EXIT_CODES"
"""launchd restarts after any failure, so the program is asked to exit 0 in place of these."""


class Launchd(Manager):
    title = "launchd"
    suffix = ".plist"
    program = "launchctl"
    remedy = "It needs a user who is logged in at the Mac's screen."
    caveat = "It does not run while you are logged out or the Mac sleeps."

    def __init__(self) -> None:
        self.folder = Path.home() / "Library" / "LaunchAgents"

    def render(self, service: Service) -> bytes:
        job = {
            "Label": service.name,
            "ProgramArguments": list(service.argv),
            "WorkingDirectory": str(service.folder),
            "EnvironmentVariables": {**service.env, FINAL_EXIT_CODES: " ".join(map(str, service.final_exit_codes))},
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
        if self._printed(name) is None:
            self._ask("bootstrap", _domain(), str(self.file(name)))
        else:
            self._ask("kickstart", f"{_domain()}/{name}")

    def stop(self, name: str) -> None:
        """Unloads it, since a job that is merely killed comes back."""
        if self._printed(name) is not None:
            self._ask("bootout", f"{_domain()}/{name}")
            deadline = time.monotonic() + UNLOAD_SECONDS
            while self._printed(name) is not None and time.monotonic() < deadline:
                time.sleep(0.1)

    def restart(self, name: str) -> None:
        self.stop(name)
        self.start(name)

    def uninstall(self, name: str) -> None:
        self.stop(name)
        self.file(name).unlink()

    def report(self, name: str) -> Report:
        if (printed := self._printed(name)) is None:
            return Report(False, "not loaded")
        facts = dict(re.findall(r"^\t(state|pid|last exit code) = (.*)$", printed, re.MULTILINE))
        return Report(facts.get("state") == "running", ", ".join(f"{key} {value}" for key, value in facts.items()))

    def logs(self, name: str, log: Path) -> str:
        return str(log)

    def _register(self, name: str) -> None:
        self.restart(name)

    def _printed(self, name: str) -> str | None:
        done = self._ask("print", f"{_domain()}/{name}", may_fail=True)
        return None if done.returncode else done.stdout


def _domain() -> str:
    return f"gui/{os.getuid()}"
