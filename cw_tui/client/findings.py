"""What `cw doctor` and `cw adapters` found, and how it is printed."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from adapters.agents import registry
from adapters.agents.contract import Availability
from adapters.text import one_line

DETAIL_LIMIT = 1000
NARROWEST_DETAIL = 30


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"
    OFF = "off"
    """Not installed or not set up, and not needed here."""
    NOTE = "note"


_MARKS = {Level.OK: "✔", Level.WARN: "▲", Level.FAIL: "✖", Level.OFF: "·", Level.NOTE: " "}


@dataclass(frozen=True)
class Finding:
    section: str
    name: str
    level: Level
    detail: str
    """For a fault: what is wrong, and the remedy."""


def of_availability(section: str, name: str, found: Availability, unusable: Level) -> Finding:
    channels = f"via {', '.join(found.channels)}" if found.channels else ""
    facts = " ".join(filter(None, (found.version, channels)))
    return Finding(
        section, name, Level.OK if found.usable else unusable, ". ".join(filter(None, (facts, found.detail)))
    )


def adapter_findings(adapters: Mapping[str, Availability]) -> list[Finding]:
    """Nobody has every agent, so only one that is installed and does not work is a warning."""

    def is_installed(name: str) -> bool:
        program = registry.AUTOMATIC.get(name)
        return name not in registry.BUILT_IN or bool(program and shutil.which(program))

    return [
        of_availability("Adapters", name, found, Level.WARN if is_installed(name) else Level.OFF)
        for name, found in adapters.items()
    ]


def findings_text(findings: Sequence[Finding]) -> str:
    """Wrapped for a terminal. In a pipe each finding is one line."""
    return "\n".join(_lines(findings, shutil.get_terminal_size().columns if sys.stdout.isatty() else None))


def _lines(findings: Sequence[Finding], width: int | None) -> Iterator[str]:
    column = max(len(finding.name) for finding in findings)
    for number, (section, members) in enumerate(groupby(findings, lambda finding: finding.section)):
        yield "\n" * bool(number) + one_line(section)
        for finding in members:
            head, detail = (
                f"  {_MARKS[finding.level]} {finding.name:<{column}}  ",
                one_line(finding.detail, DETAIL_LIMIT),
            )
            room = max(NARROWEST_DETAIL, width - len(head)) if width else DETAIL_LIMIT
            parts = textwrap.wrap(detail, room, break_long_words=False, break_on_hyphens=False)
            yield (head + f"\n{' ' * len(head)}".join(parts)).rstrip()
