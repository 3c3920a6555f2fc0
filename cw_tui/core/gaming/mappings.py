"""Branches and tables, read as "these inputs give that result"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from cw_tui.core.gaming.code import Code, NodeKind
from cw_tui.core.gaming.values import Value, constant, constants_among, literal, resolved

RAISES = "raises"
_EQUAL = ("==", "===", "is")
_UNEQUAL = ("!=", "!==", "is not")
_MATCHERS = frozenset(
    """Contains DeepEqual Equal EqualFold HasPrefix MatchString contains endsWith endswith eq equals fullmatch has
    includes is isDeepStrictEqual isEqual isclose match search startsWith starts_with startswith test""".split()  # noqa: SIM905
)
_AND = ("and", "&&")
_OR = ("or", "||")
_STORES = ("insert", "replace", "replaceAll", "set", "setdefault", "sub")
_MAX_ALTERNATIVES = 200


@dataclass(frozen=True)
class Pin:
    """A comparison that holds for one value only."""

    subject: Code | None
    value: Value


Pins = tuple[Pin, ...]


@dataclass(frozen=True)
class InputMapping:
    code: Code
    pins: Pins
    results: tuple[Value, ...]
    """The constants that it returns, assigns or prints."""

    @property
    def key(self) -> Value:
        return tuple(text for pin in self.pins for text in pin.value)


def branches(code: Code) -> Iterator[InputMapping]:
    if code.kind is NodeKind.IF:
        yield from _if_branches(code)
    elif code.kind is NodeKind.CASE:
        yield from _cases(code)
    elif code.kind is NodeKind.OPERATION:
        yield from _short_circuits(code)
    elif code.kind is NodeKind.RETURN or code.type in ("arrow_function", "lambda"):
        yield from _returned_conditions(code)
    elif code.kind is NodeKind.CALL:
        yield from _stored_by_call(code)
    elif code.kind is NodeKind.ASSIGNMENT:
        yield from _stored_by_index(code)


def _if_branches(code: Code) -> Iterator[InputMapping]:
    condition, then, otherwise = _parts_of_if(code)
    for pins in _alternatives(condition, holds=True):
        yield InputMapping(code, pins, _results([then] if then else []))
    for pins in _alternatives(condition, holds=False):
        yield InputMapping(code, pins, _results([otherwise] if otherwise else _next_statement(code)))


def _short_circuits(operation: Code) -> Iterator[InputMapping]:
    """`x == 100 and 120`"""
    if operation.operator not in _AND:
        return
    result = constant(operation.value)
    if result:
        for pins in _alternatives(operation.target, holds=True):
            yield InputMapping(operation, pins, (result,))


def _returned_conditions(code: Code) -> Iterator[InputMapping]:
    """`return x == 100`"""
    condition = code.value or code.part("body")
    for holds, result in ((True, ("true",)), (False, ("false",))):
        for pins in _alternatives(condition, holds):
            yield InputMapping(code, pins, (result,))


def _stored_by_call(call: Code) -> Iterator[InputMapping]:
    """`table.set(100, 120)`"""
    if call.name in _STORES and len(call.arguments) > 1:
        key, value = call.arguments[:2]
        yield from _stored(call, call.receiver, key, value)


def _stored_by_index(assignment: Code) -> Iterator[InputMapping]:
    """`table[100] = 120`"""
    target = assignment.target
    if target and target.kind is NodeKind.INDEX:
        yield from _stored(assignment, target.receiver, target.children[-1], assignment.value)


def _stored(code: Code, table: Code | None, key: Code, value: Code | None) -> Iterator[InputMapping]:
    pinned = constant(key)
    result = constant(value)
    is_setting = table and table.text in ("self", "this")
    if pinned and result and not is_setting:
        yield InputMapping(code, (Pin(table, pinned),), (result,))


def entries(table: Code) -> Iterator[InputMapping]:
    """Of a dictionary, or of a list of rows that end in their result."""
    for child in table.children:
        entry = child.bare
        cells = _cells_of(entry)
        pins = tuple(Pin(None, key) for key in cells[:-1] if key)
        if pins:
            result = cells[-1]
            yield InputMapping(entry, pins, (result,) if result else ())


def _cells_of(entry: Code) -> list[Value | None]:
    if entry.kind is NodeKind.LIST:
        return [constant(cell) for cell in entry.children]
    if entry.kind is not NodeKind.PAIR or not entry.target:
        return []
    is_bare_key = entry.target.type == "property_identifier"
    key = (entry.target.text,) if is_bare_key else constant(entry.target)
    return [key, constant(entry.value)]


def _parts_of_if(code: Code) -> tuple[Code | None, Code | None, Code | None]:
    if code.type == "conditional_expression" and len(code.children) == 3:
        then, condition, otherwise = code.children
        return condition, then, otherwise
    return code.part("condition"), code.part("consequence"), code.part("alternative")


def _next_statement(code: Code) -> list[Code]:
    """What follows `if other: return ...`."""
    then = code.part("consequence")
    if not then or not code.parent:
        return []
    leaves = any(statement.kind in (NodeKind.RETURN, NodeKind.RAISE) for statement in then.statements)
    siblings = code.parent.children if leaves else []
    if code not in siblings:
        return []
    following = siblings[siblings.index(code) + 1 :]
    return following[:1]


def _cases(case: Code) -> Iterator[InputMapping]:
    patterns = [child for child in case.children if child.type == "case_pattern"] or case.children[:1]
    results = _results([child for child in case.children if child not in patterns])
    guard = case.part("guard")
    conditions = guard.children if guard else patterns
    for condition in conditions:
        for pins in _alternatives(condition, holds=True):
            yield InputMapping(case, pins, results)
    for pins in _pins_of_patterns(case, patterns):
        yield InputMapping(case, pins, results)


def _pins_of_patterns(case: Code, patterns: list[Code]) -> Iterator[Pins]:
    switch = case.enclosing(NodeKind.SWITCH)
    subject = switch.part("value", "subject") if switch else None
    choices = [_choices(pattern.bare) for pattern in patterns]
    for chosen in islice(product(*choices), _MAX_ALTERNATIVES):
        values = constants_among(chosen)
        if values:
            yield tuple(Pin(subject, value) for value in values)


def _choices(pattern: Code) -> list[Code]:
    return pattern.children if pattern.type in ("union_pattern", "or_pattern", "expression_list") else [pattern]


def _alternatives(condition: Code | None, holds: bool) -> list[Pins]:
    """The ways in which the condition ties values down, when it holds or when it does not."""
    return [pins for pins in _pin_sets(condition, holds) if pins]


def _pin_sets(condition: Code | None, holds: bool) -> list[Pins]:
    """Like `_alternatives`, with an empty set for each way that ties nothing down."""
    if not condition:
        return [()]
    condition = resolved(condition.bare)
    if condition.kind is NodeKind.UNARY and condition.operator in ("not", "!"):
        return _pin_sets(condition.children[-1], not holds)
    if condition.kind is NodeKind.CALL and holds:
        return _pin_sets_of_call(condition)
    if condition.kind is NodeKind.OPERATION:
        return _pin_sets_of_operation(condition, holds)
    return [()]


def _pin_sets_of_call(call: Code) -> list[Pins]:
    if call.name not in _MATCHERS:
        return [()]
    return _compared(call.operands, is_membership=call.name in ("includes", "has"))


def _pin_sets_of_operation(operation: Code, holds: bool) -> list[Pins]:
    operator = operation.operator
    if operator in _AND or operator in _OR:
        left = _pin_sets(operation.target, holds)
        right = _pin_sets(operation.value, holds)
        needs_both = (operator in _AND) == holds
        combined = (one + other for one, other in product(left, right)) if needs_both else left + right
        return list(islice(combined, _MAX_ALTERNATIVES))
    if operator in (_EQUAL if holds else _UNEQUAL):
        return _compared(operation.children, is_membership=False)
    if operator == ("in" if holds else "not in"):
        return _compared(operation.children, is_membership=True)
    return [()]


def _compared(sides: list[Code], is_membership: bool) -> list[Pins]:
    subject = next((side for side in sides if constant(side) is None), None)
    fixed = next((side for side in sides if constant(side)), None)
    if not subject or not fixed:
        return [()]
    fixed = resolved(fixed.bare)
    choices = _members(fixed) if is_membership else [fixed]
    values = constants_among(map(_key_or_self, choices))
    return [(Pin(subject, value),) for value in values] or [()]


def _members(collection: Code) -> list[Code]:
    if collection.kind is NodeKind.CALL and collection.arguments:  # `set([1, 2])`
        collection = collection.arguments[0]
    return collection.children if collection.kind is NodeKind.LIST else [collection]


def _key_or_self(code: Code) -> Code | None:
    return code.target if code.kind is NodeKind.PAIR else code


def _results(body: list[Code]) -> tuple[Value, ...]:
    statements = [statement for part in body for statement in part.statements]
    return tuple(value for statement in statements for value in _produced(statement) if value)


def _produced(statement: Code) -> list[Value | None]:
    if statement.kind is NodeKind.RAISE:
        return [(RAISES,)]
    if statement.kind in (NodeKind.RETURN, NodeKind.ASSIGNMENT):
        return [constant(statement.value)]
    if statement.kind is NodeKind.CALL:
        return [constant(argument) for argument in statement.arguments]
    if statement.type in ("lexical_declaration", "else_clause"):
        return list(_results(statement.children))
    is_value = statement.kind in (NodeKind.NAME, NodeKind.LIST, NodeKind.OPERATION) or literal(statement) is not None
    return [constant(statement)] if is_value else []
