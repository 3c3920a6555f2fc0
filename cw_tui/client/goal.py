"""From one sentence to a run: the agent, the verify commands, the plan and the guards, each with its reason."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents.contract import Unavailable
from adapters.errors import Problem, UsageProblem
from adapters.text import plain
from cw_tui.client.verify_choice import choose_commands
from cw_tui.config.files import SETTINGS_LIMIT_MB, read_settings, read_text
from cw_tui.config.loading import Loaded, Raw, from_raw, merged, module_in
from cw_tui.config.plan_file import read_plan
from cw_tui.config.secrets import Secrets
from cw_tui.core.plan.plan import literally, parse_plan
from cw_tui.core.units import counted, money, shortened, span
from cw_tui.engine.run.opening import write_generated
from cw_tui.engine.run.ownership import require_owner
from cw_tui.engine.run.request import AlreadyRunning, Request
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.engine.worker.connection import planned_rights
from cw_tui.engine.workspace.workplace import home_folder
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

PLAN_FILE, SETTINGS_FILE = ".cyber/PLAN.md", ".cyber/auto.config.json"
ROUNDS = 10
GOAL_LIMIT = 10_000

_PLAN = """\
# {title}

## Goal

{goal}

## Acceptance

{criteria}- The goal is met in full, and nothing that worked before is broken.

## Out of scope

- Deleting, skipping or weakening a test, or changing a verify command or the CI to get a pass.

## Conventions

- When the goal is met, write `<!-- CW:DONE -->` on a line of its own in your answer.
- If you cannot go on without a person, write `<!-- CW:BLOCKED reason -->` there, with the reason.
- Leave this file as it is.
"""
_BY_OWNER = "you named it"


class Pick(NamedTuple):
    what: str
    value: str
    reason: str

    def __str__(self) -> str:
        return f"{self.what:<7} {self.value}  ({self.reason})"


@dataclass(frozen=True)
class Prepared:
    request: Request
    choices: list[Pick]
    plan_text: str
    loaded: Loaded
    """The settings that the run would have."""


@dataclass(frozen=True)
class _Unfinished:
    """A run that began with a sentence and is not done."""

    plan_text: str
    verify: list[str]
    rounds: int
    started_at: float
    is_latest: bool
    """False if a poke or another job came after it."""


async def prepare_goal(
    project: Project, goal: str, overrides: Mapping[str, Any], *, config: Path | None = None, fresh: bool = False
) -> Prepared:
    """Writes nothing. `overrides` has the shape of a settings file, and wins over the project's. Raises `Problem`."""
    goal, earlier = _as_paragraph(goal), None if fresh else _unfinished(project)
    if earlier and parse_plan(earlier.plan_text).goals != (goal,):
        earlier = None
    path = config or project.settings_file()
    given = read_settings(path) if path else {}
    # One sentence is for one agent.
    loaded = from_raw({key: given[key] for key in given if key != "agents"}, str(path or "the settings"), overrides)
    cwd, source = home_folder(project, loaded.agents[0]), f"{path.name if path else 'a setting'} names it"

    def why(table: str, key: str) -> str | None:
        return _BY_OWNER if key in overrides.get(table, {}) else source if key in loaded.raw.get(table, {}) else None

    adapter, agent_choice = await _agent(project, loaded, cwd, why("agent", "adapter"))
    verify, verify_choices = await _verify(loaded, cwd, why("evidence", "verify"), earlier)
    plan = project.root / PLAN_FILE
    chosen = {
        # A worktree would get a copy of a relative path's file, and only this one is restored.
        "plan": (plan if loaded.agents[0].worktree else Path(os.path.relpath(plan, cwd))).as_posix(),
        "agent": {"adapter": adapter},
        "evidence": {"verify": verify},
    }
    raw = merged({"judge": {"kind": "chain"}, "guard": {"max_rounds": ROUNDS}}, merged(loaded.raw, chosen))
    final, plan_text = from_raw(raw, loaded.origin), _plan(goal, verify)
    goes_on = earlier is not None and earlier.plan_text == plan_text
    choices = [
        Pick("folder", str(cwd), f"{path.name} is there" if path and path.parent == cwd else "the project's folder"),
        agent_choice,
        *verify_choices,
        Pick("plan", PLAN_FILE, "written from your sentence"),
        _guards(final, why("guard", "max_rounds")),
        *_rights(project, final, cwd),
    ]
    if not path and (module := module_in(project)):
        choices.append(Pick("config", "none", f"{module} is code, so it was not run. To use it: --config {module}"))
    if given.get("agents"):
        choices.append(Pick("agents", "only one", "a sentence is for one agent, so [[agents]] is left out"))
    if earlier and goes_on:
        spent = counted(earlier.rounds, "round")
        choices.append(Pick("run", f"goes on after {spent}", "this goal is unfinished; --fresh begins it anew"))
    secrets = Secrets(project.root, final)
    masked_choices = [Pick(*map(secrets, choice)) for choice in choices]
    request = Request(
        fresh=not goes_on,
        config=str(project.root / SETTINGS_FILE),
        overrides=_for_this_start(raw),
        generated={PLAN_FILE: plan_text, SETTINGS_FILE: _saved(raw)},
    )
    return Prepared(request, masked_choices, plan_text, final)


