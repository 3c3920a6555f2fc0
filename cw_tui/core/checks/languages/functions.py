"""The tests and other functions in a source file, in a form that can be compared."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from cw_tui.core.checks.languages.assertions import ASSERTION_NAME, CALL_NODES, callee_of, is_assertion, live_nodes
from cw_tui.core.syntax.parsing import descendants, field_text, grammar_of, parse, text_of

_FUNCTIONS = ("function_definition", "function_declaration", "function_item", "method_definition", "method_declaration")
_CALLBACKS = ("arrow_function", "function_expression", "generator_function")
_VALUES = re.compile(r"integer|float|number|true|false|none|null|regex_pattern|string_(?:content|fragment)|.*_literal")
_DECORATOR_OR_COMMENT = re.compile("decorator|attribute_item|comment")
_TEST_NAME = re.compile(r"test|Test|Example|Fuzz")
_JS_TEST_CALL = re.compile(r"(?:\w+\.)?[fx]?(?:test|it|specify)\b(?!\.(?:describe|before|after|step|extend))")
_RUST_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case)\b")


@dataclass(frozen=True)
class Function:
    name: str
    """For a JavaScript test, its title."""
    is_test: bool
    tokens: tuple[str, ...]
    """Its code, without its name, comments and layout."""
    lines: frozenset[str]
    calls: frozenset[str]
    values: frozenset[str]
    """Its literals."""
    names: frozenset[str]
    """The identifiers that it mentions, except those of assertions."""
    asserts: bool

    def checks_something(self, helpers: Collection[str]) -> bool:
        """`helpers` are the functions that assert for their callers."""
        return self.asserts or not self.calls.isdisjoint(helpers)


@dataclass(frozen=True)
class FileFunctions:
    functions: tuple[Function, ...] = ()
    shared_values: frozenset[str] = frozenset()
    """The literals outside any test, as in a table of cases."""

    @property
    def tests(self) -> list[Function]:
        return [function for function in self.functions if function.is_test]

    @property
    def helpers(self) -> list[Function]:
        return [function for function in self.functions if not function.is_test]


@lru_cache(maxsize=64)
def read_functions(path: str, text: str) -> FileFunctions:
    """Empty for a language that cw cannot read."""
    grammar = grammar_of(path)
    if grammar is None or grammar == "bash" or not text:
        return FileFunctions()
    functions = []
    shared_values = set()
    end_of_last_test = 0
    for node in descendants(parse(grammar, text)):
        function = _function_at(node)
        if function:
            functions.append(function)
            if function.is_test:
                end_of_last_test = max(end_of_last_test, node.end_byte)
        elif node.start_byte >= end_of_last_test and _is_value(node):
            shared_values.add(_value(node))
    return FileFunctions(tuple(functions), frozenset(shared_values))


def _function_at(node: Node) -> Function | None:
    if node.type in _FUNCTIONS:
        return _declared_function(node)
    if node.type == "variable_declarator":
        return _assigned_function(node)
    if node.type == "call_expression" and _JS_TEST_CALL.match(callee_of(node)):
        return _titled_test(node)
    return None


def _declared_function(node: Node) -> Function:
    name = node.child_by_field_name("name")
    decorators = list(_decorators(node))
    if node.type == "function_item":
        is_test = any(_RUST_TEST_ATTRIBUTE.match(text_of(decorator)) for decorator in decorators)
    else:
        is_test = _TEST_NAME.match(text_of(name)) is not None
    without_name = [child for child in node.children if child != name]
    return _describe(text_of(name), [*decorators, *without_name], node, is_test=is_test)


def _decorators(function: Node) -> Iterator[Node]:
    """Or in Rust its attributes. The comments above it are included."""
    above = function.prev_named_sibling
    while above and _DECORATOR_OR_COMMENT.search(above.type):
        yield above
        above = above.prev_named_sibling


def _assigned_function(declarator: Node) -> Function | None:
    """`const name = () => ...`"""
    value = declarator.child_by_field_name("value")
    if not value or value.type not in _CALLBACKS:
        return None
    return _describe(field_text(declarator, "name"), [value], value, is_test=False)


def _titled_test(call: Node) -> Function | None:
    """`test("title", () => ...)`"""
    callee = call.child_by_field_name("function")
    argument_list = call.child_by_field_name("arguments")
    if not callee or not argument_list:
        return None
    arguments = argument_list.named_children
    callbacks = [argument for argument in arguments if argument.type in _CALLBACKS]
    if len(arguments) < 2 or not callbacks:
        return None
    unquoted = text_of(arguments[0])[1:-1]
    title = re.sub(r"\\(.)", r"\1", unquoted)
    return _describe(title, [callee, *arguments[1:]], callbacks[0], is_test=True)


def _describe(name: str, parts: list[Node], body: Node, *, is_test: bool) -> Function:
    """`parts` are all of the function but its name."""
    tokens = tuple(token for part in parts for token in _tokens(part))
    live = list(live_nodes(body))
    runner_checks_it = "should_panic" in tokens or "// Output:" in text_of(body)
    return Function(
        name=name,
        is_test=is_test,
        tokens=tokens,
        lines=frozenset(line.strip() for part in parts for line in text_of(part).splitlines()),
        calls=_called_names(live),
        values=_values_in(parts),
        names=_mentioned_names(live) - {name, "self"},
        asserts=runner_checks_it or any(map(is_assertion, live)),
    )


def _called_names(nodes: list[Node]) -> frozenset[str]:
    """`same` for `helpers.same(a, b)`."""
    return frozenset(re.split(r"\W+", callee_of(node))[-1] for node in nodes if node.type in CALL_NODES)


def _mentioned_names(nodes: list[Node]) -> frozenset[str]:
    identifiers = {text_of(node) for node in nodes if node.type.endswith("identifier")}
    return frozenset(name for name in identifiers if not ASSERTION_NAME.search(name))


def _values_in(parts: list[Node]) -> frozenset[str]:
    return frozenset(_value(node) for part in parts for node in descendants(part) if _is_value(node))


def _tokens(node: Node) -> Iterator[str]:
    """Without the quotes, commas and semicolons that a formatter may change."""
    stack = [node]
    while stack:
        node = stack.pop()
        if "comment" in node.type:
            continue
        if node.children and not _is_value(node):
            stack += reversed(node.children)
            continue
        token = text_of(node).strip("\"',;")
        if token:
            yield token


def _is_value(node: Node) -> bool:
    holds_other_code = node.type.startswith(("composite", "func"))  # Go calls these literals too
    return not holds_other_code and _VALUES.fullmatch(node.type) is not None


def _value(node: Node) -> str:
    return text_of(node).strip("\"'`")
