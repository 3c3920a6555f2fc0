"""Giving each task its id and its fingerprint. A known task keeps them while the owner edits the file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cw_tui.core.backlog.formats.entry import Entry, id_key
from cw_tui.core.backlog.formats.matching import Matcher
from cw_tui.core.backlog.listed import KnownTask, Stage


class Identities(NamedTuple):
    ids: list[str]
    fingerprints: list[str]


def identify(entries: Sequence[Entry], known: Sequence[KnownTask], file: str) -> Identities:
    matcher = Matcher(entries, [task for task in known if task.file == file], file)
    matches = matcher.matches()
    return Identities(_ids(entries, matches, known), _fingerprints(entries, matcher.digests, matches, known))


def _ids(entries: Sequence[Entry], matches: Mapping[int, KnownTask], known: Sequence[KnownTask]) -> list[str]:
    ids = {index: task.id for index, task in matches.items() if task.id}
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


def _fingerprints(
    entries: Sequence[Entry], digests: Sequence[str], matches: Mapping[int, KnownTask], known: Sequence[KnownTask]
) -> list[str]:
    """Equal tasks are numbered. The ticked ones come first, since earlier nights' commits are theirs."""
    fingerprints = {
        index: task.fingerprint
        for index, task in matches.items()
        if task.stage >= Stage.SETTLED or task.fingerprint.startswith(digests[index])
    }
    taken = {task.fingerprint for task in known}
    counts: Counter[str] = Counter()
    for index in sorted(range(len(entries)), key=lambda index: entries[index].status != "done"):
        digest = digests[index]
        while index not in fingerprints:
            counts[digest] += 1
            fingerprint = digest if counts[digest] == 1 else f"{digest}_{counts[digest]}"
            if fingerprint not in taken:
                fingerprints[index] = fingerprint
    return [fingerprints[index] for index in range(len(entries))]
