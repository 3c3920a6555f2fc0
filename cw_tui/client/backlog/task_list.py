"""The tasks of a backlog as the next run would see them, for `cw tasks`. Nothing here writes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adapters.errors import Problem, UsageProblem
from cw_tui.client.backlog.view import BacklogView, find_backlog, state_of
from cw_tui.config.backlog import task_file_name, task_file_of
from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.secrets import Secrets
from cw_tui.config.task_file import read_task_file
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.following import follow_list, known_tasks
from cw_tui.core.backlog.listed import TaskList
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import counted
from cw_tui.engine.output.backlog_state import in_words
from cw_tui.engine.ownership import require_owner
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.tasks import no_backlog_message


@dataclass(frozen=True)
class TaskListing:
    tasks: Backlog
    headline: str
    warnings: list[str]
    next_steps: list[str]


async def list_tasks(project: Project, config: Path | None, file: str | None, tag: str | None) -> TaskListing:
    """Those of the latest run of that file, else those that the file holds. With no file, of the latest backlog."""
    require_owner(project, "`cw tasks`")
    view = None if file else await find_backlog(project)
    if view and tag is None:
        return _of_run(project, view, follow_file(project, view))
    loaded = load_settings(project, config, _overrides(str(view.task_file) if view else file, tag))
    path = task_file_of(project.root, loaded)
    if not (file or view or path.exists()):
        raise Problem(f"{no_backlog_message(project.root)} `cw tasks FILE` shows how cw reads a task file.")
    view = await find_backlog(project, lambda run: run["plan_flag"] == str(path))
    if view and tag in (None, view.loaded.settings.backlog.tag):
        return _of_run(project, view, follow_file(project, view, refuses_bad_file=True))
    return _of_file(project, loaded, path)


def follow_file(project: Project, view: BacklogView, *, refuses_bad_file: bool = False) -> list[str]:
    """Brings the view's tasks in step with the owner's edits, unless an engine does that. Returns the warnings."""
    if engine_lock(project).is_held() and view.run["stop_reason"] is None:
        return []
    try:
        return list(_read_into(view.tasks, project, view.loaded, view.task_file).warnings)
    except Problem as problem:
        if refuses_bad_file and isinstance(problem, UsageProblem):
            raise
        return [f"{problem} These are the tasks as the run last saw them."]


def task_as_json(backlog: Backlog, task: Task) -> dict[str, Any]:
    first = backlog.first_of_group(task)
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "after": task.after,
        "evidence": task.grade,
        "review": task.awaits_review,
        "commit": task.commit,
        "rounds": first.attempt.rounds if first.attempt else 0,
        "cost_usd": task.attempt.cost_usd if task.attempt else None,
        "question": first.question.text if first.question else None,
    }


def _overrides(file: str | None, tag: str | None) -> dict[str, Any]:
    overrides: dict[str, Any] = {"plan": file} if file else {}
    if tag is not None:
        overrides["backlog"] = {"tag": tag}
    return overrides


def _of_run(project: Project, view: BacklogView, warnings: list[str]) -> TaskListing:
    state = state_of(project, view)
    headline = f"{task_file_name(project.root, view.task_file)}: {state.summary}"
    return TaskListing(view.tasks, headline, warnings, [in_words(step) for step in state.next_steps])


def _of_file(project: Project, loaded: LoadedSettings, path: Path) -> TaskListing:
    backlog = Backlog()
    task_list = _read_into(backlog, project, loaded, path)
    warnings = list(task_list.warnings)
    for task in backlog.in_state("parked"):  # only a run parks a task
        if task.question:
            warnings.append(f"A run would park task {task.id}. {task.question.cause}")
        task.state = "waiting"
        task.question = None
    counts = {state: len(backlog.in_state(state)) for state in ("ready", "waiting", "done", "dropped")}
    parts = [counted(sum(counts.values()), "task"), *(f"{count} {state}" for state, count in counts.items() if count)]
    headline = f"{task_file_name(project.root, path)}, read as {task_list.format}: {', '.join(parts)}."
    return TaskListing(backlog, headline, warnings, [])


def _read_into(backlog: Backlog, project: Project, loaded: LoadedSettings, path: Path) -> TaskList:
    name = task_file_name(project.root, path)
    task_list = read_task_file(path, name, tag=loaded.settings.backlog.tag, known=known_tasks(backlog))
    mask = Secrets(project.root, loaded)
    titles = "\n".join(task.title for task in task_list.tasks)
    if mask(titles) != titles:  # one pass, in place of one for each of thousands of tasks
        task_list = replace(task_list, tasks=tuple(replace(task, title=mask(task.title)) for task in task_list.tasks))
    follow_list(backlog, task_list, name)
    return task_list
