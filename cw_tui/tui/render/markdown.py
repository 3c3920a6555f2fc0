"""The report's Markdown as lines that wrap at any width. A table's rows become bullets, since columns would not fit."""

from __future__ import annotations

from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.text import Text

from adapters.text import plain
from cw_tui.tui.render.diff import diff_lines
from cw_tui.tui.render.key_words import mark_keys
from cw_tui.tui.render.styled import ACCENT, BLANK, QUIET, dotted, prose
from widgets.pager import Line

LONGEST_SHORT_CELL = 24


def markdown(source: str, reword: Callable[[str], str] = str) -> list[Line]:
    """`reword` gets each paragraph's source, and never that of a code block."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    renderer = _LineRenderer()
    for token in parser.parse(source):
        reworded = reword(token.content) if token.type == "inline" else token.content
        if reworded == token.content:
            renderer.add(token)
        elif reworded:
            renderer.add(parser.parseInline(reworded)[0], has_keys=True)
    return renderer.lines


class _LineRenderer:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._previous = Token("", "", 0)
        self._list_depth = 0
        self._quote_depth = 0
        self._needs_bullet = False
        self._column_titles: list[Text] = []
        self._row_cells: list[Text] = []

    def add(self, token: Token, *, has_keys: bool = False) -> None:
        self._track_nesting(token)
        if self._needs_blank_line_before(token):
            self.lines.append(BLANK)
        if token.type in ("fence", "code_block"):
            self._add_code(token)
        elif token.type == "inline":
            text = _inline_text(token)
            self._add_text(mark_keys(text) if has_keys else text)
        elif token.type == "tr_close" and self._row_cells:
            self.lines += _table_row(self._column_titles, self._row_cells)
            self._row_cells = []
        elif token.type == "table_close":
            self._column_titles = []
        self._previous = token

    def _track_nesting(self, token: Token) -> None:
        """A token's `nesting` is 1 if it opens a block, and -1 if it closes one."""
        if token.tag == "li":
            self._list_depth += token.nesting
        elif token.tag == "blockquote":
            self._quote_depth += token.nesting
        if token.type == "list_item_open":
            self._needs_bullet = True

    def _needs_blank_line_before(self, token: Token) -> bool:
        starts_top_level_block = token.level == 0 and token.nesting >= 0 and token.type != "inline"
        follows_heading = self._previous.type == "heading_close"
        return starts_top_level_block and bool(self.lines) and not follows_heading

    def _add_code(self, token: Token) -> None:
        if token.info == "diff":
            self.lines += diff_lines(token.content)
        else:
            self.lines += prose(token.content, prefix=Text("  "))

    def _add_text(self, text: Text) -> None:
        if self._previous.tag == "th":
            self._column_titles.append(text)
        elif self._previous.tag == "td":
            self._row_cells.append(text)
        else:
            self._add_paragraph(text)

    def _add_paragraph(self, text: Text) -> None:
        style = f"bold {ACCENT}" if self._previous.type == "heading_open" else ""
        indent = "  " * self._list_depth
        if self._needs_bullet:
            indent = indent.removesuffix("  ") + "• "
        prefix = Text("│ " * self._quote_depth + indent, QUIET)
        self.lines.append(Line(Text.assemble(text, style=style), prefix, repeat_prefix=not self._needs_bullet))
        self._needs_bullet = False


def _inline_text(token: Token) -> Text:
    text = Text()
    style = None
    for child in token.children or ():
        if child.type == "strong_open":
            style = "bold"
        elif child.type == "strong_close":
            style = None
        is_line_break = child.type.endswith("break")
        words = " " if is_line_break else plain(child.content).replace("\n", " ")
        text.append(words, "magenta" if child.type == "code_inline" else style)
    return text


def _table_row(titles: list[Text], cells: list[Text]) -> list[Line]:
    """The first cell and the short ones share a bullet. Each long cell gets a line of its own."""
    short_cells = []
    long_lines = []
    for index, (title, cell) in enumerate(zip(titles, cells, strict=True)):
        if not cell:
            continue
        label = f"{title.plain.lower()} " if title else ""
        labelled = Text.assemble((label, QUIET), cell)
        if index > 0 and cell.cell_len > LONGEST_SHORT_CELL:
            long_lines.append(Line(labelled, Text("  ")))
        else:
            short_cells.append(labelled)
    return [Line(dotted(*short_cells), Text("• ", QUIET)), *long_lines]
