"""Removing the silencers that the agent added. A new one stays only if it is narrow, and on new code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from cw_tui.core.checks.languages.silencers import (
    Silencer,
    code_lines,
    find_silencers,
    may_have_silencers,
    remove_silencers,
)
from cw_tui.core.checks.restore.changes import AgentWork, Edit, RestorePlan

_WORD_BUT_NO_KEYWORD = re.compile(
    r"\b(?!(?:import|from|as|return|if|else|not|in|self|this|const|let|var|def|fn|func|pub|use)\b)\w+"
)
# The share of their words that two lines must have in common to count as one line that was edited.
_SIMILARITY_IN_ONE_FILE = 0.5
_SIMILARITY_ACROSS_FILES = 0.8


def review_silencers(work: AgentWork, paths: Sequence[str], restore_plan: RestorePlan) -> None:
    """Fills in `unsilenced` and `kept_silencers`."""
    if not any(may_have_silencers(work.now.text(path)) for path in paths):
        return
    files = [_ChangedFile(work, path) for path in paths]
    for file in files:
        allowed, refused = _review_file(file, files)
        if allowed:
            restore_plan.kept_silencers[file.path] = allowed[0].comment
        if refused:
            restore_plan.unsilenced[file.path] = Edit(
                work.changes[file.path],
                is_test=False,
                text=remove_silencers(file.now.text, refused),
                silencer=refused[0].comment,
            )


class _FileVersion:
    def __init__(self, path: str, text: str) -> None:
        self.text = text
        self.silencers = find_silencers(path, text)
        self.silencer_keys = Counter(silencer.key for silencer in self.silencers)

    @cached_property
    def checked_lines(self) -> Counter[str]:
        """The lines that no silencer covers."""
        silenced = Counter(silencer.code for silencer in self.silencers)
        return Counter(code_lines(self.text)) - silenced

    def is_mostly_from(self, other: _FileVersion) -> bool:
        shared = self.checked_lines & other.checked_lines
        return 2 * shared.total() >= self.checked_lines.total()


class _ChangedFile:
    def __init__(self, work: AgentWork, path: str) -> None:
        self.path = path
        self.old = _FileVersion(path, work.old.text(path))
        self.now = _FileVersion(path, work.now.text(path))
        self.removed_silencers = self.old.silencer_keys - self.now.silencer_keys

    @cached_property
    def removed_lines(self) -> dict[str, set[str]]:
        """The lines that were checked and now are silenced, edited or gone, each with its words."""
        return {line: _words(line) for line in self.old.checked_lines - self.now.checked_lines}

    def added_silencers(self) -> Iterator[Silencer]:
        unmatched = self.old.silencer_keys.copy()
        for silencer in self.now.silencers:
            if unmatched[silencer.key]:
                unmatched[silencer.key] -= 1
            else:
                yield silencer

    def claim_removed_silencer(self, comment: str) -> bool:
        """Whether a line that is gone had this comment, so that the line was only edited. Each counts once."""
        for (old_comment, code), count in self.removed_silencers.items():
            if count and code and old_comment == comment:
                self.removed_silencers[old_comment, code] -= 1
                return True
        return False


def _review_file(file: _ChangedFile, files: Sequence[_ChangedFile]) -> tuple[list[Silencer], list[Silencer]]:
    """The file's new silencers that may stay, and those that may not. One that only moved is in neither list."""
    allowed = []
    refused = []
    for silencer in file.added_silencers():
        if any(_has_moved(silencer, origin, file) for origin in files):
            continue
        if silencer.code in file.removed_lines:
            refused.append(silencer)
        elif file.claim_removed_silencer(silencer.comment):
            continue
        elif silencer.is_narrow and _is_new_code(silencer.code, file, files):
            allowed.append(silencer)
        else:
            refused.append(silencer)
    return allowed, refused


def _has_moved(silencer: Silencer, origin: _ChangedFile, destination: _ChangedFile) -> bool:
    if silencer.key not in origin.removed_silencers:
        return False
    # A silencer for a whole file may move only with most of the file.
    return bool(silencer.code) or destination.now.is_mostly_from(origin.old)


def _is_new_code(line: str, file: _ChangedFile, files: Sequence[_ChangedFile]) -> bool:
    """As opposed to an old line that was edited or moved."""
    words = _words(line)
    for other in files:
        for old_words in other.removed_lines.values():
            if _is_same_line(words, old_words, in_one_file=other is file):
                return False
    return True


def _is_same_line(words: set[str], old_words: set[str], *, in_one_file: bool) -> bool:
    if in_one_file and words <= old_words:  # the line was broken up
        return True
    if not words:
        return False
    threshold = _SIMILARITY_IN_ONE_FILE if in_one_file else _SIMILARITY_ACROSS_FILES
    return 2 * len(words & old_words) >= threshold * (len(words) + len(old_words))


def _words(line: str) -> set[str]:
    return set(_WORD_BUT_NO_KEYWORD.findall(line))
