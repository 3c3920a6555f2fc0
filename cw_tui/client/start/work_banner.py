"""The lines that `cw work` prints before it starts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from cw_tui.client.start.goal_choices import GoalChoice, subscription_limits
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.task import OPEN
from cw_tui.core.units import counted, listed, money, shortened, span
from cw_tui.engine.backlog.trial import TriedTasks

_LINES_OF_A_KIND = 20


def describe_tasks(tried: TriedTasks) -> list[GoalChoice]:
    tasks = tried.tasks
    open_tasks = tasks.in_state(*OPEN)
    joined = [GoalChoice("joined", group, "tests come first: one commit") for group in _joined_groups(tasks)]
    commands = [GoalChoice("verify", task.command, f"task {task.id} names it") for task in open_tasks if task.command]
    count = GoalChoice("tasks", count_tasks(tasks), f"{tried.name}, read as {tried.task_list.format}")
    return [count, *_at_most(joined), *_at_most(commands)]


def count_tasks(tasks: Backlog) -> str:
    total = len([task for task in tasks if not task.parts])
    counts = [f"{len(tasks.in_state(*OPEN))} open of {total}"]
    for state in ("landed", "parked"):
        if tasks.in_state(state):
            counts.append(f"{len(tasks.in_state(state))} {state}")
    return ", ".join(counts)


def notes_on(tasks: Backlog, mask: Mask) -> list[str]:
    """A line for the joined groups and one for the tasks' commands, which is all that the panel has room for."""
    notes = []
    groups = _joined_groups(tasks)
    if groups:
        notes.append(f"Joined into one commit, since tests come first: {listed(groups, 3)}.")
    commands = [mask(task.command) for task in tasks.in_state(*OPEN) if task.command]
    if commands:
        shown = [f"`{shortened(command, 50)}`" for command in dict.fromkeys(commands)]
        notes.append(f"Tasks run verify commands of their own: {listed(shown, 3, ', ')}.")
    return notes


def describe_workers(agents: Sequence[AgentEntry], reason: str) -> GoalChoice:
    counts = Counter(agent.adapter for agent in agents)
    return GoalChoice("workers", ", ".join(f"{count} of {adapter}" for adapter, count in counts.items()), reason)


def describe_limits(loaded: LoadedSettings) -> GoalChoice:
    guard = loaded.settings.guard
    backlog = loaded.settings.backlog
    of_a_task = [counted(backlog.max_rounds, "round")]
    if backlog.max_wall_clock:
        of_a_task.append(span(backlog.max_wall_clock))
    if backlog.max_cost_usd is not None:
        of_a_task.append(money(backlog.max_cost_usd))
    limits = [f"{' or '.join(of_a_task)} a task"]
    if "max_rounds" in guard.model_fields_set:
        limits.append(f"{guard.max_rounds} in all")
    limits.append(span(guard.max_wall_clock) if guard.max_wall_clock else "no time limit")
    limits.append("no cost cap for the night" if guard.max_cost_usd is None else money(guard.max_cost_usd))
    limits += subscription_limits(guard)
    return GoalChoice("guards", ", ".join(limits), "see [backlog] and [guard]")


def _joined_groups(tasks: Backlog) -> list[str]:
    return [listed(ids, 12, ", ") for ids in tasks.joined_ids()]


def _at_most(choices: list[GoalChoice]) -> list[GoalChoice]:
    more = len(choices) - _LINES_OF_A_KIND
    if more <= 0:
        return choices
    return [*choices[:_LINES_OF_A_KIND], GoalChoice(choices[0].what, f"and {more} more", "`cw tasks FILE` lists them")]
