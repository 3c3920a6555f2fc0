"""The lines that `cw work` prints before it starts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from cw_tui.client.start.goal_choices import GoalChoice
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.core.backlog.listed import TaskList
from cw_tui.core.units import counted, listed, money, span

_LINES_OF_A_KIND = 20


def describe_tasks(task_list: TaskList, name: str) -> list[GoalChoice]:
    tasks = [task for task in task_list.tasks if not task.parts]
    open_tasks = [task for task in tasks if task.status == "open"]
    groups: dict[str, list[str]] = {}
    for task in open_tasks:
        if task.joined_to:
            groups.setdefault(task.joined_to, [task.joined_to]).append(task.id)
    joined = [GoalChoice("joined", listed(ids, 12, ", "), "tests come first: one commit") for ids in groups.values()]
    commands = [GoalChoice("verify", task.command, f"task {task.id} names it") for task in open_tasks if task.command]
    count = GoalChoice("tasks", f"{len(open_tasks)} open of {len(tasks)}", f"{name}, read as {task_list.format}")
    return [count, *_at_most(joined), *_at_most(commands)]


def describe_workers(agents: Sequence[AgentEntry], reason: str) -> GoalChoice:
    counts = Counter(agent.adapter for agent in agents)
    return GoalChoice("workers", ", ".join(f"{count} of {adapter}" for adapter, count in counts.items()), reason)


def describe_limits(loaded: LoadedSettings) -> GoalChoice:
    guard = loaded.settings.guard
    limits = [f"{counted(loaded.settings.backlog.max_rounds, 'round')} a task"]
    if "max_rounds" in guard.model_fields_set:
        limits.append(f"{guard.max_rounds} in all")
    limits.append(span(guard.max_wall_clock) if guard.max_wall_clock else "no time limit")
    limits.append("no cost cap" if guard.max_cost_usd is None else money(guard.max_cost_usd))
    return GoalChoice("guards", ", ".join(limits), "see [backlog] and [guard]")


def _at_most(choices: list[GoalChoice]) -> list[GoalChoice]:
    more = len(choices) - _LINES_OF_A_KIND
    if more <= 0:
        return choices
    return [*choices[:_LINES_OF_A_KIND], GoalChoice(choices[0].what, f"and {more} more", "`cw tasks FILE` lists them")]
