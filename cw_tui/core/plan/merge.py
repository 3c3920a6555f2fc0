"""Merging the owner's edit of a plan with what the agent did to it meanwhile.

git would see a conflict wherever an edited line stands next to a ticked one, so this goes line by line, and takes a
line's tick apart from its words.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from cw_tui.core.plan.boxes import box_in_line, bullet_of

# How alike two lines must be to count as one line that was edited.
_ALIKE = 0.6
# Comparing each line with each is slow, so a larger rewrite counts as old lines out and new lines in.
_MOST_COMPARISONS = 2500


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
    owner, agent = _edit_of(lines, owners.splitlines()), _edit_of(lines, agents.splitlines())
    merged, conflicts = [], []
    for number in range(len(lines) + 1):
        from_owner = owner.inserted_before[number]
        merged += from_owner + [line for line in agent.inserted_before[number] if line not in from_owner]
        if number == len(lines):
            break
        was, ours, theirs = lines[number], owner.kept.get(number), agent.kept.get(number)
        if ours and theirs and len({_words(was), _words(ours), _words(theirs)}) == 3:
            conflicts.append(was)
        if (line := _merged_line(was, ours, theirs)) is not None:
            merged.append(line)
    return Merged("".join(f"{line}\n" for line in merged), conflicts)


def without_tick(line: str) -> str:
    return _with_box(line, "[ ] ") if _mark(line) else line


def _merged_line(was: str, ours: str | None, theirs: str | None) -> str | None:
    if ours == was:
        return theirs
    if ours is None or theirs is None:
        return ours
    words = theirs if _words(ours) == _words(was) else ours
    agent_marked_it = _mark(ours) == _mark(was) and _mark(theirs) != _mark(was)
    return _with_box(words, _box(theirs if agent_marked_it else ours))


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
    old_words, new_words = list(map(_words, old)), list(map(_words, new))
    edit = _Edit()
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old_words, new_words).get_opcodes():
        if kind == "equal":
            edit.kept.update(zip(range(start, end), new[new_start:new_end], strict=True))
            continue
        is_small = (end - start) * (new_end - new_start) <= _MOST_COMPARISONS
        pairs = _pairs(old_words[start:end], new_words[new_start:new_end]) if is_small else {}
        place = start
        for offset, line in enumerate(new[new_start:new_end]):
            if offset in pairs:
                edit.kept[start + pairs[offset]] = line
                place = start + pairs[offset] + 1
            else:
                edit.inserted_before[place].append(line)
    return edit


def _pairs(old: list[str], new: list[str]) -> dict[int, int]:
    """For a new line, the old one that it is an edit of. The most alike are paired first, and no pairs cross."""
    likeness = {(n, o): _likeness(was, now) for n, now in enumerate(new) for o, was in enumerate(old)}
    pairs: dict[int, int] = {}
    for n, o in sorted(likeness, key=lambda pair: -likeness[pair]):
        is_in_order = all((n - paired_new) * (o - paired_old) > 0 for paired_new, paired_old in pairs.items())
        if likeness[n, o] >= _ALIKE and is_in_order:
            pairs[n] = o
    return pairs


def _likeness(was: str, now: str) -> float:
    was, now = was.removeprefix(bullet_of(was)), now.removeprefix(bullet_of(now))
    has_a_note = bool(was.strip()) and now.startswith(was)
    return max(SequenceMatcher(None, was[:200], now[:200]).ratio(), _ALIKE if has_a_note else 0)
