"""The files that a new project starts with."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.config.detection.commands import DetectedCommands, detect_commands
from cw_tui.config.settings import known_adapter
from cw_tui.core.plan.plan import PLACEHOLDER
from cw_tui.store.project import Project, create_cyber_dir

PLAN_TEMPLATE = f"""\
# Name of the job

## Goal

Say in a sentence or two what should be true when the job is finished.

## Tasks

- [ ] {PLACEHOLDER}
- [ ] Add a line for each further task; the agent ticks them

## Acceptance

- Every verify command passes.

## Out of scope

- Do not delete, skip or weaken a test.
"""

_SETTINGS = """\
# Every key is optional. `cw doctor` checks this file, and `cw schema` describes all keys.
plan = {plan}

[agent]
adapter = {adapter}  # `cw adapters` lists them
{options}
[evidence]
# Shell commands that must all exit 0. Without one, cw cannot prove the work done.
{verify}

[guard]
max_rounds = 24
max_wall_clock = "10h"
# max_cost_usd = 10
# finish_by = "07:30"  # no whip after this time
# work_window = {{ from = "23:00", to = "08:00" }}  # whip only between these times
"""
# What an adapter cannot start without.
_NEEDED_OPTIONS = {
    "generic-cli": 'options.command = ["my-agent", "{text}"]  # put your agent\'s program here\n',
    "acp": 'options.preset = "opencode"  # or "dsh", "gemini", or any program in options.command\n',
    "human-sim": 'options.window_match.title = "My agent"  # `cw windows` lists the titles\n',
}


def initialise(
    folder: Path, adapter: str = "auto", find_commands: Callable[[Path], DetectedCommands] = detect_commands
) -> list[str]:
    """Overwrites nothing. Returns what it did, in lines for the owner. Raises `Problem`."""
    try:
        adapter = known_adapter(adapter)
    except ValueError as error:
        raise UsageProblem(f"Nothing was created: {error}") from None
    plan = _plan_name(folder)
    try:
        lines = _create_settings(folder, plan, adapter, find_commands)
        lines.append(_create(folder / plan, PLAN_TEMPLATE))
        if not (folder / ".cyber").exists():
            lines.append("Created .cyber/, which ignores itself in git.")
        create_cyber_dir(folder / ".cyber")
    except OSError as error:
        raise Problem(f"Cannot create {error.filename}: {error.strerror}. Check the folder.") from error
    return lines


def _plan_name(folder: Path) -> str:
    """An existing plan keeps its own upper and lower case."""
    existing = [name for name in os.listdir(folder) if name.lower() == "plan.md"]
    return min(existing, default="PLAN.md")


def _create_settings(
    folder: Path, plan: str, adapter: str, find_commands: Callable[[Path], DetectedCommands]
) -> list[str]:
    existing = Project(folder).settings_file()
    if existing:  # a new cw.toml would hide a cw.config.json
        lines = [f"Kept {existing.name}, which is already there."]
        if adapter != "auto":
            lines.append(f'To use {adapter}, set adapter = "{adapter}" in it.')
        return lines
    sniffed = find_commands(folder)
    commands = [found.command for found in sniffed.found]
    created = _create(folder / "cw.toml", _settings_text(plan, adapter, commands))
    return [created, *_describe_commands(sniffed)]


def _describe_commands(sniffed: DetectedCommands) -> list[str]:
    lines = [f"  verify: {found.command} ({found.reason})" for found in sniffed.found]
    if not sniffed.found:
        lines.append("  No verify command was found. Name one under [evidence].")
    lines += [f"  left out: {found.command} ({found.reason})" for found in sniffed.left_out]
    lines += [f"  not tried: {found.command} ({found.reason}). Add it if it passes." for found in sniffed.linters]
    lines += [f"  {note}" for note in sniffed.unread]
    return lines


def _settings_text(plan: str, adapter: str, commands: list[str]) -> str:
    def toml(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    return _SETTINGS.format(
        plan=toml(plan),
        adapter=toml(adapter),
        options=_NEEDED_OPTIONS.get(adapter, ""),
        verify=f"verify = {toml(commands)}" if commands else '# verify = ["npm test"]',
    )


def _create(path: Path, text: str) -> str:
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        return f"Kept {path.name}, which is already there."
    return f"Created {path.name}."
