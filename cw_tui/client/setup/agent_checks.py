"""Whether one agent of a project could start: its adapter, plan, verify commands and judge."""

from __future__ import annotations

import asyncio
import re
import shutil
import sys
from collections.abc import Awaitable, Collection, Iterator, Mapping
from pathlib import Path

from adapters.agents.contract import Availability, Unavailable
from adapters.errors import Problem, UsageProblem
from adapters.process.commands import run
from adapters.text import one_line
from cw_tui.client.setup.availability import probe_agent, probe_settings
from cw_tui.client.setup.diagnostics import Diagnostic, Level, assess_availability
from cw_tui.config.loading import LoadedSettings, check_options
from cw_tui.config.model_key import model_wanted
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry, AgentSettings
from cw_tui.core.units import counted
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.round.judges.model import ModelJudge
from cw_tui.engine.verify.shell import find_bash
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.store.project import Project

SHELL_SECONDS = 5
COMMAND_LIMIT = 80
# Only the first program is sure to be looked up in this folder and on this PATH: what it does may change both.
_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]*\s+)*([\w./+-]+)(?:[\s;&|]|$)")

Assessment = tuple[Level, str]
Probes = Awaitable[Mapping[str, Availability]]
"""The result of `probe_adapters`, which runs meanwhile."""


async def agent_diagnostics(
    project: Project,
    loaded: LoadedSettings,
    agent: AgentEntry,
    probes: Probes,
    mask: Secrets,
    *,
    left_out: Collection[str],
) -> list[Diagnostic]:
    """`left_out` names the rows that a trial in a workspace gives instead."""
    section = f"Agent {agent.name}" if loaded.several else "Project"
    try:
        cwd = home_folder(project, agent)
    except Problem as problem:
        return [Diagnostic(section, "cwd", Level.FAIL, str(problem))]
    mask.include(cwd)
    adapter, verify = await asyncio.gather(_adapter(project, loaded, agent, cwd, probes), _verify(agent, cwd, mask))
    rows = {
        "agent": [adapter],
        "plan": list(_plan(plan_path(cwd, agent.plan))),
        "verify": verify,
        "judge": [_judge(project, agent)],
        "reviewer": await _reviewer(project, agent),
    }
    diagnostics = []
    for name, assessments in rows.items():
        for level, detail in assessments:
            if level is Level.FAIL and not loaded.raw:  # nothing is set up here yet, so nothing is broken
                level = Level.WARN
            diagnostics.append(Diagnostic(section, name, level, detail))
    return [diagnostic for diagnostic in diagnostics if diagnostic.name not in left_out]


async def _adapter(
    project: Project, loaded: LoadedSettings, agent: AgentEntry, cwd: Path, probes: Probes
) -> Assessment:
    name = agent.adapter
    label = name
    try:
        if name == "auto":
            name, reason = await choose_adapter(project, cwd, agent.session)
            label = f"{name} (chosen because {reason})"
        chosen = agent.model_copy(update={"adapter": name})
        check_options(chosen, loaded.origin)
    except (Unavailable, UsageProblem) as error:
        return Level.FAIL, str(error)
    availability = await _availability(project, loaded, chosen, probes)
    channels = ("auto", *availability.channels)
    if availability.usable and agent.channel not in channels:
        advice = f"Set it up, or set agent.channel to one of: {', '.join(channels)}."
        return Level.WARN, f'{name} cannot use "{agent.channel}" now. {advice}'
    level, detail = assess_availability(availability, if_unusable=Level.FAIL)
    return level, f"{label}: {detail}"


async def _availability(project: Project, loaded: LoadedSettings, agent: AgentEntry, probes: Probes) -> Availability:
    """Probes again only if the adapter was probed with other settings."""
    probed = probe_settings(agent.adapter, loaded.agents)
    if (agent.options, agent.channel, agent.cwd) == (probed.options, probed.channel, probed.cwd):
        return (await probes)[agent.adapter]
    return await probe_agent(project, agent)


