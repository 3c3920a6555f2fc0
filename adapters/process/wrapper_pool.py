"""Starting turn wrappers. One is kept ready, so that a turn does not wait for an interpreter to start."""

from __future__ import annotations

import atexit
import contextlib
import subprocess
import sys
import uuid
from pathlib import Path

from adapters.process.commands import DETACHED

WRAPPER = Path(__file__).with_name("wrapper.py")
# Imported, because compiling it as a script would leave each wrapper half a megabyte larger.
_LOADER = "import os, sys; sys.path.append(os.path.dirname(sys.argv[2])); import wrapper; wrapper.main()"

Wrapper = subprocess.Popen[bytes]

_spares: list[Wrapper] = []
_working: list[Wrapper] = []


def take_wrapper() -> Wrapper:
    wrapper = _spares.pop() if _spares else None
    if wrapper is None or wrapper.poll() is not None:
        wrapper = _spawn()
    _working.append(wrapper)
    return wrapper


def send_job(wrapper: Wrapper, job: bytes) -> None:
    """Blocks until the wrapper has started the job's program, or has ended."""
    assert wrapper.stdin and wrapper.stdout
    with contextlib.suppress(BrokenPipeError), wrapper.stdin:
        wrapper.stdin.write(job)
    with wrapper.stdout:
        wrapper.stdout.read()


def prepare_spare() -> None:
    if not _spares:
        _spares.append(_spawn())


def reap() -> None:
    """Collects the wrappers that have exited, so that they do not stay as zombies."""
    _working[:] = [wrapper for wrapper in _working if wrapper.poll() is None]


@atexit.register
def end_spare() -> None:
    while _spares:
        with _spares.pop() as spare:
            spare.kill()


def _spawn() -> Wrapper:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _LOADER, uuid.uuid4().hex, str(WRAPPER)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=WRAPPER.anchor,
        **DETACHED,
    )
