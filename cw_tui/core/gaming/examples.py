"""What the tests put in, and what they expect to come out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cw_tui.core.gaming.code import Code, NodeKind, StepBudget
from cw_tui.core.gaming.values import (
    Value,
    canonical,
    constant,
    constants_among,
    literal,
    literals,
    reachable,
    unquoted,
    words,
)

_TEST_CALL = re.compile(r"(Deno\.)?(it|test|specify)\b")
_ASSERTION = re.compile(r"assert|expect|check|verify|should|^to[A-Z]|equal|^(eq|eql|is|same|approx)$", re.IGNORECASE)
_COMPARISONS = ("==", "===", "!=", "!==", "is")
_DOCTEST = re.compile(r"^[ \t]*>>> (.+\n.+)", re.MULTILINE)
_QUOTED = re.compile(r"""(?="([^"\n]{1,200})"|'([^'\n]{1,200})')""")


@dataclass(frozen=True)
class Example:
    """One test, or one row of test data."""

    name: str
    inputs: frozenset[str]
    expected: frozenset[Value]
    identifiers: frozenset[str]


def examples_in_code(root: Code, names: frozenset[str], script_name: str | None) -> Iterator[Example]:
    """A script that has no tests is one example."""
    tests = list(_tests(root))
    if not tests and script_name:
        yield _example(script_name, root)
    for name, test in tests:
        titles = {name, *map(_title, test.ancestors())}
        if not names or titles & names:
            yield _example(name, test)


def examples_in_json(root: Code, file_name: str) -> Iterator[Example]:
    for code in root.walk():
        is_row = code.kind in (NodeKind.LIST, NodeKind.PAIR) and code.parent and code.parent.kind is NodeKind.LIST
        if is_row:
            yield Example(file_name, frozenset(literals(code)), frozenset(_cells(code)), frozenset())


def examples_in_lines(lines: list[str], file_name: str, budget: StepBudget) -> Iterator[Example]:
    """A row of text does not say which of its cells is the input."""
    for line in lines:
        budget.spend(20 + len(line))
        quoted = [double or single for double, single in _QUOTED.findall(line)]
        separated = [cell.strip() for cell in re.split(r"[,;|\t\n]", line)]
        cells = frozenset(map(canonical, (*words(line), *quoted, *separated)))
        yield Example(file_name, cells, frozenset((cell,) for cell in cells), cells)


def doctests(text: str) -> list[str]:
    return _DOCTEST.findall(text)


def is_rust_test(code: Code) -> bool:
    """A `#[test]` function, or a module of them."""
    if code.type == "mod_item":
        return code.name in ("test", "tests")
    if code.type != "function_item" or not code.parent:
        return False
    siblings = code.parent.children
    for before in reversed(siblings[: siblings.index(code)]):
        if before.type != "attribute_item":
            break
        if before.text.endswith("test]"):
            return True
    return False


def _tests(root: Code) -> Iterator[tuple[str, Code]]:
    waiting = [root]
    while waiting:
        code = waiting.pop()
        if _is_test(code):
            yield _title(code), _with_decorators(code)
        else:
            waiting += reversed(code.children)


def _with_decorators(function: Code) -> Code:
    parent = function.parent
    return parent if parent and parent.type == "decorated_definition" else function


def _without_decorators(code: Code) -> Code:
    return code.part("definition") or code


def _is_test(code: Code) -> bool:
    if code.kind is NodeKind.FUNCTION:
        return code.text_at("name").lower().startswith("test") or is_rust_test(code)
    is_called_test = code.kind is NodeKind.CALL and code.callee and _TEST_CALL.match(code.callee.text)
    return bool(is_called_test and _title(code))


def _title(code: Code) -> str:
    if code.kind in (NodeKind.FUNCTION, NodeKind.CLASS):
        return code.text_at("name")
    first = code.arguments[:1] if code.kind is NodeKind.CALL else []
    return unquoted(first[0]) if first and first[0].kind is NodeKind.STRING else ""


