"""From one sentence to a run, or to a plan and settings that are saved for a later one."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cw_tui.client.start import goal_choices
from cw_tui.client.start.goal_choices import GivenSettings, GoalChoice
from cw_tui.client.start.goal_plan import goal_paragraph, plan_for_goal
from cw_tui.client.start.sandbox_choice import describe_sandbox
from cw_tui.client.start.saved_goal import (
    PLAN_FILE,
    SETTINGS_FILE,
    UnfinishedGoal,
    is_latest_run_a_goal,
    saved_marker,
    unfinished_goal,
)
from cw_tui.config.loading import LoadedSettings, from_raw
from cw_tui.config.raw import Raw, merged
from cw_tui.config.secrets import Secrets
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import counted
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.engine.run.opening import write_generated
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

ROUNDS = 10
# These hold for one start only. A saved dry run could never be run.
_UNSAVED_RUNTIME_KEYS = ("dry_run", "log_level")


@dataclass(frozen=True)
class PreparedGoal:
    request: Request
    choices: list[GoalChoice]
    plan_text: str
    loaded: LoadedSettings
    """The settings that the run would have."""


async def prepare_goal(
    project: Project, goal: str, overrides: Mapping[str, Any], *, config: Path | None = None, fresh: bool = False
) -> PreparedGoal:
    """Writes nothing. `overrides` has the shape of a settings file, and wins over the project's. Raises `Problem`."""
    paragraph = goal_paragraph(goal)
    earlier = None if fresh else _unfinished_run_of(project, paragraph)
    given = GivenSettings.read(project, config, overrides)
    adapter, agent_choice = await goal_choices.choose_agent(given)
    verify, verify_choices = await goal_choices.choose_verify(given, earlier.verify if earlier else [])

    raw = _settings_for_goal(given, adapter, verify)
    loaded = from_raw(raw, given.loaded.origin)
    plan_text = plan_for_goal(paragraph, verify)
    continued = earlier if earlier and earlier.plan_text == plan_text else None
    request = Request(
        fresh=continued is None,
        config=str(project.root / SETTINGS_FILE),
        overrides=_log_level_override(raw),
        generated={PLAN_FILE: plan_text, SETTINGS_FILE: _settings_text(raw)},
    )

    choices = [
        goal_choices.describe_folder(given),
        agent_choice,
        *verify_choices,
        GoalChoice("plan", PLAN_FILE, "written from your sentence"),
        goal_choices.describe_guards(given, loaded),
        *goal_choices.describe_rights(given, loaded),
        describe_sandbox(loaded.settings.sandbox, project.root, is_backlog=False),
        *goal_choices.describe_unused_settings(given),
    ]
    if continued:
        spent = counted(continued.rounds, "round")
        choices.append(GoalChoice("run", f"continues after {spent}", "this goal is unfinished; --fresh begins it anew"))
    mask = Secrets(project.root, loaded)
    masked_choices = [GoalChoice(*map(mask, choice)) for choice in choices]
    return PreparedGoal(request, masked_choices, plan_text, loaded)


def masked_plan(project: Project, prepared: PreparedGoal) -> str:
    mask = Secrets(project.root, prepared.loaded)
    return mask(prepared.plan_text)


def save_goal(project: Project, prepared: PreparedGoal) -> list[str]:
    """Writes the plan and the settings for a later `cw run --config`, and returns the warnings. Raises `Problem`."""
    require_owner(project, "Setting a goal")
    if engine_lock(project).is_held() and is_latest_run_a_goal(project):
        raise AlreadyRunning(f"A run is working from {PLAN_FILE}. Let it finish, or end it with `cw stop`.")
    warnings = write_generated(project, prepared.request.generated)
    project.create_state_dir()
    if prepared.request.fresh:
        saved_marker(project).touch()
    else:
        saved_marker(project).unlink(missing_ok=True)
    return warnings


def _unfinished_run_of(project: Project, paragraph: str) -> UnfinishedGoal | None:
    unfinished = unfinished_goal(project)
    is_same_goal = unfinished and parse_plan(unfinished.plan_text).goals == (paragraph,)
    return unfinished if is_same_goal else None


def _settings_for_goal(given: GivenSettings, adapter: str, verify: list[str]) -> Raw:
    plan = given.project.root / PLAN_FILE
    # With a relative path a worktree would get a copy of the plan, and only the original is restored.
    if not given.agent.worktree:
        plan = Path(os.path.relpath(plan, given.cwd))
    defaults = {"judge": {"kind": "chain"}, "guard": {"max_rounds": ROUNDS}}
    chosen = {"plan": plan.as_posix(), "agent": {"adapter": adapter}, "evidence": {"verify": verify}}
    return merged(defaults, merged(given.loaded.raw, chosen))


def _log_level_override(raw: Raw) -> Raw:
    level = raw.get("runtime", {}).get("log_level")
    return {"runtime": {"log_level": level}} if level else {}


def _settings_text(raw: Raw) -> str:
    runtime = {key: value for key, value in raw.get("runtime", {}).items() if key not in _UNSAVED_RUNTIME_KEYS}
    settings = raw | {"runtime": runtime}
    without_empty_tables = {key: value for key, value in settings.items() if value not in ({}, [])}
    return json.dumps(without_empty_tables, indent=2, ensure_ascii=False) + "\n"
