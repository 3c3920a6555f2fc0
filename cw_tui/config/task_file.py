"""Reading the task file of a backlog run, and marking its tasks as finished."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.files import write_atomically
from cw_tui.config.files import read_text
from cw_tui.core.backlog.listed import BadTaskFile, KnownTask, TaskList
from cw_tui.core.backlog.reading import read_task_list, with_finished

TASK_FILE_LIMIT_MB = 20


def read_task_file(path: Path, name: str, *, tag: str | None = None, known: Sequence[KnownTask] = ()) -> TaskList:
    """`name` is the file's path from the project."""
    return tasks_in(task_file_text(path, name), name, tag=tag, known=known)


def tasks_in(text: str, name: str, *, tag: str | None, known: Sequence[KnownTask]) -> TaskList:
    try:
        return read_task_list(text, name, tag=tag, known=known)
    except BadTaskFile as error:
        raise UsageProblem(f"{name} {error}") from None


def mark_finished(
    path: Path, name: str, ids: Collection[str], *, tag: str | None = None, known: Sequence[KnownTask] = ()
) -> None:
    task_file_text(path, name)  # for its errors only, since it drops the BOM and changes the line ends
    try:
        saved = path.read_bytes().decode()
        marked = with_finished(saved, name, ids, tag=tag, known=known)
        if marked != saved:
            write_atomically(path.resolve(), marked)
    except BadTaskFile as error:
        raise UsageProblem(f"{name} {error}") from None
    except OSError as error:
        raise Problem(f"Cannot mark the finished tasks in {name}: {error.strerror}. Mark them yourself.") from error


def task_file_text(path: Path, name: str) -> str:
    if not path.exists():
        raise Problem(f"There is no task file {name}. {_advice_for_missing(path)}")
    return read_text(path, "task file", TASK_FILE_LIMIT_MB, UsageProblem, stray_nuls=True)


def _advice_for_missing(path: Path) -> str:
    for other in path.parent.glob("*"):
        if other.name != path.name and other.name.lower() == path.name.lower():
            return f"Did you mean {other.name}?"
    return 'Check the path, or write the file with a "- [ ] task" line for each task.'
