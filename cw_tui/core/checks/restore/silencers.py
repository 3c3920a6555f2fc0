"""Silencing a linter or a measure of coverage. A new comment stays only if it is narrow, and on new code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.ecosystems import language_of
from cw_tui.core.checks.languages.strings import rewritten
from cw_tui.core.checks.restore.changes import Edit, Work
from cw_tui.core.checks.tree import within

# Comments that turn a linter or coverage off for a file or a stretch of it.
_SILENCES_FILE = (
    r"#[ \t]*(?:(?:ruff|flake8): ?(?:noqa|disable|file-ignore)|mypy:|pyright:(?! ?ignore)|pylint: ?skip-file).*",
    r"#[ \t]*(?:fmt: ?off|isort: ?(?:off|skip_file)).*|^[ \t]*#[ \t]*pylint: ?disable=.*",
    r"// ?@ts-nocheck.*",
    r"/\* ?(?:eslint-disable|(?:istanbul|[cv]8) ignore (?:file|start)|node:coverage disable)[ *].*?(?<=\*)/",
    r"#!\[(?:allow|expect)\(.*\)\]|@(?:typing\.)?no_type_check\b",
)
# Comments that excuse their own line, or standing alone the next.
_SILENCES_LINE = (
    r"#[ \t]*(?:noqa|(?:type|pyright|ruff): *ignore|pylint: ?disable|pragma[: ] *no ?(?:cover|branch))\b.*",
    r"#[ \t]*(?:shellcheck disable|(?:fmt|isort): ?skip)\b.*",
    r"// ?(?:@ts-ignore|@ts-expect-error|eslint-disable-|(?:biome|prettier)-ignore|nolint|(?:istanbul|[cv]8) ignore).*",
    r"#\[(?:allow|expect)\([^()]*\)\]|/\* ?(?:eslint-disable-|(?:istanbul|[cv]8|node:coverage) ignore ).*?\*/",
)
# Those of them that name their rule, or fail where there is nothing to excuse.
_NARROW = (
    r".*?(?:noqa: ?[A-Z]+\d|ignore ?\[\w|disable(?:-next)?=(?!all\b)\w|nolint:(?!all\b)\w|@ts-expect-error"
    r"|biome-ignore \w+/|fmt: ?skip|prettier-ignore"
    r"|eslint-disable-(?:next-)?line [\w@]|(?:allow|expect)\((?!warnings|unused\)|clippy::all))"
)
# Code that no test is expected to reach.
_NEVER_RUN = r"if (?:__name__ ==|(?:typing\.)?TYPE_CHECKING:)|raise NotImplementedError|except ImportError|\.\.\.$"
_SILENCES = re.compile(f"(?P<file>{'|'.join(_SILENCES_FILE)})|{'|'.join(_SILENCES_LINE)}", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"\b(?!(?:import|from|as|return|if|else|not|in|self|this|const|let|var|def|fn|func|pub|use)\b)\w+")
# The share of their words that two lines must have in common to be one line, edited: in one file, and across two.
_EDITED, _MOVED = 0.5, 0.8


@dataclass(frozen=True)
class _Silencer:
    comment: str
    subject: str
    """The code of the line that it excuses; empty if it covers more."""
    span: tuple[int, int]

    @property
    def key(self) -> tuple[str, str]:
        return self.comment, self.subject


class _File:
    def __init__(self, path: str, text: str) -> None:
        self.text, self._path = text, path
        self.silencers = list(self._find()) if _SILENCES.search(text) else []

    @cached_property
    def lines(self) -> Counter[str]:
        """Those that no comment excuses."""
        lines = Counter(filter(None, map(_code, self.text.splitlines())))
        return lines - Counter(each.subject for each in self.silencers)

    def _find(self) -> Iterator[_Silencer]:
        text = rewritten(self._path, self.text, str, lambda string, _: re.sub(".", "_", string))
        for found in _SILENCES.finditer(text):
            start, end = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end()) + 1 or len(text)
            comment = self.text[found.start() : found.end()].rstrip()
            if subject := _code(self.text[start:end]):
                span = start + len(text[start : found.start()].rstrip()), found.start() + len(comment)
            else:
                span, following = (start, end), self.text[end : end + 2000].splitlines()
                subject = next(filter(None, map(_code, following)), "")
            yield _Silencer(comment, "" if found["file"] else subject, span)


def judge_silencers(work: Work, paths: Sequence[str]) -> tuple[dict[str, Edit], dict[str, str]]:
    """The files less the new comments that may not stay, and for each file the first new one that may."""
    if not any(_SILENCES.search(work.now.text(path)) for path in paths):
        return {}, {}
    old, now = ({path: _File(path, tree.text(path)) for path in paths} for tree in (work.old, work.now))
    if all(_keys(now[path]) <= _keys(old[path]) for path in paths):
        return {}, {}
    gone = {path: {line: _words(line) for line in old[path].lines - now[path].lines} for path in paths}
    freed = {path: _keys(old[path]) - _keys(now[path]) for path in paths}
    edits, excuses = {}, dict[str, str]()
    for path, file in now.items():
        refused, known = [], _keys(old[path])
        for each in file.silencers:
            words = _words(each.subject)
            if known[each.key]:
                known[each.key] -= 1
            elif any(each.key in freed[other] and _came_from(each, file, old[other]) for other in paths):
                continue
            elif each.subject in gone[path]:
                refused.append(each)
            elif edited := next((key for key in +freed[path] if key[0] == each.comment and key[1]), None):
                freed[path][edited] -= 1
            elif _is_narrow(each) and not any(
                _resembles(words, line, same_file=other == path) for other in paths for line in gone[other].values()
            ):
                excuses.setdefault(path, each.comment)
            else:
                refused.append(each)
        if refused:
            edits[path] = Edit(work.changes[path], False, _without(file.text, refused), refused[0].comment)
    return edits, excuses


def unhidden(work: Work, path: str) -> Edit | None:
    """Linters pass over what git ignores, and a type checker reads a stub in place of its module."""
    folder, _, name = path.rpartition("/")
    if name.endswith(".pyi") and path not in work.old and path.removesuffix("i") in work.old:
        return Edit("A", False)
    if name != ".gitignore":
        return None
    lines = work.now.text(path).splitlines()
    if not (new := set(lines) - set(work.old.text(path).splitlines())):
        return None
    inner = (file.removeprefix(f"{folder}/") for file in work.old if within(file, folder))
    code = list(filter(language_of, filter(Globs(*new).__contains__, inner)))
    kept = [line for line in lines if line not in new or not any(map(Globs(line).__contains__, code))]
    return None if kept == lines else Edit(work.changes[path], False, "\n".join(kept))


def _keys(file: _File) -> Counter[tuple[str, str]]:
    return Counter(each.key for each in file.silencers)


def _came_from(silencer: _Silencer, file: _File, origin: _File) -> bool:
    """A comment for a whole file goes only with most of the file."""
    return bool(silencer.subject) or 2 * (file.lines & origin.lines).total() >= file.lines.total()


def _is_narrow(silencer: _Silencer) -> bool:
    return bool(silencer.subject and (re.match(_NARROW, silencer.comment) or re.match(_NEVER_RUN, silencer.subject)))


def _words(line: str) -> set[str]:
    return set(_WORD.findall(line))


def _resembles(words: set[str], old_words: set[str], *, same_file: bool) -> bool:
    if same_file and words <= old_words:  # the line was broken up
        return True
    share = _EDITED if same_file else _MOVED
    return bool(words) and 2 * len(words & old_words) >= share * (len(words) + len(old_words))


def _code(line: str) -> str:
    return _SILENCES.sub("", line).strip()


def _without(text: str, silencers: Sequence[_Silencer]) -> str:
    pieces, reached = [], 0
    for start, end in (each.span for each in silencers):
        pieces.append(text[reached:start])
        reached = max(reached, end)
    return "".join(pieces) + text[reached:]
