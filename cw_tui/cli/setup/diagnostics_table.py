"""The table of `cw doctor` and `cw adapters`. In a terminal it is wrapped; in a pipe each diagnostic is one line."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import groupby

from adapters.text import one_line
from cw_tui.client.setup.diagnostics import Diagnostic, Level

DETAIL_LIMIT = 1000
MIN_DETAIL_WIDTH = 30
MARKS = {Level.OK: "✔", Level.WARN: "▲", Level.FAIL: "✖", Level.OFF: "·", Level.NOTE: " "}


def print_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    name_width = max(len(diagnostic.name) for diagnostic in diagnostics)
    sections = []
    for title, members in groupby(diagnostics, lambda diagnostic: diagnostic.section):
        rows = [_row(diagnostic, name_width) for diagnostic in members]
        sections.append("\n".join([one_line(title), *rows]))
    print("\n\n".join(sections))


def _row(diagnostic: Diagnostic, name_width: int) -> str:
    head = f"  {MARKS[diagnostic.level]} {diagnostic.name:<{name_width}}  "
    width = DETAIL_LIMIT
    if sys.stdout.isatty():
        width = max(MIN_DETAIL_WIDTH, shutil.get_terminal_size().columns - len(head))
    detail = one_line(diagnostic.detail, DETAIL_LIMIT)
    lines = textwrap.wrap(detail, width, break_long_words=False, break_on_hyphens=False)
    line_break = "\n" + " " * len(head)
    return (head + line_break.join(lines)).rstrip()
