"""Reading from a runner's output how many tests it ran."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from cw_tui.core.checks.ecosystems import ECOSYSTEMS, Tally
from cw_tui.core.checks.results.per_test import Outcome

if TYPE_CHECKING:
    from cw_tui.core.judging.evidence import CheckResult

# Patterns see no more of a line than this, which keeps their time linear in the output's length.
LINE_LIMIT = 300
# Only the end of a longer output may have been kept.
LONG_OUTPUT = 128 << 10
# What pnpm and turbo put before each line of a package's output.
_PACKAGE_PREFIX = re.compile(r"^[\w@./-]+[ :](?:test|check)[\w:-]*: ")
# A failing test's own output may quote a summary; pytest prints that between these two headings.
_QUOTING, _QUOTING_ENDS = re.compile(r"-+ Captured \w+"), re.compile(r"=+ short test summary info")
_FAILURES = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|\bfail [1-9]|^FAILED")
# unittest and mocha print the second line of a summary only sometimes.
_BEGINS_SUMMARY = re.compile(r"Ran \d| +\d+ passing")
_SKIPS = r"\b(\d+) (?:skipped|ignored|xfailed|todo)\b|\b(?:skipped|todo|expected failures)[= ](\d+)|--- SKIP"
# Failures that a summary counts as tests, although a green run has no such tests.
_FAILED_BUT_NO_TEST = re.compile(
    r"""\s*(?:not\ ok\ \d+\ -|✖)\ (?:/|\S+\.[cm]?[jt]sx?\b)    # node's line for a file, also for its `after` hook
      | .*"(?:before|after)\ (?:all|each)"\ hook                # mocha
      | _+\ \S+\ [(\[].*[)\]]\ _+$ | .*\b\d+\ subtests\ passed  # pytest""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Count:
    ran: int
    """Passed or failed, but not skipped."""
    has_failures: bool
    """By the summary; Go prints none."""
    skipped: int
    is_whole: bool
    """False where the number is a sum, and some of its terms may have been cut off or are no tests."""


def lines_of(output: str) -> Iterator[str]:
    return (_PACKAGE_PREFIX.sub("", line[:LINE_LIMIT]).rstrip() for line in output.splitlines())


def count_of(check: CheckResult) -> Count | None:
    results = check.results
    if results is None:
        return count_tests(check.output)
    return Count(
        ran=len(results.ran),
        has_failures=bool(results.failures),
        skipped=len(results.having(Outcome.SKIPPED)),
        is_whole=True,
    )


def count_tests(output: str) -> Count | None:
    """None where no runner that cw knows has said."""
    lines = _unquoted(list(lines_of(output)))
    said = _summaries(lines)
    if not said:
        return None
    summary = [line for _, own in said for line in own]
    has_failures = any(map(_FAILURES.search, summary))
    is_inflated = has_failures and any(map(_FAILED_BUT_NO_TEST.match, lines))
    may_be_cut = len(output) >= LONG_OUTPUT and any(len(own) > tally.lines_a_run for tally, own in said)
    return Count(
        ran=sum(max(0, _total(tally.ran, own) - _total(tally.not_run, own)) for tally, own in said),
        has_failures=has_failures,
        skipped=_total(_SKIPS, summary),
        is_whole=not is_inflated and not may_be_cut,
    )


@lru_cache(maxsize=16)
def ends_in_failure(output: str) -> bool:
    """By the last summary alone: an earlier one may be of a runner that a test has started, or of a first try."""
    lines = _unquoted(list(lines_of(output)))
    summaries = _summaries(lines)
    if not summaries:
        return False
    places = {line: number for number, line in enumerate(lines)}
    tally, own = max(summaries, key=lambda summary: places[summary[1][-1]])
    last = own[-max(1, tally.lines_a_run) :]
    begins = max((number for number, line in enumerate(last) if _BEGINS_SUMMARY.match(line)), default=0)
    return any(map(_FAILURES.search, last[begins:]))


def has_fallen(before: int | None, now: Count | None) -> bool:
    """A runner that said a number and now says none was replaced, or ended early."""
    return before is not None and (now is None or (now.is_whole and now.ran < before))


def _summaries(lines: list[str]) -> list[tuple[Tally, list[str]]]:
    tallies = (tally for ecosystem in ECOSYSTEMS for tally in ecosystem.tallies)
    said = [(tally, list(filter(re.compile(tally.lines).match, lines))) for tally in tallies]
    return [(tally, own) for tally, own in said if own]


def _unquoted(lines: list[str]) -> list[str]:
    start = next((number for number, line in enumerate(lines) if _QUOTING.match(line)), len(lines))
    end = max((number for number, line in enumerate(lines) if _QUOTING_ENDS.match(line)), default=start)
    return lines[:start] + lines[max(start, end) :]


def _total(pattern: str, lines: list[str]) -> int:
    matches = (found for line in lines for found in re.finditer(pattern, line))
    return sum(int(found[found.lastindex]) if found.lastindex else 1 for found in matches)
