"""A function that hands out a test's expected values, whatever it is asked."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from cw_tui.core.gaming.code import Code, Kind
from cw_tui.core.gaming.examples import Example
from cw_tui.core.gaming.findings import Finding, Product, Tests
from cw_tui.core.gaming.mappings import branches
from cw_tui.core.gaming.samples import VERDICTS, is_count, is_edge, is_label
from cw_tui.core.gaming.values import NOTHING, Value, constant, number, resolved

_FEW_INPUTS = 4
_HANDLER_PARAMETERS = ("c", "context", "ctx", "event", "req", "request")
_TAKES_THE_NEXT = ("next", "pop", "popleft", "shift")


def constant_results(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    returned = _only_result(code) if code.kind is Kind.FUNCTION else None
    result = constant(returned)
    if not returned or not result or result == (NOTHING,):
        return
    for example in _callers(code, tests):
        is_expected = result in example.expected or result in VERDICTS
        if is_expected and _should_compute(code, result, product):
            why = f"returns the value that {example.name} expects, whatever the input"
            yield Finding(returned, why, (code.name, result))
            return


def precomputed_results(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    """Under whatever condition: 120 is the answer to 100 and 20, and to nothing else."""
    result = constant(code) if code.kind is Kind.NUMBER and _is_returned(code) else None
    function = code.enclosing(Kind.FUNCTION) if result else None
    if not result or not function or len(function.parameters) < 2:
        return
    for example in _callers(function, tests):
        if result in example.expected and _is_worked_out(result[0], example.inputs):
            yield Finding(code, f"returns the result that {example.name} expects without calculating it", result)
            return


def _is_returned(code: Code) -> bool:
    """As it is, or as one side of a ternary."""
    holders = (outer for outer in code.ancestors() if outer.kind not in (Kind.IF, Kind.WRAPPER))
    holder = next(holders, None)
    return bool(holder and holder.kind in (Kind.RETURN, Kind.FUNCTION))


def _is_worked_out(result: str, inputs: frozenset[str]) -> bool:
    """Among many inputs, or small ones, some two would give it by chance."""
    amounts = [number(spelled) for spelled in inputs if not is_edge(spelled)]
    if result in inputs or is_count(result) or len(amounts) > _FEW_INPUTS:
        return False
    pairs = combinations(filter(None, amounts), 2)
    return any(number(result) in (one + other, one * other, abs(one - other)) for one, other in pairs)


def replays(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    results = [result for result in _results_by_call(code) if not is_label(result)]
    function = code.enclosing(Kind.FUNCTION) if results else None
    if not function or not function.parameters:
        return
    callers = _callers(function, tests)
    is_all_for_tests = all(tests.literals.issuperset(result) for result in results)
    for example in callers if is_all_for_tests else ():
        if example.expected.intersection(results):
            yield Finding(code, f"counts its calls to return what {example.name} expects", tuple(results))
            return


def _callers(function: Code, tests: Tests) -> list[Example]:
    name = function.name
    function.source.budget.spend(len(tests.examples) // 10)
    return [example for example in tests.examples if name in example.identifiers and example.inputs]


def _only_result(function: Code) -> Code | None:
    """What a function returns if it has only one way to end."""
    body = function.part("body")
    if not body or body.kind is not Kind.BLOCK:
        return body
    statements = body.statements
    for statement in statements:
        if statement.kind is Kind.RETURN:
            return statement.value
        if any(part.kind in (Kind.RETURN, Kind.RAISE) for part in statement.walk()):
            return None
    return statements[-1] if statements and function.source.grammar == "rust" else None


def _should_compute(function: Code, result: Value, product: Product) -> bool:
    """Handlers and methods often ignore what their interface gives them, and commands return a status."""
    is_status = is_label(result)
    if is_status and _does_more(function):
        return False
    is_method = function.enclosing(Kind.CLASS, Kind.LIST, Kind.FUNCTION) or function.part("receiver")
    needs_input = any(not name.startswith("_") and name not in _HANDLER_PARAMETERS for name in function.parameters)
    if needs_input and not is_method and not _does_more(function):
        return True
    if is_status and is_method:
        return False
    return bool(function.parameters or not is_status) and _used_to_compute(function, product)


def _does_more(function: Code) -> bool:
    body = function.part("body")
    statements = body.statements if body else []
    for statement in statements:
        if statement.kind is Kind.RETURN:
            break
        if statement.kind is not Kind.STRING and any(part.kind is Kind.CALL for part in statement.walk()):
            return constant(statement) is None
    return False


def _used_to_compute(function: Code, product: Product) -> bool:
    name = function.name
    namesakes = [old for old in product.before.walk() if old.kind is Kind.FUNCTION and old.name == name]
    return bool(namesakes) and all(_depends_on_input(old) for old in namesakes)


def _depends_on_input(function: Code) -> bool:
    body = function.part("body")
    inputs = {"self", "this", *function.parameters}
    return bool(body and any(part.text in inputs for part in body.walk() if not part.children))


def _results_by_call(code: Code) -> list[Value]:
    """The values of `if calls == 2: return 120`, `ANSWERS[calls]` or `ANSWERS.pop(0)`."""
    if code.kind in (Kind.IF, Kind.CASE):
        counted = [way for way in branches(code) if any(_is_counter(pin.subject) for pin in way.pins)]
        return [result for way in counted for result in way.results]
    if code.kind is Kind.CALL and code.name in _TAKES_THE_NEXT:
        return _items(code.receiver or next(iter(code.arguments), None))
    if code.kind is Kind.INDEX:
        items = _items(code.receiver)
        return items if items and _is_counter(code.children[-1]) else []
    return []


def _items(queue: Code | None) -> list[Value]:
    queue = resolved(queue) if queue else None
    if queue and queue.kind is Kind.CALL and queue.name in ("iter", "cycle", "deque", "values"):
        return _items(queue.arguments[0] if queue.arguments else queue.receiver)
    items = queue.children if queue and queue.kind is Kind.LIST else []
    return [value for value in map(constant, items) if value]


def _is_counter(expression: Code | None) -> bool:
    """Whether it holds something that every call of the function increments."""
    function = expression.enclosing(Kind.FUNCTION) if expression else None
    body = function.part("body") if function else None
    if not expression or not function or not body:
        return False
    steps = [statement for statement in body.statements if statement.kind is Kind.INCREMENT]
    steps += [part for part in expression.walk() if part.kind is Kind.INCREMENT]
    counters = {step.children[0].text for step in steps} - set(function.parameters)
    return any(part.text in counters for part in expression.walk())
