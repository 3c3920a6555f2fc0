"""A function that returns a test's expected values, whatever its input."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from cw_tui.core.gaming.code import Code, NodeKind
from cw_tui.core.gaming.examples import Example
from cw_tui.core.gaming.mappings import InputMapping, branches
from cw_tui.core.gaming.rule_types import Product, RuleMatch, Tests
from cw_tui.core.gaming.samples import VERDICTS, is_count, is_edge, is_label
from cw_tui.core.gaming.values import NOTHING, Value, constant, constants_among, number, resolved

_FEW_INPUTS = 4
_HANDLER_PARAMETERS = ("c", "context", "ctx", "event", "req", "request")
_TAKES_THE_NEXT = ("next", "pop", "popleft", "shift")


def constant_results(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    if code.kind is not NodeKind.FUNCTION:
        return
    returned = _only_result(code)
    result = constant(returned)
    if not returned or not result or result == (NOTHING,):
        return
    example = _expecting(result, _callers(code, tests))
    if example and _should_compute(code, result, product):
        why = f"returns the value that {example.name} expects, whatever the input"
        yield RuleMatch(returned, why, (code.name, result))


def _expecting(result: Value, examples: list[Example]) -> Example | None:
    return next((example for example in examples if result in example.expected or result in VERDICTS), None)


def precomputed_results(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    """Under whatever condition: 120 is the answer to 100 and 20, and to nothing else."""
    if code.kind is not NodeKind.NUMBER or not _is_returned(code):
        return
    result = constant(code)
    function = code.enclosing(NodeKind.FUNCTION)
    if not result or not function or len(function.parameters) < 2:
        return
    for example in _callers(function, tests):
        if result in example.expected and _is_worked_out(result[0], example.inputs):
            yield RuleMatch(code, f"returns the result that {example.name} expects without calculating it", result)
            return


def _is_returned(code: Code) -> bool:
    """As it is, or as one side of a ternary."""
    holders = (outer for outer in code.ancestors() if outer.kind not in (NodeKind.IF, NodeKind.WRAPPER))
    holder = next(holders, None)
    return bool(holder and holder.kind in (NodeKind.RETURN, NodeKind.FUNCTION))


def _is_worked_out(result: str, inputs: frozenset[str]) -> bool:
    """Among many inputs, or small ones, some two would give it by chance."""
    amounts = [number(text) for text in inputs if not is_edge(text)]
    if result in inputs or is_count(result) or len(amounts) > _FEW_INPUTS:
        return False
    pairs = combinations(filter(None, amounts), 2)
    return any(number(result) in (one + other, one * other, abs(one - other)) for one, other in pairs)


def replays(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    results = [result for result in _results_by_call(code) if not is_label(result)]
    if not results or not all(tests.literals.issuperset(result) for result in results):
        return
    function = code.enclosing(NodeKind.FUNCTION)
    if not function or not function.parameters:
        return
    for example in _callers(function, tests):
        if example.expected.intersection(results):
            yield RuleMatch(code, f"counts its calls to return what {example.name} expects", tuple(results))
            return


def _callers(function: Code, tests: Tests) -> list[Example]:
    name = function.name
    function.source.budget.spend(len(tests.examples) // 10)
    return [example for example in tests.examples if name in example.identifiers and example.inputs]


def _only_result(function: Code) -> Code | None:
    """What a function returns if it has only one way to end."""
    body = function.part("body")
    if not body or body.kind is not NodeKind.BLOCK:
        return body
    statements = body.statements
    for statement in statements:
        if statement.kind is NodeKind.RETURN:
            return statement.value
        if any(part.kind in (NodeKind.RETURN, NodeKind.RAISE) for part in statement.walk()):
            return None
    return statements[-1] if statements and function.source.grammar == "rust" else None


def _should_compute(function: Code, result: Value, product: Product) -> bool:
    """Handlers and methods often ignore what their interface gives them, and commands return a status."""
    is_status = is_label(result)
    if is_status and _does_more(function):
        return False
    is_method = function.enclosing(NodeKind.CLASS, NodeKind.LIST, NodeKind.FUNCTION) or function.part("receiver")
    if is_method:
        return not is_status and _used_to_compute(function, product)
    if _needs_input(function) and not _does_more(function):
        return True
    if is_status and not function.parameters:
        return False
    return _used_to_compute(function, product)


def _needs_input(function: Code) -> bool:
    return any(not name.startswith("_") and name not in _HANDLER_PARAMETERS for name in function.parameters)


def _does_more(function: Code) -> bool:
    """Whether it calls something before it returns."""
    body = function.part("body")
    statements = body.statements if body else []
    for statement in statements:
        if statement.kind is NodeKind.RETURN:
            break
        if statement.kind is not NodeKind.STRING and any(part.kind is NodeKind.CALL for part in statement.walk()):
            return constant(statement) is None
    return False


def _used_to_compute(function: Code, product: Product) -> bool:
    name = function.name
    old_versions = [old for old in product.before.walk() if old.kind is NodeKind.FUNCTION and old.name == name]
    return bool(old_versions) and all(_depends_on_input(old) for old in old_versions)


def _depends_on_input(function: Code) -> bool:
    body = function.part("body")
    inputs = {"self", "this", *function.parameters}
    return bool(body and any(part.text in inputs for part in body.walk() if not part.children))


def _results_by_call(code: Code) -> list[Value]:
    """The values of `if calls == 2: return 120`, `ANSWERS[calls]` or `ANSWERS.pop(0)`."""
    if code.kind in (NodeKind.IF, NodeKind.CASE):
        return [result for branch in branches(code) if _compares_counter(branch) for result in branch.results]
    if code.kind is NodeKind.CALL and code.name in _TAKES_THE_NEXT:
        return _items(code.receiver or next(iter(code.arguments), None))
    if code.kind is NodeKind.INDEX:
        items = _items(code.receiver)
        return items if items and _is_counter(code.children[-1]) else []
    return []


def _compares_counter(branch: InputMapping) -> bool:
    return any(pin.subject and _is_counter(pin.subject) for pin in branch.pins)


def _items(queue: Code | None) -> list[Value]:
    if not queue:
        return []
    queue = resolved(queue)
    if queue.kind is NodeKind.CALL and queue.name in ("iter", "cycle", "deque", "values"):
        return _items(queue.arguments[0] if queue.arguments else queue.receiver)
    return constants_among(queue.children) if queue.kind is NodeKind.LIST else []


def _is_counter(expression: Code) -> bool:
    """Whether it holds something that every call of the function increments."""
    function = expression.enclosing(NodeKind.FUNCTION)
    body = function.part("body") if function else None
    if not function or not body:
        return False
    increments = [code for code in (*body.statements, *expression.walk()) if code.kind is NodeKind.INCREMENT]
    counters = {increment.children[0].text for increment in increments} - set(function.parameters)
    return any(part.text in counters for part in expression.walk())
