"""systemd, as the user's own manager or as the system's."""

from __future__ import annotations

import os
import re
from pathlib import Path

from adapters.errors import Problem
from adapters.services.manager import Manager, Report, Service
from adapters.text import one_line


class Systemd(Manager):
    suffix = ".service"
    program = "systemctl"

    def __init__(self, *, system: bool) -> None:
        self._system = system
        self._scope = "--system" if system else "--user"
        self.title = f"systemd ({self._scope[2:]})"
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.folder = Path("/etc/systemd/system") if system else config / "systemd" / "user"
        self.caveat = "" if system else "It ends when you log out, unless you run `loginctl enable-linger` once."
        self.remedy = (
            "It needs root and a machine that was booted with systemd."
            if system
            else "It needs a login session under systemd; without one, install a --system unit."
        )

    def render(self, service: Service) -> bytes:
        if not str(service.folder).isprintable():
            raise Problem(f"A unit cannot name the folder {str(service.folder)!r}. Rename it.")
        program, *arguments = service.argv
        lines = [
            "[Unit]",
            f"Description={_literal(one_line(service.description))}.",
            "Wants=network-online.target",
            "After=network-online.target",
            "StartLimitIntervalSec=300",
            "StartLimitBurst=5",
            "",
            "[Service]",
            "Type=simple",
            *([f"User={_literal(service.user)}"] if self._system else []),
            # This one takes no quotes. The slash keeps a last space or backslash from meaning something else.
            f"WorkingDirectory={_literal(str(service.folder))}/",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in service.env.items()),
            # The colon turns `$NAME` off.
            f"ExecStart={' '.join(map(_quoted, [f':{program}', *arguments]))}",
            "UMask=0077",
            "StandardOutput=journal",
            "StandardError=journal",
            "Restart=on-failure",
            "RestartSec=10",
            f"RestartPreventExitStatus={' '.join(map(str, service.final_exit_codes))}",
            "# The engine and an agent's turn outlive a crash, and are found again. cw ends them itself.",
            "KillMode=process",
            "",
            "[Install]",
            f"WantedBy={'multi-user' if self._system else 'default'}.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self, name: str) -> None:
        self._revive("start", name)

    def stop(self, name: str) -> None:
        self._ask(self._scope, "stop", name + self.suffix)

    def restart(self, name: str) -> None:
        self._revive("restart", name)

    def uninstall(self, name: str) -> None:
        self._ask(self._scope, "disable", "--now", name + self.suffix)
        self.file(name).unlink()
        self._ask(self._scope, "daemon-reload")

    def report(self, name: str) -> Report:
        wanted = "--property=ActiveState,SubState,MainPID,ExecMainStatus,NRestarts"
        facts = dict(
            re.findall(r"^(\w+)=(.*)$", self._ask(self._scope, "show", wanted, name + self.suffix).stdout, re.M)
        )
        running = facts.get("SubState") == "running"
        last = f"pid {facts.get('MainPID')}" if running else f"last exit {facts.get('ExecMainStatus')}"
        state = f"{facts.get('ActiveState')} ({facts.get('SubState')})"
        return Report(running, f"{state}, {last}, {facts.get('NRestarts', 0)} restarts")

    def logs(self, name: str, log: Path) -> str:
        return f"journalctl {self._scope} -u {name}"

    def _register(self, name: str) -> None:
        self._ask(self._scope, "daemon-reload")
        self._ask(self._scope, "enable", name + self.suffix)
        self.restart(name)

    def _revive(self, verb: str, name: str) -> None:
        # A unit that has used up its starts refuses even the owner's.
        self._ask(self._scope, "reset-failed", name + self.suffix, may_fail=True)
        self._ask(self._scope, verb, name + self.suffix)


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{_literal(escaped)}"'
