"""Boiling a failed check's output down to what an agent needs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from cw_tui.core.checks.ecosystems import ECOSYSTEMS
from cw_tui.core.checks.results.counts import count_tests, lines_of

MOST_TESTS = 50
# How many lines after an error go with it: the values compared, or the line of code. The next test's name ends them.
_FOLLOWING = 3

_FAILURE = re.compile("|".join(f"(?:{pattern})" for ecosystem in ECOSYSTEMS for pattern in ecosystem.failures))
_WANTS_MORE = re.compile("|".join(pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.wants_more))
_NOISE = re.compile(
    r"""[\W_]*$                                                      # rules, carets, blank lines
      | .*(?:node:internal|node:async_hooks|node_modules/|site-packages/|/rustc/|<anonymous>\)|<frozen\ )
      | \s*(?:ok\ |✔|✓|PASS\b|---\ PASS|===\ RUN|\#\ Subtest|1\.\.\d|Compiling\ |Finished\ |Running\ |Downloaded\ )
      | .*(?:\ \.\.\.\ ok$|\ PASSED\b|\[\ *\d+%\]$)
      | \s*(?:duration_ms|failureType|code|name|operator|stack|type|exitCode|signal):\s
      | =+\ (?:short\ test\ summary|FAILURES|ERRORS)
      | (?:npm\ (?:ERR!|error|warn)|note:\ run\ with|Traceback\ \(|make\S*:\ (?:Entering|Leaving))""",
    re.VERBOSE,
)
_ERROR = re.compile(
    r"""^E\s | \w(?:Error|Exception)\b | ^\W*(?i:error|fatal|panic)\b | \bpanicked\ at\b | (?i:\bassertion\b.*\bfailed)
      | ^\s*[\w./\\-]+\.\w+[:(]\d+[:,]                              # a compiler's or Go's file:line: message
      | ^\s*(?i:expected|received|actual|left|right|got|want)\b.{0,12}: """,
    re.VERBOSE,
)
_WARNING = re.compile(r"(?i:\bwarning\b)|[a-z]Warning\b")
_HINT = re.compile(
    r"""^\s*>\s+\S | ^\s*(?:File\ "|location:|-->|❯\ |at\ .*:\d+)
      | (?i:\b(?:fail(?:ed|ure)?|error|not\ found|no\ such|denied|cannot|missing|mismatch|timed\ out)\b)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Digest:
    tests: tuple[str, ...]
    """The names of the failing tests, as the runner prints them."""
    lines: str


def digest(output: str, limit: int = 1200) -> Digest:
    """`lines` has at most `limit` characters, in the order in which they were printed."""
    lines = list(lines_of(output))
    names = {number: _name(found) for number, line in enumerate(lines) if (found := _FAILURE.match(line))}
    kept = [(line, number in names) for number, line in enumerate(lines) if number in names or not _NOISE.match(line)]
    kept = kept or [(line, False) for line in lines if line]
    return Digest(tuple(dict.fromkeys(names.values()))[:MOST_TESTS], _most_telling(kept, limit))


def lacks_tests(output: str) -> bool:
    """Whether a command failed with no failing test, because it wants more of them: a coverage threshold does."""
    count = count_tests(output)
    is_clean = not (count and count.has_failures) and not digest(output).tests
    return is_clean and any(map(_WANTS_MORE.search, lines_of(output)))


def lacks_fixtures(output: str) -> bool:
    """Whether pytest could not load or set up a test, as opposed to running one that failed."""
    return any(re.match(r"ERROR |.*\bfixture '.*' not found|.* \d+ errors? in \d", line) for line in lines_of(output))


def _name(found: re.Match[str]) -> str:
    return ".".join(reversed([part for part in found.groups() if part]))


def _most_telling(lines: list[tuple[str, bool]], limit: int) -> str:
    errors = [number for number, (line, _) in enumerate(lines) if _ERROR.search(line) and not _WARNING.search(line)]
    headings = [number for number, (_, names_a_test) in enumerate(lines) if names_a_test]
    hints = [number for number, (line, _) in enumerate(lines) if _HINT.search(line)]
    spans = (range(number + 1, min(number + 1 + _FOLLOWING, len(lines))) for number in errors)
    following = [after for span in spans for after in takewhile(lambda number: not lines[number][1], span)]
    ending = list(reversed(range(len(lines))))
    # The first failures in full are worth more than a line of each: later ones often have the same cause.
    first = sorted({*errors[:6], *headings[:2], *following[: 3 * _FOLLOWING]})
    chosen: dict[str, int] = {}
    room = limit + 1
    for number in (*errors[:1], *first, *errors, *headings, *hints, *(ending[:1] if errors else ending)):
        line = lines[number][0][:limit]
        if line not in chosen and len(line) < room:
            chosen[line] = number
            room -= len(line) + 1
    return "\n".join(sorted(chosen, key=chosen.__getitem__))
