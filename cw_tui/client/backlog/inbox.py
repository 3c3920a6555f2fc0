"""All that waits for the owner: in the latest run, and among the tasks of each unfinished backlog."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, replace
from typing import Any

from cw_tui.client.backlog.task_list import follow_file
from cw_tui.client.backlog.view import BacklogView, find_backlog, state_of
from cw_tui.engine.output.backlog_state import in_words
from cw_tui.engine.output.inbox_items import Action, InboxItem, agent_items, task_items
from cw_tui.engine.ownership import require_owner
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run
from cw_tui.store.status import read_status


@dataclass(frozen=True)
class Inbox:
    items: list[InboxItem]
    next_steps: list[str]
    """Sentences, for when it is empty."""


async def read_inbox(project: Project) -> Inbox:
    require_owner(project, "`cw inbox`")
    store = Store.existing(project)
    if store is None:
        return Inbox([], [])
    with store:
        status = read_status(store)
        of_agents = agent_items(store, status)
        unfinished = runs.unfinished_runs(store)
    view = await find_backlog(project)
    if view is None:
        return Inbox(of_agents, [])
    items = [*_open_items(project, view), *of_agents]
    for run in unfinished:
        if run["mode"] == "backlog" and run["id"] != view.run["id"]:
            items += await _items_of_earlier_run(project, run, view)
    if items or status["run"] != view.run["id"]:
        return Inbox(items, [])
    state = state_of(project, view)
    return Inbox([], [text for text in (state.cause, state.advice, *map(in_words, state.next_steps)) if text])


def _open_items(project: Project, view: BacklogView) -> list[InboxItem]:
    """Without those that the owner has since closed in the file."""
    items = task_items(view.tasks)
    follow_file(project, view)
    not_withdrawn = {item.id for item in task_items(view.tasks)}
    return [item for item in items if item.id in not_withdrawn]


async def _items_of_earlier_run(project: Project, run: Run, latest: BacklogView) -> list[InboxItem]:
    """Decisions go to the latest backlog, which has also taken over the reviews on its branch."""
    view = await find_backlog(project, lambda other: other["id"] == run["id"])
    if view is None or not view.task_file.exists():
        return []
    name = os.path.relpath(view.task_file, project.root)
    way_back = Action(f"cw work {shlex.quote(name)}", "goes back to that list, where you can settle this")
    shares_branch = view.branch.name == latest.branch.name
    items = [item for item in _open_items(project, view) if not (item.kind == "review" and shares_branch)]
    return [replace(item, title=f"{item.title} ({name})", actions=[way_back]) for item in items]


def item_as_json(item: InboxItem) -> dict[str, Any]:
    return {
        "id": item.id,
        "kind": item.kind,
        "question": item.question,
        "actions": [action.command for action in item.actions],
        "title": item.title,
        "tasks": item.tasks,
        "diff": item.diff,
    }
