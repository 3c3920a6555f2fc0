"""From Markdown tokens to a plan's blocks, each with the sections that it is in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from markdown_it.token import Token

from cw_tui.core.plan.blocks import STEP_LINE, Block, box_beside_number
from cw_tui.core.plan.boxes import box_at, box_in_line
from cw_tui.core.plan.headings import is_alias, name_of, parts_named_in, words_of
from cw_tui.core.plan.hidden_text import hidden_lines

_DEEPEST_HEADING = 6


def read_blocks(tokens: list[Token]) -> list[Block]:
    return list(_BlockReader(tokens).blocks())


class _Sections:
    """Which parts of the plan are open after the headings so far."""

    def __init__(self) -> None:
        self.parts: frozenset[str] = frozenset()
        self._level_by_part: dict[str, int] = {}
        self._seen_parts: set[str] = set()
        self._open_headings: list[tuple[int, Block]] = []
        self._has_title = False

    @property
    def heading(self) -> Block | None:
        return self._open_headings[-1][1] if self._open_headings else None

    def enter(self, source: str, level: int, line: int) -> Block:
        is_title = level == 1 and not self._has_title
        if is_title:
            self._has_title = True
        self._close_down_to(level)
        self._open_parts(source, level, is_title)
        box = box_beside_number(source)
        heading = Block("title" if is_title else "heading", source, line, self.heading, frozenset(), box=box)
        self._open_headings.append((level, heading))
        return heading

    def _close_down_to(self, level: int) -> None:
        self._level_by_part = {part: opened for part, opened in self._level_by_part.items() if opened < level}
        self._open_headings = [(opened, heading) for opened, heading in self._open_headings if opened < level]

    def _open_parts(self, source: str, level: int, is_title: bool) -> None:
        named = parts_named_in(source)
        is_exact = is_alias(name_of(source))
        if not is_title:
            # A heading that merely mentions a part, as "Step 3: acceptance tests" does, opens it only the first time.
            for part in named if is_exact else named - self._seen_parts:
                self._level_by_part.setdefault(part, level)
            self._seen_parts |= named
        elif is_exact:  # a plan whose headings are all level 1; this section ends at any heading
            self._level_by_part = dict.fromkeys(named - {"tasks"}, _DEEPEST_HEADING)
        self.parts = frozenset(self._level_by_part)


class _OpenList(NamedTuple):
    """Both are empty for a list with bullets."""

    first_line: int = 0
    lead_in: str = ""


class _BlockReader:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._sections = _Sections()
        self._lists: list[_OpenList] = []
        self._items: list[Block | None] = []
        """For each open list item, the parent of what follows in it."""

    def blocks(self) -> Iterator[Block]:
        for index, token in enumerate(self._tokens):
            match token.type:
                case "ordered_list_open":
                    self._lists.append(_OpenList(_line_of(token), self._lead_in(index)))
                case "bullet_list_open":
                    self._lists.append(_OpenList())
                case "ordered_list_close" | "bullet_list_close":
                    self._lists.pop()
                case "list_item_open":
                    self._items.append(self._parent)
                case "list_item_close":
                    self._items.pop()
                case _:
                    yield from self._blocks_at(index)

    @property
    def _parent(self) -> Block | None:
        return self._items[-1] if self._items else self._sections.heading

    def _blocks_at(self, index: int) -> list[Block]:
        token = self._tokens[index]
        match token.type:
            case "heading_open":
                return self._heading(index)
            case "paragraph_open":
                return self._paragraph(index)
            case "fence" | "code_block":
                parts = self._sections.parts - {"objective"}
                return [Block("code", token.content, _line_of(token), self._parent, parts)]
            case "html_block" if self._items and token.content.lstrip().startswith("<!--"):
                return [Block("comment", token.content, _line_of(token), self._parent, frozenset())]
            case "tr_open" if not self._follows("thead_open", index):
                return [Block("row", self._row_text(index), _line_of(token), self._parent, self._sections.parts)]
            case _:
                return []

    def _heading(self, index: int) -> list[Block]:
        token = self._tokens[index]
        if token.level > 0:
            # An empty bullet under a task underlines its text, which makes it a heading. It is still a task.
            return self._paragraph(index) if token.markup in ("-", "=") else []
        level = int(token.tag.removeprefix("h"))
        heading = self._sections.enter(self._tokens[index + 1].content, level, _line_of(token))
        # The last box above a line of dashes is drawn as a heading, with all the lines before it.
        is_underlined_task = token.markup == "-" and box_in_line(heading.source)
        if is_underlined_task:
            return _split_at_tasks(replace(heading, kind="paragraph", box=None))
        return [heading]

    def _paragraph(self, index: int) -> list[Block]:
        token = self._tokens[index]
        source = self._tokens[index + 1].content
        paragraph = Block(
            "paragraph",
            source,
            _line_of(token),
            self._parent,
            self._sections.parts,
            depth=len(self._items),
            is_prose=token.level == 0,
        )
        if not self._follows("list_item_open", index):
            return _split_at_tasks(paragraph)
        first_line, lead_in = self._lists[-1]
        item = replace(paragraph, kind="item", box=box_at(source), numbered_list=first_line, lead_in=lead_in)
        pieces = _split_at_tasks(item)
        self._items[-1] = pieces[0]
        return pieces

    def _row_text(self, index: int) -> str:
        cells = []
        while self._tokens[index].type != "tr_close":
            if self._tokens[index].type == "inline":
                cells.append(self._tokens[index].content)
            index += 1
        return " | ".join(cells)

    def _lead_in(self, index: int) -> str:
        if not self._follows("paragraph_close", index):
            return ""
        line = self._tokens[index - 2].content.rpartition("\n")[2]
        is_label = line.endswith((":", "：", "**")) and len(line.split()) <= 4
        return words_of(line) if is_label else ""

    def _follows(self, token_type: str, index: int) -> bool:
        return index > 0 and self._tokens[index - 1].type == token_type


def _line_of(token: Token) -> int:
    return token.map[0] + 1 if token.map else 0


def _split_at_tasks(block: Block) -> list[Block]:
    """Markdown takes `-[ ] text` and `Step 2: text` for more lines of the paragraph above."""
    if block.kind == "item" and "\n" not in block.source:
        return [block]
    lines = block.source.split("\n")
    pieces = []
    for start, end in pairwise([0, *_task_starts(block, lines), len(lines)]):
        source = "\n".join(lines[start:end])
        if start == 0 and block.kind == "item":
            pieces.append(replace(block, source=source))
        else:
            pieces.append(_piece_of(block, source, start))
    return pieces


def _task_starts(block: Block, lines: list[str]) -> Iterator[int]:
    """The indexes of the lines after the first that begin a task."""
    holds_steps = block.is_prose and (block.is_step_line or box_in_line(lines[0]))
    hidden = hidden_lines(block.source)
    for index, line in enumerate(lines[1:], 1):
        starts_step = holds_steps and STEP_LINE.match(line)
        if index not in hidden and (starts_step or box_in_line(line)):
            yield index


def _piece_of(paragraph: Block, source: str, offset: int) -> Block:
    block = replace(paragraph, kind="paragraph", source=source, line=paragraph.line + offset, numbered_list=0, box=None)
    if block.is_step_line:
        return replace(block, box=box_beside_number(source))
    box = box_in_line(source)
    if not box:
        return block
    is_step = box.start == 0 and STEP_LINE.match(source, box.end)
    return replace(block, kind="paragraph" if is_step else "item", box=box, is_prose=False)
