"""Running the verify commands."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from adapters.process.commands import run
from adapters.text import plain
from cw_tui.core.evidence import CheckResult

# Enough to find the failing tests in. Much less than this is stored.
OUTPUT_LIMIT = 256 << 10
CANNOT_RUN = 126


async def run_check(command: str, cwd: Path, timeout: float, env: Mapping[str, str]) -> CheckResult:
    try:
        # A server that one run leaves behind would answer the next with the old code.
        done = await run(
            command, cwd=cwd, timeout=timeout, env=env, merge_output=True, limit=OUTPUT_LIMIT, leave_nothing=True
        )
    except (OSError, ValueError) as error:
        return CheckResult(command, CANNOT_RUN, output=f"cw could not start this command: {error}")
    return CheckResult(command, done.exit_code, done.seconds, plain(done.stdout))
