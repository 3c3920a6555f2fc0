"""spec-kit's tasks.md: a checklist in phases, where only tasks marked [P] run side by side."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePosixPath

from cw_tui.core.backlog.formats.checklist import Checkbox, Checklist
from cw_tui.core.backlog.formats.entry import TaskFile
from cw_tui.core.backlog.formats.markdown import phased_entries
from cw_tui.core.backlog.formats.wording import is_parallel


def recognises(checklist: Checklist, path: PurePosixPath) -> bool:
    numbered = [box for box in checklist.outermost if re.match(r"[Tt]\d", box.label)]
    if path.name == "tasks.md":
        return bool(numbered)
    return any(map(_is_parallel, numbered))


def read(checklist: Checklist) -> TaskFile:
    tasks = [checklist.task(box) for box in checklist.outermost]
    entries = phased_entries(checklist, tasks)
    if any(map(_is_parallel, checklist.outermost)):
        last_serial = range(0)
        for index, entry in enumerate(entries):
            if _is_parallel(tasks[index].box):
                entries[index] = replace(entry, follows=(*entry.follows, last_serial))
            else:
                entries[index] = replace(entry, follows=(range(index),))
                last_serial = range(index, index + 1)
    return checklist.task_file("spec-kit", tasks, entries)


def _is_parallel(box: Checkbox) -> bool:
    return is_parallel(box.block.text)
