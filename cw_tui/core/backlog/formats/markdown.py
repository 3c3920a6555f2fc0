"""A plain Markdown checklist, whose tasks wait for the earlier phases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from cw_tui.core.backlog.formats.checklist import BoxTask, Checkbox, Checklist
from cw_tui.core.backlog.formats.entry import Entry, TaskFile
from cw_tui.core.plan.blocks import Block

_PHASE = re.compile(
    r"[\W_]*(?:(?:phase|stage|step|milestone)(?![a-z])|\d|阶段|階段|步骤|第.{1,3}(?:步|阶段|階段))", re.IGNORECASE
)


def read(checklist: Checklist) -> TaskFile:
    tasks = [checklist.task(box) for box in checklist.outermost]
    return checklist.task_file("Markdown", tasks, phased_entries(checklist, tasks))


def phased_entries(checklist: Checklist, tasks: Sequence[BoxTask]) -> list[Entry]:
    entries = []
    in_phases: list[int] = []
    in_earlier_phases: tuple[int, ...] = ()
    last_phase = None
    for index, entry in enumerate(checklist.entries(tasks)):
        phase = _phase_of(tasks[index].box)
        if phase is not last_phase:
            in_earlier_phases = tuple(in_phases)
        entries.append(replace(entry, follows=(in_earlier_phases,)))
        if phase:
            in_phases.append(index)
        last_phase = phase
    return entries


def _phase_of(box: Checkbox) -> Block | None:
    headings = [*box.headings, box.block] if box.block.is_heading else box.headings
    return next((heading for heading in reversed(headings) if _PHASE.match(heading.text)), None)
