"""Reading a plan: its objective, its tasks, what it accepts and what it forbids."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from cw_tui.core.markdown import TooComplex, blocks_of
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.blocks import UNSAID, Block, is_alias, plan_blocks, said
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
    """What is numbered like a step, and is text in this plan."""
    left_out: tuple[str, ...] = ()
    """The boxes under "Out of scope"."""
    statements: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Everything that the objective, acceptance and forbidden parts still say, in whatever form."""
    lookalikes: tuple[int, ...] = ()
    """The lines that were probably meant as headings, and that GitHub draws as text."""
    fault: str = ""
    """Why the plan was not read, and the remedy. It follows the words "The plan"."""

    def masked(self, mask: Mask) -> Plan:
        """For showing and sending. A contract is taken from the plan as it is."""
        texts = (self.title, *self.goals, *self.acceptance, *self.forbidden, *self.left_out, self.context)
        whole = "\n".join((*texts, *(text for task in self.tasks for text in task.texts)))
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
        tasks = [task for task in self.tasks if not task.done] or self.tasks
        forms = dict.fromkeys(task.form for task in tasks) or ["box"]
        return " or ".join(_HOW_TO_TICK[form] for form in forms)

    @property
    def notices(self) -> list[str]:
        """How cw reads the plan, where the owner might expect otherwise."""
        notices = []
        if steps := [task for task in self.tasks if task.is_step]:
            finished = sum(step.done for step in steps)
            marked = f" ({finished} marked as finished)" if finished else ""
            notices.append(
                f"The plan has {counted(len(steps), 'numbered step')} without a box{marked}, which cw takes as tasks. "
                f"When one is finished, the agent is to {replace(self, tasks=tuple(steps)).how_to_tick}."
            )
        if self.left_out:
            boxes = listed([f'"{shortened(text, 80)}"' for text in self.left_out], 10, ", ")
            notices.append(f"These boxes are out of scope, so they are no tasks: {boxes}.")
        return notices

    @property
    def slips(self) -> list[str]:
        """What to tell the owner at the start of a run: the plan's mistakes, and its notices."""
        if self.fault:
            return [f"The plan {self.fault}"]
        slips = []
        if lines := listed([f"line {line}" for line in self.lookalikes], 5, ", "):
            slips.append(
                f"The plan has what looks like a heading and is plain text: {lines}. "
                'Write "## Heading", with an ordinary space.'
            )
        if PLACEHOLDER in self.open_tasks:
            slips.append(
                "The plan still has the template's tasks, and the agent would be told to do them. Write your own."
            )
        return slips + self.notices

    @property
    def warnings(self) -> list[str]:
        if not self.tasks and not self.acceptance:
            empty = 'The plan has no tasks and no acceptance criteria. Add "- [ ] task" lines, or cw cannot judge it.'
            return self.slips if self.fault else [*self.slips, empty]
        missing = {
            'The plan has no objective. Add a "## Goal" section.': not self.goals,
            'The plan has no tasks, so only the verify commands show progress. Add "- [ ] task" lines.': not self.tasks,
            'The plan has no acceptance criteria. Add an "## Acceptance" list.': not self.acceptance,
        }
        return self.slips + [warning for warning, applies in missing.items() if applies]


@lru_cache(maxsize=8)
def parse_plan(text: str) -> Plan:
    try:
        blocks = list(plan_blocks(blocks_of(_CONTROL.sub(" ", text.removeprefix("\ufeff")))))
    except TooComplex as error:
        return Plan(fault=str(error))
    within: defaultdict[str, list[Block]] = defaultdict(list)
    for block in blocks:
        for part in block.parts:
            within[part].append(block)
    boxes = [block for block in blocks if block.box and not block.is_out_of_scope]
    steps = steps_among(blocks, has_acceptance=bool(within["acceptance"]))
    tasks = tasks_of(blocks, {*boxes, *steps.taken})
    prose = [block for block in blocks if block.is_prose and block.text]
    stated_goals = [block for block in within["objective"] if block.text and not block.box and block not in tasks]
    opening = [block for block in prose if not block.parts and block not in tasks]
    # The tasks under "Add database constraints" are not forbidden.
    work = {tasks[block].text for block in within["forbidden"] if block in tasks and not _is_under_alias(block)}
    goal_like = within["objective"] + [block for block in prose if "forbidden" not in block.parts]
    return Plan(
        title=next((block.text for block in blocks if block.kind == "title"), ""),
        goals=tuple(block.text for block in stated_goals or opening[:2]),
        acceptance=_items(within["acceptance"], tasks),
        forbidden=tuple(item for item in _items(within["forbidden"], tasks) if item not in work),
        context="\n".join(block.text for block in within["context"]),
        tasks=tuple(tasks.values()),
        spare_steps=tuple(tasks_of(blocks, set(steps.spare)).values()),
        left_out=tuple(block.text for block in blocks if block.box and block.is_out_of_scope),
        statements={
            "acceptance": _statements(within["acceptance"], tasks),
            "forbidden": _statements(within["forbidden"], tasks),
            "objective": _statements(goal_like, tasks),
        },
        lookalikes=tuple(line for block in blocks for line in _mistyped_headings(block)),
    )


def literally(text: str) -> str:
    """The text with what would be commented out or struck through put into code spans."""
    return UNSAID.sub(lambda found: found[1] or f"`{found[0].replace('`', '')}`", text)


def _is_under_alias(block: Block) -> bool:
    while block.parent and block.kind not in ("title", "heading"):
        block = block.parent
    return is_alias(block.name)


def _mistyped_headings(block: Block) -> list[int]:
    if block.kind not in ("item", "paragraph") or "#" not in block.source:
        return []
    lines = enumerate(block.source.split("\n"), block.line)
    return [number for number, line in lines if _MISTYPED_HEADING.match(line.strip())]


def _items(blocks: list[Block], tasks: Mapping[Block, Task]) -> tuple[str, ...]:
    texts = (tasks[block].text if block in tasks else block.text for block in blocks if block.kind == "item")
    return tuple(filter(None, texts)) or tuple(line for block in blocks for line in block.lines)


def _statements(blocks: list[Block], tasks: Mapping[Block, Task]) -> frozenset[str]:
    statements = set()
    for block in blocks:
        statements |= {block.text, said(block.source)}
        if block in tasks:
            statements.add(tasks[block].text)
        if block.kind != "item":
            statements.update(block.lines)
    return frozenset(statements)
