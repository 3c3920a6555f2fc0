"""The panel process behind one browser tab."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from adapters.errors import Problem
from adapters.text import plain
from cw_tui.store.project import Project
from cw_tui.tui.app import Panel

# textual-serve sets these. An engine started from here would pass them on to the agents and the verify commands.
FOR_THE_BROWSER = (
    *("TEXTUAL_DRIVER", "TEXTUAL_FPS", "TEXTUAL_COLOR_SYSTEM"),
    *("TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "ROWS"),
)

if __name__ == "__main__":
    size = int(os.environ["COLUMNS"]), int(os.environ["ROWS"])
    for name in FOR_THE_BROWSER:
        os.environ.pop(name, None)
    try:
        Panel(Project(Path(sys.argv[1]))).run(size=size)
    except Problem as problem:
        sys.exit(f"cw: {plain(str(problem))}")
