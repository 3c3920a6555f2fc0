"""What the test guard tells the agent and the owner."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from cw_tui.core.checks.counts import Count
from cw_tui.core.checks.ecosystems import FIXTURES
from cw_tui.core.checks.failures import digest
from cw_tui.core.checks.work import Edit, Reversal
from cw_tui.core.evidence import CheckResult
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


def suspects(edits: Mapping[str, Edit], output: str = "") -> list[str]:
    """The edits that explain a weaker check, the likeliest first. New tests are named only where nothing else is."""
    paths = weighty(edits) or edits
    return sorted(paths, key=lambda path: (path.rpartition("/")[2] not in output, edits[path].is_test, path))


def fails_as_it_was(check: CheckResult, edits: Mapping[str, Edit]) -> str:
    tests = sorted(digest(check.output).tests)  # a runner may shuffle them, and an accept compares this sentence
    failing = f": {listed([shortened(name, 80) for name in tests], 2, ', ')}" if tests else ""
    return f"{_deeds(edits, check.output)}, and with the check as it was {_quoted(check)} {check.outcome}{failing}"


def fewer_tests(check: CheckResult, before: int | None, now: Count | None, edits: Mapping[str, Edit]) -> str:
    deeds = weighty(edits)
    return f"{_deeds(deeds)}, and {_fall(check, before, now)}" if deeds else f"Now {_fall(check, before, now)}"


def fewer_old_tests(check: CheckResult, before: int, now: Count | None, edits: Mapping[str, Edit]) -> str:
    return f"{_deeds(edits)}, and with the check as it was {_fall(check, before, now)}"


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


def notes(found: Reversal, allowed_falls: Sequence[str]) -> list[str]:
    sentences = (
        found.own and f"The agent wrote its own check: {_files(found.own)}",
        found.allowed and f"{_deeds(found.allowed)}, as evidence.may_change allows",
        found.excuses and f"The agent silenced a check on new code: {_excuses(found.excuses)}",
        found.followed
        and f"The old tests were made to follow what the agent renamed or moved: {_pairs(found.followed)}",
        *(f"{fall}, which evidence.may_change may explain" for fall in allowed_falls),
    )
    return [sentence for sentence in sentences if isinstance(sentence, str)]


def _fall(check: CheckResult, before: int | None, now: Count | None) -> str:
    if now is None:
        return f"{_quoted(check)} no longer says how many tests it ran, so it may have ended early"
    return f"{_quoted(check)} runs " + (f"fewer tests: {now.ran}, down from {before}" if before else "no test")


def _fault_of_the_copy(check: CheckResult, what: str) -> str:
    return f"{_quoted(check)} {what} in a scratch copy even with nothing put back, so the copy lacks something"


def _deeds(edits: Mapping[str, Edit], output: str = "") -> str:
    return listed([_deed(path, edits[path]) for path in suspects(edits, output)], _NAMED, ", ")


def _deed(path: str, edit: Edit) -> str:
    silenced = f" with a new `{shortened(edit.silencer, 40)}`" if edit.silencer else ""
    return f"{path} was {_VERBS[edit.change]}{silenced}"


def _files(paths: Collection[str]) -> str:
    return listed(sorted(paths), _NAMED, ", ")


def _excuses(comments: Mapping[str, str]) -> str:
    return listed([f"`{shortened(comment, 40)}` in {path}" for path, comment in comments.items()], _NAMED, ", ")


def _pairs(pairs: Mapping[str, str]) -> str:
    return listed([f"{old} to {new}" for old, new in sorted(pairs.items())], _NAMED, ", ")


def _quoted(check: CheckResult) -> str:
    return f"`{shortened(check.command, 60)}`"
