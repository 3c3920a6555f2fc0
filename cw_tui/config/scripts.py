"""The programs that a command comes down to, through package scripts, make targets and shell scripts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.manifests import RUN_SCRIPT, makefile, scripts_of, text_of
from cw_tui.core.checks.discover.call import Call
from cw_tui.core.checks.discover.shell import calls
from cw_tui.core.checks.tree import resolve

MOST_SCRIPTS = 100

_IDLE_PROGRAMS = ("echo", "printf", "exit", "true", "false", ":")
_SCRIPT_RUNNERS = ("npm-run-all", "run-s", "run-p")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_MAKE_VARIABLE = re.compile(r"\$[({](\w+)[)}]")


def does_work(script: str) -> bool:
    """False for a placeholder such as npm's `echo "Error: no test specified" && exit 1`."""
    return any(call.program not in _IDLE_PROGRAMS for call in calls(script, ""))


class Scripts:
    """Those of one project. Each file is read once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._scripts_in = cache(lambda folder: scripts_of(root / folder))
        self._makefile_in = cache(lambda folder: makefile(root / folder))

    def programs(self, command: str, folder: str) -> list[Call]:
        return list(self._programs(command, folder, set()))

    def _programs(self, command: str, folder: str, seen: set[tuple[str, str]]) -> Iterator[Call]:
        if (command, folder) in seen or len(seen) >= MOST_SCRIPTS:
            return
        seen.add((command, folder))
        for call in calls(command, folder):
            inner_folder = resolve(call.folder, next(iter(call.option(*_FOLDER_OPTIONS)), ""))
            inner: list[str] = []
            with suppress(Problem):  # the caller names a broken file when it reads it itself
                inner = self._commands_behind(call, inner_folder)
            for text in inner:
                yield from self._programs(text, inner_folder, seen)
            if not inner and call.program not in _IDLE_PROGRAMS:
                yield _started(call)

    def _commands_behind(self, call: Call, folder: str) -> list[str]:
        folders = call.option(*_FOLDER_OPTIONS)
        names = [word for word in call.words[1:] if not word.startswith("-") and word not in folders]
        if call.program == "make":
            return [line for target in names for line in self._recipe(target, folder)]
        if call.program in _SCRIPT_RUNNERS:
            scripts = self._scripts_in(folder)
            return [scripts[name] for name in scripts if any(fnmatchcase(name, pattern) for pattern in names)]
        if call.program in RUN_SCRIPT and not runs_workspaces(call) and not call.is_a("bun test"):
            scripts = self._scripts_in(folder)
            name = next((name for name in names if name not in ("run", "run-script")), "")
            passed_on = " ".join(call.words[call.words.index("--") + 1 :]) if "--" in call.words else ""
            if name in scripts:
                return [scripts.get(f"pre{name}", ""), f"{scripts[name]} {passed_on}", scripts.get(f"post{name}", "")]
        is_shell = call.program in ("sh", "bash")
        path = resolve(folder, names[0] if is_shell and names else call.words[0])
        if (is_shell or path.endswith(".sh")) and not path.startswith(("/", "..")):
            return list(filter(None, [text_of(self._root / path)]))
        return []

    def _recipe(self, target: str, folder: str) -> list[str]:
        statements = self._makefile_in(folder)
        values = {each.names[0]: each.value.strip() for each in statements if each.kind == "variable" and each.names}
        values["MAKE"] = "make"
        rules = [each for each in statements if each.kind == "rule" and "=" not in each.value]
        targets = {name for rule in rules for name in rule.names}
        lines = []
        for rule in (rule for rule in rules if target in rule.names):
            lines += [f"make {needed}" for needed in rule.value.split() if needed in targets]
            lines += [line.lstrip("@+- ") for line in rule.recipe]
        for _ in range(2):  # PYTEST = $(PYTHON) -m pytest
            lines = [_MAKE_VARIABLE.sub(lambda found: values.get(found[1], "")[:200], line[:2000]) for line in lines]
        return lines


def runs_workspaces(call: Call) -> bool:
    """It runs a script of each package of a monorepo."""
    asks_for_all = {"-r", "--recursive", "--workspaces", "-ws", "workspaces"}.intersection(call.words)
    return call.program in ("turbo", "lerna", "nx") or (call.program in RUN_SCRIPT and bool(asks_for_all))


def _started(call: Call) -> Call:
    """`eslint` for `yarn eslint`, and `pytest` for `coverage run -m pytest`."""
    words = call.started.words
    if call.program in ("yarn", "pnpm", "bunx") and len(words) > 1 and not runs_workspaces(call):
        words = words[2:] if words[1] == "run" else words[1:]
    elif call.started.program == "coverage" and "-m" in words:
        words = words[words.index("-m") + 1 :]
    return Call(words or call.words, call.folder)
