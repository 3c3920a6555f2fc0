"""What each task waits for, and whether all of them can ever start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, filterfalse

from cw_tui.core.backlog.formats.entry import Entry, Reference, id_key
from cw_tui.core.backlog.listed import BadTaskFile
from cw_tui.core.units import listed, shortened


class Waits:
    def __init__(self, entries: Sequence[Entry], ids: Sequence[str]) -> None:
        self._entries = entries
        self._ids = ids
        self._by_id = {id_key(task_id): index for index, task_id in enumerate(ids)}
        self._by_label: defaultdict[str, list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            self._by_label[id_key(entry.label)].append(index)
        self.warnings: list[str] = []
        self._named = [self._named_by(index) for index in range(len(entries))]

    def after(self) -> Iterator[tuple[str, ...]]:
        """For each entry. The tasks of a phase share one tuple."""
        ids = tuple(self._ids)
        last_sources = None
        after: tuple[str, ...] = ()
        for entry, named in zip(self._entries, self._named, strict=True):
            sources = (*entry.follows, named)
            if sources != last_sources:
                after = tuple(map(ids.__getitem__, sorted(set().union(*sources))))
            last_sources = sources
            yield after

    def refuse_cycle(self) -> None:
        cycle = self._cycle([])
        if not cycle:
            return
        chain_of_ids = " waits for ".join(self._ids[index] for index in [*cycle[:20], cycle[0]])
        tasks = [f'{self._ids[index]} "{shortened(self._entries[index].title, 40)}"' for index in cycle]
        cause = f" ({chain_of_ids})" if len(cycle) <= 20 else ""
        raise BadTaskFile(
            f"has a cycle{cause}, so these tasks can never start: {listed(tasks, 20, ', ')}. "
            "Remove one of those dependencies, or reorder the tasks."
        )

    def joinable(self, groups: list[list[int]]) -> list[list[int]]:
        """Without the groups that would wait for a task which waits for them."""
        while groups:
            cycle = set(self._cycle(groups))
            if not cycle:
                break
            group = next(group for group in groups if group[0] in cycle)
            groups = [other for other in groups if other is not group]
            self.warnings.append(
                f"Task {self._ids[group[0]]} asks for failing tests, but cannot be joined with the tasks after it: "
                "another task must run between them."
            )
        return groups

    def _named_by(self, index: int) -> tuple[int, ...]:
        named = []
        for reference in self._entries[index].references:
            named += self._resolve(reference, index)
        parents = self._entries[index].parents
        return tuple(other for other in named if other not in parents and index not in self._entries[other].parents)

    def _resolve(self, reference: Reference, index: int) -> list[int]:
        first = self._tasks_called(reference.first, index)
        if not reference.last:
            return first
        last = self._tasks_called(reference.last, index)
        if not first or not last or first[-1] > last[-1]:
            return first + last
        return [other for other in range(first[-1], last[-1] + 1) if other != index]

    def _tasks_called(self, written: str, index: int) -> list[int]:
        """The id in the file comes first, since the owner may have renumbered. A repeated one means those above."""
        key = id_key(written)
        labelled = self._by_label.get(key) if key else None
        if labelled:
            return [other for other in labelled if other < index] or labelled[:1]
        if key in self._by_id:
            return [self._by_id[key]]
        if self._entries[index].status == "open":
            self.warnings.append(
                f"Task {self._ids[index]} waits for {written}, which is not in the file. cw ignores that."
            )
        return []

    def _cycle(self, groups: list[list[int]]) -> list[int]:
        """A group counts as its first task."""
        members = {group[0]: group for group in groups}
        leader = {index: group[0] for group in groups for index in group[1:]}

        def waits_of(index: int) -> Iterable[int]:
            if index in leader:
                return [leader[index]]
            if index not in members:
                return self._waits_of(index)
            return set().union(*map(self._waits_of, members[index])).difference(members[index])

        closed = {index for index, entry in enumerate(self._entries) if entry.status != "open"}
        return _find_cycle(range(len(self._entries)), waits_of, closed)

    def _waits_of(self, index: int) -> Iterable[int]:
        entry = self._entries[index]
        return entry.parts or chain(*entry.follows, self._named[index])


def _find_cycle(nodes: Iterable[int], successors: Callable[[int], Iterable[int]], cleared: set[int]) -> list[int]:
    """Depth first, without recursion. It is empty if there is none."""

    def uncleared(candidates: Iterable[int]) -> Iterator[int]:
        return filterfalse(cleared.__contains__, candidates)

    for start in uncleared(nodes):
        path = {start: uncleared(successors(start))}
        while path:
            node = next(reversed(path))
            following = next(path[node], None)
            if following is None:
                path.popitem()
                cleared.add(node)
            elif following in path:
                steps = list(path)
                return steps[steps.index(following) :]
            else:
                path[following] = uncleared(successors(following))
    return []
