"""All that waits for the owner: in the latest run, and among the tasks of the latest backlog."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cw_tui.client.backlog.task_list import follow_file
from cw_tui.client.backlog.view import find_backlog, state_of
from cw_tui.engine.output.backlog_state import in_words
from cw_tui.engine.output.inbox_items import InboxItem, agent_items, task_items
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import read_status


@dataclass(frozen=True)
class Inbox:
    items: list[InboxItem]
    next_steps: list[str]
    """Sentences, for when it is empty."""


async def read_inbox(project: Project) -> Inbox:
    store = Store.existing(project)
    if store is None:
        return Inbox([], [])
    with store:
        status = read_status(store)
        of_agents = agent_items(store, status)
    view = await find_backlog(project)
    if view is None:
        return Inbox(of_agents, [])
    of_tasks = task_items(view.tasks)
    follow_file(project, view)
    not_withdrawn = {item.id for item in task_items(view.tasks)}
    items = [*(item for item in of_tasks if item.id in not_withdrawn), *of_agents]
    if items or status["run"] != view.run["id"]:
        return Inbox(items, [])
    state = state_of(project, view)
    return Inbox([], [text for text in (state.cause, state.advice, *map(in_words, state.next_steps)) if text])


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
