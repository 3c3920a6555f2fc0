"""The checkboxes of a Markdown file, each with what is indented under it. All Markdown formats start from these."""

from __future__ import annotations

import re
import textwrap
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from cw_tui.core.backlog.formats import tests_first, wording
from cw_tui.core.backlog.formats.entry import CONTROL_CHARACTER, Entry, Reference, TaskFile, refuse_too_many
from cw_tui.core.backlog.formats.likeness import TITLE_MARK
from cw_tui.core.backlog.listed import BadTaskFile, Terms
from cw_tui.core.markdown import TooComplex, blocks_of
from cw_tui.core.plan.block_reader import read_blocks
from cw_tui.core.plan.blocks import Block
from cw_tui.core.plan.headings import ALIASES
from cw_tui.core.plan.hidden_text import visible_text, without_hidden
from cw_tui.core.plan.plan import Plan, parse_plan
from cw_tui.core.plan.tasks import tasks_of
from cw_tui.core.units import counted, listed, one_spaced

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN_BOX = re.compile(r"^([ \t]*)(?:[-*+]|\d+[.)]) +\[[ xX]\] ", re.MULTILINE)
_INSIDE_OF_BOX = re.compile(r"(?<=[\[［【])[^\]］】]*")
_STRIKE = re.compile(r"~~|</?(?:s|del|strike)>")
_NESTING = 2
"""One space more is a slip."""


@dataclass(eq=False)
class Checkbox:
    block: Block
    span: range
    """The numbers of its lines, with all that is indented under it."""
    label: str
    title: str
    children: list[Checkbox] = field(default_factory=list)

    @property
    def is_ticked(self) -> bool:
        return bool(self.block.box and self.block.box.is_ticked)

    @property
    def has_star(self) -> bool:
        box = self.block.box
        return bool(box and self.block.source[: box.end].rstrip().endswith("*"))

    @property
    def headings(self) -> list[Block]:
        """From the outermost."""
        headings = []
        block = self.block.parent
        while block:
            if block.is_heading:
                headings.append(block)
            block = block.parent
        return headings[::-1]


@dataclass(frozen=True)
class BoxTask:
    box: Checkbox
    lines: list[int]
    """Its span, without the boxes in it that are tasks of their own or are left out."""
    references: tuple[Reference, ...] | None


