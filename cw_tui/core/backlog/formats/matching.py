"""Finding the known tasks again in a file that the owner has edited."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import product

from cw_tui.core.backlog.formats.entry import Entry, id_key
from cw_tui.core.backlog.formats.likeness import DIGEST_LENGTH, Wording, is_about_the_same, is_plainly_same
from cw_tui.core.backlog.listed import KnownTask

_MAX_PAIRS = 2500
"""Past this, the owner has replaced the list, and comparing each old task with each new one is slow."""


class Matcher:
    """Pairs entries with known tasks, the surest first. Both are held by their index."""

    def __init__(self, entries: Sequence[Entry], known: Sequence[KnownTask], file: str) -> None:
        self._entries = entries
        self._known = known
        self._wordings = [Wording.of(entry.title, entry.text, entry.place) for entry in entries]
        self.digests = [wording.digest(file) for wording in self._wordings]
        self._labels = [id_key(entry.label) for entry in entries]
        self._old_wordings = [Wording.of(task.title, task.text, task.place) for task in known]
        self._old_digests = [task.fingerprint[:DIGEST_LENGTH] for task in known]
        self._old_ids = [id_key(task.id) for task in known]
        self._has_every_old_title = set(_titles(self._old_wordings)).issubset(_titles(self._wordings))
        self._old_by_new: dict[int, int] = {}
        self._paired_old: set[int] = set()

    def matches(self) -> dict[int, KnownTask]:
        if self._known:
            self._pair_equal(self._old_digests, self.digests)
            self._pair_equal(_titles(self._old_wordings), _titles(self._wordings))
            self._pair_by_label()
            for olds, news in self._gaps():
                self._pair_reworded(olds, news)
        return {new: self._known[old] for new, old in self._old_by_new.items()}

    def _pair_equal(self, old_keys: Sequence[str], keys: Sequence[str]) -> None:
        """When one of two equals comes or goes, an id, a tick or a neighbour tells which."""
        old_counts = Counter(old_keys)
        counts = Counter(keys)
        finished = [old for old, task in enumerate(self._known) if task.is_finished]
        unfinished = [old for old, task in enumerate(self._known) if not task.is_finished]
        olds = range(len(old_keys))
        news = range(len(keys))
        labelled = [new for new in news if self._labels[new]]
        as_many_as_before = [new for new in news if counts[keys[new]] == old_counts[keys[new]]]
        ticked = [new for new in news if self._entries[new].status == "done"]
        with_ids = list(zip(old_keys, self._old_ids, strict=True))
        with_labels = list(zip(keys, self._labels, strict=True))

        self._pair_by_key(olds, labelled, with_ids, with_labels)
        self._pair_by_key(olds, as_many_as_before, old_keys, keys)
        self._pair_by_key(finished, ticked, old_keys, keys)
        for gap_olds, gap_news in self._gaps():
            unfinished_first = sorted(gap_olds, key=lambda old: self._known[old].is_finished)
            self._pair_by_key(unfinished_first, gap_news, old_keys, keys)
        self._pair_by_key([*unfinished, *finished], news, old_keys, keys)

    def _pair_by_key(
        self, olds: Sequence[int], news: Sequence[int], old_keys: Sequence[Hashable], keys: Sequence[Hashable]
    ) -> None:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for old in olds:
            if old not in self._paired_old:
                waiting[old_keys[old]].append(old)
        for new in news:
            candidates = waiting[keys[new]]
            if candidates and self._pair(candidates[0], new):
                candidates.popleft()

    def _pair_by_label(self) -> None:
        old_by_id = {old_id: old for old, old_id in enumerate(self._old_ids) if old_id}
        for new, label in enumerate(self._labels):
            old = old_by_id.get(label)
            if old is not None and (not self._known[old].has_begun or self._has_like_title(old, new)):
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
        for new in range(len(self._entries)):
            if new in self._old_by_new:
                neighbour = self._old_by_new[new]
            else:
                gaps[neighbour][1].append(new)
        return [(olds, news) for olds, news in gaps.values() if olds and news]

    def _pair_reworded(self, olds: list[int], news: list[int]) -> None:
        is_small = len(olds) * len(news) <= _MAX_PAIRS
        pairs = list(product(olds, news) if is_small else zip(olds, news, strict=False))
        for old, new in pairs:
            if self._has_like_title(old, new):
                self._pair(old, new)
        alike = [pair for pair in pairs if self._shared_words(*pair) > 0]
        alike.sort(key=lambda pair: self._shared_words(*pair), reverse=True)
        in_place = list(zip(olds, news, strict=False))
        for old, new in in_place if len(olds) == len(news) else alike + in_place:
            has_its_own_id = self._labels[new] and not self._old_ids[old].startswith(f"{self._labels[new]}-")
            if not self._known[old].has_begun and not has_its_own_id:
                self._pair(old, new)

    def _pair(self, old: int, new: int) -> bool:
        is_taken = old in self._paired_old or new in self._old_by_new
        if is_taken or self._asks_for_other_work(old, new):
            return False
        self._old_by_new[new] = old
        self._paired_old.add(old)
        return True

    def _asks_for_other_work(self, old: int, new: int) -> bool:
        would_be_skipped = self._known[old].is_finished and self._entries[new].status == "open"
        is_edited = self._old_digests[old] != self.digests[new]
        if not (would_be_skipped and is_edited):
            return False
        before = self._old_wordings[old]
        now = self._wordings[new]
        if self._has_every_old_title:  # then a new title is that of the same list
            return not is_about_the_same(before.without_file_title(), now.without_file_title())
        return not is_about_the_same(before, now)

    def _shared_words(self, old: int, new: int) -> float:
        before = set(self._old_wordings[old].title.split())
        now = set(self._wordings[new].title.split())
        return len(before & now) / (len(before | now) or 1)

    def _has_like_title(self, old: int, new: int) -> bool:
        return is_plainly_same(self._old_wordings[old].title, self._wordings[new].title)


def _titles(wordings: Sequence[Wording]) -> list[str]:
    return [wording.title for wording in wordings]
