"""Making other people's text safe to print, to draw and to pass as an argument."""

import re

# Compiled only when some text needs them, or `cw status` would pay for it every time.
_ESCAPE = r"""(?x)\x1b(?: \[[0-?]*[ -/]*[@-~]                     # CSI: colours, cursor movement
                        | [\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?  # OSC, DCS and the like: titles, clipboard
                        | [ -/]*[0-~] )"""
# Control characters other than tab and newline, lone surrogates, and the marks that reorder a line.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]"


def plain(text: str) -> str:
    """The text without escape codes. Of a line that was redrawn with `\\r`, the last version stays."""
    if text.replace("\n", "").isprintable():
        return text
    text = re.sub(_ESCAPE, "", text)
    if "\r" in text:
        text = "\n".join(_last_redraw(line) for line in text.split("\n"))
    return re.sub(_CONTROL, "", text)


def _last_redraw(line: str) -> str:
    return line.rstrip("\r").rpartition("\r")[2]


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def is_utf8(name: str) -> bool:
    """Python holds any other byte of a path or an argument as a lone surrogate."""
    return name.encode(errors="replace").decode() == name
