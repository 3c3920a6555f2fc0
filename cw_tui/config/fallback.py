"""The agents in reserve, each with settings like those of the agent that it stands in for."""

from __future__ import annotations

import json
import zlib
from typing import NamedTuple

from cw_tui.config.settings import AgentEntry


class Fallback(NamedTuple):
    setting: str
    """Where it is written, for messages."""
    settings: AgentEntry


def program_of(settings: AgentEntry) -> str:
    """The same for agents with one adapter and the same options, which share a login. Fit to be a folder's name."""
    options = json.dumps(settings.options, sort_keys=True, default=str)
    return f"{settings.adapter}-{zlib.crc32(options.encode()):08x}"


def fallbacks_of(agent: AgentEntry) -> list[Fallback]:
    """Without one that repeats the agent or an earlier one, as a list that several agents inherit may."""
    fallbacks = []
    programs = [(agent.adapter, agent.options)]
    for number, table in enumerate(agent.fallback, 1):
        if (table.adapter, table.options) in programs:
            continue
        programs.append((table.adapter, table.options))
        own_conversation = {"session": "new", "join": False, "channel": "auto", "fallback": []}
        settings = agent.model_copy(update=dict(table) | own_conversation)
        fallbacks.append(Fallback(f"agent.fallback[{number}]", settings))
    return fallbacks