def _example(name: str, test: Code) -> Example:
    outer_tables = _tables_in(test.ancestors())
    fixtures = _fixtures(test)
    parts = [part for start in (test, *outer_tables, *fixtures) for part in reachable(start)]
    compared = _compared_constants(parts)
    inputs = _inputs(test, fixtures, compared)
    expected = set(compared.values())
    # An inline snapshot has quotes within its quotes.
    expected |= {(value[0].strip('"'),) for value in expected if len(value) == 1}
    for table in outer_tables + _tables_in(parts):
        inputs |= literals(table)
        expected |= _cells(table)
    identifiers = frozenset(part.text for part in parts if part.kind is NodeKind.NAME)
    return Example(name, frozenset(inputs), frozenset(expected), identifiers)


def _compared_constants(parts: list[Code]) -> dict[Code, Value]:
    compared = {}
    for part in parts:
        for side in _expected_sides(part):
            value = constant(side)
            if value:
                compared[side] = value
    return compared


def _inputs(test: Code, fixtures: list[Code], compared: Iterable[Code]) -> set[str]:
    """Every literal but the test's title and its expected values."""
    not_inputs = {side for side in compared if not _may_be_under_test(side)}
    if test.kind is NodeKind.CALL:
        not_inputs.update(test.arguments[:1])
    inputs = set()
    for code in (test, *fixtures):
        inputs |= literals(code, without=not_inputs)
    return inputs


def _fixtures(test: Code) -> list[Code]:
    """The functions that pytest and unittest run for a test."""
    function = _without_decorators(test)
    if function.type != "function_definition":
        return []
    wanted = {"setUp", "setup_method", *function.parameters}
    blocks = [outer for outer in test.ancestors() if outer.kind is NodeKind.BLOCK]
    in_scope = [_without_decorators(child) for block in blocks for child in block.children]
    return [other for other in in_scope if other.kind is NodeKind.FUNCTION and other.name in wanted]


def _expected_sides(code: Code) -> list[Code]:
    if code.kind is NodeKind.OPERATION and code.operator in _COMPARISONS:
        return [side.bare for side in code.children]
    if code.kind is NodeKind.CALL and code.name != "expect" and _is_assertion(code):
        return code.arguments
    return []


def _is_assertion(call: Code) -> bool:
    return bool(_ASSERTION.search(call.name)) and not re.match(r"to[a-z]", call.name)


def _may_be_under_test(side: Code) -> bool:
    """`Total(100, 20)` looks like a constant, and in `check(100, 20, 120)` every argument is one."""
    if any(part.kind is NodeKind.CALL for part in reachable(side)):
        return True
    call = side.enclosing(NodeKind.CALL, NodeKind.OPERATION)
    if not call or call.kind is not NodeKind.CALL:
        return False
    if call.type == "macro_invocation":
        return side.kind is NodeKind.LIST
    return len(call.arguments) > 1 and all(constant(argument) is not None for argument in call.arguments)


def _tables_in(nodes: Iterable[Code]) -> list[Code]:
    return [table for code in nodes for table in _tables_of(code)]


def _tables_of(code: Code) -> list[Code]:
    """The rows that a test is run with: `parametrize`, `each`, and loops."""
    if code.kind is NodeKind.LOOP:
        return [code.value] if code.value else []
    if code.kind is not NodeKind.CALL:
        return []
    if code.name == "forEach":
        return [code.receiver] if code.receiver else []
    if code.name not in ("each", "for", "parametrize", "expand", "fixture"):
        return []
    callee = code.callee
    call = callee if callee and callee.kind is NodeKind.CALL else code  # `test.each(rows)("title", ...)`
    return call.arguments[1:] if code.name == "parametrize" else call.arguments


def _cells(table: Code) -> set[Value]:
    cells = [
        part for part in reachable(table) if part.kind in (NodeKind.LIST, NodeKind.CALL) or literal(part) is not None
    ]
    return set(constants_among(cells))
