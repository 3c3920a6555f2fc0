"""systemd, as the user's own manager or as the system's."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.services.manager import ServiceManager, ServiceSpec, ServiceStatus
from adapters.text import one_line


class Systemd(ServiceManager):
    suffix = ".service"
    program = "systemctl"

    def __init__(self, *, system: bool) -> None:
        self._is_system = system
        if system:
            self._scope = "--system"
            self.title = "systemd (system)"
            self.folder = Path("/etc/systemd/system")
            self.caveat = ""
            self.remedy = "It needs root and a machine that was booted with systemd."
        else:
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            self._scope = "--user"
            self.title = "systemd (user)"
            self.folder = config / "systemd" / "user"
            self.caveat = "It ends when you log out, unless you run `loginctl enable-linger` once."
            self.remedy = "It needs a login session under systemd; without one, install a --system unit."

    def render(self, service: ServiceSpec) -> bytes:
        if not str(service.folder).isprintable():
            raise Problem(f"A unit cannot name the folder {str(service.folder)!r}. Rename it.")
        user_lines = [f"User={_escape_specifiers(service.user)}"] if self._is_system else []
        assignments = [f"{name}={value}" for name, value in service.env.items()]
        final_exit_codes = " ".join(map(str, service.final_exit_codes))
        target = "multi-user.target" if self._is_system else "default.target"
        lines = [
            "[Unit]",
            f"Description={_escape_specifiers(one_line(service.description))}.",
            "Wants=network-online.target",
            "After=network-online.target",
            "StartLimitIntervalSec=300",
            "StartLimitBurst=5",
            "",
            "[Service]",
            "Type=simple",
            *user_lines,
            # This one takes no quotes. The slash keeps a last space or backslash from meaning something else.
            f"WorkingDirectory={_escape_specifiers(str(service.folder))}/",
            *(f"Environment={_quote(assignment)}" for assignment in assignments),
            f"ExecStart={_command_line(service.argv)}",
            "UMask=0077",
            "StandardOutput=journal",
            "StandardError=journal",
            "Restart=on-failure",
            "RestartSec=10",
            f"RestartPreventExitStatus={final_exit_codes}",
            "# The engine and an agent's turn outlive a crash, and are found again. cw ends them itself.",
            "KillMode=process",
            "",
            "[Install]",
            f"WantedBy={target}",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self, name: str) -> None:
        self._reset_start_limit(name)
        self._run(self._scope, "start", name + self.suffix)

    def stop(self, name: str) -> None:
        self._run(self._scope, "stop", name + self.suffix)

    def restart(self, name: str) -> None:
        self._reset_start_limit(name)
        self._run(self._scope, "restart", name + self.suffix)

    def uninstall(self, name: str) -> None:
        self._run(self._scope, "disable", "--now", name + self.suffix)
        self.file(name).unlink()
        self._run(self._scope, "daemon-reload")

    def report(self, name: str) -> ServiceStatus:
        properties = "--property=ActiveState,SubState,MainPID,ExecMainStatus,NRestarts"
        output = self._run(self._scope, "show", properties, name + self.suffix).stdout
        facts = dict(re.findall(r"^(\w+)=(.*)$", output, re.MULTILINE))
        is_running = facts.get("SubState") == "running"
        state = f"{facts.get('ActiveState')} ({facts.get('SubState')})"
        process = f"pid {facts.get('MainPID')}" if is_running else f"last exit {facts.get('ExecMainStatus')}"
        return ServiceStatus(is_running, f"{state}, {process}, {facts.get('NRestarts', 0)} restarts")

    def logs(self, name: str, log: Path) -> str:
        return f"journalctl {self._scope} -u {name}"

    def _register(self, name: str) -> None:
        self._run(self._scope, "daemon-reload")
        self._run(self._scope, "enable", name + self.suffix)
        self.restart(name)

    def _reset_start_limit(self, name: str) -> None:
        """A unit that has used up its starts refuses even the owner's."""
        self._run(self._scope, "reset-failed", name + self.suffix, may_fail=True)


def _command_line(argv: Sequence[str]) -> str:
    program, *arguments = argv
    # The colon turns the expansion of `$NAME` off.
    return " ".join(_quote(word) for word in [f":{program}", *arguments])


def _escape_specifiers(text: str) -> str:
    return text.replace("%", "%%")


def _quote(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{_escape_specifiers(escaped)}"'
