"""The report's Markdown as lines that wrap at any width. A table's rows become records, since columns would not fit."""

from __future__ import annotations

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.text import Text

from adapters.text import plain
from cw_tui.tui.looks.words import ACCENT, BLANK, QUIET, diff, dotted, prose
from widgets.pager import Line

SHORT_CELL = 24


def markdown(source: str) -> list[Line]:
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(source)
    lines: list[Line] = []
    titles: list[Text] = []
    cells: list[Text] = []
    depth, bullet, quoted = 0, False, 0
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        depth += {"list_item_open": 1, "list_item_close": -1}.get(token.type, 0)
        quoted += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        bullet |= token.type == "list_item_open"
        if token.level == 0 and token.nesting >= 0 and lines and before.type != "heading_close":
            lines.append(BLANK)
        if token.type in ("fence", "code_block"):
            code = diff(token.content) if token.info == "diff" else prose(token.content)
            lines += [Line(line.body, Text("  ")) for line in code]
        elif token.type == "tr_close" and cells:
            lines += _record(titles, cells)
            cells = []
        elif token.type == "table_close":
            titles = []
        elif token.type == "inline" and before.tag in ("th", "td"):
            (titles if before.tag == "th" else cells).append(_inline(token))
        elif token.type == "inline":
            body = Text.assemble(_inline(token), style=f"bold {ACCENT}" if before.type == "heading_open" else "")
            head = "│ " * quoted + ("  " * (depth - 1) + "• " if bullet else "  " * depth)
            lines.append(Line(body, Text(head, QUIET), repeat=not bullet))
            bullet = False
    return lines


def _inline(token: Token) -> Text:
    text, bold = Text(), False
    for child in token.children or ():
        bold = {"strong_open": True, "strong_close": False}.get(child.type, bold)
        words = " " if child.type.endswith("break") else plain(child.content).replace("\n", " ")
        text.append(words, "magenta" if child.type == "code_inline" else "bold" if bold else None)
    return text


def _record(titles: list[Text], cells: list[Text]) -> list[Line]:
    facts = [
        (Text.assemble((f"{title.plain.lower()} " if title else "", QUIET), cell), index and cell.cell_len > SHORT_CELL)
        for index, (title, cell) in enumerate(zip(titles, cells, strict=True))
        if cell
    ]
    short = dotted(*(fact for fact, is_long in facts if not is_long))
    return [Line(short, Text("• ", QUIET)), *(Line(fact, Text("  ")) for fact, is_long in facts if is_long)]