class Checklist:
    def __init__(self, text: str) -> None:
        self.saved_lines = _LINE.findall(text)
        self.text = CONTROL_CHARACTER.sub(" ", text.removeprefix("\ufeff"))
        self._lines: list[str] = [line.rstrip() for line in _LINE.findall(self.text)]
        refuse_too_many(_roughly_outermost_boxes(self.text))
        try:
            self._blocks = read_blocks(blocks_of(self.text))
        except TooComplex as error:
            raise BadTaskFile(str(error)) from None
        self._block_lines = [block.line for block in self._blocks]
        self.outermost = self._nested_boxes()

    def task(self, box: Checkbox, is_apart: Callable[[Checkbox], bool] | None = None) -> BoxTask:
        apart = {line for child in box.children if is_apart and is_apart(child) for line in child.span}
        lines = [line for line in box.span if line not in apart]
        blocks = [block for block in self.blocks_at(lines) if block.kind != "code"]
        references = wording.references_in([line for block in blocks for line in block.lines])
        return BoxTask(box, lines, references)

    def entries(self, tasks: Sequence[BoxTask]) -> list[Entry]:
        """They wait only for what they name."""
        refuse_too_many(len(tasks))
        if not tasks:
            raise BadTaskFile(self._why_no_tasks())
        in_plan = tasks_of(self._blocks, {task.box.block for task in tasks})
        tests_first_headings = tests_first.headings_among(self._blocks)
        return [
            Entry(
                label=task.box.label,
                title=task.box.title,
                text=self._text_of(task),
                status="done" if task.box.is_ticked else "open",
                command=in_plan[task.box.block].command,
                references=task.references or (),
                sections=tuple(heading.line for heading in task.box.headings),
                place=_place_of(task.box),
                is_in_tests_first_section=not tests_first_headings.isdisjoint(task.box.headings),
            )
            for task in tasks
        ]

    def task_file(self, name: str, tasks: Sequence[BoxTask], entries: Sequence[Entry]) -> TaskFile:
        def with_finished(indexes: Collection[int]) -> str:
            return self._with_ticks([line for index in indexes for line in tasks[index].lines])

        plan = parse_plan(self.text)
        warnings = _heading_warnings(plan) + _acceptance_warnings(tasks)
        return TaskFile(name, self._terms(plan), entries, with_finished, warnings)

    def line(self, number: int) -> str:
        return self._lines[number - 1]

    def last_line_of(self, block: Block) -> int:
        """Of all that belongs to it, without the blank lines below."""
        number = self._end_of(self._blocks.index(block)) - 1
        while not self.line(number).strip("> \t"):
            number -= 1
        return number

    def sibling_before(self, block: Block) -> Block | None:
        earlier = self._blocks[: self._blocks.index(block)]
        siblings = [other for other in earlier if other.parent is block.parent and other.kind == block.kind]
        return siblings[-1] if siblings else None

    def _nested_boxes(self) -> list[Checkbox]:
        outermost: list[Checkbox] = []
        around: list[Checkbox] = []
        for index, block in enumerate(self._blocks):
            if not block.box or block.is_out_of_scope:
                continue
            box = _checkbox(block, range(block.line, self._end_of(index)))
            while around and block.line not in around[-1].span:
                around.pop()
            siblings = around[-1].children if around else outermost
            if box.title:
                siblings.append(box)
            around.append(box)
        return outermost

    def _end_of(self, index: int) -> int:
        """The number of the first line that is not the block's."""
        block = self._blocks[index]
        if block.is_heading:
            return self._end_of_section(index)
        least_indent = _indent_of(self._lines[block.line - 1]) + _NESTING
        end = block.line + block.source.count("\n") + 1
        while end <= len(self._lines):
            line = self._lines[end - 1]
            if line.strip("> \t") and _indent_of(line) < least_indent:
                break
            end += 1
        return end

    def _end_of_section(self, index: int) -> int:
        inside: set[Block | None] = {self._blocks[index]}
        for later in range(index + 1, len(self._blocks)):
            block = self._blocks[later]
            if block.parent not in inside:
                return block.line
            inside.add(block)
        return len(self._lines) + 1

    def blocks_at(self, lines: Sequence[int]) -> list[Block]:
        wanted = set(lines)
        start = bisect_left(self._block_lines, min(lines, default=0))
        end = bisect_left(self._block_lines, max(lines, default=0) + 1)
        return [block for block in self._blocks[start:end] if block.line in wanted]

    def _text_of(self, task: BoxTask) -> str:
        opening = task.box.block.without_box.partition("\n")[0]
        description = textwrap.dedent("\n".join(self._lines[line - 1] for line in task.lines[1:]))
        return f"{opening.rstrip()}\n{description}".strip()

    def _terms(self, plan: Plan) -> Terms:
        """A task's own lines are no terms, even under "Goal" or "Acceptance": the other tasks are not to see them."""
        blocks = self.blocks_at([line for box in self.outermost for line in box.span])
        of_tasks = {block.text for block in blocks} | {task.text for task in plan.tasks if not task.is_step}

        def general(texts: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(text for text in texts if text not in of_tasks)

        return Terms(plan.title, general(plan.goals), general(plan.acceptance), general(plan.forbidden))

    def _with_ticks(self, lines: list[int]) -> str:
        saved = list(self.saved_lines)
        for block in self.blocks_at(lines):
            if block.box and not block.box.is_ticked and block.text:
                saved[block.line - 1] = _INSIDE_OF_BOX.sub("x", saved[block.line - 1], count=1)
        return "".join(saved)

    def _why_no_tasks(self) -> str:
        plan = parse_plan(self.text)
        steps = [task for task in plan.tasks if task.is_step]
        if self.outermost:
            return "has only optional tasks. Remove the * after the box of each one that you want."
        if plan.left_out:
            return 'has no tasks: all its boxes are under "Out of scope". Add "- [ ] task" lines above that heading.'
        if steps:
            return f'has {counted(len(steps), "numbered step")} and no checkbox. Write each task as "- [ ] task".'
        return 'has no tasks. Write each one as "- [ ] task", outside any code block.'


def _place_of(box: Checkbox) -> tuple[str, ...]:
    return tuple(f"{TITLE_MARK}{heading.text}" if heading.kind == "title" else heading.text for heading in box.headings)


def _heading_warnings(plan: Plan) -> tuple[str, ...]:
    if not plan.lookalikes:
        return ()
    lines = listed([f"line {line}" for line in plan.lookalikes], 5, ", ")
    return (f'What looks like a heading is plain text: {lines}. Write "## Heading", with an ordinary space.',)


def _acceptance_warnings(tasks: Sequence[BoxTask]) -> tuple[str, ...]:
    headings = [task.box.headings[-1] for task in tasks if task.box.headings and not task.box.is_ticked]
    return tuple(
        f'The boxes under "{heading.text}" are tasks of their own. To have them hold for every task, use plain bullets.'
        for heading in dict.fromkeys(headings)
        if heading.name in ALIASES["acceptance"]
    )


def _checkbox(block: Block, span: range) -> Checkbox:
    """An open box that is struck through gets no title, since it is no longer asked for."""
    box = Checkbox(block, span, *_label_and_title(block.without_box))
    if box.title:
        return box
    unstruck = _STRIKE.sub("", block.without_box)
    if unstruck != block.without_box and not box.is_ticked:
        return box
    label, title = _label_and_title(unstruck)
    return Checkbox(block, span, label, title or visible_text(unstruck))


def _label_and_title(source: str) -> tuple[str, str]:
    lines = [one_spaced(line) for line in without_hidden(source).split("\n") if line.strip()]
    label, title = wording.label_and_title(wording.first_line(lines))
    is_title_on_next_line = not title and len(lines) > 1
    return label, lines[1] if is_title_on_next_line else title


def _indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip("> "))


def _roughly_outermost_boxes(text: str) -> int:
    """Parsing takes seconds on a file that is far over the limit."""
    by_indent = Counter(len(indent) for indent in _PLAIN_BOX.findall(text))
    return by_indent[min(by_indent, default=0)]
