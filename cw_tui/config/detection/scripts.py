"""The programs that a command comes down to, through package scripts, make targets and shell scripts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.detection.manifests import (
    RUN_SCRIPT,
    make_rules,
    read_makefile,
    recipe_commands,
    scripts_of,
    text_of,
)
from cw_tui.core.checks.languages.makefile import Statement
from cw_tui.core.checks.shell.call import ShellCall
from cw_tui.core.checks.shell.reader import find_calls
from cw_tui.core.checks.tree import resolve

MAX_SCRIPTS = 100

_IDLE_PROGRAMS = ("echo", "printf", "exit", "true", "false", ":")
_SCRIPT_RUNNERS = ("npm-run-all", "run-s", "run-p")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_MAKE_VARIABLE = re.compile(r"\$[({](\w+)[)}]")


def does_work(script: str) -> bool:
    """False for a placeholder such as npm's `echo "Error: no test specified" && exit 1`."""
    return any(call.program not in _IDLE_PROGRAMS for call in find_calls(script, ""))


class ScriptExpander:
    """Follows a command through the scripts of one project. Each file is read once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._scripts_in = cache(lambda folder: scripts_of(root / folder))
        self._makefile_in = cache(lambda folder: read_makefile(root / folder))

    def programs(self, command: str, folder: str) -> list[ShellCall]:
        return list(self._programs(command, folder, set()))

    def _programs(self, command: str, folder: str, seen: set[tuple[str, str]]) -> Iterator[ShellCall]:
        if (command, folder) in seen or len(seen) >= MAX_SCRIPTS:
            return
        seen.add((command, folder))
        for call in find_calls(command, folder):
            folders = call.option(*_FOLDER_OPTIONS)
            inner_folder = resolve(call.folder, folders[0] if folders else "")
            inner: list[str] = []
            with suppress(Problem):  # the caller names a broken file when it reads it itself
                inner = self._commands_behind(call, inner_folder)
            for text in inner:
                yield from self._programs(text, inner_folder, seen)
            if not inner and call.program not in _IDLE_PROGRAMS:
                yield _without_launcher(call)

    def _commands_behind(self, call: ShellCall, folder: str) -> list[str]:
        folders = call.option(*_FOLDER_OPTIONS)
        names = [word for word in call.operands if word not in folders]
        if call.program == "make":
            return [line for target in names for line in _recipe(self._makefile_in(folder), target)]
        if call.program in _SCRIPT_RUNNERS:
            return _scripts_matching(self._scripts_in(folder), names)
        if _runs_one_package_script(call):
            return _package_script(self._scripts_in(folder), call, names)
        return self._shell_script(call, names, folder)

    def _shell_script(self, call: ShellCall, names: list[str], folder: str) -> list[str]:
        is_shell = call.program in ("sh", "bash")
        path = resolve(folder, names[0] if is_shell and names else call.words[0])
        is_script = is_shell or path.endswith(".sh")
        if not is_script or path.startswith(("/", "..")):
            return []
        text = text_of(self._root / path)
        return [text] if text else []


def _scripts_matching(scripts: dict[str, str], patterns: list[str]) -> list[str]:
    return [script for name, script in scripts.items() if any(fnmatchcase(name, pattern) for pattern in patterns)]


def _runs_one_package_script(call: ShellCall) -> bool:
    return call.program in RUN_SCRIPT and not runs_workspaces(call) and not call.is_a("bun test")


def _package_script(scripts: dict[str, str], call: ShellCall, names: list[str]) -> list[str]:
    """With its `pre` and `post` scripts, and the arguments after `--`."""
    name = next((name for name in names if name not in ("run", "run-script")), "")
    if name not in scripts:
        return []
    arguments = call.words[call.words.index("--") + 1 :] if "--" in call.words else ()
    script = f"{scripts[name]} {' '.join(arguments)}"
    return [scripts.get(f"pre{name}", ""), script, scripts.get(f"post{name}", "")]


def _recipe(makefile: list[Statement], target: str) -> list[str]:
    rules = make_rules(makefile)
    targets = {name for rule in rules for name in rule.names}
    lines = []
    for rule in rules:
        if target in rule.names:
            lines += [f"make {needed}" for needed in rule.value.split() if needed in targets]
            lines += recipe_commands(rule)
    variables = _make_variables(makefile)
    return [_expanded(line, variables) for line in lines]


def _make_variables(makefile: list[Statement]) -> dict[str, str]:
    variables = {}
    for statement in makefile:
        if statement.kind == "variable" and statement.names:
            variables[statement.names[0]] = statement.value.strip()
    variables["MAKE"] = "make"
    return variables


def _expanded(line: str, variables: dict[str, str]) -> str:
    """Two levels deep, for `PYTEST = $(PYTHON) -m pytest`. The cuts keep a recursive variable from exploding."""
    for _ in range(2):
        line = _MAKE_VARIABLE.sub(lambda match: variables.get(match[1], "")[:200], line[:2000])
    return line


def runs_workspaces(call: ShellCall) -> bool:
    """It runs a script of each package of a monorepo."""
    asks_for_all = {"-r", "--recursive", "--workspaces", "-ws", "workspaces"}.intersection(call.words)
    return call.program in ("turbo", "lerna", "nx") or (call.program in RUN_SCRIPT and bool(asks_for_all))


def _without_launcher(call: ShellCall) -> ShellCall:
    """`eslint` for `yarn eslint`, and `pytest` for `coverage run -m pytest`."""
    words = call.started.words
    starts_package_program = call.program in ("yarn", "pnpm", "bunx") and len(words) > 1
    if starts_package_program and not runs_workspaces(call):
        words = words[2:] if words[1] == "run" else words[1:]
    elif call.started.program == "coverage" and "-m" in words:
        words = words[words.index("-m") + 1 :]
    return ShellCall(words or call.words, call.folder)
