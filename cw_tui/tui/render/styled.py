"""Small pieces of styled text that several parts of the screen share.

Other people's text enters the panel through `inline` or `prose`, which remove its escape codes.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from adapters.text import one_line, plain
from cw_tui.client.look import status_words
from cw_tui.core.change_size import ChangeSize
from cw_tui.core.units import span
from cw_tui.store.history import CheckRecord, TestCounts
from widgets.canvas import progress_bar
from widgets.pager import Line

GOOD = "green"
BAD = "red"
ALERT = "bold yellow"
QUIET = "dim"
ACCENT = "cyan"
VERDICT_STYLES = {"done": f"bold {GOOD}", "continue": ACCENT, "blocked": f"bold {BAD}", "needs-human": ALERT}
STATE_GLYPHS_AND_STYLES = {
    "needs you": (status_words.NEEDS_YOU, ALERT),
    "starting": (status_words.NO_RUN, QUIET),
    "idle": (status_words.NO_RUN, ""),
    "running": (status_words.RUNNING, GOOD),
    "working": (status_words.RUNNING, ACCENT),
    "verifying": ("◐", "magenta"),
    "landing": ("◐", "magenta"),
    "silent": ("!", ALERT),
    "paused": (status_words.PAUSED, "yellow"),
    "interrupted": (status_words.PAUSED, "yellow"),
    "waiting": (status_words.WAITING, "yellow"),
    "limited": (status_words.WAITING, "yellow"),
    "error": ("✖", BAD),
    "gone": ("✖", BAD),
    "done": (status_words.DONE, f"bold {GOOD}"),
    "claimed": (status_words.CLAIMED, "yellow"),
    "stopped": (status_words.STOPPED, ""),
}
TASK_STYLES = {"working": ACCENT, "landing": "magenta", "landed": GOOD, "merged": GOOD, "parked": ALERT}
# The pager wraps a line as a whole, so a longer one is cut into pieces.
LINE_LIMIT = 2000
# A time that is farther from now is shown with its date.
NEAR_SECONDS = 20 * 3600
BLANK = Line(Text())


def inline(text: str, style: str = "") -> Text:
    """The text on one line."""
    return Text(one_line(text[: LINE_LIMIT * 2], LINE_LIMIT), style)


def prose(text: str, style: str = "", prefix: Text | None = None) -> list[Line]:
    """The text with its line breaks. `prefix` stands before the first line, and the rest are indented to match."""
    prefix = prefix or Text()
    indent = Text(" " * prefix.cell_len)
    return [Line(Text(piece, style), prefix if number == 0 else indent) for number, piece in enumerate(_pieces(text))]


def _pieces(text: str) -> Iterator[str]:
    for line in _plain_lines(text):
        for start in range(0, max(1, len(line)), LINE_LIMIT):
            yield line[start : start + LINE_LIMIT]


def _plain_lines(text: str) -> list[str]:
    return plain(text).rstrip("\n").split("\n")


def quoted_whip(whip: str, indent: int = 0, gist: str = "") -> list[Line]:
    """If a line begins with `gist`, the boilerplate around it is dim."""
    margin = Text.assemble(" " * indent, ("│ ", "magenta"))
    bodies = [line.body for line in prose(whip)]
    if gist and any(body.plain.startswith(gist) for body in bodies):
        for body in bodies:
            body.style = "" if body.plain.startswith(gist) else QUIET
    return [Line(body, margin, repeat_prefix=True) for body in bodies]


def dotted(*parts: Text) -> Text:
    """Joins the parts that are not empty."""
    return Text.assemble((" · ", QUIET)).join(part for part in parts if part)


def with_blank_lines_between(sections: Iterable[Sequence[Line]]) -> list[Line]:
    lines: list[Line] = []
    for section in sections:
        if lines:
            lines.append(BLANK)
        lines += section
    return lines


def heading(text: str) -> Line:
    return Line(inline(text, "bold"))


def warning(text: str) -> list[Line]:
    return prose(text, prefix=Text("▲ ", ALERT))


def warnings(texts: Iterable[str]) -> list[Line]:
    return [line for text in texts for line in warning(text)]


def failure(text: str) -> list[Line]:
    return prose(text, prefix=Text("✖ ", f"bold {BAD}"))


def success(text: str) -> list[Line]:
    return prose(text, prefix=Text("✔ ", GOOD))


def pending(text: str) -> list[Line]:
    return prose(text, prefix=Text("… ", ACCENT))


def clock(at: float) -> str:
    is_near = abs(at - time.time()) < NEAR_SECONDS
    return time.strftime("%H:%M" if is_near else "%b %d %H:%M", time.localtime(at))


def state_label(state: str, wording: str = "") -> Text:
    glyph, style = STATE_GLYPHS_AND_STYLES.get(state, ("?", ""))
    return inline(f"{glyph} {wording or state}", style)


def verdict_label(status: str, confidence: float) -> Text:
    return Text.assemble(inline(status, VERDICT_STYLES.get(status, "")), (f" {confidence:.2f}", QUIET))


def whole_minutes(seconds: float) -> str:
    """So that a screen changes at most once a minute."""
    return "<1m" if seconds < 60 else span(seconds // 60 * 60)


def line_counts(added: int, removed: int) -> Text:
    return Text.assemble((f"+{added}", GOOD if added else QUIET), " ", (f"−{removed}", BAD if removed else QUIET))


def change_size(size: ChangeSize | None) -> Text:
    """Empty if nothing has changed, or if that is unknown."""
    return line_counts(size["added"], size["removed"]) if size and size["files"] else Text()


def test_counts(tests: TestCounts | None) -> Text:
    if not tests or not tests["total"]:
        return Text()
    all_pass = tests["passed"] == tests["total"]
    return Text(str(tests["passed"]) if all_pass else f"{tests['passed']}/{tests['total']}")


def tests_passing(check: CheckRecord) -> Text:
    counts = test_counts(check.get("tests"))
    return counts + " passing" if counts else counts


def spaced(*parts: Text, gap: str = "  ") -> Text:
    """Joins the parts that are not empty."""
    return Text(gap).join(part for part in parts if part)


def result_mark(passed: bool) -> Text:
    return Text("✔", GOOD) if passed else Text("✖", BAD)


def result_marks(results: Sequence[bool], most: int) -> Text:
    """The latest results, oldest first."""
    return Text.assemble(*(result_mark(passed) for passed in results[-most:]))


def task_progress(done: int, total: int, *, slim: bool = False) -> Text:
    """Full blocks in rows that touch would run together, so a list takes the slim form."""
    bar = progress_bar(done, total, 5, GOOD, "■", "·") if slim else progress_bar(done, total, 10, GOOD)
    return Text.assemble(bar, f" {done}/{total}")
