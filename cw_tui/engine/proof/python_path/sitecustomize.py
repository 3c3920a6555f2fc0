"""Loaded by each Python that a proof starts, whatever its version: turns the import path from the project to the copy.

Through an editable install, a module that the proof left out could otherwise still be imported from the real tree.
"""

import os
import sys


def _in_the_copy(entry: str) -> str:
    project, copy = os.environ.get("CW_PROOF_OF"), os.environ.get("CW_PROOF_COPY")
    real = os.path.realpath(entry) + os.sep
    if not (project and copy) or not real.startswith(project + os.sep) or real.startswith(copy + os.sep):
        return entry
    moved = copy + real[len(project) : -1]
    return moved if os.path.exists(moved) else entry


sys.path[:] = [_in_the_copy(entry) for entry in sys.path if entry != os.path.dirname(__file__)]

# The environment's own module of this name still gets its turn.
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
