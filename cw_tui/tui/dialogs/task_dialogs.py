"""What the owner is asked about a task, the same from each screen."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from cw_tui.core.judging.doubts import REFUSAL
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.core.stops import Stop
from cw_tui.tui.dialogs.prompts import Confirmation, Prompt
from cw_tui.tui.panel_link import PanelLink

if TYPE_CHECKING:
    from cw_tui.core.backlog.task import Task


def new_task_prompt(panel: PanelLink) -> Prompt:
    view = panel.view
    agent = view.selected["name"] if view.selected and not view.is_backlog else None
    is_done = view.selected is not None and view.selected["stop_reason"] == Stop.DONE

    def add(sentence: str) -> str:
        from cw_tui.client.steer.adding import add_task
        from cw_tui.client.steer.control import continue_agent

        receipt = add_task(panel.project, sentence, agent)
        if agent and is_done:  # as after a whip, since the run must not stand as done with an open task
            continue_agent(panel.project, agent)
        elif not panel.view.is_running:
            return f"{receipt} It waits until you continue the run."
        return receipt

    if view.backlog:
        hint = 'One sentence. End it with "(after 3)" to wait for task 3.'
        return Prompt(panel, f"Add a task to {view.backlog.file.name}", add, placeholder=hint)
    return Prompt(panel, f"Add a task to the plan of {agent}", add, placeholder="One sentence")


def answer_prompt(panel: PanelLink, task: Task, *, is_refusal: bool = False) -> Prompt:
    def send(text: str) -> str:
        from cw_tui.client.backlog.as_shown import answer_shown_task

        return answer_shown_task(panel.project, task, text)

    prompt = partial(Prompt, panel, send=send, subject=task.fingerprint)
    if is_refusal:
        return prompt(f"Refuse the change of task {task.id}", text=REFUSAL)
    if task.state in HAS_LANDED:
        return prompt(f"Follow-up to task {task.id}", placeholder="What should be done differently?")
    return prompt(f"Answer task {task.id}", placeholder="The agent goes on with these words")


def drop_confirmation(task: Task) -> Confirmation:
    if task.commit:
        effect = "Its commit leaves the branch, and those after it are verified again. The old tip is kept."
    else:
        effect = "No agent works on it any more. Its work so far is kept."
    return Confirmation(f"Drop task {task.id}?", f"{task.title}\n{effect} An answer (w) brings it back.", "drop it")
