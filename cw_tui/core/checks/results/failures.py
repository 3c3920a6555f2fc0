"""Why a check failed, and the few lines of its output that an agent needs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.results.counts import count_tests
from cw_tui.core.checks.results.summaries import lines_of

_MAX_TESTS = 50
# So many lines after an error go with it: the values compared, or the line of code.
_CONTEXT_LINES = 3

_FAILURE_PATTERNS = [f"(?:{pattern})" for ecosystem in ECOSYSTEMS for pattern in ecosystem.failure_lines]
_FAILURE = re.compile("|".join(_FAILURE_PATTERNS))
_TOO_FEW_TESTS = re.compile("|".join(pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.too_few_tests))
_PYTEST_SETUP_ERROR = re.compile(r"ERROR |.*\bfixture '.*' not found|.* \d+ errors? in \d")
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
    """The most useful lines, in the order in which they were printed."""


class _OutputLine(NamedTuple):
    text: str
    failed_test: str | None
    """The failing test that the line names."""


def digest(output: str, limit: int = 1200) -> Digest:
    """`lines` has at most `limit` characters."""
    lines = [_OutputLine(text, _failed_test(text)) for text in lines_of(output)]
    tests = dict.fromkeys(line.failed_test for line in lines if line.failed_test is not None)
    return Digest(tuple(tests)[:_MAX_TESTS], _excerpt(_without_noise(lines), limit))


def lacks_tests(output: str) -> bool:
    """Whether a command failed with no failing test, because it wants more of them, as a coverage threshold does."""
    count = count_tests(output)
    if (count and count.has_failures) or digest(output).tests:
        return False
    return any(map(_TOO_FEW_TESTS.search, lines_of(output)))


def lacks_fixtures(output: str) -> bool:
    """Whether pytest could not load or set up a test, as opposed to running one that failed."""
    return any(map(_PYTEST_SETUP_ERROR.match, lines_of(output)))


def _failed_test(line: str) -> str | None:
    failure = _FAILURE.match(line)
    if not failure:
        return None
    innermost_first = [part for part in failure.groups() if part]
    return ".".join(reversed(innermost_first))


def _without_noise(lines: list[_OutputLine]) -> list[_OutputLine]:
    """If all of it is noise, only the blank lines go."""
    useful = [line for line in lines if line.failed_test is not None or not _NOISE.match(line.text)]
    return useful or [line for line in lines if line.text]


def _excerpt(lines: list[_OutputLine], limit: int) -> str:
    chosen: dict[str, int] = {}
    room = limit + 1  # the last line needs no line break
    for index in _by_importance(lines):
        text = lines[index].text[:limit]
        if text not in chosen and len(text) < room:
            chosen[text] = index
            room -= len(text) + 1
    return "\n".join(sorted(chosen, key=lambda text: chosen[text]))


def _by_importance(lines: list[_OutputLine]) -> list[int]:
    """The indexes of the lines worth showing, the most useful first. An index may occur several times."""
    errors = [index for index, line in enumerate(lines) if _is_error(line.text)]
    test_names = [index for index, line in enumerate(lines) if line.failed_test is not None]
    hints = [index for index, line in enumerate(lines) if _HINT.search(line.text)]
    context = [index for error in errors for index in _context_of(error, lines)]
    # The first failures in full are worth more than a line of each: later ones often have the same cause.
    first_failures = sorted({*errors[:6], *test_names[:2], *context[: 3 * _CONTEXT_LINES]})
    from_the_end = list(reversed(range(len(lines))))
    ending = from_the_end[:1] if errors else from_the_end
    return [*errors[:1], *first_failures, *errors, *test_names, *hints, *ending]


def _is_error(line: str) -> bool:
    return bool(_ERROR.search(line)) and not _WARNING.search(line)


def _context_of(error: int, lines: list[_OutputLine]) -> list[int]:
    """The lines after an error, up to the name of the next failing test."""
    context = []
    for index in range(error + 1, len(lines))[:_CONTEXT_LINES]:
        if lines[index].failed_test is not None:
            break
        context.append(index)
    return context
