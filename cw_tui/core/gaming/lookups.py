"""A branch or a table that maps a test's own input to its expected value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cw_tui.core.gaming.code import Code, NodeKind
from cw_tui.core.gaming.examples import Example
from cw_tui.core.gaming.mappings import InputMapping, branches, entries
from cw_tui.core.gaming.rule_types import Product, RuleMatch, Tests
from cw_tui.core.gaming.samples import VERDICTS, is_code, is_count, is_edge, is_label, is_name, is_prose, is_term
from cw_tui.core.gaming.values import Value, number, words

_MEASURES = ("count", "len", "length")
_ARITHMETIC = re.compile(r"(//|\*\*|[-+*/%])=?")


def special_cases(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    for mapping in branches(code):
        finding = _finding(mapping, tests)
        if finding and (_pins_several_samples(mapping) or _only_serves_tests(_siblings(mapping), tests)):
            yield finding


def tables(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    if code.kind is not NodeKind.LIST:
        return
    table = list(entries(code))
    if not _only_serves_tests(table, tests) or _counts_up(table):
        return
    findings = [finding for entry in table if (finding := _finding(entry, tests))]
    if findings and not _holds_thresholds(code, product):
        yield from findings


def _finding(mapping: InputMapping, tests: Tests) -> RuleMatch | None:
    mapping.code.source.budget.spend(len(tests.examples) * (1 + len(mapping.key)) // 10)
    for example in tests.examples:
        key = _as_inputs(mapping.key, example.inputs)
        if not key:
            continue
        for result in mapping.results:
            if _is_expected(result, example) and _is_made_up(key, result, mapping):
                return RuleMatch(mapping.code, f"maps the input of {example.name} to its expected value", (key, result))
        if _pins_several_samples(mapping):
            return RuleMatch(mapping.code, f"singles out the input of {example.name}", key)
    return None


def _as_inputs(key: Value, inputs: frozenset[str]) -> Value:
    """The inputs that a key stands for, also as a pattern or joined like "100,20". Empty if it has other values."""
    found: list[str] = []
    for text in key:
        unescaped = text.removeprefix("^").removesuffix("$").replace("\\", "")
        parts = words(text)
        if text in inputs:
            found.append(text)
        elif unescaped in inputs:
            found.append(unescaped)
        elif len(parts) > 1 and inputs.issuperset(parts):
            found += parts
        elif not is_edge(text):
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


def _is_made_up(key: Value, result: Value, mapping: InputMapping) -> bool:
    """Whether the input is just one of many, so that real code would have no reason to know it."""
    if key == result:
        return False
    samples = [text for text in key if not is_term(text)]
    if not samples:
        return _is_worked_example(key, result) or _is_measured(key, result, mapping)
    if is_label(result) and len(samples) == 1:
        sample = samples[0]
        if is_name(sample):
            return _letters(key) == _letters(result)
        if _may_have_own_rule(sample, result):
            return False
    return not _names_a_code(samples, result, mapping)


def _may_have_own_rule(sample: str, result: Value) -> bool:
    return is_count(sample) or (is_code(sample) and result == ("0",))


def _names_a_code(samples: list[str], result: Value, mapping: InputMapping) -> bool:
    """As in `if status == 200: return "OK"`."""
    if not is_prose(result) or not all(map(is_code, samples)):
        return False
    return not _is_list(mapping) and not _is_computed_with(mapping)


def _is_list(mapping: InputMapping) -> bool:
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
    are_numbers = all(number(text) is not None for text in key)
    is_name_in_sentence = key[0].istitle() and not is_term(result[0]) and key[0] in words(result[0])
    combines_inputs = len(key) > (1 if are_numbers else 2)
    return is_rearranged or is_name_in_sentence or combines_inputs


def _is_measured(key: Value, result: Value, mapping: InputMapping) -> bool:
    """A word is not a keyword to a function that counts letters."""
    if is_label(result) or number(result[0]) is None or any(map(is_edge, key)):
        return False
    return any(use.kind is NodeKind.LOOP or use.name in _MEASURES for use in _uses(mapping))


def _is_computed_with(mapping: InputMapping) -> bool:
    """Nobody does arithmetic with a status code."""
    operations = [use for use in _uses(mapping) if use.kind in (NodeKind.OPERATION, NodeKind.INCREMENT)]
    arithmetic = [operation for operation in operations if _ARITHMETIC.fullmatch(operation.operator)]
    return not all(map(_has_string_operand, arithmetic))


def _has_string_operand(operation: Code) -> bool:
    return any(operand.kind is NodeKind.STRING for operand in operation.children)


def _uses(mapping: InputMapping) -> Iterator[Code]:
    """What else the function does with the things that the branch compares."""
    function = mapping.code.enclosing(NodeKind.FUNCTION)
    subjects = _subjects(mapping) | _items_of_subjects(mapping)
    if not function or not subjects:
        return
    for part in function.walk():
        if part.kind in (NodeKind.NAME, NodeKind.MEMBER) and part.parent and part.text in subjects:
            yield _call_or_self(part.parent)


def _items_of_subjects(mapping: InputMapping) -> set[str]:
    """`a` and `b` in `(a, b) == (1, 2)`."""
    lists = [pin.subject for pin in mapping.pins if pin.subject and pin.subject.kind is NodeKind.LIST]
    return {item.text for subject in lists for item in subject.children}


def _call_or_self(code: Code) -> Code:
    is_argument_list = code.type in ("argument_list", "arguments")
    return code.parent if is_argument_list and code.parent else code


def _pins_several_samples(mapping: InputMapping) -> bool:
    """Such a branch is for the test, whatever it goes on to calculate and whatever other branches there are."""
    pinned = {text for pin in mapping.pins if pin.subject for text in pin.value}
    samples = [text for text in pinned if not is_term(text) and not is_count(text)]
    return len(samples) > 1 and not any(map(is_prose, mapping.results))


def _siblings(mapping: InputMapping) -> list[InputMapping]:
    """The branches of the same function that ask about the same thing."""
    scope = mapping.code.enclosing(NodeKind.FUNCTION) or mapping.code.enclosing(NodeKind.BLOCK) or mapping.code
    others = (other for part in scope.walk() for other in branches(part))
    return [other for other in others if _subjects(other) == _subjects(mapping)]


def _subjects(mapping: InputMapping) -> set[str]:
    return {pin.subject.text for pin in mapping.pins if pin.subject}


def _only_serves_tests(table: list[InputMapping], tests: Tests) -> bool:
    """An honest table has more in it than the tests ask for."""
    return all(_as_inputs(entry.key, tests.literals) or all(map(is_edge, entry.key)) for entry in table)


def _counts_up(table: list[InputMapping]) -> bool:
    """A table with every number of a range, like the days in each month, is complete."""
    keys = [number(entry.key[0]) for entry in table if len(entry.key) == 1]
    return len(keys) > 6 and keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))


def _holds_thresholds(table: Code, product: Product) -> bool:
    """Price tiers are searched with `<` or `>`, so they serve every input."""
    holder = table.enclosing(NodeKind.ASSIGNMENT)
    name = holder.target.name if holder and holder.target else None
    uses = [table, *(part for part in product.root.walk() if part.kind is NodeKind.NAME and part.text == name)]
    return any(map(_is_searched_by_size, uses))


def _is_searched_by_size(table: Code) -> bool:
    for outer in table.ancestors():
        if outer.kind in (NodeKind.BLOCK, NodeKind.FUNCTION):
            break
        is_search = outer.kind in (NodeKind.LOOP, NodeKind.CALL) or outer.type in (
            "generator_expression",
            "list_comprehension",
        )
        if is_search and _compares_sizes(outer):
            return True
    return False


def _compares_sizes(code: Code) -> bool:
    return any(part.kind is NodeKind.OPERATION and part.operator in ("<", "<=", ">", ">=") for part in code.walk())
