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

Wrapper = subprocess.Popen[bytes]

_spares: list[Wrapper] = []
_at_work: list[Wrapper] = []


def take_wrapper() -> Wrapper:
    spare = _spares.pop() if _spares else None
    _at_work.append(spare if spare and spare.poll() is None else _spawn())
    return _at_work[-1]


def hand_job(wrapper: Wrapper, job: bytes) -> None:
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
    _at_work[:] = [wrapper for wrapper in _at_work if wrapper.poll() is None]


@atexit.register
def dismiss_spare() -> None:
    while _spares:
        with _spares.pop() as spare:
            spare.kill()


def _spawn() -> Wrapper:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(WRAPPER), uuid.uuid4().hex],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=WRAPPER.anchor,
        **DETACHED,
    )
