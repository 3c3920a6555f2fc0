"""An engine with no terminal. It reads its request from stdin, and says on stdout, in one line, how its start went."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import sys
from pathlib import Path

from adapters.errors import Problem
from cw_tui.engine.request import Request
from cw_tui.engine.run.process import run_engine
from cw_tui.engine.run.run import Audience
from cw_tui.store.project import Project


def _greet(**greeting: object) -> None:
    with contextlib.suppress(OSError):  # whoever started it may be gone
        os.write(sys.stdout.fileno(), f"{json.dumps(greeting)}\n".encode())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def main() -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("adapters").setLevel(logging.INFO)
    request = Request(**json.load(sys.stdin))
    try:
        audience = Audience(started=lambda warnings: _greet(warnings=warnings))
        return run_engine(Project(Path(sys.argv[1])), request, audience).exit_code
    except Problem as problem:
        _greet(problem=str(problem), kind=type(problem).__name__, exit_code=problem.exit_code)
        return problem.exit_code


if __name__ == "__main__":
    sys.exit(main())
