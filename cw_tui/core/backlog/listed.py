"""A task file as cw reads it, whatever its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Literal

MAX_TASKS = 5000

ListedStatus = Literal["open", "done", "dropped"]


class BadTaskFile(Exception):
    """Names the cause and its remedy. It follows the file's name, as in "TODO.md has ..."."""


@dataclass(frozen=True)
class Terms:
    """What holds for every task of the file."""

    title: str = ""
    goals: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListedTask:
    id: str
    title: str
    """One line, without its id, its marks and what it says that it waits for."""
    text: str
    """In full, with its description."""
    fingerprint: str
    """What it is known by across runs, in its commit too. No two tasks have the same."""
    place: tuple[str, ...] = ()
    """The headings above it, or its tag."""
    status: ListedStatus = "open"
    command: str = ""
    """From its `verify:` line."""
    after: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """A task with parts is never handed out, and is finished with the last of them."""
    joined_to: str | None = None
    """The first task of its group, unless it is that one or stands alone."""
    rank: int = 0
    """Of the tasks that are ready, the lowest goes out first."""


class Stage(IntEnum):
    """The further a task has got, the less its words may change."""

    WAITING = auto()
    BEGUN = auto()
    SETTLED = auto()
    """It has landed, or the owner has given it up."""
    CLOSED = auto()
    """It is merged or ticked."""


@dataclass(frozen=True)
class KnownTask:
    """A task of an earlier reading."""

    id: str
    """Empty if that was in an earlier run."""
    title: str
    text: str
    fingerprint: str
    file: str
    place: Sequence[str]
    stage: Stage


@dataclass(frozen=True)
class TaskList:
    format: str
    """Its name for people, such as "spec-kit"."""
    terms: Terms
    tasks: tuple[ListedTask, ...]
    """In the file's order."""
    warnings: tuple[str, ...] = ()
