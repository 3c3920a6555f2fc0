"""`cw sessions`."""

from __future__ import annotations

import argparse
import asyncio
import gc
import json
import os
import shutil
import sys
import time
from collections import Counter
from typing import TYPE_CHECKING

from adapters.errors import UsageProblem
from cw_tui.cli.common import fitted, project_of, say, settings_of

if TYPE_CHECKING:
    from adapters.agents.contract import Session

LIVE_SECONDS = 30 * 60
# Codex's ids begin with the time, so those of one minute differ only after the first dash.
SHORT_ID = 13
HEADINGS = ("AGENT", "STATE", "AGE", "ID", "TURNS", "SIZE", "FOLDER", "TITLE")
FOLDER_WIDTH, NARROW_FOLDER_WIDTH, WIDE_TERMINAL = 40, 14, 110


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Newest first, from every folder. To use one, give its id or the start of it: cw poke --session ID."
    parser.add_argument("--live", action="store_true", help="only those open, working, waiting or under 30 minutes old")
    parser.add_argument("--limit", metavar="N", type=int, help="only the newest N")
    parser.add_argument("--adapter", "--agent", metavar="ID", help="only this agent's")
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def main(args: argparse.Namespace) -> int:
    gc.disable()  # a short life with no cycles to speak of, of which collecting would take a tenth
    from adapters.agents import registry
    from cw_tui.engine.worker.choosing import all_sessions

    if args.limit is not None and args.limit < 0:
        raise UsageProblem("--limit should be 0 or more.")
    only, args.adapter = args.adapter, None  # here it filters, and overrides no setting
    if only not in (None, "auto") and not registry.exists(only := only.lower()):
        from adapters.tables import suggestion

        raise UsageProblem(f'There is no adapter "{only}". {suggestion(only, registry.names())}')
    project = project_of(args)
    configured = settings_of(args).agents if args.config or project.settings_file() else []
    options = {agent.adapter: agent.options for agent in reversed(configured)}
    plugins = [name for name in options if name not in ("auto", *registry.BUILT_IN)]
    names = [*registry.AUTOMATIC, *plugins] if only in (None, "auto") else [only]
    everything = asyncio.run(all_sessions(project, names, options))
    found = [(name, session) for name, session in everything if not args.live or _is_live(session)][: args.limit]
    if args.json:
        print(json.dumps([{"adapter": name, **vars(session)} for name, session in found]))
    elif found:
        say("\n".join(_table(found, [session.id for _, session in everything])))
    elif args.limit != 0:
        say(f"No {'live ' * args.live}conversation of {', '.join(names)} was found.")
    return 0


def _is_live(session: Session) -> bool:
    busy = session.state in ("working", "awaiting-input", "awaiting-approval")
    return session.open or busy or time.time() - session.updated_at < LIVE_SECONDS


def _table(found: list[tuple[str, Session]], all_ids: list[str]) -> list[str]:
    from rich.cells import cell_len, set_cell_size
    from rich.filesize import decimal

    from adapters.text import one_line

    is_fitted = sys.stdout.isatty()
    is_narrow = is_fitted and shutil.get_terminal_size().columns < WIDE_TERMINAL
    short = _short_ids(all_ids) if is_fitted else {}
    room = NARROW_FOLDER_WIDTH if is_narrow else FOLDER_WIDTH
    rows = [list(HEADINGS)]
    for name, session in found:
        folder = one_line(_from_home(session.cwd), 4096)
        rows.append(
            [
                name,
                f"{'●' if session.open else ' '} {session.state}",
                _age(time.time() - session.updated_at),
                one_line(short.get(session.id, session.id)),
                "-" if session.turns is None else str(session.turns),
                "-" if session.size is None else decimal(session.size, precision=0).replace("bytes", "B"),
                f"…{folder[1 - room :]}" if is_fitted and len(folder) > room else folder,
                one_line(session.title),
            ]
        )
    if is_narrow:  # the title says more than the two figures
        rows = [row[:4] + row[6:] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)][:-1]
    lines = [fitted("  ".join([*map(set_cell_size, row, widths), row[-1]]).rstrip()) for row in rows]
    return lines + ["● open in a running program"] * (is_fitted and any(session.open for _, session in found))


def _short_ids(ids: list[str]) -> dict[str, str]:
    """The start of each id, where that is enough for `--session` to tell it from the others."""
    alike = Counter(each[:SHORT_ID] for each in ids)
    return {each: each[:SHORT_ID] for each in ids if alike[each[:SHORT_ID]] == 1}


def _from_home(folder: str) -> str:
    home = os.path.expanduser("~")
    return f"~{folder[len(home) :]}" if (folder + os.sep).startswith(home + os.sep) else folder


def _age(seconds: float) -> str:
    unit, size = next(pair for pair in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)) if max(seconds, 1) >= pair[1])
    return f"{max(0, int(seconds // size))}{unit}"
