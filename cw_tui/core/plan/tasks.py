"""A task of the plan, with its own command and the notes below it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from typing import Literal

from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.blocks import UNSAID, Block, said, without_unsaid
from cw_tui.core.plan.steps import without_mark

Form = Literal["box", "number", "heading", "line"]

VERIFY = r"(?i:[*_]{0,2}verify[*_]{0,2} ?[:：][*_]{0,2})\s*(?P<ticks>``?)(?P<command>(?!`).+?)(?P=ticks)(?!`)\.?"
# "verify: `grep x` finds nothing" asks for something else than exit 0, so only a remark may follow.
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
    """The note by which a ticked task is not done. `contract.as_agreed` sets it."""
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


def tasks_of(blocks: list[Block], chosen: Set[Block]) -> dict[Block, Task]:
    """In the order of the plan."""
    if not chosen:
        return {}
    owners: dict[Block | None, Block | None] = {}
    below: defaultdict[Block | None, list[Block]] = defaultdict(list)
    for block in blocks:
        owners[block] = block if block in chosen else owners.get(block.parent)
        if block not in chosen and block.kind != "code":
            below[owners[block]].append(block)
    return {block: _task(block, below[block]) for block in blocks if block in chosen}


def joined(commands: Iterable[str]) -> str:
    """One command that passes if all of them do."""
    distinct = list(dict.fromkeys(part for command in commands for part in parts_of(command)))
    return "".join(distinct) if len(distinct) < 2 else " && ".join(f"({command})" for command in distinct)


def parts_of(command: str) -> list[str]:
    """What `joined` was given."""
    is_joined = command.startswith("(") and command.endswith(")") and ") && (" in command
    return command[1:-1].split(") && (") if is_joined else [command] if command else []


def _task(block: Block, below: list[Block]) -> Task:
    source = without_unsaid(block.without_box)
    unmarked = source if block.box else without_mark(source)
    first_line, *more_lines = unmarked.split("\n")
    words, commands, notes = _sorted_out(more_lines)
    for detail in below:
        lines, more_commands, remarks = _sorted_out(without_unsaid(detail.source).split("\n"))
        commands += more_commands
        notes += [said(" ".join(lines)), *remarks]
    notes += [comment for each in (block, *below) for comment in _comments(each.source)]
    is_marked = unmarked.split() != source.split()
    return Task(
        text=" ".join(" ".join([first_line, *words]).split()),
        done=block.box.is_ticked if block.box else is_marked,
        line=block.line,
        depth=max(block.depth - 1, 0),
        command=joined(commands),
        notes=tuple(filter(None, notes)),
        form=_form(block),
        is_step=not block.box,
        numbered_list=block.numbered_list,
    )


def _sorted_out(lines: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The ordinary lines, the commands of the `verify:` lines, and the remarks after those commands."""
    ordinary, commands, remarks = [], [], []
    for line in lines:
        if found := _VERIFY_LINE.fullmatch(line):
            commands.append(found["command"].strip())
            remarks.append(found["remark"] or "")
        else:
            ordinary.append(line)
    return ordinary, commands, remarks


def _comments(source: str) -> list[str]:
    return [" ".join(found[0][4:-3].split()) for found in UNSAID.finditer(source) if found[0].startswith("<!--")]


def _form(block: Block) -> Form:
    if block.kind in ("title", "heading"):
        return "heading"
    if block.box:
        return "box"
    return "number" if block.numbered_list else "line"
