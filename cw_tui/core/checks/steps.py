"""Putting a word before some steps of a check, also inside a package.json, Makefile or shell script."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from cw_tui.core.checks.ecosystems import ECOSYSTEMS, MAKE, NODE
from cw_tui.core.checks.makefile import Makefile
from cw_tui.core.checks.shell import Call, calls

_LINTERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.linters]
_MEASURING = [name for ecosystem in ECOSYSTEMS for name in (*ecosystem.runners, *ecosystem.meters)]
# What stands before a step's program: make's signs, the shell's keywords, and variables for it.
_LEAD = re.compile(r"""[\s@+({-]*+(?:(?:if|then|else|do|exec|time|!|\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*+)\s+)*+""")


def is_linter(call: Call) -> bool:
    return call.started.is_a(*_LINTERS)


def may_want_more(call: Call) -> bool:
    """Whether it can fail for lack of tests."""
    return call.started.is_a(*_MEASURING)


def prefixed(prefix: str, picks: Callable[[Call], bool], path: str, text: str) -> str:
    """`path` tells what kind of file the text is. With none it is a shell command."""

    def line(text: str, expanded: Callable[[str], str] = str) -> str:
        def step(text: str) -> str:
            rest = _LEAD.sub("", text, count=1)
            found = calls(expanded(rest), "")
            return f"{text.removesuffix(rest)}{prefix} {rest}" if found and all(map(picks, found)) else text

        return "".join(map(step, re.split(r"(&&|\|\||;)", text)))

    def json_value(found: re.Match[str]) -> str:
        try:
            return json.dumps(line(json.loads(found[1])))
        except ValueError:
            return found[0]

    if path in NODE.projects:
        return re.sub(r'(?<=:)\s*("(?:\\.|[^"\\])*+")', json_value, text)
    text = re.sub(r"\\\r?\n", " ", text)
    if any(path in manifest.files for manifest in MAKE.manifests):
        expanded = Makefile(text).expanded
        return re.sub(r"(?m)^\t.*", lambda recipe: line(recipe[0], expanded), text)
    return "\n".join(map(line, text.split("\n")))
