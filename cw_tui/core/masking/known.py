"""Finding known secrets, and parts of them, in one pass over a text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import ahocorasick

from cw_tui.core.masking.spellings import base64_spellings, escaped_spellings
from cw_tui.core.masking.values import Secret
from cw_tui.core.masking.words import without_words

# A secret that was cut or wrapped is found by its parts: one of this length begins at every third character.
PART_LENGTH, PART_STEP = 10, 3
FEWEST_RANDOM_IN_PART = 5
SHORTEST_BASE64 = 12
# Each spelling costs memory. A longer value is found by its parts as they are.
LONGEST_RESPELLED = 16 << 10
LOOK_BACK = 40

_CUT_MARK = re.compile(r"\.\.\.|…|\*\*\*")
_PASSWORD_FOLLOWS = re.compile(r"(?:pass|pwd|secret)\w*\\?[\"']?(?: is |\s?[=:]\s?| )\\?[\"'`]?\Z", re.IGNORECASE)


class Span(NamedTuple):
    start: int
    end: int
    name: str


class _Kind(Enum):
    """In the order of precedence, where one text is of several kinds."""

    LABEL = auto()
    """What an earlier masking has left."""
    SECRET = auto()
    RANDOM_PART = auto()
    WORDY_PART = auto()
    """Of `my-shop-secret-1`, the part `my-shop` may be a folder. It counts only where it was cut."""
    WORD = auto()
    """It counts only after a word such as `password`."""


class _Needle(NamedTuple):
    kind: _Kind
    length: int
    name: str


class KnownSecrets:
    def __init__(self) -> None:
        self._secrets: set[Secret] = set()
        self._needles = ahocorasick.Automaton()

    def add(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            if secret not in self._secrets:
                self._secrets.add(secret)
                self._index(secret)

    def spans_in(self, text: str) -> list[Span]:
        if not self._secrets:
            return []
        if self._needles.kind != ahocorasick.AHOCORASICK:
            self._needles.make_automaton()
        found: dict[_Kind, list[Span]] = {kind: [] for kind in _Kind}
        for last, needle in self._needles.iter(text):
            found[needle.kind].append(Span(last + 1 - needle.length, last + 1, needle.name))
        spans = [
            *found[_Kind.SECRET],
            *found[_Kind.RANDOM_PART],
            *(span for span in merged(found[_Kind.WORDY_PART]) if _was_cut(text, span)),
            *(span for span in found[_Kind.WORD] if _is_given_as_password(text, span)),
        ]
        in_labels = {position for label in found[_Kind.LABEL] for position in range(label.start, label.end)}
        return [span for span in spans if not {span.start, span.end - 1} <= in_labels]

    def _index(self, secret: Secret) -> None:
        name = re.sub(r"[^\w.-]", "", secret.name)
        self._put(f"[{name}]", _Kind.LABEL, name)
        # The environment keeps a byte that is not UTF-8, and a command's output has U+FFFD in its place.
        value = re.sub("[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", secret.value)
        if len(value) > LONGEST_RESPELLED:
            for part, kind in _parts(value):
                self._put(part, kind, name)
            return
        for spelling in {secret.value, value, *escaped_spellings(value)}:
            self._put(spelling, _Kind.SECRET if secret.is_distinct else _Kind.WORD, name)
            for part, kind in _parts(spelling) if secret.is_distinct else ():
                self._put(part, kind, name)
        for spelling in base64_spellings(value):
            if len(spelling) >= SHORTEST_BASE64:
                self._put(spelling, _Kind.SECRET, name)

    def _put(self, text: str, kind: _Kind, name: str) -> None:
        earlier = self._needles.get(text, None)
        if earlier is None or kind.value < earlier.kind.value:
            self._needles.add_word(text, _Needle(kind, len(text), name))


def merged(spans: Iterable[Span]) -> list[Span]:
    """Spans that overlap become one, with the name of the first and longest."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if not result or span.start >= result[-1].end:
            result.append(span)
        elif span.end > result[-1].end:
            result[-1] = Span(result[-1].start, span.end, result[-1].name)
    return result


def with_names(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for span in merged(spans):
        pieces += [text[position : span.start], f"[{span.name}]"]
        position = span.end
    return "".join([*pieces, text[position:]])


def _parts(spelling: str) -> Iterator[tuple[str, _Kind]]:
    """Line by line, since a diff or a log puts something before each line of a private key."""
    for line in spelling.splitlines():
        last_start = len(line) - PART_LENGTH
        if last_start < 0:
            continue
        random_only = without_words(line)
        for start in (*range(0, last_start, PART_STEP), last_start):
            part = line[start : start + PART_LENGTH]
            random = PART_LENGTH - random_only.count(" ", start, start + PART_LENGTH)
            is_padding = len(set(part)) <= 3
            if not is_padding:
                yield part, _Kind.RANDOM_PART if random >= FEWEST_RANDOM_IN_PART else _Kind.WORDY_PART


def _was_cut(text: str, span: Span) -> bool:
    reach = PART_STEP + len("...") - 1
    before = text[max(0, span.start - reach) : span.start]
    after = text[span.end : span.end + reach]
    return bool(_CUT_MARK.search(before) or _CUT_MARK.search(after))


def _is_given_as_password(text: str, span: Span) -> bool:
    is_whole_word = not text[span.end : span.end + 1].isalnum()
    return is_whole_word and bool(_PASSWORD_FOLLOWS.search(text, max(0, span.start - LOOK_BACK), span.start))
