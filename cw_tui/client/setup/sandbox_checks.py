"""The rows of `cw doctor` about the sandbox."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from adapters.errors import Problem
from cw_tui.client.setup.diagnostics import Assessment, Level
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.core.sandbox import confined_in_words
from cw_tui.engine.sandbox.settings import obstacle_to, require_sandbox


def assess_sandbox(sandbox: SandboxSettings, project: Path, *, is_backlog: bool) -> Iterator[Assessment]:
    try:
        require_sandbox(sandbox, project)
    except Problem as problem:
        yield Level.FAIL, str(problem)
        return
    obstacle = obstacle_to(sandbox)
    if obstacle:
        is_missed = is_backlog and sandbox.checks is None
        yield Level.WARN if is_missed else Level.OFF, f"nothing is confined: {obstacle.cause}. {obstacle.remedy}"
    elif sandbox.is_on:
        yield Level.OK, confined_in_words(sandbox.confined)
        yield from _about_abstract_sockets(sandbox)
    else:
        yield Level.OFF, "nothing is confined. It works here, and --sandbox turns it on."


def _about_abstract_sockets(sandbox: SandboxSettings) -> Iterator[Assessment]:
    from adapters.sandbox import landlock  # only for Linux

    if sandbox.network and landlock.landlock_version() < landlock.SHUTS_ABSTRACT_SOCKETS:
        yield (
            Level.NOTE,
            "This kernel leaves abstract sockets reachable, such as X11's. "
            "Linux 6.12 with Landlock shuts them, and so does `network = false`.",
        )
