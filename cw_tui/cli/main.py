"""The `cw` program."""

from __future__ import annotations

import gc
import io
import os
import sqlite3
import sys

from adapters.errors import Problem
from cw_tui.cli.parser import parse

INTERRUPTED, BROKEN_PIPE = 130, 141


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        gc.disable()  # imports make no garbage, and `cw status` is little else
        args = parse(sys.argv[1:])
        gc.enable()
        code: int = args.main(args)
        sys.stdout.flush()
    except Problem as problem:
        return _fail(problem)
    except sqlite3.Error as error:
        from cw_tui.store.database import store_problem
        from cw_tui.store.project import state_home

        return _fail(store_problem(f"under {state_home()}", error))
    except BrokenPipeError:  # `cw status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        return _fail(Problem(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."))
    except KeyboardInterrupt:
        return INTERRUPTED
    gc.freeze()  # spares the collection at exit
    return code


def _fail(problem: Problem) -> int:
    from adapters.text import plain

    print(f"cw: {plain(str(problem))}", file=sys.stderr)
    return problem.exit_code
