"""The owner's decisions about tasks and agents' questions. Each blocks, and raises `Problem` to refuse."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from adapters.errors import Problem
from cw_tui.client.agent_names import agent_names, no_run_message
from cw_tui.client.backlog.task_ids import find_task, require_task
from cw_tui.client.backlog.task_list import follow_file
from cw_tui.client.backlog.view import BacklogView, find_backlog, require_backlog, state_of
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.steer.control import queue_whip
from cw_tui.client.steer.engine_commands import send_starting_engine
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed, shortened
from cw_tui.engine.output.backlog_state import in_words
from cw_tui.engine.output.continue_hint import command_to_continue
from cw_tui.engine.output.inbox_items import task_items
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.store import commands, runs
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import Card, Status, project_status
from cw_tui.store.waiting import wait_for

ANSWER_LIMIT = 20_000
# An engine that was started for one command leaves at once, unless it also serves a Room.
LEAVING_SECONDS = 1
_CHOICES_SHOWN = 20


@dataclass(frozen=True)
class Decided:
    receipt: str
    next_steps: list[str]
    continuation: Request | None = None
    """Set if the decision takes effect only once this run is started."""


def answer(project: Project, id: str, text: str) -> Decided:
    """`id` is a task's, or the name of an agent of a plan run or a poke."""
    require_owner(project, "cw answer")
    _require_fit_answer(text)
    status = project_status(project)
    if status["run"] is None:
        raise Problem(no_run_message(project.root))
    if status["mode"] == "backlog" or names_a_task(project, id):
        return _decide(project, "answer-task", id, text=text)
    return _answer_agent(project, status, _card_named(status, id), text)


def answer_task(project: Project, id: str, text: str) -> Decided:
    require_owner(project, "cw answer")
    _require_fit_answer(text)
    return _decide(project, "answer-task", id, text=text)


def accept_task(project: Project, id: str | None) -> Decided:
    require_owner(project, "cw accept")
    if id is None:
        raise Problem(_choices_to_accept(asyncio.run(require_backlog(project))))
    return _decide(project, "accept-task", id)


def drop_task(project: Project, id: str) -> Decided:
    require_owner(project, "cw drop")
    return _decide(project, "drop-task", id)


def names_a_task(project: Project, id: str) -> bool:
    """For when a run of another kind has followed a backlog. Its agents' names go first."""
    if id in agent_names(project_status(project)):
        return False
    view = asyncio.run(find_backlog(project))
    return view is not None and find_task(view.tasks, id) is not None


def _require_fit_answer(text: str) -> None:
    if not text.strip():
        raise Problem("The answer is empty. Write what the agent should do.")
    if len(text) > ANSWER_LIMIT:
        raise Problem(f"The answer is over {ANSWER_LIMIT:,} characters. Put the text in a file, and name that file.")


def _decide(project: Project, kind: commands.Kind, id: str, **arguments: str) -> Decided:
    task_id = _id_known_to_the_run(project, id)
    had_engine = engine_lock(project).is_held()
    errand = Request("errand", mode="backlog")
    receipt = send_starting_engine(project, kind, None, {"id": task_id, **arguments}, request=errand)
    if not had_engine:
        wait_for(project, lambda: not engine_lock(project).is_held(), LEAVING_SECONDS)
    view = asyncio.run(require_backlog(project))
    state = state_of(project, view)
    if state.is_running:
        return Decided(receipt, [])
    next_steps = [in_words(step) for step in state.next_steps]
    if not state.needs_an_engine:
        return Decided(receipt, ["No task is ready for `cw run`.", *next_steps])
    return Decided(receipt, next_steps, Request(config=view.run["source"], overrides={"plan": str(view.task_file)}))


def _id_known_to_the_run(project: Project, typed: str) -> str:
    """`cw tasks` also shows the owner's latest edits, which the engine for one command does not read."""
    view = asyncio.run(require_backlog(project))
    known = find_task(view.tasks, typed)
    follow_file(project, view)
    task = require_task(view.tasks, typed)
    if known is None:
        raise Problem(f"Task {task.id} is new in {task.file}, and no run has seen it yet. Edit it there.")
    if task.is_withdrawn:
        raise Problem(f"Task {task.id} is closed in {task.file}, so there is nothing to decide.")
    return task.id


def _choices_to_accept(view: BacklogView) -> str:
    choices = [
        f"  {action.command}  ({item.kind}: {shortened(item.title, 60)})"
        for item in task_items(view.tasks)
        for action in item.actions
        if action.command.startswith("cw accept ")
    ]
    if not choices:
        return "A backlog is accepted task by task, with `cw accept ID`, and no task has anything to accept."
    lines = listed(choices, _CHOICES_SHOWN, "\n")
    return f"A backlog is accepted task by task. Read `cw inbox`, and name one:\n{lines}"


def _card_named(status: Status, typed: str) -> Card:
    cards = {card["name"].casefold(): card for card in status["agents"]}
    card = cards.get(typed.removeprefix("#").casefold())
    if card is None:
        raise Problem(f'There is no agent "{shortened(typed, 80)}". Choose from: {", ".join(agent_names(status))}.')
    return card


def _answer_agent(project: Project, status: Status, card: Card, text: str) -> Decided:
    name = card["name"]
    if status["mode"] == "errand" or card["stop_reason"] == Stop.DONE:
        raise Problem(f"{name} has asked nothing. `cw whip TEXT` sends it a message.")
    queue_whip(project, text, [name])
    receipt = f"Your answer is queued for {name}, and goes before any other whip."
    if is_supervising(status):
        return Decided(receipt, [])
    with Store(project) as store:
        run = runs.get_run(store, status["run"] or 0)
        command = card["goes_on_with"] or command_to_continue(store, run["id"], Stop.STOPPED)
    continuation = Request(config=run["source"]) if run["mode"] == "plan" else None
    return Decided(receipt, [f"`{command}` goes on from here."], continuation)