def save_goal(project: Project, prepared: Prepared) -> list[str]:
    """Writes the plan and the settings for a later `cw run --config`, and returns the warnings. Raises `Problem`."""
    require_owner(project, "Setting a goal")
    if engine_lock(project).is_held() and (earlier := _unfinished(project)) and earlier.is_latest:
        raise AlreadyRunning(f"A run is working from {PLAN_FILE}. Let it finish, or end it with `cw stop`.")
    warnings = write_generated(project, prepared.request.generated)
    project.create_state_dir()
    if prepared.request.fresh:
        _saved_note(project).touch()
    else:
        _saved_note(project).unlink(missing_ok=True)
    return warnings


def with_saved_goal(project: Project, request: Request) -> Request:
    """Where `cw run` would take up a goal that was only saved, it begins a new run from the files as they are now."""
    plan, settings = project.root / PLAN_FILE, project.root / SETTINGS_FILE
    if request.config not in (None, str(settings)) or not (os.path.isfile(plan) and os.path.isfile(settings)):
        return request
    earlier, note = _unfinished(project), _saved_note(project)
    if request.config is None and (project.settings_file() or not (earlier and earlier.is_latest)):
        return request
    if earlier and not request.fresh and not (note.exists() and note.stat().st_mtime > earlier.started_at):
        return request
    read_settings(settings)  # for its message, if the owner's edit broke the file
    generated = {
        PLAN_FILE: read_plan(plan)[0],
        SETTINGS_FILE: read_text(settings, "settings file", SETTINGS_LIMIT_MB),
    }
    return replace(request, fresh=True, config=str(settings), generated=generated)


def _saved_note(project: Project) -> Path:
    """Outside the workspace, so that an agent's edit of the plan cannot pass for a new goal."""
    return project.state_dir / "goal-saved"


def _unfinished(project: Project) -> _Unfinished | None:
    if (store := Store.existing(project)) is None:
        return None
    with store:
        source = str(project.root / SETTINGS_FILE)
        if not (run := next((run for run in runs.unfinished_runs(store) if run["source"] == source), None)):
            return None
        is_latest = run == runs.latest_run(store)
        plan_text = runs.run_document(store, run["id"], "generated").get(PLAN_FILE, "")
        verify = runs.run_document(store, run["id"], "settings").get("evidence", {}).get("verify", [])
    return _Unfinished(plan_text, verify, run["rounds"], run["started_at"], is_latest)


