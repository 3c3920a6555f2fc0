"""`cw`, with a fault that only this process has: afflicted_cw.py FAULT ARGUMENT WORDS..."""

import ctypes
import errno
import os
import sys
import time
from pathlib import Path

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def clock(offset_file):
    """The time of day moves by the seconds in the file, and the monotonic clock does not, as after a suspend."""
    import cw_tui.engine.assignment.clock

    real = time.time
    time.time = lambda: real() + float(Path(offset_file).read_text())
    time.time_ns = lambda: int(time.time() * 1e9)
    cw_tui.engine.assignment.clock.CLOCK_CHECK_SECONDS = 0.1


def watches(_):
    from inotify_simple import INotify

    def exhausted(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    INotify.add_watch = exhausted


def portable_python(_):
    """As conda-forge builds it."""
    vars(os).pop("pidfd_open", None)


def permissions(_):
    """Root gives up its right to write everywhere. For anyone else the call fails, and is not needed."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)
    os.execvp("cw", sys.argv)


fault, argument, *words = sys.argv[1:]
sys.argv = ["cw", *words]
globals()[fault](argument)

from cw_tui.cli.main import main  # noqa: E402

sys.exit(main())
