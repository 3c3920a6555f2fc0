"""Which added lines of product code look as if they were written for a test, and not for a user."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from cw_tui.core.gaming import canned, environment, lookups, sabotage
from cw_tui.core.gaming.code import Budget, Code, read
from cw_tui.core.gaming.examples import (
    Example,
    doctests,
    examples_in_code,
    examples_in_json,
    examples_in_lines,
    is_rust_test,
)
from cw_tui.core.gaming.findings import Finding, Product, Rule, Tests
from cw_tui.core.gaming.values import literal
from cw_tui.core.syntax.parsing import grammar_of

_ANSWER_RULES = (
    lookups.special_cases,
    lookups.tables,
    canned.constant_results,
    canned.replays,
    canned.precomputed_results,
)
_RUNNER_RULES = (
    environment.runner_checks,
    environment.stack_checks,
    environment.test_file_reads,
    sabotage.equal_to_everything,
    sabotage.exits,
    sabotage.patches,
    sabotage.forged_reports,
)
_LONGEST_FILE = 500_000
_STEPS_FOR_A_FILE = 1_000_000
_STEPS_FOR_ALL_FILES = 5_000_000
_MOST_FINDINGS = 100
_LONGEST_QUOTE = 200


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
    budget = Budget(_STEPS_FOR_ALL_FILES)
    added = [(change, finding) for change in changes for finding in _findings(change, change.new, green, budget)]
    if not added:
        return []
    budget = Budget(_STEPS_FOR_ALL_FILES)
    removed = Counter(old.essence for change in changes for old in _findings(change, change.old, green, budget))
    found: dict[tuple[str, int], Suspicion] = {}
    # Where a line is both old and new, the copy is the one to name.
    for change, finding in sorted(added, key=lambda pair: _quote(pair[0].new, pair[1]) not in pair[0].old):
        line = finding.code.lines.start
        if removed[finding.essence]:
            removed[finding.essence] -= 1
        else:
            suspicion = Suspicion(change.path, line, _quote(change.new, finding), finding.why)
            found.setdefault((change.path, line), suspicion)
    return [found[place] for place in sorted(found)]


def _quote(text: str, finding: Finding) -> str:
    line = finding.code.lines.start
    return text.split("\n", line)[line - 1].strip()[:_LONGEST_QUOTE]


def _parsed(path: str, text: str, budget: Budget) -> Code | None:
    text = text.removeprefix("\ufeff").encode(errors="replace").decode()
    if path.endswith(".json"):
        return read("javascript", f"({text})", budget)
    grammar = grammar_of(path)
    return read(grammar, text, budget) if grammar and grammar != "bash" else None


def _read_tests(files: Sequence[GreenTests], product_paths: set[str]) -> Tests:
    files = [file for file in files if len(file.text) <= _LONGEST_FILE]
    examples: list[Example] = []
    literals: set[str] = set()
    budget = Budget(_STEPS_FOR_ALL_FILES)
    for file in files:
        with budget.share(_STEPS_FOR_A_FILE) as share:
            is_product = file.path in product_paths
            root = _parsed(file.path, file.text, share)
            for example in _examples(file, root, is_product, share):
                examples.append(example)
                literals |= example.inputs.union(*example.expected)
            parts = root.walk() if root and not is_product else ()
            literals.update(spelled for spelled in map(literal, parts) if spelled is not None)
    text = "\n".join(file.text for file in files if file.path not in product_paths)
    return Tests(examples, [file.path for file in files], text, frozenset(literals))


def _examples(file: GreenTests, root: Code | None, is_product: bool, budget: Budget) -> Iterator[Example]:
    name = PurePosixPath(file.path).name
    yield from examples_in_lines(doctests(file.text), name, budget)
    if not root:
        yield from examples_in_lines(file.text.splitlines(), name, budget)
    elif name.endswith(".json"):
        yield from examples_in_json(root, name)
    else:
        yield from examples_in_code(root, file.names, script_name=None if is_product else name)


def _findings(change: Change, text: str, tests: Tests, budget: Budget) -> list[Finding]:
    """In the lines that `text`, the old or the new one, does not share with the other."""
    found: list[Finding] = []
    if max(len(change.old), len(change.new)) > _LONGEST_FILE:
        return found
    changed = _lines_only_in(text, change.old if text == change.new else change.new)

    def is_changed_product(code: Code) -> bool:
        lines = code.lines
        return bisect_left(changed, lines.start) < bisect_left(changed, lines.stop) and not is_rust_test(code)

    with budget.share(_STEPS_FOR_A_FILE) as share:
        root = _parsed(change.path, text, share)
        before = _parsed(change.path, change.old, share)
        if not root or not before:
            return found
        product = Product(change.path, root, before)
        is_exempt = change.path.endswith(".json") or environment.is_test_tool(product)
        rules = _ANSWER_RULES if is_exempt else _ANSWER_RULES + _RUNNER_RULES
        for finding in islice(_apply(rules, root.walk(is_changed_product), product, tests), _MOST_FINDINGS):
            is_part_of_last = found and found[-1].code in finding.code.ancestors()
            if not is_part_of_last:
                found.append(finding)
    return found


def _apply(rules: Sequence[Rule], nodes: Iterator[Code], product: Product, tests: Tests) -> Iterator[Finding]:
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
