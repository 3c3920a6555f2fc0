"""A check that the agent wrote because there was none counts only if it fails on the old code."""

from __future__ import annotations

from collections.abc import Iterable

from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.restore.changes import RestorePlan
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.shell.reader import does_nothing
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.old_code import manifests_among
from cw_tui.engine.proof.stored import CheckBaseline


async def empty_check_doubts(
    comparer: Comparer, baseline: CheckBaseline, comparison: Comparison, restore_plan: RestorePlan
) -> list[Doubt]:
    """Raises OSError if no copy can be made."""
    own_steps = {path for path in restore_plan.written_by_agent if comparison.roles[path] in (Role.SCRIPT, Role.SOURCE)}
    own_tests = {path for path in restore_plan.written_by_agent if comparison.roles[path] is Role.TEST}
    empty_scripts = await _scripts_that_do_nothing(comparison, own_steps)
    if empty_scripts:
        return [_doubt(empty_scripts)]

    dependent = _turned_green_by(baseline, comparison, own_steps, own_tests)
    if not dependent:
        return []
    failures = await comparer.failures_on_old_code(comparison, manifests_among(restore_plan.written_by_agent))
    if all(failures.is_shown_by(check) for check in dependent):
        return []
    return [_doubt(sorted(own_steps | own_tests))]


async def _scripts_that_do_nothing(comparison: Comparison, paths: Iterable[str]) -> list[str]:
    now = comparison.now.tree
    scripts = [path for path in paths if grammar_of(path) == "bash"]
    return await comparison.evaluate(lambda: [path for path in scripts if does_nothing(now.text(path))])


def _turned_green_by(
    baseline: CheckBaseline, comparison: Comparison, own_steps: set[str], own_tests: set[str]
) -> list[CheckResult]:
    """The commands that may be green only because of the steps or tests that the agent wrote."""
    turned_green = [check for check in comparison.checks if baseline.failed_outside_its_tests(check.source)]
    if own_steps:
        return turned_green
    if own_tests:
        return [check for check in turned_green if count_of(check)]
    return []


def _doubt(paths: list[str]) -> Doubt:
    return Doubt(DoubtKind.EMPTY_CHECK, messages.passes_on_old_code(paths), tuple(paths))
