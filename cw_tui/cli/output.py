"""Printing to the terminal, at the log level that the user chose."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from adapters.text import plain

LOG_LEVELS = ("debug", "info", "warn", "error")
_log_level = "info"


def set_log_level(level: str) -> None:
    global _log_level
    _log_level = level


def is_shown(level: str, threshold: str) -> bool:
    return LOG_LEVELS.index(level) >= LOG_LEVELS.index(threshold)


def say(text: str) -> None:
    """Prints a result. Escape codes are removed, since the text may hold other people's words."""
    print(plain(text), flush=True)


def confirm(text: str) -> None:
    """Prints that something was done, unless cw is to be quiet."""
    if is_shown("info", _log_level):
        say(text)


def warn(text: str) -> None:
    if is_shown("warn", _log_level):
        print(f"cw: warning: {plain(text)}", file=sys.stderr)


def in_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def fit_to_terminal(line: str) -> str:
    """In a pipe, the line stays whole."""
    import shutil

    from rich.cells import cell_len, set_cell_size

    width = shutil.get_terminal_size().columns
    if sys.stdout.isatty() and cell_len(line) > width:
        return set_cell_size(line, width - 1) + "…"
    return line


def discard(stream: TextIO) -> None:
    """For a stream whose reader is gone: later writes, and the flush at exit, would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
