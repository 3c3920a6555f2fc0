"""The `cw` program."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sqlite3
import sys

from adapters.errors import Problem
from adapters.process.withheld import ACCOUNT_KEY, withhold
from cw_tui.cli.commands import WITHOUT_SETTINGS
from cw_tui.cli.common import config_of, ignore_flags, project_of, set_log_level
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
        withhold([ACCOUNT_KEY])
        _obey_common_flags(args)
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


def _obey_common_flags(args: argparse.Namespace) -> None:
    set_log_level(args.log_level or "info")
    if args.cw_command in WITHOUT_SETTINGS:
        ignore_flags(args, ["--config"], f"`cw {args.cw_command}` reads no settings file")
    if args.log_level == "debug":
        project = project_of(args)
        settings = config_of(args) or project.settings_file() or "none"
        print(f"cw: project {project.root}; settings {settings}; store {project.store_path}", file=sys.stderr)


def _fail(problem: Problem) -> int:
    from adapters.text import plain
    from cw_tui.config.secrets import mask_without_project

    print(f"cw: {mask_without_project(plain(str(problem)))}", file=sys.stderr)
    return problem.exit_code
