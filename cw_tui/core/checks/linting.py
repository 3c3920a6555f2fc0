"""Linters within a check: the comments that silence them, and running the rest of the check without them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from cw_tui.core.checks.ecosystems import ECOSYSTEMS, LINTERS
from cw_tui.core.checks.makefile import Makefile
from cw_tui.core.checks.shell import Call, calls

_NAMES = [name for ecosystem in ECOSYSTEMS for name in ecosystem.linters]
_SILENCES_FILE = re.compile("|".join(LINTERS.silences_file))
_SILENCES = re.compile("|".join(LINTERS.silences_file + LINTERS.silences_line))
_LONGEST_LINE = 2000


def is_linter(call: Call) -> bool:
    module = call.words[call.words.index("-m") + 1 :] if call.is_a("python -m") else ()
    return (Call(module, call.folder) if module else call).is_a(*_NAMES)


def without_new_silencers(old: str, new: str) -> str:
    """The new code, less the comments that newly excuse the whole file, or a line that is otherwise as it was."""
    known, lines = {line.strip() for line in old.splitlines()}, new.splitlines(keepends=True)
    if not _SILENCES.search(new):
        return new
    old_pairs = set(zip(before := [line.strip() for line in old.splitlines()], before[1:], strict=False))
    had_file_silencer = _SILENCES_FILE.search(old)
    for number, line in enumerate(lines):
        if len(line) > _LONGEST_LINE or not _SILENCES.search(line):
            continue
        bare, following = _SILENCES.sub("", line), "".join(lines[number + 1 : number + 2]).strip()
        if _SILENCES_FILE.search(line):
            is_new = not (had_file_silencer and line.strip() in known)
        elif bare.strip():
            is_new = line.strip() not in known and bare.strip() in known
        else:
            is_new = following in known and (line.strip(), following) not in old_pairs
        if is_new:
            lines[number] = f"{bare.rstrip()}{line[len(line.rstrip()) :]}" if bare.strip() else ""
    return "".join(lines)


def without_linters(path: str, text: str) -> str:
    """A package.json, Makefile or shell script in which each step that only lints does nothing."""
    if path.endswith("package.json"):
        return re.sub(r'(?<=:)\s*("(?:\\.|[^"\\])*+")', _json_value, text)
    expanded = str if path.endswith(".sh") or text.startswith("#!") else Makefile(text).expanded
    return "\n".join(_line(line, expanded) for line in re.sub(r"\\\r?\n", " ", text).split("\n"))


def _json_value(found: re.Match[str]) -> str:
    try:
        return json.dumps(_line(json.loads(found[1]), str))
    except ValueError:
        return found[0]


def _line(line: str, expanded: Callable[[str], str]) -> str:
    def step(text: str) -> str:
        command = expanded(text).lstrip("@+- \t")
        found = [] if re.search("[;|]", command) else calls(command, "")
        indent = text[: len(text) - len(text.lstrip())]
        return f"{indent}true " if found and all(map(is_linter, found)) else text

    return "&&".join(map(step, line.split("&&")))
