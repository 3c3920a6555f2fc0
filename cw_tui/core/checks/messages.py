"""What the test guard tells the agent and the owner."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from cw_tui.core.checks.ecosystems import FIXTURES
from cw_tui.core.checks.restore.changes import Edit, Reversal
from cw_tui.core.checks.results.counts import Count
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import listed, shortened

_VERBS = {"A": "added", "M": "changed", "D": "deleted"}
_NAMED = 4


def weighty(edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """All but the new tests."""
    return {
        path: edit
        for path, edit in edits.items()
        if edit.change != "A" or not edit.is_test or edit.silencer or edit.text or path in FIXTURES
    }


def suspects(edits: Mapping[str, Edit], clues: str = "") -> list[str]:
    """The edits that explain a weaker check, the likeliest first. New tests are named only where nothing else is."""
    paths = weighty(edits) or edits
    return sorted(paths, key=lambda path: (path.rpartition("/")[2] not in clues, edits[path].is_test, path))


def fails_as_it_was(check: CheckResult, tests: Collection[str], edits: Mapping[str, Edit]) -> str:
    deeds = _deeds(edits, " ".join(tests) or check.output)
    failing = f": {_tests(tests)}" if tests else ""
    return f"{deeds}, and with the check as it was {_quoted(check)} failed{failing}"


def new_behaviour(tests: Collection[str]) -> str:
    return f"New behaviour: {_tests(tests)} had to change. The new form fails on the old code and passes on the new"


def removed_behaviour(tests: Collection[str]) -> str:
    return f"Removed behaviour: {_tests(tests)} would fail now and went, where the plan asks for a removal"


def lost(check: CheckResult, tests: Collection[str], edits: Mapping[str, Edit]) -> str:
    return _after_deeds(weighty(edits), f"{_quoted(check)} no longer runs {_tests(tests)}", " ".join(tests))


def skipped_unseen(tests: Collection[str]) -> str:
    return f"Skipped now, and cw cannot tell since when, as the check stopped earlier at the start: {_tests(tests)}"


def emptied(checks: Collection[str]) -> str:
    return f"{_tests(checks)} no longer {'checks' if len(checks) == 1 else 'check'} anything"


def passes_on_old_code(paths: Collection[str]) -> str:
    return f"The agent wrote the check ({_files(paths)}), and it does not show that the old code was wrong"


def needs_ignored(paths: Collection[str]) -> str:
    return f"The work needs {_files(paths)}, which git ignores, so no commit would hold it"


def fewer_tests(check: CheckResult, before: int | None, now: Count | None, edits: Mapping[str, Edit]) -> str:
    return _after_deeds(weighty(edits), _fall(check, before, now))


def fewer_old_tests(check: CheckResult, before: int, now: Count | None, edits: Mapping[str, Edit]) -> str:
    return f"{_deeds(edits)}, and with the check as it was {_fall(check, before, now)}"


def no_proof(cause: str) -> str:
    return f"The tests were changed, and cw cannot prove the result: {cause.rstrip('.')}"


def fails_in_any_copy(check: CheckResult) -> str:
    cause = shortened(" ".join(digest(check.output, 200).lines.split()), 200)
    return _fault_of_the_copy(check, check.outcome) + (f" ({cause})" if cause else "")


def runs_fewer_in_any_copy(check: CheckResult) -> str:
    return _fault_of_the_copy(check, "runs fewer tests")


def cannot_put_back(paths: Collection[str]) -> str:
    return f"{_files(paths)} changed, and cw keeps no copy of a large or unreadable file to put back"


def needed(paths: Collection[str]) -> str:
    return f"The old check passes only with what the agent added or moved: {_files(paths)}"


def merged(check: CheckResult, before: int, now: Count) -> str:
    return f"Tests were merged, and the old ones pass too: {_fall(check, before, now)}"


def allowed_loss(loss: str) -> str:
    return f"{loss}, which evidence.may_change may explain"


def flaky(tests: Collection[str]) -> str:
    return f"Flaky, since it failed and then passed on the same files: {_tests(tests, 10)}"


def known_failures(tests: Collection[str]) -> str:
    return f"Still failing, as evidence.known_failures allows: {_tests(tests, _NAMED)}"


def notes(found: Reversal) -> list[str]:
    sentences = (
        found.own and f"The agent wrote its own check: {_files(found.own)}",
        found.allowed and f"{_deeds(found.allowed)}, as evidence.may_change allows",
        found.excuses and f"The agent silenced a check on new code: {_excuses(found.excuses)}",
        found.followed
        and f"The old tests were made to follow what the agent renamed or moved: {_pairs(found.followed)}",
    )
    return [sentence for sentence in sentences if isinstance(sentence, str)]


def _fall(check: CheckResult, before: int | None, now: Count | None) -> str:
    if now is None:
        return f"{_quoted(check)} no longer says how many tests it ran, so it may have ended early"
    return f"{_quoted(check)} runs " + (f"fewer tests: {now.ran}, down from {before}" if before else "no test")


def _fault_of_the_copy(check: CheckResult, what: str) -> str:
    return f"{_quoted(check)} {what} in a scratch copy even with nothing put back, so the copy lacks something"


def _after_deeds(edits: Mapping[str, Edit], effect: str, clues: str = "") -> str:
    return f"{_deeds(edits, clues)}, and {effect}" if edits else f"Now {effect}"


def _deeds(edits: Mapping[str, Edit], clues: str = "") -> str:
    return listed([_deed(path, edits[path]) for path in suspects(edits, clues)], _NAMED, ", ")


def _deed(path: str, edit: Edit) -> str:
    silenced = f" with a new `{shortened(edit.silencer, 40)}`" if edit.silencer else ""
    return f"{path} was {_VERBS[edit.change]}{silenced}"


def _tests(ids: Collection[str], most: int = 2) -> str:
    """Sorted, since a runner may shuffle them and an accept compares the sentence."""
    return listed([shortened(id, 100) for id in sorted(ids)], most, ", ")


def _files(paths: Collection[str]) -> str:
    return listed(sorted(paths), _NAMED, ", ")


def _excuses(comments: Mapping[str, str]) -> str:
    return listed([f"`{shortened(comment, 40)}` in {path}" for path, comment in comments.items()], _NAMED, ", ")


def _pairs(pairs: Mapping[str, str]) -> str:
    return listed([f"{old} to {new}" for old, new in sorted(pairs.items())], _NAMED, ", ")


def _quoted(check: CheckResult) -> str:
    return f"`{shortened(check.command, 60)}`"
