"""A scratch home with a project in it, where the installed `cw` and real agents can do no harm."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import tomlkit

from tests.lab import forked_cw
from tests.lab.homes import HOMES
from tests.lab.scripted_model import ScriptedModel
from tests.lab.tmux import Tmux
from tests.lab.waiting import until

REPOSITORY = Path(__file__).parents[2]
INSTALLED_PROGRAMS = REPOSITORY / ".agents" / "bin"
CW = forked_cw.INSTALLED_CW
SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
# Never reachable by accident: a test gets one only by asking for it.
AGENT_PROGRAMS = ("claude", "codex", "opencode", "dsh", "cursor", "cursor-agent", "gemini")
# Compiling the rules for key shapes, or Go's standard library, takes seconds, which a user pays once.
RULE_CACHE = Path(sys.prefix, "rule-cache")
GO_CACHE = Path(sys.prefix, "go-cache")


class Sandbox:
    def __init__(self, *, forks_cw=False):
        """With `forks_cw`, `cw` and `start_cw` skip cw's imports. `run(CW)` and `start(CW)` never do."""
        self.forks_cw = forks_cw
        self.root = _new_root()
        self.home = self.root / "home"
        self.project = self.root / "project"
        self.bin = self.root / "bin"
        for folder in (self.root, self.home, self.project, self.bin, self.home / "tmp", self.home / "run"):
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
        self.cleanup = contextlib.ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill_all()
        self.remove()

    def remove(self):
        self.cleanup.close()
        shutil.rmtree(self.root, ignore_errors=True)

    # The project's files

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

    def json_lines(self, name):
        """Without a last line that is still being written."""
        return [json.loads(line) for line in self.read(name).split("\n")[:-1]]

    def journal(self, *kinds, path=".cyber/journal.jsonl"):
        return [event for event in self.json_lines(path) if not kinds or event["kind"] in kinds]

    # Any program

    def provide(self, *programs):
        """Puts real programs on the sandbox's PATH."""
        for program in programs:
            if not (self.bin / program).exists():
                (self.bin / program).symlink_to(locate(program))
        if "go" in programs:
            self.env["GOCACHE"] = str(GO_CACHE)

    def run(self, *argv, cwd=None, env=None, stdin="", timeout=240):
        argv = [str(part) for part in argv]
        place = self._place(cwd, env)
        return subprocess.run(argv, **place, input=stdin, capture_output=True, text=True, timeout=timeout)

    def sh(self, script, **options):
        done = self.run("sh", "-ec", script, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *argv, cwd=None, env=None):
        """Starts a program in the background; `process.output()` gives what it has printed."""
        return self._start(_popen, [str(part) for part in argv], self._place(cwd, env))

    def _start(self, launch, argv, place):
        log = self.root / f"{uuid.uuid4().hex[:8]}.log"
        with open(os.devnull) as nothing, log.open("wb") as output:
            process = launch(argv, **place, stdin=nothing, stdout=output, stderr=output)
        process.output = lambda: log.read_text(errors="replace")
        self.cleanup.callback(process.wait)
        return process

    def _place(self, cwd, env):
        return {"cwd": cwd or self.project, "env": self.env | (env or {})}

    # cw

    def cw(self, *arguments, expect=None, cwd=None, env=None, stdin="", timeout=240):
        """Runs `cw` to its end. No command may ever show a traceback."""
        argv = [CW, *map(str, arguments)]
        place = self._place(cwd, env)
        if self._forks(argv, place):
            done = forked_cw.run(argv, **place, stdin=stdin, timeout=timeout)
        else:
            done = self.run(*argv, **place, stdin=stdin, timeout=timeout)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def start_cw(self, *arguments, cwd=None, env=None):
        argv = [CW, *map(str, arguments)]
        place = self._place(cwd, env)
        launch = forked_cw.ForkedCw if self._forks(argv, place) else _popen
        return self._start(launch, argv, place)

    def _forks(self, argv, place):
        return self.forks_cw and forked_cw.can_fork(argv, place["env"])

    def status(self):
        done = self.cw("status", "--json")
        return json.loads(done.stdout) if done.stdout else {"agents": []}

    def agent(self, name=None):
        """One agent's part of `cw status --json`; empty before the run has begun."""
        for agent in self.status()["agents"]:
            if name in (None, agent["name"]):
                return agent
        return {}

    def until_state(self, state, name=None):
        until(lambda: self.agent(name).get("state") == state, explain=self.status)

    # Models, agents and terminals

    def model(self, script):
        """Starts a scripted model on loopback."""
        return self.cleanup.enter_context(ScriptedModel(script, log=self.root / f"model-{uuid.uuid4().hex[:8]}.jsonl"))

    def real_agent(self, name, script):
        """Makes a real agent program available, talking to a model that plays `script`. Returns that model."""
        self.provide(name, "node")
        model = self.model(script)
        self.env |= HOMES[name](self.home, self.project, model.url)
        return model

    def tmux(self, *command, size=(80, 24), cwd=None):
        """A private tmux server whose one pane runs `command`, or a shell."""
        terminal = Tmux(self.root / f"tmux-{uuid.uuid4().hex[:6]}", self.env, cwd or self.project, command, size)
        self.cleanup.callback(terminal.close)
        return terminal

    # What is running

    def processes(self, word=""):
        """Every live process that was started in this sandbox, or those with `word` in their command line."""
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                is_ours = pid != os.getpid() and process.environ().get("SANDBOX_MARK") == self.mark
                if is_ours and word in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def command_lines(self):
        lines = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):  # it may have ended since
                lines.append(process.cmdline())
        return lines

    def kill_all(self):
        while processes := self.processes():
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    process.kill()


def locate(program):
    found = shutil.which(program, path=INSTALLED_PROGRAMS)
    if not found and program not in AGENT_PROGRAMS:
        found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *SYSTEM_PATH]))
    assert found, f"{program} is missing: run `make programs`, which installs it"
    return found


def _new_root():
    """Short, because agents and tmux put Unix sockets below it.

    It turns up in what tests read, so it spells no word or number, and needs no escaping.
    """
    letters = "".join(secrets.choice("bdgjkqvxz") for _ in range(10))
    return Path("/tmp", f"cw{letters}").resolve()


def _system_path(root):
    """The system's folders; one that holds somebody's own agent is replaced by links to its other programs."""
    for number, folder in enumerate(map(Path, SYSTEM_PATH)):
        if any((folder / name).exists() for name in AGENT_PROGRAMS):
            yield str(_links_without_agents(folder, root / f"path{number}"))
        else:
            yield str(folder)


def _links_without_agents(folder, links):
    links.mkdir()
    for program in folder.iterdir():
        if program.name not in AGENT_PROGRAMS:
            (links / program.name).symlink_to(program)
    return links


def _popen(argv, **options):
    return subprocess.Popen(argv, **options, start_new_session=True)
