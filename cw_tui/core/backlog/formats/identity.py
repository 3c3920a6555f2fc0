"""Giving each task its id, and keeping it while the owner edits the file."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product

from cw_tui.core.backlog.formats.entry import Entry
from cw_tui.core.backlog.listed import KnownTask
from cw_tui.core.units import one_spaced

_MAX_PAIRS = 2500
"""Past this, the owner has replaced the list, and comparing each old task with each new one is slow."""
_NOTE = re.compile(r"\.? ?[(（\[✅✓✔]| (?:[-–—]|--|//) |[.;] ")
_LONG_WORD = 7


def id_key(written: str) -> str:
    return written.casefold().removeprefix("#").removesuffix(".")


def words_of(entries: Sequence[Entry]) -> list[str]:
    titles = [_normalised(entry.title) for entry in entries]
    # A normalised title has no asterisk, so this suffix cannot be another task's title.
    return [title if count == 1 else f"{title} *{count}" for title, count in _with_occurrence(titles)]


def ids_of(entries: Sequence[Entry], words: Sequence[str], known: Sequence[KnownTask]) -> list[str]:
    ids = _Matcher(entries, words, known).ids()
    taken = {id_key(task.id) for task in known}
    labelled = [(index, entry.label) for index, entry in enumerate(entries) if entry.label]
    placed = [(index, str(index + 1)) for index, entry in enumerate(entries) if not entry.label]
    for index, wanted in labelled + placed:
        if index not in ids and id_key(wanted) not in taken:
            ids[index] = wanted
            taken.add(id_key(wanted))
    last_number: dict[str, int] = {}
    for index, entry in enumerate(entries):
        if index in ids:
            continue
        prefix = f"{entry.label}-" if entry.label else ""
        number = max(last_number.get(prefix, 0), 2 if entry.label else index + 1)
        while id_key(f"{prefix}{number}") in taken:
            number += 1
        last_number[prefix] = number
        ids[index] = f"{prefix}{number}"
        taken.add(id_key(ids[index]))
    return [ids[index] for index in range(len(entries))]


class _Matcher:
    """Pairs entries with known tasks, the surest first. Both are held by their index."""

    def __init__(self, entries: Sequence[Entry], words: Sequence[str], known: Sequence[KnownTask]) -> None:
        self._known = known
        self._words = words
        self._labels = [id_key(entry.label) for entry in entries]
        self._titles = [_normalised(entry.title) for entry in entries]
        self._old_ids = [id_key(task.id) for task in known]
        self._old_titles = [_normalised(task.title) for task in known]
        self._old_by_new: dict[int, int] = {}
        self._paired_old: set[int] = set()

    def ids(self) -> dict[int, str]:
        if self._known:
            self._pair_equal_titles()
            self._pair_by_label()
            for olds, news in self._gaps():
                self._pair_reworded(olds, news)
        return {new: self._known[old].id for new, old in self._old_by_new.items()}

    def _pair_equal_titles(self) -> None:
        """When one of two equal titles comes or goes, the other's words shift. Its id or its place then tells."""
        old_counts = Counter(self._old_titles)
        counts = Counter(self._titles)
        olds = range(len(self._known))
        news = range(len(self._titles))
        self._pair_by_key(olds, news, self._old_title_and_id, lambda new: (self._titles[new], self._labels[new]))
        settled = [new for new in news if counts[self._titles[new]] == old_counts[self._titles[new]]]
        self._pair_by_key(olds, settled, self._old_words, self._words.__getitem__)
        for gap_olds, gap_news in self._gaps():
            self._pair_by_key(gap_olds, gap_news, self._old_titles.__getitem__, self._titles.__getitem__)
        self._pair_by_key(olds, news, self._old_words, self._words.__getitem__)
        self._pair_by_key(olds, news, self._old_titles.__getitem__, self._titles.__getitem__)

    def _old_title_and_id(self, old: int) -> tuple[str, str]:
        return self._old_titles[old], self._old_ids[old]

    def _old_words(self, old: int) -> str:
        return self._known[old].words

    def _pair_by_key(
        self,
        olds: Sequence[int],
        news: Sequence[int],
        old_key: Callable[[int], Hashable],
        new_key: Callable[[int], Hashable],
    ) -> None:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for old in olds:
            if old not in self._paired_old:
                waiting[old_key(old)].append(old)
        for new in news:
            candidates = waiting[new_key(new)]
            if candidates and new not in self._old_by_new:
                self._pair(candidates.popleft(), new)

    def _pair_by_label(self) -> None:
        old_by_id = {old_id: old for old, old_id in enumerate(self._old_ids)}
        for new, label in enumerate(self._labels):
            old = old_by_id.get(label)
            if old is not None and (not self._known[old].has_begun or self._is_plainly_same(old, new)):
                self._pair(old, new)

    def _gaps(self) -> list[tuple[list[int], list[int]]]:
        """The known tasks and the entries that are left after each pair."""
        gaps: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        neighbour = -1
        for old in range(len(self._known)):
            if old in self._paired_old:
                neighbour = old
            else:
                gaps[neighbour][0].append(old)
        neighbour = -1
        for new in range(len(self._titles)):
            if new in self._old_by_new:
                neighbour = self._old_by_new[new]
            else:
                gaps[neighbour][1].append(new)
        return [(olds, news) for olds, news in gaps.values() if olds and news]

    def _pair_reworded(self, olds: list[int], news: list[int]) -> None:
        is_small = len(olds) * len(news) <= _MAX_PAIRS
        pairs = list(product(olds, news) if is_small else zip(olds, news, strict=False))
        for old, new in pairs:
            if self._is_plainly_same(old, new):
                self._pair(old, new)
        alike = [pair for pair in pairs if self._shared_words(*pair) > 0]
        alike.sort(key=lambda pair: self._shared_words(*pair), reverse=True)
        in_place = list(zip(olds, news, strict=False))
        for old, new in in_place if len(olds) == len(news) else alike + in_place:
            has_its_own_id = self._labels[new] and not self._old_ids[old].startswith(f"{self._labels[new]}-")
            if not self._known[old].has_begun and not has_its_own_id:
                self._pair(old, new)

    def _pair(self, old: int, new: int) -> None:
        if old not in self._paired_old and new not in self._old_by_new:
            self._old_by_new[new] = old
            self._paired_old.add(old)

    def _shared_words(self, old: int, new: int) -> float:
        before = set(self._old_titles[old].split())
        now = set(self._titles[new].split())
        return len(before & now) / (len(before | now) or 1)

    def _is_plainly_same(self, old: int, new: int) -> bool:
        before = self._old_titles[old]
        now = self._titles[new]
        has_note = now.startswith(before) and _NOTE.match(now, len(before))
        return bool(has_note) or _differs_by_a_typo(before, now)


