"""Small pieces that several parts of the screen share. Other people's text enters the panel through here."""

from __future__ import annotations

import time
from collections.abc import Sequence

from rich.text import Text

from adapters.text import one_line, plain
from cw_tui.client import glance
from cw_tui.store.history import VerdictRecord
from widgets.canvas import bar
from widgets.pager import Line

GOOD, BAD, ALERT, QUIET, ACCENT = "green", "red", "bold yellow", "dim", "cyan"
VERDICT_STYLES = {"done": f"bold {GOOD}", "continue": ACCENT, "blocked": f"bold {BAD}", "needs-human": ALERT}
SIGNS = {
    "needs you": (glance.NEEDS_YOU, ALERT),
    "starting": (glance.NO_RUN, QUIET),
    "idle": (glance.NO_RUN, ""),
    "running": (glance.RUNNING, GOOD),
    "working": (glance.RUNNING, ACCENT),
    "verifying": ("◐", "magenta"),
    "silent": ("!", ALERT),
    "paused": (glance.PAUSED, "yellow"),
    "interrupted": (glance.PAUSED, "yellow"),
    "waiting": (glance.WAITING, "yellow"),
    "limited": (glance.WAITING, "yellow"),
    "error": ("✖", BAD),
    "gone": ("✖", BAD),
    "done": (glance.DONE, f"bold {GOOD}"),
    "claimed": (glance.CLAIMED, "yellow"),
    "stopped": (glance.STOPPED, ""),
}
# The pager wraps a line as a whole, so a longer one is cut into pieces.
LINE_LIMIT = 2000
BLANK = Line(Text())


def brief(text: str, style: str = "") -> Text:
    return Text(one_line(text[: LINE_LIMIT * 2], LINE_LIMIT), style)


def prose(text: str, style: str = "", head: Text | None = None) -> list[Line]:
    """`head` stands before the first line, and the rest keep to that column."""
    head = head or Text()
    indent = Text(" " * head.cell_len)
    pieces = (
        line[start : start + LINE_LIMIT]
        for line in plain(text).rstrip("\n").split("\n")
        for start in range(0, len(line) or 1, LINE_LIMIT)
    )
    return [Line(Text(piece, style), indent if number else head) for number, piece in enumerate(pieces)]


def quoted(whip: str, indent: int = 0, gist: str = "") -> list[Line]:
    """If one line begins with `gist`, the standing text around it is dim."""
    margin, bodies = Text.assemble(" " * indent, ("│ ", "magenta")), [line.body for line in prose(whip)]
    if gist and any(body.plain.startswith(gist) for body in bodies):
        for body in bodies:
            body.style = "" if body.plain.startswith(gist) else QUIET
    return [Line(body, margin, repeat=True) for body in bodies]


def dotted(*parts: Text) -> Text:
    return Text.assemble((" · ", QUIET)).join(part for part in parts if part)


def heading(text: str) -> Line:
    return Line(brief(text, "bold"))


def warning(text: str) -> list[Line]:
    return prose(text, head=Text("▲ ", ALERT))


def failure(text: str) -> list[Line]:
    return prose(text, head=Text("✖ ", f"bold {BAD}"))


def success(text: str) -> list[Line]:
    return prose(text, head=Text("✔ ", GOOD))


def pending(text: str) -> list[Line]:
    return prose(text, head=Text("… ", ACCENT))


def clock(at: float) -> str:
    is_near = abs(at - time.time()) < 20 * 3600
    return time.strftime("%H:%M" if is_near else "%b %d %H:%M", time.localtime(at))


def state(name: str, wording: str = "") -> Text:
    glyph, style = SIGNS.get(name, ("?", ""))
    return brief(f"{glyph} {wording or name}", style)


def tick(passed: bool) -> Text:
    return Text("✔", GOOD) if passed else Text("✖", BAD)


def trend(history: Sequence[bool], length: int) -> Text:
    return Text.assemble(*map(tick, history[-length:]))


def progress(done: int, total: int, *, slim: bool = False) -> Text:
    """Full blocks in rows that touch would run together, so a list takes the slim form."""
    meter = bar(done, total, 5, GOOD, "■·") if slim else bar(done, total, 10, GOOD)
    return Text.assemble(meter, f" {done}/{total}")


def verdict_label(verdict: VerdictRecord) -> Text:
    status = brief(verdict["status"], VERDICT_STYLES.get(verdict["status"], ""))
    return Text.assemble(status, (f" {verdict['confidence']:.2f}", QUIET))


def diff(text: str) -> list[Line]:
    """A file's first line names it, so the three that say the same again are left out."""
    styles = {"diff ": "bold", "@@": ACCENT, "+": GOOD, "-": BAD}
    lines, in_header = [], False
    for line in plain(text).rstrip("\n").split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if not (in_header and line.startswith(("index ", "--- ", "+++ "))):
            lines += prose(line, next((style for start, style in styles.items() if line.startswith(start)), ""))
    return lines
