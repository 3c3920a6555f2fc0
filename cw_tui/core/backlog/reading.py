"""Reading a task file of any format, and marking its tasks as finished."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from cw_tui.core.backlog.formats.entry import Entry, id_key
from cw_tui.core.backlog.formats.identity import identify
from cw_tui.core.backlog.formats.registry import open_task_file
from cw_tui.core.backlog.formats.tests_first import groups_among
from cw_tui.core.backlog.formats.waits import Waits
from cw_tui.core.backlog.listed import KnownTask, ListedTask, TaskList


def read_task_list(text: str, name: str, *, tag: str | None = None, known: Sequence[KnownTask] = ()) -> TaskList:
    """`name` is the file's path from the project. Raises `BadTaskFile`."""
    file = open_task_file(text, name, tag)
    entries = file.entries
    ids, fingerprints = identify(entries, known, name)
    waits = Waits(entries, ids)
    waits.refuse_cycle()
    order = sorted(range(len(entries)), key=lambda index: entries[index].priority)
    ranks = {index: rank for rank, index in enumerate(order)}
    groups = waits.joinable([sorted(group) for group in groups_among(entries, order)])
    joined_to = {index: ids[group[0]] for group in groups for index in group[1:]}
    tasks = tuple(
        ListedTask(
            id=ids[index],
            title=entry.title,
            text=entry.text,
            fingerprint=fingerprints[index],
            place=entry.place,
            status=entry.status,
            command=entry.command,
            after=after,
            parts=tuple(ids[part] for part in entry.parts),
            joined_to=joined_to.get(index),
            rank=ranks[index],
        )
        for index, (entry, after) in enumerate(zip(entries, waits.after(), strict=True))
    )
    warnings = [*file.warnings, *_repeated_ids(entries, ids), *waits.warnings]
    return TaskList(file.format, file.terms, tasks, tuple(dict.fromkeys(warnings)))


def with_finished(
    text: str, name: str, ids: Collection[str], *, tag: str | None = None, known: Sequence[KnownTask] = ()
) -> str:
    """No other byte changes. An id that no task has is ignored. Raises `BadTaskFile`."""
    file = open_task_file(text, name, tag)
    entries = file.entries
    named = {index for index, id in enumerate(identify(entries, known, name).ids) if id in ids}
    finished = set(named)
    for index, entry in enumerate(entries):
        if entry.status == "open" and not named.isdisjoint(entry.parents):
            finished.add(index)
    for index in reversed(range(len(entries))):
        parts = entries[index].parts
        has_open_part = any(entries[part].status == "open" and part not in finished for part in parts)
        if not has_open_part and not finished.isdisjoint(parts):
            finished.add(index)
    return file.with_finished(finished)


def is_cut_short(before: str, now: str) -> bool:
    """An owner who removes the last tasks does so by whole lines."""
    if not now or not before.startswith(now):
        return False
    rest_of_line, _, later_lines = before.removeprefix(now).partition("\n")
    return not now.endswith("\n") and bool(rest_of_line.strip() and later_lines.strip())


def _repeated_ids(entries: Sequence[Entry], ids: Sequence[str]) -> Iterator[str]:
    for entry, task_id in zip(entries, ids, strict=True):
        has_suffix = entry.label and id_key(task_id).startswith(f"{id_key(entry.label)}-")
        if has_suffix:
            yield f"The id {entry.label} is used more than once, so cw calls one of those tasks {task_id}."
