"""Telling a check from the program that it checks, by how a command runs the file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from cw_tui.core.checks.discover.script_rating import Rating, ScriptRater
from cw_tui.core.checks.file_names import ENTRY_POINTS, has_build_name, has_check_name
from cw_tui.core.checks.shell import programs
from cw_tui.core.checks.shell.call import SHELLS, ShellCall
from cw_tui.core.checks.tree import Tree
from cw_tui.core.syntax.parsing import grammar_of


@dataclass(frozen=True)
class CallSite:
    """Where a call is, among the others."""

    script: str
    """The file that it is in. Empty in a verify command, a package.json or a Makefile."""
    is_inspected: bool
    """Whether a later step looks at what it printed or wrote."""
    is_last: bool


def call_sites(calls: list[ShellCall], tree: Tree, script: str, *, all_are_inspected: bool) -> Iterator[CallSite]:
    """One for each of the calls of a shell text."""
    comparisons = [index for index, call in enumerate(calls) if programs.compares_results(call)]
    last_comparison = max(comparisons, default=-1)
    for index, call in enumerate(calls):
        is_last = index == len(calls) - 1
        feeds_a_script = not is_last and _feeds_script(call, calls[index + 1], tree)
        is_inspected = all_are_inspected or index < last_comparison or feeds_a_script
        yield CallSite(script, is_inspected, is_last)


def _feeds_script(call: ShellCall, following: ShellCall, tree: Tree) -> bool:
    """Whether the following call is a script that gets this one's output, through a pipe or a file."""
    if not call.is_captured or programs.executed_word(following, tree) is None:
        return False
    if not call.writes:
        return True
    return any(file in following.words or file in following.reads for file in call.writes)


@dataclass(frozen=True)
class Execution:
    """A call that executes a file of the project."""

    path: str
    call: ShellCall
    site: CallSite
    has_input: bool
    """Whether the file is given operands or a standard input."""
    is_from_glob: bool

    def is_check(self, tree: Tree, rater: ScriptRater) -> bool:
        """The more the call looks like a trial of the product, the more clearly the file has to be a check."""
        if self.call.is_a(*programs.SOURCING):
            return True
        if self.path not in tree and not tree.text(self.path):
            return self._is_missing_check()
        if self.site.is_inspected:
            return self._is_inspected_check(rater.rate(self.path, self.call.folder))
        if has_check_name(self.path):
            return True
        return self._is_uninspected_check(rater.rate(self.path, self.call.folder))

    def may_be_product_module(self, rater: ScriptRater) -> bool:
        """Whether a file that `is_check` might as well be a module of the product that a script starts."""
        if not self.site.script or has_check_name(self.path):
            return False
        can_be_imported = grammar_of(self.path) not in (None, "bash")
        if not can_be_imported or self.call.is_a(*SHELLS, *programs.SOURCING):
            return False
        return rater.rate(self.path, self.call.folder) is Rating.POSSIBLE

    def _is_missing_check(self) -> bool:
        """The file is yet to be written, is built, or is ignored by git."""
        if has_check_name(self.path):
            return True
        is_build_step = has_build_name(self.path) and not self.site.is_last
        is_tried_by_a_script = self.site.script and self.has_input
        return not (self.site.is_inspected or is_build_step or is_tried_by_a_script)

    def _is_inspected_check(self, rating: Rating) -> bool:
        if self.call.is_captured and self.has_input:
            return rating is Rating.CERTAIN
        if not has_check_name(self.path):
            return rating >= Rating.LIKELY
        return rating >= Rating.POSSIBLE or not self.call.is_captured

    def _is_uninspected_check(self, rating: Rating) -> bool:
        """Of a file whose name does not say that it is a check."""
        is_in_a_script = bool(self.site.script)
        is_build_step = has_build_name(self.path) and (is_in_a_script or not self.site.is_last)
        if is_build_step:
            return rating is Rating.CERTAIN
        if self.path in ENTRY_POINTS:
            if is_in_a_script:
                return rating >= Rating.LIKELY
            return rating >= Rating.POSSIBLE or any(map(has_check_name, self.call.words))
        is_named_by_the_command = not is_in_a_script and not self.is_from_glob
        return rating >= Rating.POSSIBLE or is_named_by_the_command
