"""Ralph's prd.json: user stories, each with a priority and a flag that says whether it passes."""

from __future__ import annotations

import math
import re
from collections.abc import Collection

from cw_tui.core.backlog.formats.entry import Entry, NewTask, Reference, TaskFile
from cw_tui.core.backlog.formats.json_file import Record, described, with_field
from cw_tui.core.backlog.formats.new_record import fields_like, with_record_after
from cw_tui.core.backlog.listed import BadTaskFile, Terms

_STORY_LISTS = ("userStories", "user_stories", "stories")
_DEPENDENCY_LISTS = ("dependsOn", "depends_on", "dependencies")
_NAMED_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


def list_in(root: Record) -> str | None:
    """The key of the stories. Some loops call them tasks or features, and only "passes" gives those away."""
    for key, value in root.fields.items():
        first = value[0] if isinstance(value, list) and value else None
        if key in _STORY_LISTS or (isinstance(first, dict) and "passes" in first):
            return key
    return None


def read(text: str, root: Record, key: str) -> TaskFile:
    stories = root.records(key)
    if not stories:
        raise BadTaskFile(f'has no tasks. Add some to its "{key}" list.')

    def with_finished(indexes: Collection[int]) -> str:
        return with_field(text, [stories[index] for index in indexes], "passes", True)

    def with_task(task: NewTask) -> str:
        used_keys = [key for key in _DEPENDENCY_LISTS if any(key in story.fields for story in stories)]
        waits_key = (used_keys or _DEPENDENCY_LISTS)[0]
        values = {"priority": _last_priority(stories), "passes": False}
        return with_record_after(text, stories[-1], fields_like(stories, task, values, waits_key))

    entries = [_entry(story) for story in stories]
    return TaskFile("prd.json", _terms(root), entries, with_finished, with_task=with_task)


def _terms(root: Record) -> Terms:
    texts = {key: root.text(key) for key, value in root.fields.items() if isinstance(value, str)}
    title = texts.get("project") or texts.get("name") or texts.get("title", "")
    return Terms(title, goals=(texts["description"],) if texts.get("description") else ())


def _entry(story: Record) -> Entry:
    sections = {
        "Acceptance criteria": story.text("acceptanceCriteria") or story.text("acceptance_criteria"),
        "Steps": story.text("steps"),
        "Notes": story.text("notes"),
    }
    return Entry(
        label=story.id(),
        title=story.title(),
        text=described(story.title(), story.text("description"), sections),
        status="done" if _passes(story) else "open",
        references=tuple(Reference(label) for key in _DEPENDENCY_LISTS for label in story.ids(key)),
        priority=_priority(story),
    )


def _passes(story: Record) -> bool:
    passes = story.fields.get("passes")
    if passes is not None and not isinstance(passes, bool):
        raise story.wrong("passes", "true or false")
    return bool(passes)


def _last_priority(stories: list[Record]) -> object:
    """One with which a new story goes out after all these."""
    priority = max(stories, key=_priority).fields.get("priority")
    return priority + 1 if isinstance(priority, int) else priority


def _priority(story: Record) -> float:
    priority = story.fields.get("priority")
    if priority is None:
        return math.inf
    written = str(priority).casefold()
    if written in _NAMED_PRIORITIES:
        return _NAMED_PRIORITIES[written]
    if not re.fullmatch(r"p?-?\d+(?:\.\d+)?", written):
        raise story.wrong("priority", "a number")
    return float(written.removeprefix("p"))
