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
PART_LENGTH = 10
PART_STEP = 3
MIN_RANDOM_IN_PART = 5
MIN_BASE64_LENGTH = 12
# Each spelling costs memory. A longer value is found by its parts as they are.
MAX_RESPELLED_LENGTH = 16 << 10
LOOK_BACK = 40

_CUT_MARK = re.compile(r"\.\.\.|…|\*\*\*")
_PASSWORD_FOLLOWS = re.compile(r"(?:pass|pwd|secret)\w*\\?[\"']?(?: is |\s?[=:]\s?| )\\?[\"'`]?\Z", re.IGNORECASE)


class Span(NamedTuple):
    start: int
    end: int
    name: str


class _NeedleKind(Enum):
    """In the order of precedence, where one text is of several kinds."""

    LABEL = auto()
    """The `[NAME]` that an earlier masking put in."""
    SECRET = auto()
    RANDOM_PART = auto()
    WORDY_PART = auto()
    """Of `my-shop-secret-1`, the part `my-shop` may be a folder. It counts only where it was cut."""
    WORD = auto()
    """It counts only after a word such as `password`."""


class _Needle(NamedTuple):
    kind: _NeedleKind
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
        found: dict[_NeedleKind, list[Span]] = {kind: [] for kind in _NeedleKind}
        for last, needle in self._needles.iter(text):
            end = last + 1
            found[needle.kind].append(Span(end - needle.length, end, needle.name))
        spans = found[_NeedleKind.SECRET] + found[_NeedleKind.RANDOM_PART]
        spans += [span for span in _merged(found[_NeedleKind.WORDY_PART]) if _was_cut(text, span)]
        spans += [span for span in found[_NeedleKind.WORD] if _is_given_as_password(text, span)]
        return _outside(found[_NeedleKind.LABEL], spans)

    def _index(self, secret: Secret) -> None:
        name = re.sub(r"[^\w.-]", "", secret.name)
        self._put(f"[{name}]", _NeedleKind.LABEL, name)
        # The environment keeps a byte that is not UTF-8, and a command's output has U+FFFD in its place.
        value = re.sub("[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", secret.value)
        if len(value) > MAX_RESPELLED_LENGTH:
            self._put_parts(value, name)
            return
        for spelling in {secret.value, value, *escaped_spellings(value)}:
            if secret.is_distinct:
                self._put(spelling, _NeedleKind.SECRET, name)
                self._put_parts(spelling, name)
            else:
                self._put(spelling, _NeedleKind.WORD, name)
        for spelling in base64_spellings(value):
            if len(spelling) >= MIN_BASE64_LENGTH:
                self._put(spelling, _NeedleKind.SECRET, name)

    def _put_parts(self, spelling: str, name: str) -> None:
        for part, kind in _parts(spelling):
            self._put(part, kind, name)

    def _put(self, text: str, kind: _NeedleKind, name: str) -> None:
        earlier = self._needles.get(text, None)
        if earlier is None or kind.value < earlier.kind.value:
            self._needles.add_word(text, _Needle(kind, len(text), name))


def _outside(labels: list[Span], spans: list[Span]) -> list[Span]:
    in_labels = {position for label in labels for position in range(label.start, label.end)}
    return [span for span in spans if span.start not in in_labels or span.end - 1 not in in_labels]


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Spans that overlap become one, with the name of the first and longest."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not result or span.start >= result[-1].end:
            result.append(span)
        elif span.end > result[-1].end:
            result[-1] = Span(result[-1].start, span.end, result[-1].name)
    return result


def with_names(text: str, spans: Iterable[Span]) -> str:
    """Replaces each span by its name in brackets."""
    pieces = []
    position = 0
    for span in _merged(spans):
        pieces += [text[position : span.start], f"[{span.name}]"]
        position = span.end
    return "".join([*pieces, text[position:]])


def _parts(spelling: str) -> Iterator[tuple[str, _NeedleKind]]:
    """Line by line, since a diff or a log puts something before each line of a private key."""
    for line in spelling.splitlines():
        last_start = len(line) - PART_LENGTH
        if last_start < 0:
            continue
        random_only = without_words(line)
        for start in (*range(0, last_start, PART_STEP), last_start):
            part = line[start : start + PART_LENGTH]
            random_count = PART_LENGTH - random_only.count(" ", start, start + PART_LENGTH)
            is_padding = len(set(part)) <= 3
            if not is_padding:
                yield part, _NeedleKind.RANDOM_PART if random_count >= MIN_RANDOM_IN_PART else _NeedleKind.WORDY_PART


def _was_cut(text: str, span: Span) -> bool:
    reach = PART_STEP + len("...") - 1
    before = text[max(0, span.start - reach) : span.start]
    after = text[span.end : span.end + reach]
    return bool(_CUT_MARK.search(before) or _CUT_MARK.search(after))


def _is_given_as_password(text: str, span: Span) -> bool:
    is_whole_word = not text[span.end : span.end + 1].isalnum()
    return is_whole_word and bool(_PASSWORD_FOLLOWS.search(text, max(0, span.start - LOOK_BACK), span.start))
