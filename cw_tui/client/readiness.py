"""Whether one agent of a project could start: its adapter, plan, verify commands and judge."""

from __future__ import annotations

import asyncio
import re
import shutil
import sys
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from adapters.agents.contract import Availability, Unavailable
from adapters.errors import Problem, UsageProblem
from adapters.process.commands import run
from adapters.text import one_line
from cw_tui.client.availability import probe_agent
from cw_tui.client.findings import Finding, Level, of_availability
from cw_tui.config.keys import model_wanted
from cw_tui.config.loading import Loaded, check_options
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry, AgentSettings
from cw_tui.core.units import counted
from cw_tui.engine.round.judges.model import ModelJudge
from cw_tui.engine.verify.shell import find_bash
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.engine.workspace.workplace import home_folder
from cw_tui.store.project import Project

SHELL_SECONDS = 5
# Only the first word is sure to be looked up in this folder and on this PATH: what it does may change both.
_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]*\s+)*([\w./+-]+)(?:[\s;&|]|$)")

Assessment = tuple[Level, str]


async def agent_findings(
    project: Project, loaded: Loaded, agent: AgentEntry, adapters: Awaitable[Mapping[str, Availability]], mask: Secrets
) -> list[Finding]:
    section = f"Agent {agent.name}" if loaded.several else "Project"
    try:
        cwd = home_folder(project, agent)
    except Problem as problem:
        return [Finding(section, "cwd", Level.FAIL, str(problem))]
    mask.include(cwd)
    adapter, commands = await asyncio.gather(
        _adapter(project, loaded, agent, cwd, adapters),
        asyncio.gather(*(_command(command, cwd, mask) for command in agent.evidence.verify)),
    )
    rows = {
        "agent": [adapter],
        "plan": list(_plan(plan_path(cwd, agent.plan))),
        "verify": commands or [_no_command(agent)],
        "judge": [_judge(project, agent)],
        "reviewer": await _reviewer(project, agent),
    }
    findings = [Finding(section, name, *each) for name, row in rows.items() for each in row]
    if loaded.raw:
        return findings
    # Nothing is set up here yet, so there is nothing that could be broken.
    return [replace(each, level=Level.WARN) if each.level is Level.FAIL else each for each in findings]


async def _adapter(
    project: Project, loaded: Loaded, agent: AgentEntry, cwd: Path, adapters: Awaitable[Mapping[str, Availability]]
) -> Assessment:
    name, why = agent.adapter, ""
    try:
        if name == "auto":
            name, reason = await choose_adapter(project, cwd, agent.session)
            why = f" (chosen because {reason})"
        chosen = agent.model_copy(update={"adapter": name})
        check_options(chosen, loaded.origin)
    except (Unavailable, UsageProblem) as fault:
        return Level.FAIL, str(fault)
    listed = next((each for each in loaded.agents if each.adapter == name), None)
    as_listed = (listed.options, listed.channel, listed.cwd) if listed else ({}, "auto", ".")
    is_probed = (agent.options, agent.channel, agent.cwd) == as_listed
    found = (await adapters)[name] if is_probed else await probe_agent(project, chosen)
    finding = of_availability("", name, found, Level.FAIL)
    if found.usable and agent.channel not in ("auto", *found.channels):
        others = ", ".join(("auto", *found.channels))
        return (
            Level.WARN,
            f'{name} cannot use "{agent.channel}" now. Set it up, or set agent.channel to one of: {others}.',
        )
    return finding.level, f"{name}{why}: {finding.detail}"


async def _reviewer(project: Project, agent: AgentEntry) -> list[Assessment]:
    if (reviewer := agent.judge.reviewer_table) is None:
        return []
    settings = AgentSettings(adapter=reviewer.adapter, options=reviewer.options, cwd=agent.cwd)
    finding = of_availability("", reviewer.adapter, await probe_agent(project, settings), Level.FAIL)
    return [(finding.level, f"{reviewer.adapter}: {finding.detail}")]


def _plan(path: Path) -> Iterator[Assessment]:
    try:
        plan = read_plan(path)[1]
    except Problem as problem:
        yield Level.FAIL, str(problem)
        return
    if plan.tasks or plan.acceptance:
        ticks = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
        yield Level.OK, f"{path.name}: {ticks}, {counted(len(plan.acceptance), 'acceptance item')}"
    yield from ((Level.WARN, warning) for warning in plan.warnings)


async def _command(command: str, cwd: Path, mask: Secrets) -> Assessment:
    shown = f"`{one_line(mask(command), 80)}`"
    first = _FIRST_PROGRAM.match(command)
    if sys.platform == "win32":  # cmd.exe can be asked nothing without running the command
        is_found = not first or bool(shutil.which(first[1]) or shutil.which(cwd / first[1]))
        return (Level.OK, f"{shown} (not run)") if is_found else (Level.WARN, f"{shown}: no such program on PATH.")
    shell = find_bash() or "/bin/sh"
    syntax = await run([shell, "-n"], stdin=command, timeout=SHELL_SECONDS)
    if not syntax.ok:
        return Level.FAIL, f"{shown} is not valid for {shell} ({one_line(syntax.stderr)}). Correct evidence.verify."
    if first and "/" in first[1]:
        if not (cwd / first[1]).exists():
            return Level.WARN, f"{shown}: {first[1]} does not exist. Correct it, unless the agent is to write it."
        if not shutil.which(cwd / first[1]):
            return Level.FAIL, f"{shown}: {first[1]} is not executable. Run chmod +x on it, or name its interpreter."
    elif first and not (await run([shell, "-c", 'command -v -- "$0"', first[1]], timeout=SHELL_SECONDS)).ok:
        return Level.FAIL, f"{shown}: {first[1]} is not on PATH. Install it, or correct evidence.verify."
    return Level.OK, f"{shown} (not run; `cw judge` runs it)"


def _no_command(agent: AgentEntry) -> Assessment:
    whose = "the agent's" if agent.judge.rule.trust_agent_done else "your"
    return (
        Level.WARN,
        f'There is no verify command, so done rests on {whose} word. Set evidence.verify = ["make test"].',
    )


def _judge(project: Project, agent: AgentEntry) -> Assessment:
    judge = agent.judge
    model = model_wanted(judge)
    if model is None:
        if judge.review:
            return Level.FAIL, "judge.review needs a model. Add a [judge.llm] table, or turn the review off."
        return Level.OK, f"{'you' if judge.kind == 'human' else 'the rules'}; nothing is sent to a model service"
    try:
        has_key = ModelJudge(model, project.root, lambda cost, tokens: None).usable
    except Problem as problem:
        return Level.FAIL, str(problem)
    if has_key:
        return Level.OK, f"{judge.kind} with {model.model} (not called)"
    level, effect = (Level.FAIL, "the review cannot run") if judge.review else (Level.WARN, "only the rules judge")
    return level, f"{model.api_key_env} is not set, so {effect}. Export it, or put it in .cyber/.env."
