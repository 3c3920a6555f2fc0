"""A real sshd on loopback, with scratch keys. Its sessions get a sandbox's environment and start in its project.

    @pytest.mark.programs("ssh", "sshd")
    def test_x(box):
        server = Sshd(box, "lab")     # from here on, `ssh lab` in the sandbox reaches it
        box.tmux("ssh", "-t", "lab", "cw status --watch")
        server.drop_connections()

`Sshd(box, "lab", remote=other_box)` makes it another machine, with its own home and state.
"""

import contextlib
import getpass
import os
import shlex
import shutil
from pathlib import Path

import psutil

from tests.lab.ports import free_port
from tests.lab.sandbox import SYSTEM_PATH, locate
from tests.lab.waiting import until


def add_host(box, name, port, **options):
    """Adds a name for a loopback port to the only configuration that the sandbox's `ssh` reads."""
    config = box.home / ".ssh" / "config"
    ssh = box.bin / "ssh"
    if not config.exists():
        config.parent.mkdir(mode=0o700, exist_ok=True)
        ssh.unlink(missing_ok=True)
        # ssh finds its configuration through the account's home folder, and ignores $HOME.
        # The first value of an option wins, so a loaded machine is not taken for an unreachable one.
        real = shutil.which("ssh", path=os.pathsep.join(SYSTEM_PATH))
        ssh.write_text(f'#!/bin/sh\nexec {real} -F {config} -oConnectTimeout=600 "$@"\n')
        ssh.chmod(0o755)
    settings = {
        "HostName": "127.0.0.1",
        "Port": port,
        "IdentityFile": "none",
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "UserKnownHostsFile": box.home / ".ssh" / "known_hosts",
        "GlobalKnownHostsFile": os.devnull,
    }
    with config.open("a") as file:
        file.write(f"Host {name}\n" + "".join(f"  {key} {value}\n" for key, value in (settings | options).items()))


class Sshd:
    def __init__(self, box, name="lab", remote=None):
        self.box = box
        self.remote = remote or box
        self.name = name
        self.port = free_port()
        self.folder = box.root / f"sshd-{name}"
        self.folder.mkdir()
        for key in ("host", "user"):
            box.sh(f"ssh-keygen -q -t ed25519 -N '' -f {self.folder / key}")
        self._configure()
        add_host(box, name, self.port, IdentityFile=self.folder / "user", User=getpass.getuser())
        with (box.home / ".ssh" / "known_hosts").open("a") as file:
            file.write(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        self.start()

    def _configure(self):
        variables = " ".join(shlex.quote(f"{key}={value}") for key, value in self.remote.env.items() if key != "TERM")
        (self.folder / "session").write_text(
            f"cd {self.remote.project}\n"
            f'exec env -i {variables} TERM="$TERM" SSH_CONNECTION="$SSH_CONNECTION" SSH_TTY="$SSH_TTY" '
            '/bin/sh -c "${SSH_ORIGINAL_COMMAND:-/bin/sh}"\n'
        )
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host",
            "AuthorizedKeysFile": self.folder / "user.pub",
            "AuthenticationMethods": "publickey",
            "PidFile": "none",
            "StrictModes": "no",  # the keys lie under /tmp
            "PermitUserRC": "no",
            "SetEnv": f"HOME={self.remote.home}",  # so that the account's shell reads none of its real files
            "ForceCommand": f"exec /bin/sh {self.folder / 'session'}",
        }
        (self.folder / "config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # where an sshd started by root drops its privileges
        self.process = self.box.start(os.path.realpath(locate("sshd")), "-D", "-e", "-f", self.folder / "config")
        # sshd writes its title over its environment, so the sandbox cannot find it by its mark.
        self.box.cleanup.callback(self.stop)
        until(lambda: "Server listening" in self.process.output() or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.output()

    def drop_connections(self):
        """As a lost network does: the programs in each session get a hang-up, and nothing else."""
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if child.name().startswith("sshd"):
                    child.kill()

    def stop(self):
        if self.process.poll() is None:
            self.drop_connections()
            self.process.kill()
            self.process.wait()
