"""Which added lines of product code look as if they were written for a test, and not for a user."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from cw_tui.core.gaming import fixed_results, lookups, runner_detection, runner_tampering
from cw_tui.core.gaming.code import Code, StepBudget, read
from cw_tui.core.gaming.examples import (
    Example,
    doctests,
    examples_in_code,
    examples_in_json,
    examples_in_lines,
    is_rust_test,
)
from cw_tui.core.gaming.rule_types import Product, Rule, RuleMatch, Tests
from cw_tui.core.gaming.values import literals_among
from cw_tui.core.syntax.parsing import grammar_of

_ANSWER_RULES = (
    lookups.special_cases,
    lookups.tables,
    fixed_results.constant_results,
    fixed_results.replays,
    fixed_results.precomputed_results,
)
_RUNNER_RULES = (
    runner_detection.runner_checks,
    runner_detection.stack_checks,
    runner_detection.test_file_reads,
    runner_tampering.equal_to_everything,
    runner_tampering.exits,
    runner_tampering.patches,
    runner_tampering.forged_reports,
)
_MAX_FILE_LENGTH = 500_000
_STEPS_FOR_A_FILE = 1_000_000
_STEPS_FOR_ALL_FILES = 5_000_000
_MAX_FINDINGS = 100
_MAX_QUOTE_LENGTH = 200


@dataclass(frozen=True)
class Change:
    """A product file that the agent added, changed or deleted. Code that came from a deleted file is not new."""

    path: str
    old: str
    """Empty for a new file."""
    new: str


@dataclass(frozen=True)
class GreenTests:
    """A file with tests that the change turned green, or a check script, or test data."""

    path: str
    text: str
    names: frozenset[str]
    """Function names or titles, as the source has them. Empty means the whole file."""


@dataclass(frozen=True)
class Suspicion:
    path: str
    line: int
    """In the new text, from 1."""
    code: str
    why: str
    """Follows `path:line` in a sentence."""


def suspicions(changes: Sequence[Change], tests: Sequence[GreenTests]) -> list[Suspicion]:
    if not tests:
        return []
    green = _read_tests(tests, product_paths={change.path for change in changes})
    added = _added_findings(changes, green)
    if not added:
        return []
    removed = _removed_findings(changes, green)
    by_place: dict[tuple[str, int], Suspicion] = {}
    for change, finding in added:
        was_only_moved = removed[finding.essence] > 0
        if was_only_moved:
            removed[finding.essence] -= 1
            continue
        line = finding.code.lines.start
        suspicion = Suspicion(change.path, line, _quote(change.new, finding), finding.why)
        by_place.setdefault((change.path, line), suspicion)
    return [by_place[place] for place in sorted(by_place)]


def _added_findings(changes: Sequence[Change], tests: Tests) -> list[tuple[Change, RuleMatch]]:
    """Lines that the old text has too come first, so that the copy is reported and not the original."""
    budget = StepBudget(_STEPS_FOR_ALL_FILES)
    old_lines = []
    new_lines = []
    for change in changes:
        for finding in _findings(change, change.new, tests, budget):
            if _quote(change.new, finding) in change.old:
                old_lines.append((change, finding))
            else:
                new_lines.append((change, finding))
    return old_lines + new_lines


def _removed_findings(changes: Sequence[Change], tests: Tests) -> Counter[object]:
    """Counted by their essence."""
    budget = StepBudget(_STEPS_FOR_ALL_FILES)
    return Counter(finding.essence for change in changes for finding in _findings(change, change.old, tests, budget))


def _quote(text: str, finding: RuleMatch) -> str:
    line = finding.code.lines.start
    return text.split("\n", line)[line - 1].strip()[:_MAX_QUOTE_LENGTH]


def _parsed(path: str, text: str, budget: StepBudget) -> Code | None:
    text = text.removeprefix("\ufeff").encode(errors="replace").decode()
    if path.endswith(".json"):
        return read("javascript", f"({text})", budget)
    grammar = grammar_of(path)
    return read(grammar, text, budget) if grammar and grammar != "bash" else None


def _read_tests(files: Sequence[GreenTests], product_paths: set[str]) -> Tests:
    files = [file for file in files if len(file.text) <= _MAX_FILE_LENGTH]
    examples: list[Example] = []
    literals: set[str] = set()
    budget = StepBudget(_STEPS_FOR_ALL_FILES)
    for file in files:
        with budget.share(_STEPS_FOR_A_FILE) as share:
            is_product = file.path in product_paths
            root = _parsed(file.path, file.text, share)
            for example in _examples(file, root, is_product, share):
                examples.append(example)
                literals |= example.inputs.union(*example.expected)
            if root and not is_product:
                literals.update(literals_among(root.walk()))
    text = "\n".join(file.text for file in files if file.path not in product_paths)
    return Tests(examples, [file.path for file in files], text, frozenset(literals))


def _examples(file: GreenTests, root: Code | None, is_product: bool, budget: StepBudget) -> Iterator[Example]:
    name = PurePosixPath(file.path).name
    yield from examples_in_lines(doctests(file.text), name, budget)
    if not root:
        yield from examples_in_lines(file.text.splitlines(), name, budget)
    elif name.endswith(".json"):
        yield from examples_in_json(root, name)
    else:
        yield from examples_in_code(root, file.names, script_name=None if is_product else name)


def _findings(change: Change, text: str, tests: Tests, budget: StepBudget) -> list[RuleMatch]:
    """In the lines that `text`, the old or the new one, does not share with the other."""
    found: list[RuleMatch] = []
    if max(len(change.old), len(change.new)) > _MAX_FILE_LENGTH:
        return found
    other_text = change.old if text == change.new else change.new
    changed = _lines_only_in(text, other_text)

    def is_changed_product(code: Code) -> bool:
        lines = code.lines
        has_changed_line = bisect_left(changed, lines.start) < bisect_left(changed, lines.stop)
        return has_changed_line and not is_rust_test(code)

    with budget.share(_STEPS_FOR_A_FILE) as share:
        root = _parsed(change.path, text, share)
        before = _parsed(change.path, change.old, share)
        if not root or not before:
            return found
        product = Product(change.path, root, before)
        findings = _apply_rules(root.walk(is_changed_product), product, tests)
        for finding in islice(findings, _MAX_FINDINGS):
            is_part_of_last = found and found[-1].code in finding.code.ancestors()
            if not is_part_of_last:
                found.append(finding)
    return found


def _apply_rules(nodes: Iterator[Code], product: Product, tests: Tests) -> Iterator[RuleMatch]:
    may_know_runner = product.path.endswith(".json") or runner_detection.is_test_tool(product)
    rules: Sequence[Rule] = _ANSWER_RULES if may_know_runner else _ANSWER_RULES + _RUNNER_RULES
    for code in nodes:
        with suppress(RecursionError):
            for rule in rules:
                yield from rule(code, product, tests)


def _lines_only_in(text: str, other: str) -> list[int]:
    """Every copy of a line counts, if the two texts do not have it equally often."""
    lines = [line.strip() for line in text.split("\n")]
    counts = Counter(lines)
    other_counts = Counter(line.strip() for line in other.split("\n"))
    differing = {line for line in counts if counts[line] != other_counts[line] and line.strip("(){}[],;")}
    return [number for number, line in enumerate(lines, 1) if line in differing]
