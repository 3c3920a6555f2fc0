"""Reading a plan: its objective, its tasks, what it accepts and what it forbids."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from cw_tui.core.markdown import TooComplex, blocks_of
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.block_reader import read_blocks
from cw_tui.core.plan.blocks import Block
from cw_tui.core.plan.headings import is_alias
from cw_tui.core.plan.hidden_text import visible_text
from cw_tui.core.plan.steps import steps_among
from cw_tui.core.plan.tasks import Task, tasks_of
from cw_tui.core.units import counted, listed, shortened

PLACEHOLDER = "Replace this line with the first task"

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_MISTYPED_HEADING = re.compile(r"#{1,6}[\u00a0\u3000]|#{2,6}\w")
_HOW_TO_TICK = {
    "box": "tick it (`- [x]`)",
    "number": "put `[x]` after its number (`1. [x] ...`)",
    "heading": "put `[x]` at the start of its heading (`### [x] ...`)",
    "line": "put `[x]` before the word that numbers it (`[x] Step 1: ...`)",
}


@dataclass(frozen=True)
class Plan:
    title: str = ""
    goals: tuple[str, ...] = ()
    """The objective's paragraphs."""
    acceptance: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    context: str = ""
    tasks: tuple[Task, ...] = ()
    spare_steps: tuple[Task, ...] = ()
    """Items that are numbered like steps, but are not tasks in this plan."""
    left_out: tuple[str, ...] = ()
    """The boxes under "Out of scope"."""
    statements: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Everything that the objective, acceptance and forbidden parts still say, in whatever form."""
    lookalikes: tuple[int, ...] = ()
    """The lines that were probably meant as headings, and that GitHub draws as text."""
    error: str = ""
    """Why the plan was not read, and how to fix it. It follows the words "The plan"."""

    def masked(self, mask: Mask) -> Plan:
        """For showing and sending. A contract is taken from the plan as it is."""
        texts = [self.title, *self.goals, *self.acceptance, *self.forbidden, *self.left_out, self.context]
        for task in self.tasks:
            texts += task.texts
        whole = "\n".join(texts)
        if mask(whole) == whole:  # one pass, in place of one for each of thousands of tasks
            return self
        return replace(
            self,
            title=mask(self.title),
            goals=masked(self.goals, mask),
            acceptance=masked(self.acceptance, mask),
            forbidden=masked(self.forbidden, mask),
            context=mask(self.context),
            tasks=tuple(task.masked(mask) for task in self.tasks),
            spare_steps=(),
            left_out=masked(self.left_out, mask),
            statements={},
        )

    @property
    def objective(self) -> str:
        return "\n".join(self.goals)

    @property
    def open_tasks(self) -> list[str]:
        return [task.text for task in self.tasks if not task.done]

    @property
    def ticked(self) -> int:
        return sum(task.done for task in self.tasks)

    @property
    def how_to_tick(self) -> str:
        """How the agent marks a task of this plan as finished. It reads well after "When a task is finished, "."""
        return _how_to_tick(self.tasks)

    @property
    def notices(self) -> list[str]:
        """How cw reads the plan, where the owner might expect otherwise."""
        notices = []
        steps = [task for task in self.tasks if task.is_step]
        if steps:
            finished = sum(step.done for step in steps)
            marked = f" ({finished} marked as finished)" if finished else ""
            notices.append(
                f"The plan has {counted(len(steps), 'numbered step')} without a box{marked}, which cw takes as tasks. "
                f"When one is finished, the agent is to {_how_to_tick(steps)}."
            )
        if self.left_out:
            boxes = listed([f'"{shortened(text, 80)}"' for text in self.left_out], 10, ", ")
            notices.append(f"These boxes are out of scope, so they are not tasks: {boxes}.")
        return notices

    @property
    def start_warnings(self) -> list[str]:
        """What to tell the owner at the start of a run: the plan's mistakes, and its notices."""
        if self.error:
            return [f"The plan {self.error}"]
        warnings = []
        if self.lookalikes:
            lines = listed([f"line {line}" for line in self.lookalikes], 5, ", ")
            warnings.append(
                f"The plan has what looks like a heading and is plain text: {lines}. "
                'Write "## Heading", with an ordinary space.'
            )
        if PLACEHOLDER in self.open_tasks:
            warnings.append(
                "The plan still has the template's tasks, and the agent would be told to do them. Write your own."
            )
        return warnings + self.notices

    @property
    def warnings(self) -> list[str]:
        """Everything that is wrong with the plan, or missing from it."""
        return self.start_warnings if self.error else self.start_warnings + self._missing_parts()

    def _missing_parts(self) -> list[str]:
        if not self.tasks and not self.acceptance:
            return ['The plan has no tasks and no acceptance criteria. Add "- [ ] task" lines, or cw cannot judge it.']
        missing = []
        if not self.goals:
            missing.append('The plan has no objective. Add a "## Goal" section.')
        if not self.tasks:
            missing.append('The plan has no tasks, so only the verify commands show progress. Add "- [ ] task" lines.')
        if not self.acceptance:
            missing.append('The plan has no acceptance criteria. Add an "## Acceptance" list.')
        return missing


