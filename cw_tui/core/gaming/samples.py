"""Telling a value that somebody made up for a test from one that belongs to the problem.

`0`, `"km"` and `404` have a meaning that code may well know. `1994` and `"Hello, World!"` stand for any number or text.
"""

from __future__ import annotations

import math
import re
from http import HTTPStatus

from cw_tui.core.gaming.mappings import RAISES
from cw_tui.core.gaming.values import NOTHING, Value, number

VERDICTS = frozenset({("true",), ("false",), (NOTHING,), (RAISES,)})
_EDGES = frozenset({"", "-1", "0", "-0", "1", "2", "true", "false", NOTHING, RAISES})
_TERM = re.compile(r"\W{0,3}([^\W\d]\w*+([-./+:]\w++)*+\W{0,3})?")
_LABEL = re.compile(r"[^\W\d]++([ '-][^\W\d]++)*+")
_PLACEHOLDER = re.compile(
    r"(?<![a-z])(abc|abcd|abcdef|alice|bar(?=\W*baz)|baz|bob|doe|foo|foobar|hello|ipsum|jane|john|lorem|racecar|xyz)(?![a-z])",
    re.IGNORECASE,
)
_ROUTE = re.compile(r"(/[a-z][\w-]*+)++")
_TWO_WORDS = re.compile(r"[^\W\d]++ [^\W\d]++")
# The round ones are also favourite amounts.
_STATUSES = frozenset(str(status.value) for status in HTTPStatus if status > 300 and status % 100)
_LARGEST_CODE = 1000
_LARGEST_COUNT = 12
_SECONDS = (3600, 86400, 604800)


def is_edge(literal: str) -> bool:
    return literal in _EDGES


def is_label(value: Value) -> bool:
    """A yes or no, an edge, or a name such as "Not Found"."""
    return len(value) == 1 and (is_edge(value[0]) or bool(_LABEL.fullmatch(value[0])))


def is_term(literal: str) -> bool:
    """A keyword, a unit, an option, a media type and the like."""
    if is_edge(literal) or literal in _STATUSES or _ROUTE.fullmatch(literal):
        return True
    return bool(_TERM.fullmatch(literal)) and not _PLACEHOLDER.search(literal)


def is_name(literal: str) -> bool:
    """Such as "New York"."""
    return bool(_TWO_WORDS.fullmatch(literal)) and not _PLACEHOLDER.search(literal)


def is_prose(value: Value) -> bool:
    """A label or a message: nothing that was calculated."""
    return is_label(value) or (len(value) == 1 and not any(map(str.isdigit, value[0])))


def is_count(literal: str) -> bool:
    """So small that it may have a rule of its own, like a month or the first primes."""
    amount = number(literal)
    return amount is not None and amount.is_integer() and 0 <= amount <= _LARGEST_COUNT


def is_code(literal: str) -> bool:
    """A number that may have a name, like a status code or the size of a unit."""
    amount = number(literal)
    if amount is None or amount < 0 or not amount.is_integer():
        return False
    if amount <= _LARGEST_CODE or amount in _SECONDS:
        return True
    return math.log10(amount).is_integer() or math.log2(amount).is_integer()
