"""What every format's reader gives: tasks that have no ids yet, and know each other by their index."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cw_tui.core.backlog.listed import MAX_TASKS, BadTaskFile, ListedStatus, Terms

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Reference(NamedTuple):
    """An id as it is written, or a range such as T004-T006."""

    first: str
    last: str = ""


@dataclass(frozen=True)
class Entry:
    label: str
    """The id that is written in the file, if any."""
    title: str
    text: str
    status: ListedStatus = "open"
    command: str = ""
    references: tuple[Reference, ...] = ()
    follows: tuple[Sequence[int], ...] = ()
    """What it waits for because of its place. Entries share these sequences, which can be long."""
    parts: tuple[int, ...] = ()
    parents: tuple[int, ...] = ()
    sections: tuple[int, ...] = ()
    """The lines of the headings and parents above it, from the outermost."""
    place: tuple[str, ...] = ()
    is_in_tests_first_section: bool = False
    priority: float = 0


class NewTask(NamedTuple):
    sentence: str
    title: str
    """The sentence, without what it says that it waits for."""
    after: Sequence[str]
    taken_ids: Collection[str]
    """Those that the run knows. They may have left the file."""


@dataclass(frozen=True)
class TaskFile:
    format: str
    terms: Terms
    entries: Sequence[Entry]
    with_finished: Callable[[Collection[int]], str]
    """The file's text, with those entries marked."""
    warnings: tuple[str, ...] = ()
    with_task: Callable[[NewTask], str] | None = None
    """The text of a JSON file, with one more task at its end."""


def id_key(written: str) -> str:
    return written.casefold().removeprefix("#").removesuffix(".")


def refuse_too_many(count: int) -> None:
    if count > MAX_TASKS:
        raise BadTaskFile(f"has over {MAX_TASKS:,} tasks. Split it into several files.")
