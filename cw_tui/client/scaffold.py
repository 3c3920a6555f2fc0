"""The files that a new project starts with."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.config.settings import known_adapter
from cw_tui.config.sniffing import Sniffed, sniff
from cw_tui.config.suites import Found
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
"""
# What an adapter cannot start without.
_NEEDED_OPTIONS = {
    "generic-cli": 'options.command = ["my-agent", "{text}"]  # put your agent\'s program here\n',
    "acp": 'options.preset = "opencode"  # or "dsh", "gemini", or any program in options.command\n',
    "human-sim": 'options.window_match.title = "My agent"  # `cw windows` lists the titles\n',
}


def initialise(folder: Path, adapter: str = "auto", choose: Callable[[Path], Sniffed] = sniff) -> list[str]:
    """Overwrites nothing. Returns what it did, in lines for the owner. Raises `Problem`."""
    try:
        adapter = known_adapter(adapter)
    except ValueError as error:
        raise UsageProblem(f"Nothing was created: {error}") from None
    plan = next((name for name in sorted(os.listdir(folder)) if name.lower() == "plan.md"), "PLAN.md")
    try:
        if existing := Project(folder).settings_file():  # a new cw.toml would hide a cw.config.json
            lines = [f"Kept {existing.name}, which is already there."]
            lines += [f'To use {adapter}, set adapter = "{adapter}" in it.'] * (adapter != "auto")
        else:
            sniffed = choose(folder)
            lines = [_create(folder / "cw.toml", _settings(plan, adapter, sniffed.found))]
            lines += [f"  verify: {found.command} ({found.reason})" for found in sniffed.found]
            lines += ["  No verify command was found. Name one under [evidence]."] * (not sniffed.found)
            lines += [f"  left out: {each.command} ({each.reason})" for each in sniffed.left_out]
            lines += [f"  not tried: {each.command} ({each.reason}). Add it if it passes." for each in sniffed.linters]
            lines += [f"  {note}" for note in sniffed.unread]
        lines.append(_create(folder / plan, PLAN_TEMPLATE))
        lines += ["Created .cyber/, which ignores itself in git."] * (not (folder / ".cyber").exists())
        create_cyber_dir(folder / ".cyber")
    except OSError as error:
        raise Problem(f"Cannot create {error.filename}: {error.strerror}. Check the folder.") from error
    return lines


def _settings(plan: str, adapter: str, found: list[Found]) -> str:
    def toml(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    verify = f"verify = {toml([each.command for each in found])}" if found else '# verify = ["npm test"]'
    return _SETTINGS.format(
        plan=toml(plan), adapter=toml(adapter), options=_NEEDED_OPTIONS.get(adapter, ""), verify=verify
    )


def _create(path: Path, text: str) -> str:
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        return f"Kept {path.name}, which is already there."
    return f"Created {path.name}."
