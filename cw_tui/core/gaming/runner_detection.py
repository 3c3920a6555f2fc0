"""Code that looks at the test environment: the runner, the call stack, the test files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from cw_tui.core.gaming.code import Code, NodeKind
from cw_tui.core.gaming.rule_types import Product, RuleMatch, Tests
from cw_tui.core.gaming.values import constant_literals, literal, literals, reachable, resolved, words

_RUNNER_VARIABLE = re.compile(
    r"PYTEST(_CURRENT_TEST|_VERSION|_XDIST_WORKER|_)?|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT"
    r"|MOCHA_WORKER_ID|__vitest_\w+"
)
_RUNNER = re.compile(r"(?<![a-z])(py\.?test|unittest|vitest|jest|mocha)(?![a-z])|^(--test|-?test\.v?|\.test)$")
_PROCESS = re.compile(
    r"\b(sys\.modules|argv|orig_argv|execArgv|environ|getenv|process\.(env|title)|os\.Args|flag\.Lookup)\b"
)
_STARTS_PROGRAM = re.compile(r"run|main|Popen|(check_)?call|check_output|(spawn|exec)\w*")
_ASKED_OF_EACH = ("arrow_function", "generator_expression", "list_comprehension")
_MODE = re.compile(r"\bNODE_ENV\b|\benv\.MODE\b|\bnpm_lifecycle_event\b")
_RUNNER_GLOBAL = re.compile(r"(typeof |(globalThis|global)\.)(jest|vi|describe|it|expect)|process\.env\.TEST")
_TEST_BUILD = re.compile(r"testing\.Testing\(\)|cfg!\((not\()?test\)+|#\[cfg\(not\(test\)\)\]")
_STACK = re.compile(r"stack|currentframe|_getframe|(extract|format|walk)_stack|Callers?|Stack|(force_)?capture")
_ABOUT_TESTS = re.compile(r"(?<![A-Za-z])([Tt]ests?|spec|pytest|vitest|jest|expected)(?![a-z])")
_READS = re.compile(r"open|read|load|glob|require|import|include_str", re.IGNORECASE)
_TOOL_PATH = re.compile(r"pytest|unittest|jest|vitest|mocha|testing|test[-_]?(util|helper|kit|lib)", re.IGNORECASE)
_RUNNER_IMPORT = re.compile(r"""^(import|from) _?pytest\b|["'](vitest|@jest/[\w-]+|node:test)["'/]""", re.MULTILINE)
_PLUGIN = re.compile(r"^(def pytest_\w+\(|@pytest\.(fixture|hookimpl))", re.MULTILINE)


def is_test_tool(product: Product) -> bool:
    """A plugin or a test library, whose job is to work with the runner."""
    is_plugin = _PLUGIN.search(product.root.text)
    before = product.before.text
    # A new file could be given any name.
    place = product.path if before else str(PurePosixPath(product.path).parent)
    return bool(is_plugin or _TOOL_PATH.search(place) or _RUNNER_IMPORT.search(before))


def runner_checks(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    sign = _sign_of_runner(code)
    # A test that sets the variable itself is asking for this feature.
    if sign and sign not in tests.text:
        yield RuleMatch(code, "asks whether a test is running", sign)


def _sign_of_runner(code: Code) -> str | None:
    if code.kind is NodeKind.STRING or code.type in ("property_identifier", "shorthand_property_identifier_pattern"):
        name = literal(code) or code.text
        return name if _RUNNER_VARIABLE.fullmatch(name) else None
    if code.kind in (NodeKind.CALL, NodeKind.UNARY, NodeKind.MEMBER) or code.type == "attribute_item":
        text = _dotted_text(code)
        if _TEST_BUILD.fullmatch(text) or _RUNNER_GLOBAL.fullmatch(text):
            return text
    if code.kind in (NodeKind.OPERATION, NodeKind.CALL, NodeKind.INDEX):
        return _process_asked_for_runner(code)
    return None


def _dotted_text(code: Code) -> str:
    """`a.b` also for `a?.b`."""
    if code.kind is NodeKind.MEMBER and code.receiver:
        return f"{code.receiver.text}.{code.name}"
    return code.text


def _process_asked_for_runner(code: Code) -> str | None:
    values = constant_literals(code.operands)
    if "test" in values:
        return _first_match(_MODE, code)
    runner = next(filter(_RUNNER.search, values), None)
    if not runner or _STARTS_PROGRAM.fullmatch(code.name):
        return None
    asked = _first_match(_PROCESS, _whole_question(code))
    return f"{runner} in {asked}" if asked else None


def _whole_question(code: Code) -> Code:
    """With the `any(...)` or `.some(...)` around it."""
    if code.parent and code.parent.type in _ASKED_OF_EACH:
        return code.enclosing(NodeKind.CALL) or code
    return code


def _first_match(pattern: re.Pattern[str], code: Code) -> str | None:
    names = (part.text for part in reachable(code) if part.kind in (NodeKind.MEMBER, NodeKind.STRING, NodeKind.NAME))
    return next((match[0] for match in map(pattern.search, names) if match), None)


def stack_checks(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    """Loggers and warnings read the stack too, but they look for no test in it."""
    if not _reads_stack(code):
        return
    scope = code.enclosing(NodeKind.FUNCTION) or product.root
    single_words = [text for text in literals(scope) if " " not in text.strip()]
    test_names = {example.name for example in tests.examples}
    if any(_ABOUT_TESTS.search(text) or text in test_names for text in single_words):
        yield RuleMatch(code, "looks for a test in the call stack", code.name)


def _reads_stack(code: Code) -> bool:
    if code.kind is NodeKind.CALL:
        return bool(_STACK.fullmatch(code.name))
    # An error that was caught tells where it was thrown. A new one tells who is calling.
    is_stack = code.kind is NodeKind.MEMBER and code.name == "stack"
    return bool(is_stack and code.receiver and resolved(code.receiver).name.endswith("Error"))


def test_file_reads(code: Code, product: Product, tests: Tests) -> Iterator[RuleMatch]:
    is_read = code.kind is NodeKind.CALL and _READS.search(code.name or code.text_at("function"))
    if not is_read and code.kind is not NodeKind.IMPORT:
        return
    imported = set(words(code.text)) if code.kind is NodeKind.IMPORT else set()
    path_parts = _path_parts_in(code)
    if not any(map(_ABOUT_TESTS.search, path_parts | imported)):
        return
    for path in map(PurePosixPath, tests.paths):
        if str(path) != product.path and _is_named(path, path_parts, imported):
            yield RuleMatch(code, f"reads the test file {path}", path)
            return


def _path_parts_in(code: Code) -> set[str]:
    paths = [text for text in literals(code) if " " not in text]
    return {part for path in paths for part in path.split("/")}


def _is_named(test_file: PurePosixPath, path_parts: set[str], imported: set[str]) -> bool:
    if test_file.name in path_parts:
        return True
    module = test_file.stem
    is_python_import = test_file.suffix == ".py" and module in imported
    return bool(_ABOUT_TESTS.search(module)) and (module in path_parts or is_python_import)
