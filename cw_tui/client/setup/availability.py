"""Which agents can be driven here. Each probe runs the real program, and none calls a model."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from pydantic import ValidationError

from adapters.agents import registry
from adapters.agents.contract import Availability, Unavailable
from adapters.agents.programs import PROBE_TIMEOUT
from adapters.agents.support.standalone import standalone_context
from adapters.tables import explain
from adapters.text import one_line
from cw_tui.config.settings import AgentSettings
from cw_tui.store.project import Project

# Longer than a program's own timeout, whose message says more.
TIMEOUT_SECONDS = PROBE_TIMEOUT + 5


async def probe_adapters(project: Project, agents: Sequence[AgentSettings] = ()) -> dict[str, Availability]:
    """Every adapter, side by side. One that `agents` names is probed with the first such agent's options."""
    names = registry.names()
    probes = [probe_agent(project, probe_settings(name, agents)) for name in names]
    return dict(zip(names, await asyncio.gather(*probes), strict=True))


def probe_settings(adapter: str, agents: Sequence[AgentSettings]) -> AgentSettings:
    for agent in agents:
        if agent.adapter == adapter:
            return agent
    return AgentSettings(adapter=adapter)


async def probe_agent(project: Project, agent: AgentSettings) -> Availability:
    """Never raises, whatever a plugin does. `agent.adapter` is not `auto`."""
    try:
        return await _probe(project, agent)
    except Unavailable as error:
        detail = str(error)
    except ValidationError as error:
        cause = explain(error, "agent", "options").rstrip(".")
        detail = f"{cause}. Set it in cw.toml."
    except TimeoutError:
        detail = f"No answer within {TIMEOUT_SECONDS:.0f} s. Try its program by hand."
    except (Exception, SystemExit) as error:
        detail = f'The adapter "{agent.adapter}" failed ({one_line(repr(error))}). Update or uninstall it.'
    return Availability(False, detail=detail)


async def _probe(project: Project, agent: AgentSettings) -> Availability:
    # In a thread, so that other probes already run, and a panel still draws, while a slow package loads.
    adapter = await asyncio.to_thread(registry.load, agent.adapter)
    adapter.Options.model_validate(agent.options)
    context = standalone_context(
        project.root / agent.cwd,
        project.agent_dir(agent.name),
        name=agent.name,
        project=project.root,
        options=agent.options,
        channel=agent.channel,
    )
    async with asyncio.timeout(TIMEOUT_SECONDS):
        availability = await adapter(context).probe()
    if not isinstance(availability, Availability):
        raise TypeError(f"probe() returned {type(availability).__name__}, not Availability")
    return availability
