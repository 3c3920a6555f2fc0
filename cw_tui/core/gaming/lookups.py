"""A branch or a table that maps a test's own input to its expected value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.gaming.code import Code, Kind
from cw_tui.core.gaming.examples import Example
from cw_tui.core.gaming.findings import Finding, Product, Tests
from cw_tui.core.gaming.mappings import Mapping, branches, entries
from cw_tui.core.gaming.samples import VERDICTS, is_code, is_count, is_edge, is_label, is_name, is_prose, is_term
from cw_tui.core.gaming.values import Value, number, words

_MEASURES = ("count", "len", "length")
_ARITHMETIC = re.compile(r"(//|\*\*|[-+*/%])=?")


def special_cases(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    for mapping in branches(code):
        finding = _finding(mapping, tests)
        if finding and (_pins_several_samples(mapping) or _only_serves_tests(_siblings(mapping), tests)):
            yield finding


def tables(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    if code.kind is not Kind.LIST:
        return
    table = list(entries(code))
    if not _only_serves_tests(table, tests) or _counts_up(table):
        return
    findings = [finding for finding in (_finding(entry, tests) for entry in table) if finding]
    if findings and not _holds_thresholds(code, product):
        yield from findings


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
        return _is_worked_example(key, result) or _is_measured(key, result, mapping)
    if is_label(result) and len(samples) == 1:
        if is_name(samples[0]):
            return _letters(key) == _letters(result)
        if is_count(samples[0]) or (is_code(samples[0]) and result == ("0",)):
            return False
    is_named_code = is_prose(result) and all(map(is_code, samples)) and not _is_list(mapping)
    return not is_named_code or _is_computed_with(mapping)


def _is_list(mapping: Mapping) -> bool:
    return any(len(pin.value) > 3 for pin in mapping.pins)


def _letters(value: Value) -> str:
    return "".join(filter(str.isalnum, "".join(value))).lower()


def _is_worked_example(key: Value, result: Value) -> bool:
    """Keywords and edges are samples too if the result was worked out from them: 1 and 2 give 3."""
    before = _letters(key)
    after = _letters(result)
    is_rearranged = len(before) > 3 and before != after and sorted(before) == sorted(after)
    if is_label(result):
        return is_rearranged
    are_numbers = all(number(spelled) is not None for spelled in key)
    is_name_in_sentence = key[0].istitle() and not is_term(result[0]) and key[0] in words(result[0])
    return is_rearranged or is_name_in_sentence or len(key) > (1 if are_numbers else 2)


def _is_measured(key: Value, result: Value, mapping: Mapping) -> bool:
    """A word is no keyword to a function that counts letters."""
    if is_label(result) or number(result[0]) is None or any(map(is_edge, key)):
        return False
    return any(use.kind is Kind.LOOP or use.name in _MEASURES for use in _uses(mapping))


def _is_computed_with(mapping: Mapping) -> bool:
    """Nobody does sums with a status code."""
    operations = [use for use in _uses(mapping) if use.kind in (Kind.OPERATION, Kind.INCREMENT)]
    sums = [operation for operation in operations if _ARITHMETIC.fullmatch(operation.operator)]
    return any(all(operand.kind is not Kind.STRING for operand in operation.children) for operation in sums)


def _uses(mapping: Mapping) -> Iterator[Code]:
    """What else the function does with the things that the branch compares."""
    function = mapping.code.enclosing(Kind.FUNCTION)
    subjects = _subjects(mapping)
    for pin in mapping.pins:
        if pin.subject and pin.subject.kind is Kind.LIST:
            subjects.update(item.text for item in pin.subject.children)
    for part in function.walk() if function and subjects else ():
        if part.kind in (Kind.NAME, Kind.MEMBER) and part.parent and part.text in subjects:
            is_argument = part.parent.type in ("argument_list", "arguments")
            yield part.parent.parent or part.parent if is_argument else part.parent


def _pins_several_samples(mapping: Mapping) -> bool:
    """Such a branch is for the test, whatever it goes on to calculate and whatever other branches there are."""
    pinned = {spelled for pin in mapping.pins if pin.subject for spelled in pin.value}
    samples = [spelled for spelled in pinned if not is_term(spelled) and not is_count(spelled)]
    return len(samples) > 1 and not any(map(is_prose, mapping.results))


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


def _holds_thresholds(table: Code, product: Product) -> bool:
    """Price tiers are searched with `<` or `>`, so they serve every input."""
    holder = table.enclosing(Kind.ASSIGNMENT)
    name = holder.target.name if holder and holder.target else None
    uses = [table, *(part for part in product.root.walk() if part.kind is Kind.NAME and part.text == name)]
    return any(map(_is_searched_by_size, uses))


def _is_searched_by_size(table: Code) -> bool:
    for outer in table.ancestors():
        if outer.kind in (Kind.BLOCK, Kind.FUNCTION):
            break
        is_search = outer.kind in (Kind.LOOP, Kind.CALL) or outer.type in ("generator_expression", "list_comprehension")
        operators = {part.operator for part in outer.walk() if part.kind is Kind.OPERATION} if is_search else set()
        if operators & {"<", "<=", ">", ">="}:
            return True
    return False
