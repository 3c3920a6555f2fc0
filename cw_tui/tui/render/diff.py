"""A patch as lines to read: a heading for each file, line numbers, and the code in its language's colours."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial

from rich.text import Text

from cw_tui.core.units import counted
from cw_tui.tui.render.highlight import CodeBlock
from cw_tui.tui.render.styled import ACCENT, BAD, BLANK, GOOD, LINE_LIMIT, QUIET, inline, line_counts, prose, spaced
from widgets.pager import Line

MOST_LINES = 50_000
NUMBER_WIDTH = 4
SIGN_STYLES = {"+": GOOD, "-": BAD, " ": QUIET}
_HUNK = re.compile(r"@@ -(?P<old>\d+)(?:,(?P<old_count>\d+))? \+(?P<new>\d+)(?:,(?P<new_count>\d+))? @@ ?(?P<place>.*)")
_NOTES = {
    "new file": "new",
    "deleted file": "deleted",
    "Binary files": "binary",
    "rename from ": "was {}",
    "new mode ": "mode {}",
}
_REDUNDANT = ("index ", "similarity index ", "dissimilarity index ", "old mode ")
# A reviewer must see all of a line, so these are marked and not obeyed or removed.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


@dataclass
class FileDiff:
    path: str
    notes: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)

    @property
    def size(self) -> Text:
        return line_counts(self.added, self.removed)

    @property
    def name(self) -> Text:
        return spaced(inline(self.path), inline(", ".join(self.notes), QUIET))


@dataclass
class Diff:
    files: list[FileDiff] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    """The line at which each file begins."""


def diff_lines(patch: str) -> list[Line]:
    return read_diff(patch).lines


def read_diff(patch: str) -> Diff:
    reader = _PatchReader()
    for line in _CONTROL.sub("\ufffd", patch.replace("\r\n", "\n")).removesuffix("\n").split("\n"):
        reader.add(line)
    diff = Diff(reader.files, reader.preamble if patch else [])
    for file in reader.files:
        if diff.lines:
            diff.lines.append(BLANK)
        diff.starts.append(len(diff.lines))
        diff.lines.append(Line(spaced(Text.assemble(file.name, style="bold"), file.size), Text("▌", ACCENT)))
        diff.lines += file.lines
    if reader.code_lines > MOST_LINES:
        diff.lines += [BLANK, *prose(f"Only the first {MOST_LINES:,} lines are shown. `cw diff` prints all.", "yellow")]
    return diff


def file_list(diff: Diff) -> list[Line]:
    total = line_counts(sum(file.added for file in diff.files), sum(file.removed for file in diff.files))
    lines = [Line(spaced(Text(counted(len(diff.files), "file"), "bold"), total))]
    sizes = [file.size for file in diff.files]
    width = max((size.cell_len for size in sizes), default=0)
    for file, size in zip(diff.files, sizes, strict=True):
        size.pad_right(width + 2 - size.cell_len)
        lines.append(Line(file.name, size))
    return lines


class _PatchReader:
    """It takes git's patches and plain unified diffs, also where one is cut short."""

    def __init__(self) -> None:
        self.files: list[FileDiff] = []
        self.preamble: list[Line] = []
        self.code_lines = 0
        self._is_in_git_header = False
        self._number = 0
        self._old_left = 0
        self._new_left = 0
        self._block = CodeBlock("")

    def add(self, line: str) -> None:
        is_in_hunk = self._old_left > 0 or self._new_left > 0
        if is_in_hunk and line[:1] in SIGN_STYLES:
            self._add_code(line[0], line[1:])
        elif line.startswith("diff --git "):
            self._begin_file(_path_in(line.rpartition(" b/")[2]))
            self._is_in_git_header = True
        elif self.files and (hunk := _HUNK.match(line)):
            self._begin_hunk(hunk)
        elif line.startswith(("--- ", "+++ ", "rename to ")):
            self._take_path(line)
        elif not self._is_in_git_header or not self._take_note(line):
            lines = self.files[-1].lines if self.files else self.preamble
            lines += prose(line, SIGN_STYLES.get(line[:1], QUIET))

    def _begin_file(self, path: str) -> None:
        self.files.append(FileDiff(path))
        self._old_left = 0
        self._new_left = 0

    def _take_path(self, line: str) -> None:
        if not self.files or (line.startswith("--- ") and not self._is_in_git_header):
            self._begin_file("")
        if line.startswith("rename to "):
            self.files[-1].path = line.removeprefix("rename to ")
        elif line[4:] != "/dev/null":
            self.files[-1].path = _path_in(re.sub('^"?[ab]/', "", line[4:]))

    def _take_note(self, line: str) -> bool:
        for start, note in _NOTES.items():
            if line.startswith(start):
                self.files[-1].notes.append(note.format(line.removeprefix(start)))
                return True
        return line.startswith(_REDUNDANT)

    def _begin_hunk(self, hunk: re.Match[str]) -> None:
        file = self.files[-1]
        self._is_in_git_header = False
        self._number = int(hunk["new"])
        self._old_left = int(hunk["old_count"] or 1)
        self._new_left = int(hunk["new_count"] or 1)
        self._block = CodeBlock(file.path)
        if self._number > 1 and self.code_lines <= MOST_LINES:
            file.lines.append(Line(inline(hunk["place"], QUIET), Text("…".rjust(NUMBER_WIDTH) + "  ", ACCENT)))

    def _add_code(self, sign: str, code: str) -> None:
        file = self.files[-1]
        self.code_lines += 1
        if self.code_lines <= MOST_LINES:
            file.lines += self._code_lines(sign, code.expandtabs(4))
        file.added += sign == "+"
        file.removed += sign == "-"
        if sign != "+":
            self._old_left -= 1
        if sign != "-":
            self._new_left -= 1
            self._number += 1

    def _code_lines(self, sign: str, code: str) -> list[Line]:
        style = SIGN_STYLES[sign]
        number = "" if sign == "-" else str(self._number)
        gutter = Text(f"{number:>{NUMBER_WIDTH}} {sign}", style)
        if sign == "-" or len(code) > LINE_LIMIT:
            return prose(code, style, gutter)
        if self._block.is_full:
            self._block = CodeBlock(self.files[-1].path)
        highlighted = partial(self._block.highlighted, self._block.add(code), style)
        return [Line(Text(code, style), gutter, highlighted=highlighted)]


def _path_in(words: str) -> str:
    """Git ends a name that has a space with a tab, and quotes one with a rare character."""
    return words.removesuffix("\t").removesuffix('"')
