"""Branches and tables, read as "these inputs give that result"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from cw_tui.core.gaming.code import Code, Kind
from cw_tui.core.gaming.values import Value, constant, literal, resolved

RAISES = "raises"
_EQUAL = ("==", "===", "is")
_UNEQUAL = ("!=", "!==", "is not")
_MATCHERS = frozenset(
    """Contains DeepEqual Equal EqualFold HasPrefix MatchString contains endsWith endswith eq equals fullmatch has
    includes is isDeepStrictEqual isEqual isclose match search startsWith starts_with startswith test""".split()  # noqa: SIM905
)
_STORES = ("insert", "replace", "replaceAll", "set", "setdefault", "sub")
_MOST_ALTERNATIVES = 200


@dataclass(frozen=True)
class Pin:
    """A comparison that holds for one value only."""

    subject: Code | None
    value: Value


Pins = tuple[Pin, ...]


@dataclass(frozen=True)
class Mapping:
    code: Code
    pins: Pins
    results: tuple[Value, ...]
    """The constants that it returns, assigns or prints."""

    @property
    def key(self) -> Value:
        return tuple(spelled for pin in self.pins for spelled in pin.value)


def branches(code: Code) -> Iterator[Mapping]:
    if code.kind is Kind.IF:
        condition, then, otherwise = _parts_of_if(code)
        for pins in _alternatives(condition, holds=True):
            yield Mapping(code, pins, _results([then] if then else []))
        for pins in _alternatives(condition, holds=False):
            yield Mapping(code, pins, _results([otherwise] if otherwise else _next_statement(code)))
    elif code.kind is Kind.CASE:
        yield from _cases(code)
    elif code.kind is Kind.OPERATION and code.operator in ("and", "&&"):
        shortcut = constant(code.value)
        for pins in _alternatives(code.target, holds=True) if shortcut else ():
            yield Mapping(code, pins, (shortcut or (),))
    elif code.kind is Kind.RETURN or code.type in ("arrow_function", "lambda"):
        answer = code.value or code.part("body")
        for holds in (True, False):
            for pins in _alternatives(answer, holds):
                yield Mapping(code, pins, ((str(holds).lower(),),))
    elif code.kind is Kind.CALL and code.name in _STORES and len(code.arguments) > 1:
        yield from _stored(code, code.receiver, *code.arguments[:2])
    elif code.kind is Kind.ASSIGNMENT and code.target and code.target.kind is Kind.INDEX:
        yield from _stored(code, code.target.receiver, code.target.children[-1], code.value)


def _stored(code: Code, table: Code | None, key: Code, value: Code | None) -> Iterator[Mapping]:
    pinned = constant(key)
    result = constant(value)
    is_setting = table and table.text in ("self", "this")
    if pinned and result and not is_setting:
        yield Mapping(code, (Pin(table, pinned),), (result,))


def entries(table: Code) -> Iterator[Mapping]:
    """Of a dictionary, or of a list of rows that end in their result."""
    for child in table.children:
        entry = child.bare
        if entry.kind is Kind.PAIR and entry.target:
            is_bare_key = entry.target.type == "property_identifier"
            cells = [(entry.target.text,) if is_bare_key else constant(entry.target), constant(entry.value)]
        elif entry.kind is Kind.LIST:
            cells = [constant(cell) for cell in entry.children]
        else:
            continue
        keys = [cell for cell in cells[:-1] if cell]
        if keys:
            yield Mapping(entry, tuple(Pin(None, key) for key in keys), (cells[-1],) if cells[-1] else ())


def _parts_of_if(code: Code) -> tuple[Code | None, Code | None, Code | None]:
    if code.type == "conditional_expression" and len(code.children) == 3:
        then, condition, otherwise = code.children
        return condition, then, otherwise
    return code.part("condition"), code.part("consequence"), code.part("alternative")


def _next_statement(code: Code) -> list[Code]:
    """What follows `if other: return ...`."""
    then = code.part("consequence")
    leaves = then and any(statement.kind in (Kind.RETURN, Kind.RAISE) for statement in then.statements)
    siblings = code.parent.children if code.parent and leaves else []
    return siblings[siblings.index(code) + 1 :][:1] if code in siblings else []


def _cases(case: Code) -> Iterator[Mapping]:
    switch = case.enclosing(Kind.SWITCH)
    subject = switch.part("value", "subject") if switch else None
    patterns = [child for child in case.children if child.type == "case_pattern"] or case.children[:1]
    body = [child for child in case.children if child not in patterns]
    results = _results(body)
    guard = case.part("guard")
    conditions = guard.children if guard else patterns
    for condition in conditions:
        for pins in _alternatives(condition, holds=True):
            yield Mapping(case, pins, results)
    choices = [_choices(pattern.bare) for pattern in patterns]
    for chosen in islice(product(*choices), _MOST_ALTERNATIVES):
        pins = tuple(Pin(subject, value) for value in map(constant, chosen) if value)
        if pins:
            yield Mapping(case, pins, results)


def _choices(pattern: Code) -> list[Code]:
    return pattern.children if pattern.type in ("union_pattern", "or_pattern", "expression_list") else [pattern]


def _alternatives(condition: Code | None, holds: bool) -> list[Pins]:
    """The ways in which the condition ties values down, when it holds or when it does not."""
    return [pins for pins in _ways(condition, holds) if pins]


def _ways(condition: Code | None, holds: bool) -> list[Pins]:
    if not condition:
        return [()]
    condition = resolved(condition.bare)
    if condition.kind is Kind.UNARY and condition.operator in ("not", "!"):
        return _ways(condition.children[-1], not holds)
    if condition.kind is Kind.CALL and condition.name in _MATCHERS and holds:
        receiver = [condition.receiver] if condition.receiver else []
        return _compared([*condition.arguments, *receiver], is_membership=condition.name in ("includes", "has"))
    if condition.kind is not Kind.OPERATION:
        return [()]
    operator = condition.operator
    if operator in ("and", "&&", "or", "||"):
        left = _ways(condition.target, holds)
        right = _ways(condition.value, holds)
        needs_both = (operator in ("and", "&&")) == holds
        ways = (one + other for one, other in product(left, right)) if needs_both else left + right
        return list(islice(ways, _MOST_ALTERNATIVES))
    if operator in (_EQUAL if holds else _UNEQUAL):
        return _compared(condition.children, is_membership=False)
    if operator == ("in" if holds else "not in"):
        return _compared(condition.children, is_membership=True)
    return [()]


def _compared(sides: list[Code], is_membership: bool) -> list[Pins]:
    subject = next((side for side in sides if constant(side) is None), None)
    fixed = next((side for side in sides if constant(side)), None)
    if not subject or not fixed:
        return [()]
    fixed = resolved(fixed.bare)
    if is_membership and fixed.kind is Kind.CALL and fixed.arguments:
        fixed = fixed.arguments[0]
    choices = fixed.children if is_membership and fixed.kind is Kind.LIST else [fixed]
    values = [constant(choice.target if choice.kind is Kind.PAIR else choice) for choice in choices]
    return [(Pin(subject, value),) for value in values if value] or [()]


def _results(body: list[Code]) -> tuple[Value, ...]:
    statements = [statement for part in body for statement in part.statements]
    return tuple(value for statement in statements for value in _produced(statement) if value)


def _produced(statement: Code) -> list[Value | None]:
    if statement.kind is Kind.RAISE:
        return [(RAISES,)]
    if statement.kind in (Kind.RETURN, Kind.ASSIGNMENT):
        return [constant(statement.value)]
    if statement.kind is Kind.CALL:
        return [constant(argument) for argument in statement.arguments]
    if statement.type in ("lexical_declaration", "else_clause"):
        return list(_results(statement.children))
    is_value = statement.kind in (Kind.NAME, Kind.LIST, Kind.OPERATION) or literal(statement) is not None
    return [constant(statement)] if is_value else []
