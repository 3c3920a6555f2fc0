"""Choosing the reader for a file."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from cw_tui.core.backlog.formats import json_file, markdown, outline, prd, spec_kit, taskmaster
from cw_tui.core.backlog.formats.checklist import Checklist
from cw_tui.core.backlog.formats.entry import TaskFile
from cw_tui.core.backlog.listed import BadTaskFile


def is_json(text: str, name: str) -> bool:
    return name.lower().endswith(".json") or bool(re.match(r'\ufeff?\s*\{\s*"', text))


def open_task_file(text: str, name: str, tag: str | None) -> TaskFile:
    if not text.removeprefix("\ufeff").strip():
        raise BadTaskFile("is empty. Write your tasks in it, and save it.")
    file = _read_json(text, tag) if is_json(text, name) else _read_markdown(text, PurePosixPath(name.lower()))
    if tag and file.format != "Taskmaster":
        raise BadTaskFile("has no tags, which only a Taskmaster file has. Leave out --tag.")
    return file


def _read_json(text: str, tag: str | None) -> TaskFile:
    value = json_file.parse(text)
    root = json_file.Record(value if isinstance(value, dict) else {})
    stories = prd.list_in(root)
    if stories is not None:
        return prd.read(text, root, stories)
    if taskmaster.recognises(root):
        return taskmaster.read(text, root, tag)
    raise BadTaskFile(
        'is JSON of a shape that cw does not know. It reads an object with a "tasks" list (Taskmaster) '
        'or a "userStories" list (prd.json).'
    )


def _read_markdown(text: str, path: PurePosixPath) -> TaskFile:
    checklist = Checklist(text)
    if spec_kit.recognises(checklist, path):
        return spec_kit.read(checklist)
    tool = outline.tool_of(checklist, path)
    return outline.read(checklist, tool) if tool else markdown.read(checklist)
