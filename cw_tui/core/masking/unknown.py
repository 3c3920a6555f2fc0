"""Finding secrets that cw was never told of, by their shape or by what stands before them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from cw_tui.core.masking.known import Span
from cw_tui.core.masking.values import url_passwords
from cw_tui.core.masking.words import WORD, random_characters

NAME = "masked"
MIN_RANDOM = 12
# Some rules are quadratic in a text's length. The overlap holds the longest private key.
CHUNK = 64 << 10
OVERLAP = 8 << 10

Scan = Callable[[str], Iterable[tuple[int, int]]]
"""The start and end of each key that a rule set finds in an ASCII text."""

_LONG_WORD = re.compile(r"[\w+/-]{20,}+", re.ASCII)
_END = r"(?![A-Za-z0-9])"
# Neither a name, a path, a hash nor a UUID has this.
_RANDOM = re.compile(rf"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{{8}})(?!{WORD}|[0-9a-f]++{_END})|[_-][0-9a-f]{{32}}")
_PUNCTUATION_AFTER_WORD = re.compile(r"(?<=[\w=-]{16})[,.:!?)\]}>*|&<](?!(?<=[.:|])\w)")
# Every agent holds a model service's key, and those formats change faster than the rules. The rules also treat the id
# of an AWS key as public.
_MISSED_BY_THE_RULES = re.compile(r"(?<![\w-])(?:sk-[\w-]{32,}+|A[KS]IA[A-Z0-9]{16}\b)", re.ASCII)
_AFTER_KEYWORD = re.compile(
    r"""(?: bearer[ ] | basic[ ] | --(?:token|password|api-key)[ ]
          | (?:api.?key|access.?key|secret.?key|token|secret|passw(?:or)?d) \\?["']? [ ]?[=:][ ]? \\?["']? )
        (\w[\w+/=.~-]{14,}[\w=])""",
    re.VERBOSE,
)


def unknown_secrets(text: str, scan: Scan) -> Iterator[Span]:
    for password, start in url_passwords(text):
        yield Span(start, start + len(password), NAME)
    ascii_text = text.encode("ascii", errors="replace").decode()  # of the same length
    for match in _AFTER_KEYWORD.finditer(ascii_text.lower()):
        start, end = match.span(1)
        if random_characters(ascii_text[start:end]) >= MIN_RANDOM:
            yield Span(start, end, NAME)
    for match in _MISSED_BY_THE_RULES.finditer(ascii_text):
        if random_characters(match[0]) >= MIN_RANDOM:
            yield Span(*match.span(), NAME)
    for offset in range(0, len(text), CHUNK):
        yield from _by_shape(ascii_text[offset : offset + CHUNK + OVERLAP], offset, scan)


def _by_shape(chunk: str, offset: int, scan: Scan) -> Iterator[Span]:
    """The rule set is costly to load, and most texts hold nothing that could be a key."""
    if not _RANDOM.search(" ".join(_LONG_WORD.findall(chunk))):
        return
    # The rules are written for source code, where a key ends at a quote or a space.
    for start, end in scan(_PUNCTUATION_AFTER_WORD.sub(" ", chunk)):
        if random_characters(chunk[start:end]) >= MIN_RANDOM:
            yield Span(offset + start, offset + end, NAME)
