"""The values that code spells out, also by way of variables and constants.

A value is the tuple of its literals in order, each as text, so that `120`, `120.0` and `"120"` are the same in
every language.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from cw_tui.core.gaming.code import Code, NodeKind

Value = tuple[str, ...]

NOTHING = "null"
_KEYWORDS = {"none": NOTHING, "nil": NOTHING, "undefined": NOTHING}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?(e[-+]?\d{1,2})?")
_TYPE_SUFFIX = re.compile(r"(n|_?[iu](size|\d+)|_?f(32|64))$")
_QUOTED = re.compile(r"""[a-zA-Z]{0,2}#*("{3}|'{3}|["'`/])(.*)\1#*[a-z]*""", re.DOTALL)
_WORD = re.compile(r"-?\d+(?:\.\d+)?(?!\w)|\w+")
_BUILDERS = frozenset(
    """bytes compile date datetime deque dict float freeze frozenset int into iter list resolve set str time
    timedelta to_owned to_string tuple vec""".split()  # noqa: SIM905
)
_MAX_HOPS = 6
# Other scopes, and values.
_NOT_SEARCHED_FOR_BINDINGS = (
    NodeKind.FUNCTION,
    NodeKind.CLASS,
    NodeKind.CALL,
    NodeKind.LIST,
    NodeKind.STRING,
    NodeKind.ASSIGNMENT,
)


def canonical(text: str) -> str:
    return f"{float(text):.15g}" if _NUMBER.fullmatch(text) else text


def number(literal: str) -> float | None:
    return float(literal) if _NUMBER.fullmatch(literal) else None


def words(text: str) -> Value:
    return tuple(canonical(word) for word in _WORD.findall(text))


def unquoted(string: Code) -> str:
    quoted = _QUOTED.fullmatch(string.text)
    return quoted[2] if quoted else string.text


def literal(code: Code) -> str | None:
    if code.kind is NodeKind.KEYWORD:
        keyword = code.text.lower()
        return _KEYWORDS.get(keyword, keyword)
    if code.kind is NodeKind.NUMBER:
        return _number_literal(code.text)
    if code.kind is NodeKind.STRING:
        return _string_literal(code)
    if code.kind is NodeKind.UNARY and code.operator == "-" and code.children[-1].kind is NodeKind.NUMBER:
        return "-" + _number_literal(code.children[-1].text)
    return None


def _number_literal(text: str) -> str:
    text = _TYPE_SUFFIX.sub("", text)
    with suppress(ValueError):
        return canonical(str(int(text, 0)))
    return canonical(text.replace("_", ""))


def _string_literal(string: Code) -> str | None:
    if any(child.type in ("interpolation", "template_substitution") for child in string.children):
        return None
    text = unquoted(string)
    with suppress(ValueError):
        text = json.loads('"' + text.replace("\\'", "'") + '"', strict=False)
    return canonical(text)


def constant(code: Code | None, hops: int = _MAX_HOPS) -> Value | None:
    """None if it depends on anything but literals."""
    if not code or not hops:
        return None
    code = code.bare
    text = literal(code)
    if text is not None:
        return (text,)
    if code.kind in (NodeKind.NAME, NodeKind.MEMBER):
        return constant(definition(code), hops - 1)
    if code.kind is NodeKind.PAIR:
        return constant(code.value, hops)
    if code.kind is NodeKind.LIST:
        return _joined(code.children, hops)
    if code.kind is NodeKind.OPERATION:
        return _computed(code.operator, _joined(code.children, hops))
    if code.kind is NodeKind.CALL:
        return _built_by(code, hops)
    return None


def _built_by(call: Code, hops: int) -> Value | None:
    """The value of `Decimal("1.5")` or `"a".to_string()`."""
    is_constructor = call.name in _BUILDERS or call.name[:1].isupper()
    if not is_constructor:
        return None
    return _joined(call.arguments, hops) if call.arguments else constant(call.receiver, hops)


def _joined(parts: list[Code], hops: int) -> Value | None:
    literals: list[str] = []
    for part in parts:
        value = constant(part, hops)
        if value is None:
            return None
        literals += value
    return tuple(literals)


