"""Running the real program behind a shim."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

STDOUT = 1
STDERR = 2
_POLL_SECONDS = 0.2


def exec_unchanged(argv: list[str]) -> NoReturn:
    """Replaces this process with the program, for a command that the probe has no business with."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def run_by_line(argv: list[str], on_line: Callable[[str], None]) -> int:
    """Both streams come through one pipe, which keeps their order. Returns the exit code as a shell has it."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        for line in _lines(child, child.stdout.fileno()):
            on_line(line.decode(errors="surrogateescape"))
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _lines(child: subprocess.Popen[bytes], pipe: int) -> Iterator[bytes]:
    """Ends with the child, though a server that a test has left behind may still hold the pipe."""
    unfinished = bytearray()
    while True:
        has_ended = child.poll() is not None
        timeout = 0 if has_ended else _POLL_SECONDS
        readable, _, _ = select.select([pipe], [], [], timeout)
        if not readable:
            if has_ended:
                break
            continue
        chunk = os.read(pipe, 1 << 16)
        if not chunk:
            break
        unfinished += chunk
        if b"\n" in chunk:
            *lines, unfinished = unfinished.split(b"\n")
            yield from (bytes(line) + b"\n" for line in lines)
    if unfinished:
        yield bytes(unfinished)


def show(text: str, stream: int = STDOUT) -> None:
    """A reader that has exited, as `head` does, must not stop the tests."""
    with contextlib.suppress(OSError), open(stream, "wb", closefd=False) as file:
        file.write(text.encode(errors="surrogateescape"))
