"""Merging the owner's edit of a plan with what the agent did to it meanwhile.

git would see a conflict wherever an edited line stands next to a ticked one, so this goes line by line, and merges a
line's tick separately from its words.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from cw_tui.core.plan.boxes import box_in_line, bullet_of

# How similar two lines must be to count as one line that was edited.
_MIN_SIMILARITY = 0.6
# Comparing each line with each is slow, so a larger rewrite counts as old lines out and new lines in.
_MAX_COMPARISONS = 2500


class Merged(NamedTuple):
    text: str
    conflicts: list[str]
    """The lines whose words both sides changed. `text` has the owner's."""


@dataclass
class _Edit:
    """What one side made of the original's lines, by their number."""

    kept: dict[int, str] = field(default_factory=dict)
    inserted_before: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


def merge_plans(original: str, owners: str, agents: str) -> Merged:
    if agents == original:
        return Merged(owners, [])
    lines = original.splitlines()
    owner = _edit_of(lines, owners.splitlines())
    agent = _edit_of(lines, agents.splitlines())
    merged = []
    conflicts = []
    for number, old_line in enumerate(lines):
        merged += _insertions_before(number, owner, agent)
        owners_line = owner.kept.get(number)
        agents_line = agent.kept.get(number)
        if _is_conflict(old_line, owners_line, agents_line):
            conflicts.append(old_line)
        line = _merged_line(old_line, owners_line, agents_line)
        if line is not None:
            merged.append(line)
    merged += _insertions_before(len(lines), owner, agent)
    return Merged("".join(f"{line}\n" for line in merged), conflicts)


def without_tick(line: str) -> str:
    return _with_box(line, "[ ] ") if _mark(line) else line


def _insertions_before(number: int, owner: _Edit, agent: _Edit) -> list[str]:
    owners = owner.inserted_before[number]
    return owners + [line for line in agent.inserted_before[number] if line not in owners]


def _is_conflict(old: str, owners: str | None, agents: str | None) -> bool:
    """Both sides changed the words, and not in the same way."""
    if not owners or not agents:
        return False
    return len({_words(old), _words(owners), _words(agents)}) == 3


def _merged_line(old: str, owners: str | None, agents: str | None) -> str | None:
    """None stands for a deleted line."""
    if owners == old:
        return agents
    if owners is None or agents is None:
        return owners
    words = agents if _words(owners) == _words(old) else owners
    only_agent_marked_it = _mark(owners) == _mark(old) and _mark(agents) != _mark(old)
    return _with_box(words, _box(agents if only_agent_marked_it else owners))


def _box(line: str) -> str:
    box = box_in_line(line)
    return line[box.start : box.end] if box else ""


def _mark(line: str) -> str:
    """What is in the box. A numbered step with no box is as open as one with an empty box."""
    box = box_in_line(line)
    if not box or box.is_empty:
        return ""
    return "x" if box.is_ticked else _box(line).strip()


def _words(line: str) -> str:
    return _with_box(line, "")


def _with_box(line: str, box: str) -> str:
    bullet = bullet_of(line)
    return bullet + box + line[len(bullet) + len(_box(line)) :]


def _edit_of(old: list[str], new: list[str]) -> _Edit:
    old_words = [_words(line) for line in old]
    new_words = [_words(line) for line in new]
    edit = _Edit()
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old_words, new_words).get_opcodes():
        new_lines = new[new_start:new_end]
        if kind == "equal":
            edit.kept.update(zip(range(start, end), new_lines, strict=True))
            continue
        old_offsets = _pair_lines(old_words[start:end], new_words[new_start:new_end])
        next_number = start
        for offset, line in enumerate(new_lines):
            if offset in old_offsets:
                number = start + old_offsets[offset]
                edit.kept[number] = line
                next_number = number + 1
            else:
                edit.inserted_before[next_number].append(line)
    return edit


def _pair_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For a new line, the old one that it is an edit of. The most similar are paired first, and no pairs cross."""
    if len(old) * len(new) > _MAX_COMPARISONS:
        return {}
    similarity = {
        (new_index, old_index): _similarity(old_line, new_line)
        for new_index, new_line in enumerate(new)
        for old_index, old_line in enumerate(old)
    }
    pairs: dict[int, int] = {}
    for new_index, old_index in sorted(similarity, key=lambda pair: -similarity[pair]):
        if similarity[new_index, old_index] < _MIN_SIMILARITY:
            break
        keeps_order = all(
            (new_index - other_new) * (old_index - other_old) > 0 for other_new, other_old in pairs.items()
        )
        if keeps_order:
            pairs[new_index] = old_index
    return pairs


def _similarity(old: str, new: str) -> float:
    old = old.removeprefix(bullet_of(old))
    new = new.removeprefix(bullet_of(new))
    ratio = SequenceMatcher(None, old[:200], new[:200]).ratio()
    got_a_note = bool(old.strip()) and new.startswith(old)
    return max(ratio, _MIN_SIMILARITY) if got_a_note else ratio
