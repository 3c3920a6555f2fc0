"""Finding the runners' summaries in a command's output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cw_tui.core.checks.ecosystems.entry import SummaryFormat
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS

# Patterns see no more of a line than this, which keeps their time linear in the output's length.
_MAX_LINE_LENGTH = 300
# What pnpm and turbo put before each line of a package's output.
_PACKAGE_PREFIX = re.compile(r"^[\w@./-]+[ :](?:test|check)[\w:-]*: ")
_CAPTURED_START = re.compile(r"-+ Captured \w+")
_CAPTURED_END = re.compile(r"=+ short test summary info")
_FAILURES = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|\bfail [1-9]|^FAILED")
# unittest and mocha print the second line of a summary only sometimes, so the first has to be recognised.
_FIRST_LINE_OF_SUMMARY = re.compile(r"Ran \d| +\d+ passing")


class RunnerSummary(NamedTuple):
    """All the summary lines of one kind of runner. They may be from several runs."""

    format: SummaryFormat
    lines: list[str]


def lines_of(output: str) -> Iterator[str]:
    for line in output.splitlines():
        yield _PACKAGE_PREFIX.sub("", line[:_MAX_LINE_LENGTH]).rstrip()


def runner_lines(output: str) -> list[str]:
    """The lines without what pytest captured from failing tests, which may quote another run's summary."""
    lines = list(lines_of(output))
    start = next((index for index, line in enumerate(lines) if _CAPTURED_START.match(line)), len(lines))
    ends = [index for index, line in enumerate(lines) if _CAPTURED_END.match(line)]
    return lines[:start] + lines[max([start, *ends]) :]


def find_summaries(lines: list[str]) -> list[RunnerSummary]:
    summaries = []
    for ecosystem in ECOSYSTEMS:
        for summary_format in ecosystem.summaries:
            matching = list(filter(re.compile(summary_format.lines).match, lines))
            if matching:
                summaries.append(RunnerSummary(summary_format, matching))
    return summaries


def reports_failures(summary_lines: list[str]) -> bool:
    return any(map(_FAILURES.search, summary_lines))


@lru_cache(maxsize=16)
def ends_in_failure(output: str) -> bool:
    """By the last summary alone: an earlier one may be from a runner that a test started, or from a first try."""
    lines = runner_lines(output)
    summaries = find_summaries(lines)
    if not summaries:
        return False
    last_index = {line: index for index, line in enumerate(lines)}
    latest = max(summaries, key=lambda summary: last_index[summary.lines[-1]])
    return reports_failures(_last_run(latest))


def _last_run(summary: RunnerSummary) -> list[str]:
    lines = summary.lines[-max(1, summary.format.lines_per_run) :]
    starts = [index for index, line in enumerate(lines) if _FIRST_LINE_OF_SUMMARY.match(line)]
    return lines[max(starts, default=0) :]
