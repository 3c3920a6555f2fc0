"""Boiling a failed check's output down to what an agent needs."""

from __future__ import annotations

import re
from dataclasses import dataclass

_FAILED = re.compile(r"^(?:FAILED|ERROR|FAIL:|--- FAIL:|not ok \d+ -) (\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Digest:
    tests: tuple[str, ...]
    """The names of the failing tests, as the runner prints them."""
    lines: str


def digest(output: str, limit: int = 1200) -> Digest:
    return Digest(tuple(dict.fromkeys(_FAILED.findall(output))), output.strip()[-limit:])
