"""Globs as `.gitignore` has them: one without a slash holds at any depth, and a folder covers what is in it."""

from __future__ import annotations

import re
from functools import cached_property

_PIECE = re.compile(r"\*\*/|\*+|\?|\[[^\]/]+\]|\{[^{}]+\}|.", re.DOTALL)


class Globs:
    """`*`, `**`, `?`, `[abc]` and `{a,b}` are understood. A final slash means a folder only."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = patterns

    def __contains__(self, path: str) -> bool:
        return self._regex.search(f"/{path}") is not None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_whole, self.patterns)) or "(?!)")


def _whole(pattern: str) -> str:
    body = pattern.removeprefix("./").strip("/")
    anchor = "^/" if "/" in pattern.rstrip("/") else "/"
    return anchor + _translated(body) + ("/" if pattern.endswith("/") else "(?:/|$)")


def _translated(pattern: str) -> str:
    return "".join(map(_piece, _PIECE.findall(pattern)))


def _piece(piece: str) -> str:
    if len(piece) > 1 and piece[0] == "{":
        return f"(?:{'|'.join(map(_translated, piece[1:-1].split(',')))})"
    if len(piece) > 1 and piece[0] == "[":
        letters = re.sub(r"(\w)-(\w)", _spelled_out, piece[1:-1])
        return f"[^/{re.escape(letters[1:])}]" if letters[:1] == "!" else f"[{re.escape(letters or '-')}]"
    if piece.startswith("**"):
        return "(?:.*/)?" if piece.endswith("/") else ".*"
    return {"*": "[^/]*", "?": "[^/]"}.get(piece) or re.escape(piece)


def _spelled_out(span: re.Match[str]) -> str:
    return "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)))
