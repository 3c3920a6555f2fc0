"""Silencers: the comments and attributes that turn off a linter or a coverage tool, such as `noqa`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cw_tui.core.checks.languages.strings import blank_strings

# Comments that turn a linter or coverage off for a file or a part of it.
_SILENCES_FILE = (
    r"#[ \t]*(?:(?:ruff|flake8): ?(?:noqa|disable|file-ignore)|mypy:|pyright:(?! ?ignore)|pylint: ?skip-file).*",
    r"#[ \t]*(?:fmt: ?off|isort: ?(?:off|skip_file)).*|^[ \t]*#[ \t]*pylint: ?disable=.*",
    r"// ?@ts-nocheck.*",
    r"/\* ?(?:eslint-disable|(?:istanbul|[cv]8) ignore (?:file|start)|node:coverage disable)[ *].*?(?<=\*)/",
    r"#!\[(?:allow|expect)\(.*\)\]|@(?:typing\.)?no_type_check\b",
)
# Comments that cover their own line, or the next one if they stand alone.
_SILENCES_LINE = (
    r"#[ \t]*(?:noqa|(?:type|pyright|ruff): *ignore|pylint: ?disable|pragma[: ] *no ?(?:cover|branch))\b.*",
    r"#[ \t]*(?:shellcheck disable|(?:fmt|isort): ?skip)\b.*",
    r"// ?(?:@ts-ignore|@ts-expect-error|eslint-disable-|(?:biome|prettier)-ignore|nolint|(?:istanbul|[cv]8) ignore).*",
    r"#\[(?:allow|expect)\([^()]*\)\]|/\* ?(?:eslint-disable-|(?:istanbul|[cv]8|node:coverage) ignore ).*?\*/",
)
# Those of them that name their rule, or fail where there is nothing to silence.
_NARROW = (
    r".*?(?:noqa: ?[A-Z]+\d|ignore ?\[\w|disable(?:-next)?=(?!all\b)\w|nolint:(?!all\b)\w|@ts-expect-error"
    r"|biome-ignore \w+/|fmt: ?skip|prettier-ignore"
    r"|eslint-disable-(?:next-)?line [\w@]|(?:allow|expect)\((?!warnings|unused\)|clippy::all))"
)
# Code that no test is expected to reach.
_NEVER_RUN = r"if (?:__name__ ==|(?:typing\.)?TYPE_CHECKING:)|raise NotImplementedError|except ImportError|\.\.\.$"
_ANY_SILENCER = re.compile(
    f"(?P<file>{'|'.join(_SILENCES_FILE)})|{'|'.join(_SILENCES_LINE)}", re.IGNORECASE | re.MULTILINE
)
_LOOKAHEAD_CHARACTERS = 2000


@dataclass(frozen=True)
class Silencer:
    comment: str
    code: str
    """The line that it covers. Empty if it covers more than one."""
    span: tuple[int, int]
    """The characters to delete in order to remove it."""

    @property
    def key(self) -> tuple[str, str]:
        """It stays the same when the line moves."""
        return self.comment, self.code

    @property
    def is_narrow(self) -> bool:
        """Whether it covers one line, and either names its rule or is on code that is never run."""
        if not self.code:
            return False
        return bool(re.match(_NARROW, self.comment) or re.match(_NEVER_RUN, self.code))


def may_have_silencers(text: str) -> bool:
    """A quick test, which strings can fool."""
    return _ANY_SILENCER.search(text) is not None


def find_silencers(path: str, text: str) -> list[Silencer]:
    if not may_have_silencers(text):
        return []
    return [_silencer_at(match, text) for match in _ANY_SILENCER.finditer(blank_strings(path, text))]


def _silencer_at(match: re.Match[str], text: str) -> Silencer:
    """The match is in a copy of the text whose strings are blanked."""
    blanked = match.string
    line_start = blanked.rfind("\n", 0, match.start()) + 1
    line_break = blanked.find("\n", match.end())
    line_end = len(blanked) if line_break == -1 else line_break + 1
    comment = text[match.start() : match.end()].rstrip()
    code = _bare_code(text[line_start:line_end])
    if code:
        end_of_code = line_start + len(blanked[line_start : match.start()].rstrip())
        span = (end_of_code, match.start() + len(comment))
    else:  # it stands alone, and covers the next line of code
        span = (line_start, line_end)
        following = code_lines(text[line_end : line_end + _LOOKAHEAD_CHARACTERS])
        code = next(following, "")
    return Silencer(comment, "" if match["file"] else code, span)


def code_lines(text: str) -> Iterator[str]:
    """The lines without silencers and indentation. Those that are empty then are left out."""
    return (code for line in text.splitlines() if (code := _bare_code(line)))


def _bare_code(line: str) -> str:
    return _ANY_SILENCER.sub("", line).strip()


def remove_silencers(text: str, silencers: Sequence[Silencer]) -> str:
    pieces = []
    position = 0
    for silencer in silencers:
        start, end = silencer.span
        pieces.append(text[position:start])
        position = max(position, end)
    pieces.append(text[position:])
    return "".join(pieces)
