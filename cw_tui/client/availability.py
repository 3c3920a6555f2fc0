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

# Later than a program's own limit, whose message says more.
PATIENCE_SECONDS = PROBE_TIMEOUT + 5


async def probe_adapters(project: Project, agents: Sequence[AgentSettings] = ()) -> dict[str, Availability]:
    """Every adapter, side by side. One that `agents` names is probed with the first such agent's options."""
    names = registry.names()
    chosen = [next((a for a in agents if a.adapter == name), None) or AgentSettings(adapter=name) for name in names]
    return dict(zip(names, await asyncio.gather(*(probe_agent(project, agent) for agent in chosen)), strict=True))


async def probe_agent(project: Project, agent: AgentSettings) -> Availability:
    """Never raises, whatever a plugin does. `agent.adapter` is not `auto`."""
    try:
        # In a thread, so that programs already run, and a panel still draws, while a slow package loads.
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
        async with asyncio.timeout(PATIENCE_SECONDS):
            found = await adapter(context).probe()
        if not isinstance(found, Availability):
            raise TypeError(f"probe() returned {type(found).__name__}, not Availability")
    except Unavailable as fault:
        return Availability(False, detail=str(fault))
    except ValidationError as error:
        return Availability(False, detail=f"{explain(error, 'agent', 'options').rstrip('.')}. Set it in cw.toml.")
    except TimeoutError:
        return Availability(False, detail=f"No answer within {PATIENCE_SECONDS:.0f} s. Try its program by hand.")
    except (Exception, SystemExit) as error:
        cause = one_line(repr(error))
        return Availability(False, detail=f'The adapter "{agent.adapter}" failed ({cause}). Update or uninstall it.')
    return found
