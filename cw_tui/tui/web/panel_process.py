"""The panel process behind one browser tab."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from adapters.errors import Problem
from adapters.text import plain
from cw_tui.store.project import Project
from cw_tui.tui.app import Panel

# An engine that is started from here would pass these on to the agents and the verify commands.
SET_BY_TEXTUAL_SERVE = (
    "TEXTUAL_DRIVER",
    "TEXTUAL_FPS",
    "TEXTUAL_COLOR_SYSTEM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLUMNS",
    "ROWS",
)


def main(project_root: str) -> None:
    columns = int(os.environ["COLUMNS"])
    rows = int(os.environ["ROWS"])
    for name in SET_BY_TEXTUAL_SERVE:
        os.environ.pop(name, None)
    try:
        Panel(Project(Path(project_root))).run(size=(columns, rows))
    except Problem as problem:
        sys.exit(f"cw: {plain(str(problem))}")


if __name__ == "__main__":
    main(sys.argv[1])
