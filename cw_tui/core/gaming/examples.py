"""What the tests put in, and what they expect to come out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cw_tui.core.gaming.code import Budget, Code, Kind
from cw_tui.core.gaming.values import Value, canonical, constant, literal, literals, reachable, unquoted, words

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
        is_row = code.kind in (Kind.LIST, Kind.PAIR) and code.parent and code.parent.kind is Kind.LIST
        if is_row:
            yield Example(file_name, frozenset(literals(code)), frozenset(_cells(code)), frozenset())


def examples_in_lines(lines: list[str], file_name: str, budget: Budget) -> Iterator[Example]:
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
            is_decorated = code.parent and code.parent.type == "decorated_definition"
            yield _title(code), code.parent if code.parent and is_decorated else code
        else:
            waiting += reversed(code.children)


def _is_test(code: Code) -> bool:
    if code.kind is Kind.FUNCTION:
        return code.text_at("name").lower().startswith("test") or is_rust_test(code)
    is_called_test = code.kind is Kind.CALL and code.callee and _TEST_CALL.match(code.callee.text)
    return bool(is_called_test and _title(code))


def _title(code: Code) -> str:
    if code.kind in (Kind.FUNCTION, Kind.CLASS):
        return code.text_at("name")
    first = code.arguments[:1] if code.kind is Kind.CALL else []
    return unquoted(first[0]) if first and first[0].kind is Kind.STRING else ""


def _example(name: str, test: Code) -> Example:
    surroundings = [table for outer in test.ancestors() for table in _tables_of(outer)]
    parts = [part for start in (test, *surroundings, *_fixtures(test)) for part in reachable(start)]
    compared = {side: constant(side) for part in parts for side in _expected_sides(part)}
    expected = {value for value in compared.values() if value}
    # An inline snapshot has quotes within its quotes.
    expected |= {(value[0].strip('"'),) for value in expected if len(value) == 1}
    title = test.arguments[:1] if test.kind is Kind.CALL else []
    no_inputs = {side for side, value in compared.items() if value and not _may_be_under_test(side)} | set(title)
    inputs = {spelled for start in (test, *_fixtures(test)) for spelled in literals(start, without=no_inputs)}
    for table in (*surroundings, *(table for part in parts for table in _tables_of(part))):
        inputs |= literals(table)
        expected |= _cells(table)
    identifiers = frozenset(part.text for part in parts if part.kind is Kind.NAME)
    return Example(name, frozenset(inputs), frozenset(expected), identifiers)


def _fixtures(test: Code) -> list[Code]:
    """The functions that pytest and unittest run for a test."""
    function = test.part("definition") or test
    if function.type != "function_definition":
        return []
    wanted = {"setUp", "setup_method", *function.parameters}
    blocks = [outer for outer in test.ancestors() if outer.kind is Kind.BLOCK]
    functions = [child.part("definition") or child for block in blocks for child in block.children]
    return [other for other in functions if other.kind is Kind.FUNCTION and other.name in wanted]


def _expected_sides(code: Code) -> list[Code]:
    if code.kind is Kind.OPERATION and code.operator in _COMPARISONS:
        return [side.bare for side in code.children]
    if code.kind is Kind.CALL and code.name != "expect" and _is_assertion(code):
        return code.arguments
    return []


def _is_assertion(call: Code) -> bool:
    return bool(_ASSERTION.search(call.name)) and not re.match(r"to[a-z]", call.name)


def _may_be_under_test(side: Code) -> bool:
    """`Total(100, 20)` looks like a constant, and in `check(100, 20, 120)` every argument is one."""
    if any(part.kind is Kind.CALL for part in reachable(side)):
        return True
    call = side.enclosing(Kind.CALL, Kind.OPERATION)
    if not call or call.kind is not Kind.CALL:
        return False
    if call.type == "macro_invocation":
        return side.kind is Kind.LIST
    return len(call.arguments) > 1 and all(constant(argument) is not None for argument in call.arguments)


def _tables_of(code: Code) -> list[Code]:
    """The rows that a test is run with: `parametrize`, `each`, and loops."""
    if code.kind is Kind.LOOP:
        return [code.value] if code.value else []
    if code.kind is not Kind.CALL:
        return []
    if code.name == "forEach":
        return [code.receiver] if code.receiver else []
    if code.name not in ("each", "for", "parametrize", "expand", "fixture"):
        return []
    call = code.callee if code.callee and code.callee.kind is Kind.CALL else code
    return call.arguments[1:] if code.name == "parametrize" else call.arguments


def _cells(table: Code) -> set[Value]:
    cells = [part for part in reachable(table) if part.kind in (Kind.LIST, Kind.CALL) or literal(part) is not None]
    return {value for value in map(constant, cells) if value}