async def _reviewer(project: Project, agent: AgentEntry) -> list[Assessment]:
    reviewer = agent.judge.reviewer_table
    if reviewer is None:
        return []
    settings = AgentSettings(adapter=reviewer.adapter, options=reviewer.options, cwd=agent.cwd)
    level, detail = assess_availability(await probe_agent(project, settings), if_unusable=Level.FAIL)
    return [(level, f"{reviewer.adapter}: {detail}")]


def _plan(path: Path) -> Iterator[Assessment]:
    try:
        plan = read_plan(path)[1]
    except Problem as problem:
        yield Level.FAIL, str(problem)
        return
    if plan.tasks or plan.acceptance:
        ticks = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
        yield Level.OK, f"{path.name}: {ticks}, {counted(len(plan.acceptance), 'acceptance item')}"
    for warning in plan.warnings:
        yield Level.WARN, warning


async def _verify(agent: AgentEntry, cwd: Path, mask: Secrets) -> list[Assessment]:
    if agent.evidence.verify:
        return await asyncio.gather(*(_command(command, cwd, mask) for command in agent.evidence.verify))
    whose = "the agent's" if agent.judge.rule.trust_agent_done else "your"
    detail = f'There is no verify command, so done rests on {whose} word. Set evidence.verify = ["make test"].'
    return [(Level.WARN, detail)]


async def _command(command: str, cwd: Path, mask: Secrets) -> Assessment:
    shown = f"`{one_line(mask(command), COMMAND_LIMIT)}`"
    match = _FIRST_PROGRAM.match(command)
    program = match[1] if match else None
    if sys.platform == "win32":
        return _windows_command(shown, program, cwd)
    shell = find_bash() or "/bin/sh"
    syntax = await run([shell, "-n"], stdin=command, timeout=SHELL_SECONDS)
    if not syntax.ok:
        return Level.FAIL, f"{shown} is not valid for {shell} ({one_line(syntax.stderr)}). Correct evidence.verify."
    trouble = await _program_trouble(program, shell, cwd) if program else None
    if trouble:
        level, detail = trouble
        return level, f"{shown}: {detail}"
    return Level.OK, f"{shown} (not run; `cw judge` runs it)"


def _windows_command(shown: str, program: str | None, cwd: Path) -> Assessment:
    """cmd.exe can be asked nothing without running the command."""
    is_missing = program and not shutil.which(program) and not shutil.which(cwd / program)
    if is_missing:
        return Level.WARN, f"{shown}: no such program on PATH."
    return Level.OK, f"{shown} (not run)"


async def _program_trouble(program: str, shell: str, cwd: Path) -> Assessment | None:
    if "/" not in program:
        lookup = await run([shell, "-c", 'command -v -- "$0"', program], timeout=SHELL_SECONDS)
        if not lookup.ok:
            return Level.FAIL, f"{program} is not on PATH. Install it, or correct evidence.verify."
    elif not (cwd / program).exists():
        return Level.WARN, f"{program} does not exist. Correct it, unless the agent is to write it."
    elif not shutil.which(cwd / program):
        return Level.FAIL, f"{program} is not executable. Run chmod +x on it, or name its interpreter."
    return None


def _judge(project: Project, agent: AgentEntry) -> Assessment:
    judge = agent.judge
    model = model_wanted(judge)
    if model is None:
        if judge.review:
            return Level.FAIL, "judge.review needs a model. Add a [judge.llm] table, or turn the review off."
        who = "you" if judge.kind == "human" else "the rules"
        return Level.OK, f"{who}; nothing is sent to a model service"
    try:
        has_key = ModelJudge(model, project.root, lambda cost, tokens: None).usable
    except Problem as problem:
        return Level.FAIL, str(problem)
    if has_key:
        return Level.OK, f"{judge.kind} with {model.model} (not called)"
    advice = "Export it, or put it in .cyber/.env."
    if judge.review:
        return Level.FAIL, f"{model.api_key_env} is not set, so the review cannot run. {advice}"
    return Level.WARN, f"{model.api_key_env} is not set, so only the rules judge. {advice}"
