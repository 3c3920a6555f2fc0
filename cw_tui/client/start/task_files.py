"""Finding a project's task files, for an owner who has not named one."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from adapters.errors import Problem
from adapters.git.repository import ask_git_for_list, is_top, top_of
from adapters.text import is_utf8
from cw_tui.config.task_file import read_task_file

MOST_FOUND = 20
MOST_GLANCED_AT = 2000
MOST_READ = 60
GLANCE_BYTES = 256 << 10
FEWEST_TASKS_OF_ANOTHER_NAME = 2

_USUAL_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"(todos?|tasks|backlog)\.md",
        r"(.*/)?\.taskmaster/tasks/tasks\.json|(tasks/)?tasks\.json",
        r"(.*/)?prd\.json",
        r".*/(todos?|tasks|backlog)\.md",
        r"plan\.md",
    )
]
_USUAL_PLACES = (
    "*",
    "specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    "openspec/changes/*/tasks.md",
    ".taskmaster/tasks/tasks.json",
)
_FOREIGN_FOLDER = re.compile(
    r"\.(?!kiro$|taskmaster$).*|node_modules|site-packages|vendor(ed)?|third.?party|external|deps"
    r"|dist|build|target|v?env|examples?|samples?|templates?|fixtures|testdata|archived?"
)
_NO_LIST = re.compile(r"cw-report|contributing|changelog|.*template")
_OPEN_TASK = re.compile(rb'\[[ ~-]?\]\*? \S|"passes"\s*:\s*false|"status"\s*:\s*"(?:pending|in-progress)"')


class FoundFile(NamedTuple):
    name: str
    """From the project."""
    has_open_tasks: bool


def find_task_files(root: Path) -> list[FoundFile]:
    """The best first. One with a usual name is found even if it is finished or cannot be read. Blocks."""
    names = sorted(filter(_may_be_a_list, _files_in(root)), key=_rank)[:MOST_GLANCED_AT]
    promising = [name for name in names if _has_usual_name(name) or _seems_to_have_tasks(root / name)]
    found = []
    for name in sorted(promising, key=lambda name: (_rank(name), -_changed_at(root / name)))[:MOST_READ]:
        count = _open_tasks(root / name, name)
        is_usual = _has_usual_name(name) and (root / name).is_file()
        if is_usual or count >= FEWEST_TASKS_OF_ANOTHER_NAME:
            found.append(FoundFile(name, has_open_tasks=count > 0))
    return sorted(found, key=lambda file: not file.has_open_tasks)[:MOST_FOUND]


def seems_to_have_a_task_file(root: Path) -> bool:
    """A guess that takes no time, for until `find_task_files` has answered."""
    return any(_has_usual_name(name) and _seems_to_have_tasks(root / name) for name in _in_usual_places(root))


def _files_in(root: Path) -> Iterable[str]:
    if not is_top(top_of(root)):
        return _in_usual_places(root)
    patterns = (":(icase)*.md", ":(icase)*.markdown", ":(icase)*prd.json", ":(icase)*tasks.json")
    listing = ask_git_for_list(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    return dict.fromkeys(asyncio.run(listing))


def _in_usual_places(root: Path) -> list[str]:
    return [path.relative_to(root).as_posix() for place in _USUAL_PLACES for path in root.glob(place)]


def _may_be_a_list(name: str) -> bool:
    *folders, file = name.lower().split("/")
    if any(map(_FOREIGN_FOLDER.fullmatch, folders)) or not is_utf8(name):
        return False
    is_markdown = PurePosixPath(file).suffix in (".md", ".markdown")
    return (is_markdown and not _NO_LIST.match(file)) or _has_usual_name(name)


def _rank(name: str) -> tuple[int, int]:
    places = (place for place, usual in enumerate(_USUAL_NAMES) if usual.fullmatch(name.lower()))
    return next(places, len(_USUAL_NAMES)), name.count("/")


def _has_usual_name(name: str) -> bool:
    return any(usual.fullmatch(name.lower()) for usual in _USUAL_NAMES)


def _seems_to_have_tasks(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_OPEN_TASK.search(file.read(GLANCE_BYTES)))
    except OSError:
        return False


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def _open_tasks(path: Path, name: str) -> int:
    try:
        return sum(task.status == "open" for task in read_task_file(path, name).tasks)
    except Problem:
        return 0
