"""A plan's headings, list items and paragraphs, each with the sections that it stands in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise, takewhile
from typing import Literal

from markdown_it.token import Token

from cw_tui.core.plan.boxes import Box, box_at, box_in_line

ALIASES = {
    "objective": ("objective", "goal", "mission", "aim", "目标", "目的", "任务"),
    "acceptance": (
        *("acceptance", "acceptance criteria", "definition of done", "dod", "done when"),
        *("验收", "验收标准", "完成标准", "完成定义"),
    ),
    "forbidden": (
        *("out of scope", "forbidden", "non goal", "constraint"),
        *("禁止", "不要做", "范围外", "不做什么", "约束", "非目标"),
    ),
    "context": ("context", "background", "notes", "背景", "上下文", "说明"),
    "tasks": ("plan", "steps", "tasks", "todo", "计划", "步骤", "实施", "待办", "任务清单"),
}
STEP_LABEL = (
    r"(?:(?:step|phase|task|stage|milestone|part|步骤|阶段|任务)"
    r"(?:\s?#?\d+(?:\.\d+)*[a-z]?(?![a-z\d])| [a-z](?= ?[-–—:：.)*]|$)|[一二三四五六七八九十]+)"
    r"|第\s?[\d一二三四五六七八九十]+\s?(?:步|阶段))"
)

_PART_OF = {alias: part for part, aliases in ALIASES.items() for alias in aliases}
# The longest first, so that "Non-goals" is no goal.
_ALIAS = re.compile(
    "|".join(
        rf"(?<![a-z])({alias})s?(?![a-z])" if alias.isascii() else f"({alias})"
        for alias in sorted(_PART_OF, key=len, reverse=True)
    )
)
# Not "Constraints": a box there is something to hold, or to build, and the agent ticks it.
_NOT_WANTED = "(?:out of scope|not in scope|forbidden|non ?goals?|禁止|不要做|范围外|不做什么|非目标)"
_OUT_OF_SCOPE = re.compile(rf"{_NOT_WANTED}(?: (?:and |or )?{_NOT_WANTED})*")
_STEP_LINE = re.compile(rf"[*_✅ ]{{0,4}}{STEP_LABEL}[*_]{{0,2}}\s?[-–—:：.、)]", re.IGNORECASE)
_NUMBER = re.compile(rf"[*_]{{0,2}}(?:{STEP_LABEL}|\d+(?:\.\d+)*)[-–—:：.、)*_ ]{{1,6}}", re.IGNORECASE)
# A code span is matched first, so that what it quotes is kept. No opener is read past the next, which keeps it linear.
UNSAID = re.compile(
    r"(``.+?``|`[^`]+`)|<!--(?:(?!<!--).)*?-->|~~.+?~~|<(s|del|strike)>(?:(?!<\2>).)*?</\2>", re.DOTALL | re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Block:
    kind: Literal["title", "heading", "item", "paragraph", "row", "code", "comment"]
    source: str
    line: int
    parent: Block | None
    """The list item that it is in, or else the heading that it is under."""
    parts: frozenset[str]
    depth: int = 0
    """How many list items hold it, its own included."""
    is_prose: bool = False
    box: Box | None = None
    numbered_list: int = 0
    """The first line of the numbered list that it is an item of."""
    lead_in: str = ""
    """The words of a line such as "**Root causes:**" right above its list."""

    @cached_property
    def without_box(self) -> str:
        if not self.box:
            return self.source
        number = self.source[: self.box.start] if _NUMBER.match(self.source) and self.kind != "item" else ""
        return number + self.source[self.box.end :]

    @cached_property
    def text(self) -> str:
        return said(self.without_box)

    @property
    def lines(self) -> list[str]:
        return [" ".join(line.split()) for line in without_unsaid(self.source).splitlines() if line.strip()]

    @cached_property
    def name(self) -> str:
        return name_of(self.source)

    @cached_property
    def is_out_of_scope(self) -> bool:
        if self.kind in ("title", "heading") and _OUT_OF_SCOPE.fullmatch(self.name):
            return True
        if self.parent is None or (self.kind == "heading" and self.parent.kind == "title"):
            return False
        return self.parent.is_out_of_scope

    @property
    def is_step_line(self) -> bool:
        return bool(_STEP_LINE.match(self.without_box))


class _Sections:
    """Which parts of the plan are open after the headings so far."""

    def __init__(self) -> None:
        self._level_of: dict[str, int] = {}
        self._supplied: set[str] = set()
        self._headings: list[tuple[int, Block]] = []
        self._has_title = False
        self.parts: frozenset[str] = frozenset()

    @property
    def heading(self) -> Block | None:
        return self._headings[-1][1] if self._headings else None

    def enter(self, source: str, level: int, line: int) -> Block:
        is_title = level == 1 and not self._has_title
        self._has_title |= is_title
        self._level_of = {part: opened for part, opened in self._level_of.items() if opened < level}
        parts = {_PART_OF[found[found.lastindex or 0]] for found in _ALIAS.finditer(_words(source))}
        is_exact = is_alias(name_of(source))
        if not is_title:
            # "Step 3: acceptance tests" must not take the place of a later "Acceptance".
            self._level_of = dict.fromkeys(parts if is_exact else parts - self._supplied, level) | self._level_of
            self._supplied |= parts
        elif is_exact:  # a plan whose headings are all level 1; this section ends at any heading
            self._level_of = dict.fromkeys(parts - {"tasks"}, 6)
        self.parts = frozenset(self._level_of)
        self._headings = [(opened, heading) for opened, heading in self._headings if opened < level]
        kind: Literal["title", "heading"] = "title" if is_title else "heading"
        heading = Block(kind, source, line, self.heading, frozenset(), box=_box_by_number(source))
        self._headings.append((level, heading))
        return heading


def plan_blocks(tokens: list[Token]) -> Iterator[Block]:
    sections = _Sections()
    items: list[Block | None] = []  # for each open list item, the block that what follows in it belongs to
    lists: list[tuple[int, str]] = []
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 0
        parent = items[-1] if items else sections.heading
        if token.type == "list_item_open":
            items.append(parent)
        elif token.type == "list_item_close":
            items.pop()
        elif token.type.endswith("_list_open"):
            lists.append((line, _lead_in(tokens, index)) if token.tag == "ol" else (0, ""))
        elif token.type.endswith("_list_close"):
            lists.pop()
        elif token.type == "heading_open" and token.level == 0:
            heading = sections.enter(tokens[index + 1].content, int(token.tag[1]), line)
            # The last box above a line of dashes is drawn as a heading, with all the lines before it.
            is_underlined_task = token.markup == "-" and box_in_line(heading.source)
            yield from (
                _split_at_tasks(replace(heading, kind="paragraph", box=None)) if is_underlined_task else [heading]
            )
        elif token.type in ("fence", "code_block"):
            yield Block("code", token.content, line, parent, sections.parts - {"objective"})
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--") and items:
            yield Block("comment", token.content, line, parent, frozenset())
        elif token.type == "tr_open" and tokens[index - 1].type != "thead_open":
            row = takewhile(lambda each: each.type != "tr_close", map(tokens.__getitem__, count(index)))
            cells = " | ".join(cell.content for cell in row if cell.type == "inline")
            yield Block("row", cells, line, parent, sections.parts)
        elif token.type == "paragraph_open" or (token.type == "heading_open" and token.markup in ("-", "=")):
            # An empty bullet under a task turns its text into a heading, and it is still a task.
            source = tokens[index + 1].content
            block = Block("paragraph", source, line, parent, sections.parts, len(items), is_prose=token.level == 0)
            is_item = index > 0 and tokens[index - 1].type == "list_item_open"
            if is_item:
                first_line, lead_in = lists[-1]
                block = replace(block, kind="item", box=box_at(source), numbered_list=first_line, lead_in=lead_in)
            pieces = _split_at_tasks(block)
            if is_item:
                items[-1] = pieces[0]
            yield from pieces


def name_of(heading: str) -> str:
    """Its words, less case, numbering and punctuation."""
    return _words(heading).lstrip("0123456789 ")


def is_alias(name: str) -> bool:
    return bool(_ALIAS.fullmatch(name))


def without_unsaid(source: str) -> str:
    """What is commented out or struck through is no longer asked for."""
    return UNSAID.sub(lambda found: found[1] or "", source)


def said(source: str) -> str:
    return " ".join(without_unsaid(source).split())


def _words(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading[:200].casefold()).strip()


def _lead_in(tokens: list[Token], index: int) -> str:
    if index < 2 or tokens[index - 1].type != "paragraph_close":
        return ""
    line = tokens[index - 2].content.rpartition("\n")[2]
    is_label = line.endswith((":", "：", "**")) and len(line.split()) <= 4
    return _words(line) if is_label else ""


def _box_by_number(source: str) -> Box | None:
    number = _NUMBER.match(source)
    return box_at(source) or (box_at(source, number.end()) if number else None)


def _split_at_tasks(block: Block) -> list[Block]:
    """Markdown takes `-[ ] text` and `Step 2: text` for more lines of the paragraph above."""
    if block.kind == "item" and "\n" not in block.source:
        return [block]
    lines = block.source.split("\n")
    is_steps = block.is_prose and (block.is_step_line or box_in_line(lines[0]))
    hidden = _hidden_lines(block.source)
    starts = [0]
    for number, line in enumerate(lines[1:], 1):
        if number not in hidden and (box_in_line(line) or (is_steps and _STEP_LINE.match(line))):
            starts.append(number)
    pieces = []
    for start, end in pairwise([*starts, len(lines)]):
        source = "\n".join(lines[start:end])
        if start == 0 and block.kind == "item":
            pieces.append(replace(block, source=source))
        else:
            pieces.append(_line_block(block, source, start))
    return pieces


def _line_block(paragraph: Block, source: str, offset: int) -> Block:
    block = replace(paragraph, kind="paragraph", source=source, line=paragraph.line + offset, numbered_list=0, box=None)
    if block.is_step_line:
        return replace(block, box=_box_by_number(source))
    if box := box_in_line(source):
        is_step = bool(_STEP_LINE.match(source, box.end)) and box.start == 0
        return replace(block, kind="paragraph" if is_step else "item", box=box, is_prose=False)
    return block


def _hidden_lines(source: str) -> set[int]:
    """The lines that begin inside a comment or a code span."""
    hidden: set[int] = set()
    line = position = 0
    for found in UNSAID.finditer(source):
        first = line + source.count("\n", position, found.start())
        line = first + found[0].count("\n")
        position = found.end()
        hidden.update(range(first + 1, line + 1))
    return hidden
