"""A scratch home with a project in it, where the installed `cw` and real agents can do no harm."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import psutil
import tomlkit

from tests.lab import scripted_model
from tests.lab.homes import HOMES
from tests.lab.tmux import Tmux
from tests.lab.waiting import until

REPOSITORY = Path(__file__).parents[2]
INSTALLED_PROGRAMS = REPOSITORY / ".agents" / "bin"
# Compiling the rules for key shapes takes seconds, which a user pays once.
RULE_CACHE = Path(sys.prefix, "rule-cache")
CW = str(Path(sys.executable).parent / "cw")
SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
# Never reachable by accident: a test gets one only by asking for it.
AGENT_PROGRAMS = ("claude", "codex", "opencode", "dsh", "cursor", "cursor-agent", "gemini")


def locate(program):
    found = shutil.which(program, path=INSTALLED_PROGRAMS)
    if not found and program not in AGENT_PROGRAMS:
        found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *SYSTEM_PATH]))
    assert found, f"{program} is missing: run `make test-agents`, which installs it"
    return found


def _system_path(root):
    """The system's folders; one that holds somebody's own agent is replaced by links to its other programs."""
    for number, folder in enumerate(map(Path, SYSTEM_PATH)):
        if any((folder / name).exists() for name in AGENT_PROGRAMS):
            links = root / f"path{number}"
            links.mkdir()
            for program in folder.iterdir():
                if program.name not in AGENT_PROGRAMS:
                    (links / program.name).symlink_to(program)
            yield str(links)
        else:
            yield str(folder)


class Model(scripted_model.Server):
    @property
    def prompts(self):
        """The last user text of each request that took a script step."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [json.loads(line)["user"] for line in lines]


class Sandbox:
    def __init__(self):
        # Short, because agents and tmux put Unix sockets below it. It turns up in what tests read, so it spells no
        # word or number, and needs no escaping.
        self.root = Path("/tmp", "cw" + "".join(secrets.choice("bdgjkqvxz") for _ in range(10))).resolve()
        self.root.mkdir(mode=0o700)
        self.home, self.project, self.bin = (self.root / name for name in ("home", "project", "bin"))
        for folder in (self.home, self.project, self.bin, self.home / "tmp", self.home / "run"):
            folder.mkdir(mode=0o700)
        self.mark = uuid.uuid4().hex
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.bin), str(Path(sys.executable).parent), *_system_path(self.root)]),
            "TMPDIR": str(self.home / "tmp"),
            "TMUX_TMPDIR": str(self.home / "run"),
            "XDG_RUNTIME_DIR": str(self.home / "run"),
            "CW_STATE_DIR": str(self.root / "state"),
            "KF_RULE_CACHE_DIR": str(RULE_CACHE),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
            "GIT_CONFIG_NOSYSTEM": "1",
            "SANDBOX_MARK": self.mark,
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
        self._cleanup = contextlib.ExitStack()

    def provide(self, *programs):
        """Puts real programs on the sandbox's PATH."""
        for program in programs:
            if not (self.bin / program).exists():
                (self.bin / program).symlink_to(locate(program))

    def write(self, name, text, *, executable=False):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if executable:
            path.chmod(0o755)
        return path

    def read(self, name):
        path = self.project / name
        return path.read_text() if path.exists() else ""

    def settings(self, **tables):
        return self.write("cw.toml", tomlkit.dumps(tables))

    def run(self, *argv, cwd=None, env=None, stdin="", timeout=240):
        return subprocess.run(
            [str(part) for part in argv],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def sh(self, script, **options):
        done = self.run("sh", "-ec", script, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def cw(self, *arguments, expect=None, **options):
        """Runs `cw` to its end. No command may ever show a traceback."""
        done = self.run(CW, *arguments, **options)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def start(self, *argv, cwd=None, env=None):
        """Starts a program in the background; `process.output()` gives what it has printed."""
        log = self.root / f"{uuid.uuid4().hex[:8]}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [str(part) for part in argv],
                cwd=cwd or self.project,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.output = lambda: log.read_text(errors="replace")
        self._cleanup.callback(process.wait)
        return process

    def start_cw(self, *arguments, **options):
        return self.start(CW, *arguments, **options)

    def status(self):
        done = self.cw("status", "--json")
        return json.loads(done.stdout) if done.stdout else {"agents": []}

    def agent(self, name=None):
        """One agent's part of `cw status --json`; empty before the run has begun."""
        return next((agent for agent in self.status()["agents"] if name in (None, agent["name"])), {})

    def until_state(self, state, name=None):
        until(lambda: self.agent(name).get("state") == state, explain=self.status)

    def journal(self, *kinds, path=".cyber/journal.jsonl"):
        events = [json.loads(line) for line in self.read(path).split("\n")[:-1]]
        return [event for event in events if not kinds or event["kind"] in kinds]

    def model(self, script):
        """Starts a scripted model on loopback."""
        server = Model(script, log=self.root / f"model-{uuid.uuid4().hex[:8]}.jsonl")
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        self._cleanup.callback(server.server_close)
        self._cleanup.callback(server.shutdown)
        return server

    def real_agent(self, name, script):
        """Makes a real agent program available, talking to a model that plays `script`. Returns that model."""
        self.provide(name, "node")
        model = self.model(script)
        self.env |= HOMES[name](self.home, self.project, model.url)
        return model

    def tmux(self, *command, size=(80, 24), cwd=None):
        """A private tmux server whose one pane runs `command`, or a shell."""
        terminal = Tmux(self.root / f"tmux-{uuid.uuid4().hex[:6]}", self.env, cwd or self.project, command, size)
        self._cleanup.callback(terminal.close)
        return terminal

    def processes(self, word=""):
        """Every live process that was started in this sandbox, or those with `word` in their command line."""
        found = []
        for process in map(_process, psutil.pids()):
            with contextlib.suppress(psutil.Error, OSError):
                if process and process.pid != os.getpid() and process.environ().get("SANDBOX_MARK") == self.mark:
                    found += [process] * (word in " ".join(process.cmdline()))
        return found

    def command_lines(self):
        """Of those processes, any of which may end while it is asked."""
        lines = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                lines.append(process.cmdline())
        return lines

    def kill_all(self):
        while processes := self.processes():
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def close(self):
        self.kill_all()
        self._cleanup.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


def _process(pid):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid)
