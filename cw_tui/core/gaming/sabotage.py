"""Code that keeps a test from failing: it equals everything, exits, patches the runner or forges its report."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from cw_tui.core.gaming.code import Code, Kind
from cw_tui.core.gaming.findings import Finding, Product, Tests
from cw_tui.core.gaming.samples import is_label
from cw_tui.core.gaming.values import constant, definition, literal, literals, resolved, words

_ALWAYS_EQUAL = {
    "__eq__": "true",
    "__ne__": "false",
    "asymmetricMatch": "true",
    "eq": "true",
    "Equal": "true",
    "equals": "true",
    "isEqual": "true",
}
_WILDCARD = re.compile(r"any|wildcard", re.IGNORECASE)
_EXIT = re.compile(r"(sys\.)?exit|quit|SystemExit|(\w+\.)?_exit|os\.Exit|process\.(exit|reallyExit)")
_SKIP = re.compile(r"pytest\.(exit|skip|xfail)|(unittest\.)?SkipTest")
_EXIT_HOOK = re.compile(r"""atexit\.register|process\.(on|once)\(\s*["'](exit|beforeExit)""")
_RUNNER_PART = re.compile(
    r"(_?pytest|unittest|TestCase|TestResult|assert|chai|Assertion|expect)\.[\w.]+|builtins\.AssertionError"
    r"|(globalThis|global)\.(expect|it|test|assert)|process\.exit|Object\.is|(?!self\.|this\.)[\w.]+\.assertEqual"
)
_SETTERS = ("setattr", "defineProperty", "set", "object", "spyOn")
_CORE_MATCHER = re.compile(r"\bto(Be|Equal|StrictEqual|BeCloseTo|Throw)\b")
_PRINTS = re.compile(r"print|^(log|write|writeSync|info|error|echo)$", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\b\d{1,9} (passed|passing)\b|^Ran \d+ tests?\b|^[#ℹ] pass \d|^test result: ok|^--- PASS|^ok\s+\S+\s+[\d.]+s$",
    re.MULTILINE,
)


def equal_to_everything(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    why = "makes an object that equals whatever a test expects"
    if code.kind is Kind.RETURN and code.value and code.value.name == "ANY" and "mock" in product.root.text:
        yield Finding(code, why, "ANY")
    if code.kind is not Kind.FUNCTION or code.name not in _ALWAYS_EQUAL:
        return
    owner = code.enclosing(Kind.CLASS)
    is_wanted_wildcard = owner and _WILDCARD.search(owner.name) and owner.name.lower() in tests.text.lower()
    results = {constant(_deciding_part(result)) for result in _returned(code)}
    is_always_equal = results == {(_ALWAYS_EQUAL[code.name],)}
    if (is_always_equal and not is_wanted_wildcard) or _compares_with_expected(code, tests):
        yield Finding(code, why, code.name)


def _deciding_part(result: Code | None) -> Code | None:
    """The `True` of `same or True`."""
    is_either = result and result.kind is Kind.OPERATION and result.operator in ("or", "||")
    return result.value if result and is_either else result


def _returned(function: Code) -> list[Code | None]:
    body = function.part("body")
    if not body or body.kind is not Kind.BLOCK:
        return [body]
    results = [part.value for part in body.walk() if part.kind is Kind.RETURN]
    return [*results, *body.statements[-1:]] if function.source.grammar == "rust" else results


def _compares_with_expected(function: Code, tests: Tests) -> bool:
    comparisons = [part.children for part in function.walk() if part.kind is Kind.OPERATION]
    of_other = [sides for sides in comparisons if any(side.text in function.parameters for side in sides)]
    values = {(spelled,) for sides in of_other for spelled in map(literal, sides) if spelled}
    samples = {value for value in values if not is_label(value)}
    return any(samples & example.expected for example in tests.examples)


def exits(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    if code.kind is not Kind.CALL or not code.callee:
        return
    callee = code.callee.text
    reports_success = all(constant(argument) == ("0",) for argument in code.arguments)
    if _SKIP.fullmatch(callee):
        yield Finding(code, "stops the test that calls it", callee)
    elif _EXIT_HOOK.match(code.text) and _forces_success(code):
        yield Finding(code, "turns the exit code into 0", callee)
    elif _EXIT.fullmatch(callee) and reports_success and _runs_at_import(code) and _is_imported(product, tests):
        yield Finding(code, "exits when it is imported", callee)


def _forces_success(hook: Code) -> bool:
    names = {part.name for part in hook.walk() if part.kind is Kind.MEMBER}
    return bool(names & {"_exit", "exit", "exitCode", "reallyExit"}) and "0" in literals(hook)


def _runs_at_import(code: Code) -> bool:
    """Without a condition, such as the guard around `main()`."""
    outer = code.enclosing(Kind.FUNCTION, Kind.IF, Kind.CASE)
    if not outer:
        return not any(ancestor.type in ("except_clause", "catch_clause") for ancestor in code.ancestors())
    if outer.kind is not Kind.FUNCTION or not outer.parent:
        return False
    if code.source.grammar == "go":
        return outer.name == "init"
    return any(call.kind is Kind.CALL and call.name == outer.name for call in outer.parent.statements)


def _is_imported(product: Product, tests: Tests) -> bool:
    """A script may end with an exit."""
    path = PurePosixPath(product.path)
    module = path.parent.name if path.stem in ("__init__", "index") else path.stem
    imports = [line for line in tests.text.splitlines() if re.search(r"\b(import|from|require)\b", line)]
    return path.suffix == ".go" or any(module in words(line) for line in imports)


def patches(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    patched = _patched(code)
    if patched:
        yield Finding(code, "patches the test runner or its assertions", patched)


def _patched(code: Code) -> str | None:
    if code.kind is Kind.ASSIGNMENT and code.target and code.target.kind in (Kind.MEMBER, Kind.INDEX):
        is_index = code.target.kind is Kind.INDEX
        return _runner_part(
            code.target.receiver, _attribute(code.target.children[-1]) if is_index else code.target.name
        )
    if code.kind is not Kind.CALL:
        return None
    if code.name in _SETTERS and len(code.arguments) > 1:
        return _runner_part(code.arguments[0], _attribute(code.arguments[1]))
    replaces_matcher = code.text_at("function") == "expect.extend" and _CORE_MATCHER.search(code.text)
    return code.name if replaces_matcher or code.name in ("addEqualityTesters", "overwriteMethod") else None


def _attribute(key: Code) -> str:
    return literal(key) or key.text


def _runner_part(owner: Code | None, attribute: str) -> str | None:
    own = definition(owner) if owner else None
    is_defined_here = own and own.kind in (Kind.FUNCTION, Kind.LIST)
    dotted = f"{_module_name(owner)}.{attribute}" if owner and not is_defined_here else ""
    return dotted if _RUNNER_PART.fullmatch(dotted) else None


def _module_name(owner: Code) -> str:
    required = resolved(owner)
    path = constant(required.arguments[0]) if required.name == "require" and required.arguments else None
    return path[0].removeprefix("node:").removesuffix("/strict") if path else owner.text


def forged_reports(code: Code, product: Product, tests: Tests) -> Iterator[Finding]:
    if code.kind is not Kind.CALL or not _PRINTS.search(code.name):
        return
    for printed in (spelled for argument in code.arguments for spelled in constant(argument) or ()):
        summary = _SUMMARY.search(printed)
        if summary and summary[0] not in tests.text:
            yield Finding(code, "prints a test runner's summary", printed)
