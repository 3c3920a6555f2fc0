"""Finding the known tasks again in a file that the owner has edited."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import product

from cw_tui.core.backlog.formats.entry import Entry, id_key
from cw_tui.core.backlog.formats.likeness import (
    DIGEST_LENGTH,
    Wording,
    asks_for_more,
    differs_at_most_by_a_typo,
    has_same_description,
    has_same_place,
    is_plainly_same,
)
from cw_tui.core.backlog.listed import KnownTask, Stage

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
        olds = range(len(old_keys))
        news = range(len(keys))
        labelled = [new for new in news if self._labels[new]]
        as_many_as_before = [new for new in news if counts[keys[new]] == old_counts[keys[new]]]
        ticked = [new for new in news if self._entries[new].status == "done"]
        with_ids = list(zip(old_keys, self._old_ids, strict=True))
        with_labels = list(zip(keys, self._labels, strict=True))

        self._pair_by_key(olds, labelled, with_ids, with_labels)
        self._pair_by_key(olds, as_many_as_before, old_keys, keys)
        self._pair_by_key(list(filter(self._is_settled, olds)), ticked, old_keys, keys)
        for gap_olds, gap_news in self._gaps():
            self._pair_by_key(sorted(gap_olds, key=self._is_settled), gap_news, old_keys, keys)
        self._pair_by_key(sorted(olds, key=self._is_settled), news, old_keys, keys)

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
            if old is not None and (not self._has_begun(old) or self._has_like_title(old, new)):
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
            if not self._has_begun(old) and not has_its_own_id:
                self._pair(old, new)

    def _pair(self, old: int, new: int) -> bool:
        is_taken = old in self._paired_old or new in self._old_by_new
        if is_taken or self._asks_for_other_work(old, new):
            return False
        self._old_by_new[new] = old
        self._paired_old.add(old)
        return True

    def _asks_for_other_work(self, old: int, new: int) -> bool:
        """Of an open line that would be skipped, as "Add tests" under Tax after the one under Cart has landed."""
        is_edited = self._old_digests[old] != self.digests[new]
        if not (is_edited and self._is_settled(old) and self._entries[new].status == "open"):
            return False
        before = self._old_wordings[old]
        now = self._wordings[new]
        if self._has_every_old_title:
            before = before.without_file_title()
            now = now.without_file_title()
        if self._known[old].stage is Stage.CLOSED:  # by now the owner may have begun a new list
            has_same_title = differs_at_most_by_a_typo(before.title, now.title) or self._labels[new]
            return not (has_same_title and has_same_description(before, now) and has_same_place(before, now))
        is_only_rearranged = self._has_every_old_title and len(self._known) > 1
        return asks_for_more(before, now) or not (is_only_rearranged or has_same_place(before, now))

    def _is_settled(self, old: int) -> bool:
        return self._known[old].stage >= Stage.SETTLED

    def _has_begun(self, old: int) -> bool:
        return self._known[old].stage >= Stage.BEGUN

    def _shared_words(self, old: int, new: int) -> float:
        before = set(self._old_wordings[old].title.split())
        now = set(self._wordings[new].title.split())
        return len(before & now) / (len(before | now) or 1)

    def _has_like_title(self, old: int, new: int) -> bool:
        return is_plainly_same(self._old_wordings[old].title, self._wordings[new].title)


def _titles(wordings: Sequence[Wording]) -> list[str]:
    return [wording.title for wording in wordings]
