"""The installed `cw` under a cap on memory and CPU time, which a loaded machine does not use up."""

import sys

from tests.lab.sandbox import CW

MEMORY = 512 << 20
CPU_SECONDS = 60

_CAPPED = f"""
import os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
os.execv(sys.argv[1], sys.argv[1:])
"""
CAPPED_CW = (sys.executable, "-c", _CAPPED, CW)


def capped(box, *arguments, expect, **options):
    """What it printed, on both streams."""
    done = box.run(*CAPPED_CW, *arguments, **options)
    output = done.stdout + done.stderr
    assert done.returncode == expect, f"exit {done.returncode}\n{output[-3000:]}"
    assert "Traceback (most recent" not in output, output[-3000:]
    return output
