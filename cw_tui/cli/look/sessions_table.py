"""The table of `cw sessions`. In a terminal it is shortened to fit; in a pipe it is whole."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.filesize import decimal

from adapters.agents.contract import Session
from adapters.text import one_line
from cw_tui.cli.output import fit_to_terminal

HEADINGS = ("AGENT", "STATE", "AGE", "ID", "TURNS", "SIZE", "FOLDER", "TITLE")
# The title says more than these two figures.
LEFT_OUT_WHEN_NARROW = ("TURNS", "SIZE")
WIDE_TERMINAL = 110
FOLDER_WIDTH = 40
NARROW_FOLDER_WIDTH = 14
PATH_LIMIT = 4096
# Codex's ids begin with the time, so those of one minute differ only after the first dash.
SHORT_ID = 13
TIME_UNITS = {"d": 86400, "h": 3600, "m": 60}

Row = dict[str, str]


def table_lines(conversations: Sequence[tuple[str, Session]], all_ids: Sequence[str]) -> list[str]:
    rows = [_row(adapter, session) for adapter, session in conversations]
    if not sys.stdout.isatty():
        return _aligned(HEADINGS, rows)

    headings = list(HEADINGS)
    folder_width = FOLDER_WIDTH
    if shutil.get_terminal_size().columns < WIDE_TERMINAL:
        headings = [heading for heading in HEADINGS if heading not in LEFT_OUT_WHEN_NARROW]
        folder_width = NARROW_FOLDER_WIDTH
    short_ids = _short_ids(all_ids)
    for row, (_, session) in zip(rows, conversations, strict=True):
        row["ID"] = short_ids.get(session.id, row["ID"])
        row["FOLDER"] = _cut_from_the_left(row["FOLDER"], folder_width)
    lines = [fit_to_terminal(line) for line in _aligned(headings, rows)]
    if any(session.open for _, session in conversations):
        lines.append("● open in a running program")
    return lines


def _row(adapter: str, session: Session) -> Row:
    mark = "●" if session.open else " "
    return {
        "AGENT": adapter,
        "STATE": f"{mark} {session.state}",
        "AGE": _age(time.time() - session.updated_at),
        "ID": one_line(session.id),
        "TURNS": "-" if session.turns is None else str(session.turns),
        "SIZE": "-" if session.size is None else decimal(session.size, precision=0).replace("bytes", "B"),
        "FOLDER": one_line(_with_tilde(session.cwd), PATH_LIMIT),
        "TITLE": one_line(session.title),
    }


def _aligned(headings: Sequence[str], rows: Sequence[Row]) -> list[str]:
    table = [list(headings)]
    table += [[row[heading] for heading in headings] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(set_cell_size, cells, widths)).rstrip() for cells in table]


def _short_ids(ids: Sequence[str]) -> dict[str, str]:
    """The start of each id, where that is enough for `--session` to tell it from the others."""
    counts = Counter(full_id[:SHORT_ID] for full_id in ids)
    return {full_id: one_line(full_id[:SHORT_ID]) for full_id in ids if counts[full_id[:SHORT_ID]] == 1}


def _cut_from_the_left(text: str, width: int) -> str:
    return f"…{text[1 - width :]}" if len(text) > width else text


def _with_tilde(folder: str) -> str:
    home = os.path.expanduser("~")
    is_under_home = (folder + os.sep).startswith(home + os.sep)
    return "~" + folder.removeprefix(home) if is_under_home else folder


def _age(seconds: float) -> str:
    for unit, length in TIME_UNITS.items():
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(0, int(seconds))}s"
