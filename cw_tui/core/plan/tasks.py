"""A task of the plan, with its own command and the notes below it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.blocks import Block
from cw_tui.core.plan.hidden_text import comments_in, visible_text, without_hidden
from cw_tui.core.plan.steps import without_mark
from cw_tui.core.units import one_spaced

Form = Literal["box", "number", "heading", "line"]

VERIFY = r"(?i:[*_]{0,2}verify[*_]{0,2} ?[:：][*_]{0,2})\s*(?P<ticks>``?)(?P<command>(?!`).+?)(?P=ticks)(?!`)\.?"
# "verify: `grep x` finds nothing" asks for something other than exit 0, so only a remark may follow.
_VERIFY_LINE = re.compile(rf"\s*{VERIFY}\s*(?P<remark>[(（✅✓✔❌–—-].*)?")


@dataclass(frozen=True)
class Task:
    text: str
    done: bool
    line: int
    depth: int
    command: str = ""
    """From its `verify:` line."""
    set_aside: str = ""
    """The note which says that this ticked task is not done. `contract.as_agreed` sets it."""
    notes: tuple[str, ...] = ()
    """The sub-bullets, paragraphs and comments that belong to it, whoever wrote them."""
    form: Form = "box"
    is_step: bool = False
    """It has a number and no box."""
    numbered_list: int = 0

    @property
    def texts(self) -> tuple[str, ...]:
        return self.text, self.command, self.set_aside, *self.notes

    def masked(self, mask: Mask) -> Task:
        return replace(
            self,
            text=mask(self.text),
            command=mask(self.command),
            set_aside=mask(self.set_aside),
            notes=masked(self.notes, mask),
        )


class _SortedLines(NamedTuple):
    ordinary: list[str]
    commands: list[str]
    """Of the `verify:` lines."""
    remarks: list[str]
    """What follows those commands."""


def tasks_of(blocks: list[Block], chosen: Set[Block]) -> dict[Block, Task]:
    """In the order of the plan."""
    if not chosen:
        return {}
    task_above: dict[Block | None, Block | None] = {}
    details: defaultdict[Block | None, list[Block]] = defaultdict(list)
    for block in blocks:
        if block in chosen:
            task_above[block] = block
            continue
        task_above[block] = task_above.get(block.parent)
        if block.kind != "code":
            details[task_above[block]].append(block)
    return {block: _task(block, details[block]) for block in blocks if block in chosen}


def join_commands(commands: Iterable[str]) -> str:
    """One command that passes if all of them do."""
    distinct = list(dict.fromkeys(part for command in commands for part in split_commands(command)))
    if len(distinct) == 1:
        return distinct[0]
    return " && ".join(f"({command})" for command in distinct)


def split_commands(command: str) -> list[str]:
    """The reverse of `join_commands`."""
    if not command:
        return []
    is_joined = command.startswith("(") and command.endswith(")") and ") && (" in command
    return command[1:-1].split(") && (") if is_joined else [command]


def _task(block: Block, details: list[Block]) -> Task:
    source = without_hidden(block.without_box)
    unmarked = source if block.box else without_mark(source)
    first_line, *more_lines = unmarked.split("\n")
    more_text, commands, notes = _sort_lines(more_lines)
    for detail in details:
        lines = _sort_lines(without_hidden(detail.source).split("\n"))
        commands += lines.commands
        notes.append(visible_text(" ".join(lines.ordinary)))
        notes += lines.remarks
    for commented in (block, *details):
        notes += comments_in(commented.source)
    is_marked = unmarked.split() != source.split()
    return Task(
        text=one_spaced(" ".join([first_line, *more_text])),
        done=block.box.is_ticked if block.box else is_marked,
        line=block.line,
        depth=max(block.depth - 1, 0),
        command=join_commands(commands),
        notes=tuple(note for note in notes if note),
        form=_form(block),
        is_step=not block.box,
        numbered_list=block.numbered_list,
    )


def _sort_lines(lines: list[str]) -> _SortedLines:
    result = _SortedLines([], [], [])
    for line in lines:
        verify = _VERIFY_LINE.fullmatch(line)
        if verify:
            result.commands.append(verify["command"].strip())
            result.remarks.append(verify["remark"] or "")
        else:
            result.ordinary.append(line)
    return result


def _form(block: Block) -> Form:
    if block.is_heading:
        return "heading"
    if block.box:
        return "box"
    return "number" if block.numbered_list else "line"