@lru_cache(maxsize=8)
def parse_plan(text: str) -> Plan:
    text = _CONTROL.sub(" ", text.removeprefix("\ufeff"))
    try:
        blocks = read_blocks(blocks_of(text))
    except TooComplex as error:
        return Plan(error=str(error))
    section = _by_section(blocks)
    boxes = [block for block in blocks if block.box]
    wanted_boxes = [block for block in boxes if not block.is_out_of_scope]
    steps = steps_among(blocks, has_acceptance=bool(section["acceptance"]))
    tasks = tasks_of(blocks, {*wanted_boxes, *steps.taken})
    return Plan(
        title=_title(blocks),
        goals=_stated_goals(section["objective"], tasks) or _opening_paragraphs(blocks, tasks),
        acceptance=_items(section["acceptance"], tasks),
        forbidden=_forbidden_items(section["forbidden"], tasks),
        context="\n".join(block.text for block in section["context"]),
        tasks=tuple(tasks.values()),
        spare_steps=tuple(tasks_of(blocks, set(steps.spare)).values()),
        left_out=_out_of_scope(boxes),
        statements={
            "acceptance": _statements(section["acceptance"], tasks),
            "forbidden": _statements(section["forbidden"], tasks),
            "objective": _statements(section["objective"] + _possible_goals(blocks), tasks),
        },
        lookalikes=tuple(_mistyped_headings(blocks)),
    )


def _how_to_tick(tasks: Sequence[Task]) -> str:
    open_tasks = [task for task in tasks if not task.done]
    forms = dict.fromkeys(task.form for task in open_tasks or tasks) or ["box"]
    return " or ".join(_HOW_TO_TICK[form] for form in forms)


def _by_section(blocks: list[Block]) -> defaultdict[str, list[Block]]:
    sections = defaultdict(list)
    for block in blocks:
        for part in block.parts:
            sections[part].append(block)
    return sections


def _title(blocks: list[Block]) -> str:
    return next((block.text for block in blocks if block.kind == "title"), "")


def _stated_goals(objective: list[Block], tasks: Mapping[Block, Task]) -> tuple[str, ...]:
    return tuple(block.text for block in objective if block.text and not block.box and block not in tasks)


def _opening_paragraphs(blocks: list[Block], tasks: Mapping[Block, Task]) -> tuple[str, ...]:
    """The first two outside any section. They are the goal of a plan that states none."""
    paragraphs = [block.text for block in _prose(blocks) if not block.parts and block not in tasks]
    return tuple(paragraphs[:2])


def _possible_goals(blocks: list[Block]) -> list[Block]:
    return [block for block in _prose(blocks) if "forbidden" not in block.parts]


def _prose(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.is_prose and block.text]


def _out_of_scope(boxes: list[Block]) -> tuple[str, ...]:
    return tuple(block.text for block in boxes if block.is_out_of_scope)


def _forbidden_items(blocks: list[Block], tasks: Mapping[Block, Task]) -> tuple[str, ...]:
    """The tasks under "Add database constraints" are work to do, although that heading mentions constraints."""
    work = {tasks[block].text for block in blocks if block in tasks and not _is_under_alias(block)}
    return tuple(item for item in _items(blocks, tasks) if item not in work)


def _is_under_alias(block: Block) -> bool:
    while block.parent and not block.is_heading:
        block = block.parent
    return is_alias(block.name)


def _items(blocks: list[Block], tasks: Mapping[Block, Task]) -> tuple[str, ...]:
    """A section's list items, or its lines if it has no list."""
    items = []
    for block in blocks:
        if block.kind == "item":
            text = tasks[block].text if block in tasks else block.text
            if text:
                items.append(text)
    return tuple(items) or tuple(line for block in blocks for line in block.lines)


def _statements(blocks: list[Block], tasks: Mapping[Block, Task]) -> frozenset[str]:
    statements = set()
    for block in blocks:
        statements |= {block.text, visible_text(block.source)}
        if block in tasks:
            statements.add(tasks[block].text)
        if block.kind != "item":
            statements.update(block.lines)
    return frozenset(statements)


def _mistyped_headings(blocks: list[Block]) -> Iterator[int]:
    for block in blocks:
        if block.kind in ("item", "paragraph") and "#" in block.source:
            for number, line in enumerate(block.source.split("\n"), block.line):
                if _MISTYPED_HEADING.match(line.strip()):
                    yield number
