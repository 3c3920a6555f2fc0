"""Starting `cw` as a fork of a process that has already imported it, since imports are most of a short run's time.

The fork is a process of its own that runs the real `main`, with the test's arguments, folder, environment and streams.
"""

import contextlib
import functools
import itertools
import json
import os
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INSTALLED_CW = str(Path(sys.executable).with_name("cw"))
SERVER = Path(__file__).with_name("fork_server.py")
# Python and its libraries read these once, as they start, so a fork cannot obey other values than the server's.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "SSL_", "LD_")
SERVER_SETTINGS = {"LANG": "C.UTF-8"}
# The server is started with this much padding, which each fork overwrites with its own arguments and environment.
ARGUMENT_BYTES = 1024
ENVIRONMENT_BYTES = 32 * 1024

# Forks of one server share its hash seed, which would hide a stored value that depends on the order of a set.
_server_numbers = itertools.cycle(range(2))


def can_fork(argv, env):
    settings = {name: value for name, value in env.items() if name.startswith(READ_AT_START)}
    starts_like_the_server = argv[0] == INSTALLED_CW and settings == SERVER_SETTINGS
    fits = len(json.dumps(argv)) < ARGUMENT_BYTES and len(json.dumps(env)) < ENVIRONMENT_BYTES
    return sys.platform == "linux" and starts_like_the_server and fits


class ForkedCw:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, argv, *, cwd, env, stdin, stdout, stderr):
        sys.audit("subprocess.Popen", argv[0], argv, cwd, env)
        self.args = argv
        self.returncode = None
        self._connection, theirs = socket.socketpair()
        with theirs:
            descriptors = [file.fileno() for file in (theirs, stdin, stdout, stderr)]
            socket.send_fds(_server(next(_server_numbers)), [b"!"], descriptors)
        request = {"argv": argv, "cwd": str(cwd), "env": env}
        self._connection.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
        self._replies = self._connection.makefile("rb", buffering=0)
        self.pid = int(self._replies.readline())
        assert self.pid > 1, f"cw could not be started in {cwd}"  # what came was its exit code

    def wait(self, timeout=None):
        if self.returncode is None:
            has_ended, _, _ = select.select([self._connection], [], [], timeout)
            if not has_ended:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._connection, self._replies:
                self.returncode = int(self._replies.readline())
        return self.returncode

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(argv, *, cwd, env, stdin, timeout):
    """As `subprocess.run`, this waits until nothing holds the output pipes, so a daemon that keeps one is noticed."""
    child_stdin, to_stdin = _pipe()
    from_stdout, child_stdout = _pipe()
    from_stderr, child_stderr = _pipe()
    with child_stdin, child_stdout, child_stderr:
        process = ForkedCw(argv, cwd=cwd, env=env, stdin=child_stdin, stdout=child_stdout, stderr=child_stderr)
    threads = ThreadPoolExecutor(3)
    try:
        threads.submit(_write, to_stdin, stdin)
        stdout = threads.submit(_read, from_stdout)
        stderr = threads.submit(_read, from_stderr)
        return subprocess.CompletedProcess(argv, process.wait(timeout), stdout.result(timeout), stderr.result(timeout))
    finally:
        process.kill()
        threads.shutdown(wait=False)


def _pipe():
    reading, writing = os.pipe()
    return open(reading), open(writing, "w")


def _write(pipe, text):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(text)


def _read(pipe):
    with pipe:
        return pipe.read()


@functools.cache
def _server(number):
    """The socket for its requests. It ends when that is closed, with this process."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(
            [sys.executable, "-P", SERVER, " " * ARGUMENT_BYTES],
            cwd="/",
            env=SERVER_SETTINGS | {"HOME": "/nonexistent", "PADDING": " " * ENVIRONMENT_BYTES},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
    with ours.makefile() as output:
        first_line = output.readline()
        assert first_line == "ready\n", f"the fork server did not start:\n{first_line}{output.read()}"
    return ours