def _differs_by_a_typo(before: str, now: str) -> bool:
    old_words = re.findall(r"[\w+#]+", before)
    new_words = re.findall(r"[\w+#]+", now)
    if len(old_words) != len(new_words):
        return False
    changed = [(old, new) for old, new in zip(old_words, new_words, strict=True) if old != new]
    return len(changed) == 1 and _is_typo(*changed[0])


def _is_typo(word: str, other: str) -> bool:
    """Not "cart" and "card", "sync" and "async", "http" and "https", nor "v1" and "v2"."""
    short, long = sorted((word, other), key=len)
    is_spelled = (word + other).isalpha() and (word + other).isascii()
    if not is_spelled or len(short) < 3 or short[0] != long[0] or long == f"{short}s":
        return False
    at = next((index for index in range(len(short)) if short[index] != long[index]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    is_wrong_letter = len(short) >= _LONG_WORD and short[at + 1 :] == long[at + 1 :]
    return is_swap or is_wrong_letter


def _normalised(title: str) -> str:
    folded = unicodedata.normalize("NFKC", title).casefold()
    return one_spaced(re.sub(r"[*`]", "", folded)).rstrip(".。 ")


def _with_occurrence(titles: Sequence[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for title in titles:
        seen[title] += 1
        yield title, seen[title]
