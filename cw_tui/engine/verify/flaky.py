"""Giving a test that used to pass a second try."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

from cw_tui.core.judging.evidence import CheckResult

MOST_TRIES = 3


async def steadied(
    run: Callable[[], Awaitable[CheckResult]],
    used_to_pass: Collection[str],
    has_same_files: Callable[[], Awaitable[bool]] | None = None,
) -> CheckResult:
    """Runs a command again for as long as each of its failures may be flaky.

    A test that fails twice is not, and nor is one that fails and rewrites what it expects.
    """
    failed_before: set[str] = set()
    for tries_left in reversed(range(MOST_TRIES)):
        check = await run()
        failures = set(check.failed_tests)
        may_be_flaky = failures and failures.issubset(used_to_pass) and failures.isdisjoint(failed_before)
        if not (may_be_flaky and tries_left):
            break
        if has_same_files and not await has_same_files():
            break
        failed_before |= failures
    if check.results is None or not check.results.is_complete:
        return check
    return replace(check, flaky=tuple(sorted(failed_before - failures)))
