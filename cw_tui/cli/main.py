"""The `cw` program."""

from __future__ import annotations

import argparse
import gc
import io
import sqlite3
import sys

from adapters.errors import Problem
from adapters.process.withheld import ACCOUNT_KEY, withhold
from adapters.text import plain
from cw_tui.cli.commands import WITHOUT_SETTINGS
from cw_tui.cli.flags import config_of, ignore_flags, project_of
from cw_tui.cli.output import discard, set_log_level
from cw_tui.cli.parser import parse

INTERRUPTED = 130
BROKEN_PIPE = 141


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return _run_command(sys.argv[1:])
    except Problem as problem:
        return _fail(problem)
    except sqlite3.Error as error:
        return _fail(_store_problem(error))
    except BrokenPipeError:  # `cw status | head`
        discard(sys.stdout)
        return BROKEN_PIPE
    except OSError as error:
        return _fail(_system_problem(error))
    except KeyboardInterrupt:
        return INTERRUPTED


def _run_command(argv: list[str]) -> int:
    gc.disable()  # imports make no garbage, and `cw status` is little else
    args = parse(argv)
    gc.enable()
    withhold([ACCOUNT_KEY])
    _apply_common_flags(args)
    exit_code: int = args.main(args)
    sys.stdout.flush()
    gc.freeze()  # spares the collection at exit
    return exit_code


def _apply_common_flags(args: argparse.Namespace) -> None:
    set_log_level(args.log_level or "info")
    if args.cw_command in WITHOUT_SETTINGS:
        ignore_flags(args, ["--config"], f"`cw {args.cw_command}` reads no settings file")
    if args.log_level == "debug":
        project = project_of(args)
        settings = config_of(args) or project.settings_file() or "none"
        print(f"cw: project {project.root}; settings {settings}; store {project.store_path}", file=sys.stderr)


def _store_problem(error: sqlite3.Error) -> Problem:
    from cw_tui.store.database import store_problem
    from cw_tui.store.project import state_home

    return store_problem(f"under {state_home()}", error)


def _system_problem(error: OSError) -> Problem:
    cause = error.strerror or error
    return Problem(f"{cause}: {error.filename}." if error.filename else f"{cause}.")


def _fail(problem: Problem) -> int:
    from cw_tui.config.secrets import mask_without_project

    print(f"cw: {mask_without_project(plain(str(problem)))}", file=sys.stderr)
    return problem.exit_code
