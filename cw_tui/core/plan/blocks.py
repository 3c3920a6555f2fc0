"""A heading, list item or paragraph of a plan."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cw_tui.core.plan.boxes import Box, box_at
from cw_tui.core.plan.headings import STEP_LABEL, means_out_of_scope, name_of
from cw_tui.core.plan.hidden_text import visible_text, without_hidden
from cw_tui.core.units import one_spaced

STEP_LINE = re.compile(rf"[*_✅ ]{{0,4}}{STEP_LABEL}[*_]{{0,2}}\s?[-–—:：.、)]", re.IGNORECASE)
_NUMBER = re.compile(rf"[*_]{{0,2}}(?:{STEP_LABEL}|\d+(?:\.\d+)*)[-–—:：.、)*_ ]{{1,6}}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Block:
    kind: Literal["title", "heading", "item", "paragraph", "row", "code", "comment"]
    source: str
    line: int
    parent: Block | None
    """The list item that it is in, or else the heading that it is under."""
    parts: frozenset[str]
    """The sections that it is in, as keys of `ALIASES`."""
    depth: int = 0
    """How many list items hold it, its own included."""
    is_prose: bool = False
    """It is a paragraph outside any list or quote."""
    box: Box | None = None
    numbered_list: int = 0
    """The first line of the numbered list that it is an item of."""
    lead_in: str = ""
    """The words of a line such as "**Root causes:**" right above its list."""

    @property
    def is_heading(self) -> bool:
        """The title is one too."""
        return self.kind in ("title", "heading")

    @cached_property
    def without_box(self) -> str:
        if not self.box:
            return self.source
        after_box = self.source[self.box.end :]
        if self.kind != "item" and _NUMBER.match(self.source):
            return self.source[: self.box.start] + after_box
        return after_box

    @cached_property
    def text(self) -> str:
        return visible_text(self.without_box)

    @property
    def lines(self) -> list[str]:
        return [one_spaced(line) for line in without_hidden(self.source).splitlines() if line.strip()]

    @cached_property
    def name(self) -> str:
        return name_of(self.source)

    @cached_property
    def is_out_of_scope(self) -> bool:
        if self.is_heading and means_out_of_scope(self.name):
            return True
        if self.parent is None:
            return False
        is_section_below_title = self.kind == "heading" and self.parent.kind == "title"
        return not is_section_below_title and self.parent.is_out_of_scope

    @property
    def is_step_line(self) -> bool:
        return bool(STEP_LINE.match(self.without_box))


def box_beside_number(source: str) -> Box | None:
    """In `[x] Step 1: text` or `Step 1: [x] text`."""
    box = box_at(source)
    if box:
        return box
    number = _NUMBER.match(source)
    return box_at(source, number.end()) if number else None
