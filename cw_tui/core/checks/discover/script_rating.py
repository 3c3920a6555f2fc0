"""Telling a check from the program that it checks, by what a script does."""

from __future__ import annotations

import re
from enum import IntEnum, auto

from cw_tui.core.checks.ecosystems.registry import TEST_COMMANDS
from cw_tui.core.checks.languages import scripts
from cw_tui.core.checks.shell import programs
from cw_tui.core.checks.shell.call import ShellCall
from cw_tui.core.checks.shell.paths import expand_path, script_path
from cw_tui.core.checks.shell.reader import find_calls
from cw_tui.core.checks.shell.steps import is_linter
from cw_tui.core.checks.tree import Tree, name_of

_MAX_DEPTH = 3
_ARGUMENT = "$ARGUMENT"
"""Stands for each argument of the script that is rated."""
_TEST_TASKS = [f"{tool} test" for tool in (*programs.PACKAGE_SCRIPT_RUNNERS, "make")]


class Rating(IntEnum):
    """How likely it is that a script is a check."""

    UNLIKELY = auto()
    POSSIBLE = auto()
    """It runs other commands, or can fail on a comparison. So does much product code."""
    LIKELY = auto()
    """It fails unless files or the project's functions give what it expects."""
    CERTAIN = auto()
    """It runs tests or linters, or compares what a program of the project prints."""


class ScriptRater:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._ratings: dict[tuple[str, str], Rating] = {}

    def rate(self, path: str, folder: str = "", depth: int = 0) -> Rating:
        """`folder` is where the script starts."""
        if (path, folder) in self._ratings:
            return self._ratings[path, folder]
        self._ratings[path, folder] = Rating.UNLIKELY  # for a script that calls itself
        text = self._tree.text(path)
        rating = self._rate_shell(path, folder, depth) if _is_run_by_a_shell(path, text) else _rate_program(path, text)
        self._ratings[path, folder] = rating
        return rating

    def _rate_shell(self, path: str, folder: str, depth: int) -> Rating:
        rating = Rating.UNLIKELY
        has_captured_own_program = False
        for call in self._calls_in(path, folder):
            own_programs = self._executed_files(call, path)
            compares_own_output = has_captured_own_program and programs.compares_results(call)
            if compares_own_output or _runs_tests_or_linters(call):
                return Rating.CERTAIN
            rating = max(rating, _rate_call(call))
            if own_programs and call.is_captured:
                has_captured_own_program = True
            elif depth < _MAX_DEPTH:
                for program in own_programs:
                    rating = max(rating, self.rate(program, call.folder, depth + 1))
        return rating

    def _calls_in(self, path: str, folder: str) -> list[ShellCall]:
        def sourced_text(call: ShellCall) -> str:
            return "\n".join(map(self._tree.text, self._executed_files(call, path)))

        return find_calls(self._tree.text(path), folder, path, [_ARGUMENT] * 9, sourced_text)

    def _executed_files(self, call: ShellCall, caller: str) -> list[str]:
        word = programs.executed_word(call, self._tree)
        if not word:
            return []
        paths = expand_path(script_path(word, call, self._tree, caller), self._tree)
        return [path for path in paths if path in self._tree]


def _is_run_by_a_shell(path: str, text: str) -> bool:
    """So is a file with neither a suffix nor a shebang."""
    is_plain_commands = "." not in name_of(path) and not text.startswith("#!")
    return is_plain_commands or scripts.is_shell(path, text)


def _runs_tests_or_linters(call: ShellCall) -> bool:
    return is_linter(call) or call.started.is_a(*programs.TEST_RUNNERS, *TEST_COMMANDS, *_TEST_TASKS)


def _rate_call(call: ShellCall) -> Rating:
    if _is_assertion(call):
        return Rating.LIKELY
    if call.is_a(*programs.BUILTINS):
        return Rating.UNLIKELY
    return Rating.POSSIBLE


def _is_assertion(call: ShellCall) -> bool:
    """A comparison that is there only for its exit code, and is not about the script's own arguments."""
    if call.is_condition or call.is_captured or not programs.compares_results(call):
        return False
    is_quiet = call.is_a("test", "cmp", "diff") or any(re.match(r"-[a-zA-Z]*q", word) for word in call.words)
    return is_quiet and not any(_ARGUMENT in word for word in call.words)


def _rate_program(path: str, text: str) -> Rating:
    if scripts.checks_imported_code(path, text):
        return Rating.LIKELY
    if scripts.starts_programs(text) or scripts.can_fail_on_a_condition(text):
        return Rating.POSSIBLE
    return Rating.UNLIKELY