def _as_paragraph(goal: str) -> str:
    """The sentence as a plan must hold it, so that none of it is read as a heading, a task or a comment."""
    if len(goal) > GOAL_LIMIT:
        raise UsageProblem(f"The goal is over {GOAL_LIMIT:,} characters. Write it as a plan; `cw init` makes one.")
    if not (text := literally(" ".join(plain(goal.replace("\r", "\n")).split()))):
        raise UsageProblem('The goal is empty. Say what should be done: cw "fix the failing tests".')
    return text if parse_plan(f"## Goal\n{text}\n\nnext").goals == (text, "next") else f"“{text}”"


def _plan(goal: str, verify: Sequence[str]) -> str:
    commands = (" ".join(command.split()) for command in verify)
    criteria = "".join(f"- {f'`` {each} ``' if '`' in each else f'`{each}`'} exits 0.\n" for each in commands)
    return _PLAN.format(title=shortened(goal, 80), goal=goal, criteria=criteria)


async def _agent(project: Project, loaded: Loaded, cwd: Path, reason: str | None) -> tuple[str, Pick]:
    agent = loaded.agents[0]
    adapter = agent.adapter
    if adapter == "auto":
        try:
            adapter, reason = await choose_adapter(project, cwd, agent.session)
        except Unavailable as fault:
            if not loaded.settings.runtime.dry_run:
                raise Problem(f'{fault} For one sentence, --cmd "my-agent {{text}}" does the same.') from None
            reason = "no agent is installed yet"
    command = agent.options.get("command")
    value = (
        f"{adapter}: {shortened(command if isinstance(command, str) else ' '.join(command), 60)}"
        if command
        else adapter
    )
    return adapter, Pick("agent", value, f"{reason}{'' if agent.join else '; an open conversation is not joined'}")


async def _verify(
    loaded: Loaded, cwd: Path, reason: str | None, earlier: _Unfinished | None
) -> tuple[list[str], list[Pick]]:
    commands = loaded.agents[0].evidence.verify
    # What the agent has done to the project's files since must not change its check.
    if earlier and earlier.verify and reason != _BY_OWNER:
        commands, reason = earlier.verify, "the unfinished run has it"
    if commands:
        return commands, [Pick("verify", command, reason or _BY_OWNER) for command in commands]
    sniffed = await choose_commands(cwd)
    choices = [Pick("verify", found.command, found.reason) for found in sniffed.found]
    choices += [Pick("verify", f"left out: {each.command}", each.reason) for each in sniffed.left_out]
    choices += [Pick("verify", "passed over", note.rstrip(".")) for note in sniffed.unread]
    if not sniffed.found:
        choices.append(Pick("verify", "none", "no test command was found, so done takes your word; see --verify"))
    return [found.command for found in sniffed.found], choices


def _guards(loaded: Loaded, reason: str | None) -> Pick:
    guard = loaded.settings.guard
    limits = [
        counted(guard.max_rounds, "round"),
        span(guard.max_wall_clock) if guard.max_wall_clock else "no time limit",
        *([] if guard.max_cost_usd is None else [money(guard.max_cost_usd)]),
        f"stall after {guard.max_stall_rounds}",
        f"{loaded.settings.judge.kind} judge",
    ]
    return Pick("guards", ", ".join(limits), f"rounds: {reason}" if reason else "the defaults")


def _rights(project: Project, loaded: Loaded, cwd: Path) -> list[Pick]:
    agent = loaded.agents[0]
    if agent.adapter == "auto":  # a dry run with no agent installed
        return []
    try:
        return [Pick("rights", planned_rights(project, agent, cwd), "given by cw")]
    except Unavailable as fault:
        raise Problem(str(fault)) from None


def _for_this_start(raw: Raw) -> Raw:
    level = raw.get("runtime", {}).get("log_level")
    return {"runtime": {"log_level": level}} if level else {}


def _saved(raw: Raw) -> str:
    """Less what holds for this start only: a saved dry run could never be run."""
    runtime = {key: value for key, value in raw.get("runtime", {}).items() if key not in ("dry_run", "log_level")}
    kept = {key: value for key, value in (raw | {"runtime": runtime}).items() if value not in ({}, [])}
    return json.dumps(kept, indent=2, ensure_ascii=False) + "\n"