def _computed(operator: str, operands: Value | None) -> Value | None:
    if not operands or len(operands) != 2:
        return None
    left, right = map(number, operands)
    if left is None or right is None:
        return ("".join(operands),) if operator == "+" else None
    results = {"+": left + right, "-": left - right, "*": left * right}
    return (f"{results[operator]:.15g}",) if operator in results else None


def reachable(code: Code, without: Container[Code] = ()) -> Iterator[Code]:
    """The code itself and the definitions of the names in it, node by node."""
    waiting = [code]
    seen = {code}
    while waiting:
        for part in waiting.pop().walk(lambda child: child not in without):
            yield part
            defined = definition(part) if part.kind in (NodeKind.NAME, NodeKind.MEMBER) else None
            if defined and defined not in seen and defined not in without:
                seen.add(defined)
                waiting.append(defined)


def literals(code: Code, without: Container[Code] = ()) -> set[str]:
    return set(literals_among(reachable(code, without)))


def literals_among(nodes: Iterable[Code]) -> Iterator[str]:
    return (text for text in map(literal, nodes) if text is not None)


def constants_among(nodes: Iterable[Code | None]) -> list[Value]:
    return [value for value in map(constant, nodes) if value]


def constant_literals(nodes: Iterable[Code]) -> list[str]:
    """The literals of those nodes that are constant, in order."""
    return [text for value in constants_among(nodes) for text in value]


def resolved(code: Code) -> Code:
    """What a name stands for. Anything else stands for itself."""
    return definition(code) or code


def definition(name: Code) -> Code | None:
    """The value of a name that is assigned just once, or the function of that name."""
    found = assignments(name)
    return found[0] if len(found) == 1 else None


def assignments(name: Code) -> list[Code | None]:
    """Every value that the name is given in its scope. None is a value that is not spelled out."""
    if name.kind is NodeKind.MEMBER:
        return _member_assignments(name)
    is_variable = name.type in ("identifier", "shorthand_property_identifier")
    if not is_variable:
        return []
    text = name.text
    for scope in name.ancestors():
        is_scope = scope.kind is NodeKind.FUNCTION or not scope.parent
        if is_scope and text in _names_in(scope):
            return _names_in(scope)[text]
    return []


def _member_assignments(member: Code) -> list[Code | None]:
    """Only for a member of the class that the code is in."""
    owner = member.enclosing(NodeKind.CLASS)
    receiver = member.receiver
    if not owner or not receiver or receiver.text not in ("self", "cls", "this", owner.name):
        return []
    return _names_in(owner).get(member.name, [])


def _names_in(scope: Code) -> dict[str, list[Code | None]]:
    scopes = scope.source.scopes
    if scope not in scopes:
        names: dict[str, list[Code | None]] = {}
        for name, value in _bindings(scope):
            names.setdefault(name, []).append(value)
        scopes[scope] = names
    return scopes[scope]


def _bindings(scope: Code) -> Iterator[tuple[str, Code | None]]:
    for parameter in scope.parameters:
        yield parameter, None
    waiting = scope.children
    while waiting:
        code = waiting.pop()
        if code.kind is NodeKind.FUNCTION:
            yield code.text_at("name"), code
        elif code.kind in (NodeKind.ASSIGNMENT, NodeKind.INCREMENT, NodeKind.LOOP) and code.target:
            yield from _assigned_by(code, code.target)
        if code.kind not in _NOT_SEARCHED_FOR_BINDINGS:
            waiting += code.children


def _assigned_by(statement: Code, target: Code) -> Iterator[tuple[str, Code | None]]:
    value = statement.value if statement.kind is NodeKind.ASSIGNMENT else None
    if target.kind is NodeKind.NAME:
        yield target.text, value
    elif target.kind not in (NodeKind.MEMBER, NodeKind.INDEX):
        names = target.children
        values = value.children if value and value.kind is NodeKind.LIST else []
        has_value_for_each = len(values) == len(names)
        for position, name in enumerate(names):
            yield name.text, values[position].bare if has_value_for_each else None
