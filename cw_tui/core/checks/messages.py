"""What the test guard tells the agent and the owner, in sentences without a full stop."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from cw_tui.core.checks.ecosystems.python import CONFTEST
from cw_tui.core.checks.restore.changes import Edit, RestorePlan
from cw_tui.core.checks.results.counts import Count
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import listed, shortened

_VERBS = {"A": "added", "M": "changed", "D": "deleted"}
_MOST_NAMED = 4


def weakening_edits(edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """The edits that can weaken a check: all but those that only add a test."""
    return {path: edit for path, edit in edits.items() if not _only_adds_a_test(path, edit)}


def _only_adds_a_test(path: str, edit: Edit) -> bool:
    is_new_test = edit.change == "A" and edit.is_test
    return is_new_test and not (edit.silencer or edit.text or path in CONFTEST)


def suspects(edits: Mapping[str, Edit], clues: str = "") -> list[str]:
    """The edits that explain a weaker check, the likeliest first. New tests are named only where nothing else is."""

    def named_in_clues_then_settings(path: str) -> tuple[bool, bool, str]:
        name = path.rpartition("/")[2]
        return name not in clues, edits[path].is_test, path

    return sorted(weakening_edits(edits) or edits, key=named_in_clues_then_settings)


def old_check_fails(check: CheckResult, tests: Collection[str], edits: Mapping[str, Edit]) -> str:
    changes = _describe_edits(edits, " ".join(tests) or check.output)
    failing = f": {_list_tests(tests)}" if tests else ""
    return f"{changes}, and with the check as it was {_quoted_command(check)} failed{failing}"


def new_behaviour(tests: Collection[str]) -> str:
    return (
        f"New behaviour: {_list_tests(tests)} had to change. The new form fails on the old code and passes on the new"
    )


def removed_behaviour(tests: Collection[str]) -> str:
    return f"Removed behaviour: {_list_tests(tests)} would fail now and had to go, as the plan asks for a removal"


def no_longer_runs(check: CheckResult, tests: Collection[str], edits: Mapping[str, Edit]) -> str:
    effect = f"{_quoted_command(check)} no longer runs {_list_tests(tests)}"
    return _edits_and_effect(weakening_edits(edits), effect, " ".join(tests))


def skipped_unseen(tests: Collection[str]) -> str:
    return (
        f"Skipped now, and cw cannot tell since when, as the check stopped earlier at the start: {_list_tests(tests)}"
    )


def emptied(checks: Collection[str]) -> str:
    verb = "checks" if len(checks) == 1 else "check"
    return f"{_list_tests(checks)} no longer {verb} anything"


def passes_on_old_code(paths: Collection[str]) -> str:
    return f"The agent wrote the check ({_list_files(paths)}), and it does not show that the old code was wrong"


def needs_ignored(paths: Collection[str]) -> str:
    return f"The work needs {_list_files(paths)}, which git ignores, so no commit would hold it"


def fewer_tests(check: CheckResult, before: int | None, now: Count | None, edits: Mapping[str, Edit]) -> str:
    return _edits_and_effect(weakening_edits(edits), _describe_lower_count(check, before, now))


def fewer_old_tests(check: CheckResult, before: int, now: Count | None, edits: Mapping[str, Edit]) -> str:
    return f"{_describe_edits(edits)}, and with the check as it was {_describe_lower_count(check, before, now)}"


def no_proof(cause: str) -> str:
    return f"The tests were changed, and cw cannot prove the result: {cause.rstrip('.')}"


def fails_in_any_copy(check: CheckResult) -> str:
    sentence = _blame_the_copy(check, check.outcome)
    words = digest(check.output, 200).lines.split()
    cause = shortened(" ".join(words), 200)
    return f"{sentence} ({cause})" if cause else sentence


def runs_fewer_in_any_copy(check: CheckResult) -> str:
    return _blame_the_copy(check, "runs fewer tests")


def cannot_restore(paths: Collection[str]) -> str:
    return f"{_list_files(paths)} changed, and cw keeps no copy of a large or unreadable file to restore"


def old_check_needs(paths: Collection[str]) -> str:
    return f"The old check passes only with what the agent added or moved: {_list_files(paths)}"


def merged(check: CheckResult, before: int, now: Count) -> str:
    return f"Tests were merged, and the old ones pass too: {_describe_lower_count(check, before, now)}"


def allowed_loss(loss: str) -> str:
    return f"{loss}, which evidence.may_change may explain"


def flaky(tests: Collection[str]) -> str:
    return f"Flaky, since it failed and then passed on the same files: {_list_tests(tests, 10)}"


def known_failures(tests: Collection[str]) -> str:
    return f"Still failing, as evidence.known_failures allows: {_list_tests(tests, _MOST_NAMED)}"


def notes(restore_plan: RestorePlan) -> list[str]:
    sentences = []
    if restore_plan.written_by_agent:
        sentences.append(f"The agent wrote its own check: {_list_files(restore_plan.written_by_agent)}")
    if restore_plan.allowed:
        sentences.append(f"{_describe_edits(restore_plan.allowed)}, as evidence.may_change allows")
    if restore_plan.kept_silencers:
        sentences.append(f"The agent silenced a check on new code: {_list_comments(restore_plan.kept_silencers)}")
    if restore_plan.renamed_or_moved:
        renames = _list_renames(restore_plan.renamed_or_moved)
        sentences.append(f"The old tests were made to follow what the agent renamed or moved: {renames}")
    return sentences


def _describe_lower_count(check: CheckResult, before: int | None, now: Count | None) -> str:
    if now is None:
        return f"{_quoted_command(check)} no longer says how many tests it ran, so it may have ended early"
    if before:
        return f"{_quoted_command(check)} runs fewer tests: {now.ran}, down from {before}"
    return f"{_quoted_command(check)} runs no test"


def _blame_the_copy(check: CheckResult, outcome: str) -> str:
    return (
        f"{_quoted_command(check)} {outcome} in a scratch copy even with nothing restored, so the copy lacks something"
    )


def _edits_and_effect(edits: Mapping[str, Edit], effect: str, clues: str = "") -> str:
    if not edits:
        return f"Now {effect}"
    return f"{_describe_edits(edits, clues)}, and {effect}"


def _describe_edits(edits: Mapping[str, Edit], clues: str = "") -> str:
    return listed([_describe_edit(path, edits[path]) for path in suspects(edits, clues)], _MOST_NAMED, ", ")


def _describe_edit(path: str, edit: Edit) -> str:
    silenced = f" with a new `{shortened(edit.silencer, 40)}`" if edit.silencer else ""
    return f"{path} was {_VERBS[edit.change]}{silenced}"


def _list_tests(ids: Collection[str], most: int = 2) -> str:
    """Sorted, since a runner may shuffle them and an accept compares the sentence."""
    return listed([shortened(id, 100) for id in sorted(ids)], most, ", ")


def _list_files(paths: Collection[str]) -> str:
    return listed(sorted(paths), _MOST_NAMED, ", ")


def _list_comments(comments: Mapping[str, str]) -> str:
    items = [f"`{shortened(comment, 40)}` in {path}" for path, comment in comments.items()]
    return listed(items, _MOST_NAMED, ", ")


def _list_renames(pairs: Mapping[str, str]) -> str:
    return listed([f"{old} to {new}" for old, new in sorted(pairs.items())], _MOST_NAMED, ", ")


def _quoted_command(check: CheckResult) -> str:
    return f"`{shortened(check.command, 60)}`"
