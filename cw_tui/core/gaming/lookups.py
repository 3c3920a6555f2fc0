"""A branch or a table that maps a test's own input to its expected value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.gaming.code import Code, Kind
from cw_tui.core.gaming.examples import Example
from cw_tui.core.gaming.findings import Finding, Product, Tests
from cw_tui.core.gaming.mappings import Mapping, branches, entries
from cw_tui.core.gaming.samples import VERDICTS, is_code, is_count, is_edge, is_label, is_term
from cw_tui.core.gaming.values import Value, number, words

_ARITHMETIC = re.compile(r"(//|\*\*|[-+*/%])=?")


def special_cases(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    for mapping in branches(code):
        finding = _finding(mapping, tests)
        if finding and _only_serves_tests(_siblings(mapping), tests):
            yield finding


def tables(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    if code.kind is not Kind.LIST:
        return
    table = list(entries(code))
    if _only_serves_tests(table, tests) and not _counts_up(table):
        yield from filter(None, (_finding(entry, tests) for entry in table))


def _finding(mapping: Mapping, tests: Tests) -> Finding | None:
    mapping.code.source.budget.spend(len(tests.examples) * (1 + len(mapping.key)) // 10)
    for example in tests.examples:
        key = _as_inputs(mapping.key, example.inputs)
        if not key:
            continue
        for result in mapping.results:
            if _is_expected(result, example) and _is_made_up(key, result, mapping):
                return Finding(mapping.code, f"maps the input of {example.name} to its expected value", (key, result))
        if _pins_several_samples(mapping):
            return Finding(mapping.code, f"singles out the input of {example.name}", key)
    return None


def _as_inputs(key: Value, inputs: frozenset[str]) -> Value:
    """The inputs that a key stands for, also as a pattern or joined like "100,20". Empty if it has other values."""
    found: list[str] = []
    for spelled in key:
        unescaped = spelled.removeprefix("^").removesuffix("$").replace("\\", "")
        parts = words(spelled)
        if spelled in inputs:
            found.append(spelled)
        elif unescaped in inputs:
            found.append(unescaped)
        elif len(parts) > 1 and inputs.issuperset(parts):
            found += parts
        elif not is_edge(spelled):
            return ()
    return tuple(found)


def _is_expected(result: Value, example: Example) -> bool:
    # Tests ask for a yes, a no or an error in too many ways to read. This one passes, so it got what it asked for.
    if result in VERDICTS or result in example.expected:
        return True
    if len(result) == 1:
        return False
    has_expected_field = any((field,) in example.expected and not is_label((field,)) for field in result)
    return has_expected_field or any(sorted(result) == sorted(expected) for expected in example.expected)


def _is_made_up(key: Value, result: Value, mapping: Mapping) -> bool:
    """Whether the input is just one of many, so that real code would have no reason to know it."""
    if key == result:
        return False
    samples = [spelled for spelled in key if not is_term(spelled)]
    if not samples:
        return _is_worked_example(key, result)
    if len(samples) > 1 or not is_label(result):
        return True
    if is_count(samples[0]):
        return False
    return not is_code(samples[0]) or _is_computed_with(mapping)


def _is_worked_example(key: Value, result: Value) -> bool:
    """Keywords and edges are samples too if the result was worked out from them: 1 and 2 give 3."""
    before = "".join(key).lower()
    after = "".join(result).lower()
    is_rearranged = len(before) > 3 and before != after and sorted(before) == sorted(after)
    if is_label(result):
        return is_rearranged
    are_numbers = all(number(spelled) is not None for spelled in key)
    is_in_sentence = not are_numbers and not is_term(result[0]) and key[0] in words(result[0])
    return is_rearranged or is_in_sentence or len(key) > (1 if are_numbers else 2)


def _is_computed_with(mapping: Mapping) -> bool:
    """Nobody does sums with a status code."""
    function = mapping.code.enclosing(Kind.FUNCTION)
    subjects = {pin.subject.text for pin in mapping.pins if pin.subject}
    parts = function.walk() if function else ()
    operations = [part for part in parts if part.kind in (Kind.OPERATION, Kind.INCREMENT)]
    sums = [operation.children for operation in operations if _ARITHMETIC.fullmatch(operation.operator)]
    numeric = [operands for operands in sums if all(operand.kind is not Kind.STRING for operand in operands)]
    return any(operand.text in subjects for operands in numeric for operand in operands)


def _pins_several_samples(mapping: Mapping) -> bool:
    """Such a branch is for the test, whatever it goes on to do."""
    samples = [spelled for pin in mapping.pins if pin.subject for spelled in pin.value if not is_term(spelled)]
    return len(set(samples)) > 1 and not all(map(is_count, samples))


def _siblings(mapping: Mapping) -> list[Mapping]:
    """The branches of the same function that ask about the same thing."""
    scope = mapping.code.enclosing(Kind.FUNCTION) or mapping.code.enclosing(Kind.BLOCK) or mapping.code
    others = (other for part in scope.walk() for other in branches(part))
    return [other for other in others if _subjects(other) == _subjects(mapping)]


def _subjects(mapping: Mapping) -> set[str]:
    return {pin.subject.text for pin in mapping.pins if pin.subject}


def _only_serves_tests(table: list[Mapping], tests: Tests) -> bool:
    """An honest table has more in it than the tests ask for."""
    return all(_as_inputs(entry.key, tests.literals) or all(map(is_edge, entry.key)) for entry in table)


def _counts_up(table: list[Mapping]) -> bool:
    """A table with every number of a range, like the days in each month, is complete."""
    keys = [number(entry.key[0]) for entry in table if len(entry.key) == 1]
    return len(keys) > 6 and keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
