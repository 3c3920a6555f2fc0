"""Writing one more task into Markdown, in the style of the last one. Plans and all Markdown formats share this."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.backlog.formats import wording
from cw_tui.core.backlog.formats.checklist import Checkbox, Checklist
from cw_tui.core.backlog.formats.entry import NewTask
from cw_tui.core.backlog.formats.next_id import counted_on, free_id_after, is_in_a_series
from cw_tui.core.plan.blocks import Block
from cw_tui.core.plan.headings import STEP_LABEL
from cw_tui.core.plan.hidden_text import hidden_as_code

NEW_SECTION = "More tasks"

_OPEN_BOX = "[ ] "
_STEP_NUMBER = re.compile(rf"[*_]{{0,2}}(?:{STEP_LABEL}|\d[\d.]*)[-–—:：.、)*_ ]+", re.IGNORECASE)
_FINISHED_SECTION = re.compile(r"(?:done|completed?|finished|shipped|archived?)(?: tasks| items)?")


def lists_with(checklist: Checklist, task: NewTask) -> Iterator[str]:
    """The texts to try, the best first."""
    model = _last_whole_task(checklist.outermost)
    words = _next_label(checklist, model, task) + hidden_as_code(task.sentence)
    if is_in_task_section(model.block):
        yield after_task(checklist, model.block, checklist.outermost[-1].block, words)
    yield from in_new_section(checklist, words)


def is_in_task_section(block: Block) -> bool:
    """New work does not belong under "Acceptance" or "Done"."""
    heading = block.parent
    is_finished = heading is not None and _FINISHED_SECTION.fullmatch(heading.name)
    return not is_finished and "acceptance" not in block.parts


def after_task(checklist: Checklist, model: Block, last: Block, words: str) -> str:
    """The new line begins as `model` does, and stands below all that belongs to `last`."""
    lines = [_opening(checklist, model) + words]
    if _stands_apart(checklist, model):
        lines.insert(0, "")
    return _inserted(checklist.saved_lines, checklist.last_line_of(last), lines)


def in_new_section(checklist: Checklist, words: str) -> Iterator[str]:
    """At the end of the file. Only a heading of the first level ends a "# Out of scope"."""
    saved = checklist.saved_lines
    gap = [""] if saved and saved[-1].strip() else []
    for level in ("##", "#"):
        yield _inserted(saved, len(saved), [*gap, f"{level} {NEW_SECTION}", "", f"- {_OPEN_BOX}{words}"])


def _last_whole_task(boxes: list[Checkbox]) -> Checkbox:
    """Not a part, as 2.1 is of 2 even where it is not indented."""
    labels = {box.label for box in boxes if box.label}
    wholes = [box for box in boxes if box.label.rpartition(".")[0] not in labels]
    return wholes[-1]


def _next_label(checklist: Checklist, model: Checkbox, task: NewTask) -> str:
    """With its punctuation, as in "**T013**: "."""
    labels = [box.label for box in checklist.outermost]
    written = wording.written_label(_after_box(model.block))
    if not model.label or model.label not in written or not is_in_a_series(model.label, labels):
        return ""
    label = free_id_after(model.label, [*labels, *task.taken_ids])
    return _without_open_emphasis(written.replace(model.label, label, 1))


def _opening(checklist: Checklist, model: Block) -> str:
    """All that stands before the words: the bullet, number or heading sign, and the box."""
    line = checklist.line(model.line)
    first_words = model.source.partition("\n")[0].strip()
    bullet = line[: max(0, line.rfind(first_words))]
    if model.box:
        before_words = model.source[: model.box.start] + _OPEN_BOX
    else:
        number = None if model.kind == "item" else _STEP_NUMBER.match(model.source)
        before_words = number[0] if number else ""
    opening = _without_open_emphasis(bullet + before_words)
    previous = checklist.sibling_before(model)
    repeats_its_number = model.numbered_list and previous and checklist.line(previous.line).startswith(bullet)
    return opening if repeats_its_number else counted_on(opening)


def _after_box(block: Block) -> str:
    return block.source[block.box.end :] if block.box else ""


def _without_open_emphasis(opening: str) -> str:
    """In "**T012 Add the cart**" it closes after the words."""
    for mark in ("**", "__"):
        if opening.count(mark) == 1:
            return opening.replace(mark, "")
    return opening


def _stands_apart(checklist: Checklist, model: Block) -> bool:
    """Whether the file has a blank line between its tasks."""
    if model.is_heading:
        return True
    if checklist.sibling_before(model) is None:
        return model.kind == "paragraph"
    return not checklist.line(model.line - 1)


def _inserted(saved: list[str], after: int, lines: list[str]) -> str:
    """With the file's own line ends. A file that has none at its end still has none."""
    above = "".join(saved[:after])
    ends = re.findall(r"\r\n?|\n", above)
    line_end = ends[-1] if ends else "\n"
    new = line_end.join(lines)
    if above and not above.endswith(line_end):
        return above + line_end + new
    return above + new + line_end + "".join(saved[after:])
