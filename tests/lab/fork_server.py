"""A process that has imported cw, and forks a `cw` on request. `forked_cw.py` starts it and talks to it.

A request is four file descriptors on stdin: a connection, and the new process's stdin, stdout and stderr. The
connection brings one line of JSON, and takes two lines back: the pid, and later the exit code.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import tempfile
import threading
from pathlib import Path

import adapters
import cw_tui
from cw_tui.cli.main import main

# Importing `__main__` would run cw, and Textual reads the environment as it is imported.
NOT_PRELOADED = ("cw_tui.__main__", "cw_tui.tui")
# Where /proc/PID/stat gives the first and the last address, counted from the field after the program's name.
ARGUMENTS_AREA = slice(45, 47)
ENVIRONMENT_AREA = slice(47, 49)


def preload(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name not in NOT_PRELOADED:
            module = importlib.import_module(found.name)
            if found.ispkg:
                preload(module)


def serve():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    requests = socket.socket(fileno=os.dup(0))
    requests.sendall(b"ready\n")
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a suite in the background has it ignored
            start_and_wait(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def start_and_wait(connection, *streams):
    """Only a parent learns an exit code, so this process stands between the server and cw."""
    with open(connection, closefd=False) as lines:
        request = json.loads(lines.readline())
    pid = os.fork()
    if pid == 0:
        become_cw(streams, **request)
        # Reported only now, so that the test never sees a process that its sandbox cannot find.
        os.write(connection, b"%d\n" % os.getpid())
        os.close(connection)
        exit_like_python(run_main())
    for stream in streams:
        os.close(stream)
    _, status = os.waitpid(pid, 0)
    try:
        os.write(connection, b"%d\n" % os.waitstatus_to_exitcode(status))
    finally:
        os._exit(0)


def become_cw(streams, argv, cwd, env):
    os.setsid()
    os.chdir(cwd)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv = argv
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    Path("/proc/self/comm").write_text("cw")
    show_in_proc(ARGUMENTS_AREA, [sys.executable, *argv])
    show_in_proc(ENVIRONMENT_AREA, [f"{name}={value}" for name, value in env.items()])


def show_in_proc(area, words):
    """cw and the sandbox find processes by their `cmdline` and `environ`, which show the memory that `exec` filled."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    start, end = map(int, fields[area])
    content = b"".join(os.fsencode(word) + b"\0" for word in words)
    assert len(content) <= end - start
    with open("/proc/self/mem", "wb") as memory:
        memory.seek(start)
        memory.write(content.ljust(end - start, b"\0"))


def run_main():
    try:
        return main()
    except SystemExit as request:
        if isinstance(request.code, str):
            raise
        return request.code or 0


def exit_like_python(code):
    """Python's own exit would also free every module, which takes longer than most commands do."""
    threading._shutdown()  # the only way to join the threads of idle thread pools
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    preload(cw_tui)
    preload(adapters)
    gc.freeze()  # a collection in a fork would copy every page
    serve()
