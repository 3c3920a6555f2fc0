"""One row of `cw doctor` or `cw adapters`."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from adapters.agents import registry
from adapters.agents.contract import Availability, Unavailable
from adapters.errors import Problem

COMMAND_LIMIT = 80


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"
    OFF = "off"
    """Not installed or not set up, and not needed here."""
    NOTE = "note"


Assessment = tuple[Level, str]
"""A row's level and detail."""


@dataclass(frozen=True)
class Diagnostic:
    section: str
    name: str
    level: Level
    detail: str
    """For an error: what is wrong, and how to fix it."""


def assess_availability(availability: Availability, *, if_unusable: Level) -> Assessment:
    channels = f"via {', '.join(availability.channels)}" if availability.channels else ""
    facts = _join_present(" ", availability.version, channels)
    level = Level.OK if availability.usable else if_unusable
    return level, _join_present(". ", facts, availability.detail)


def explain(error: Exception) -> str:
    """A plugin may raise anything."""
    if isinstance(error, Problem | Unavailable | OSError):
        return str(error)
    return f"cw or the adapter failed ({error!r}). Update the adapter, or report this."


def adapter_diagnostics(adapters: Mapping[str, Availability]) -> list[Diagnostic]:
    """Nobody has every agent, so only one that is installed and does not work is a warning."""
    diagnostics = []
    for name, availability in adapters.items():
        if_unusable = Level.WARN if _is_installed(name) else Level.OFF
        level, detail = assess_availability(availability, if_unusable=if_unusable)
        diagnostics.append(Diagnostic("Adapters", name, level, detail))
    return diagnostics


def _is_installed(adapter: str) -> bool:
    is_plugin = adapter not in registry.BUILT_IN
    program = registry.AUTOMATIC.get(adapter)
    return is_plugin or bool(program and shutil.which(program))


def _join_present(separator: str, *parts: str | None) -> str:
    return separator.join(part for part in parts if part)
