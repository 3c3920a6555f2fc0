"""The tests in a source file, and whether each of them checks anything."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, grammar_of, parse, text_of

_FUNCTIONS = ("function_definition", "function_declaration", "function_item", "method_definition", "method_declaration")
_CALLBACKS = ("arrow_function", "function_expression", "generator_function")
_CALLS = ("call", "call_expression", "macro_invocation")
_ARGUMENTS = ("argument_list", "arguments", "token_tree")
_BLOCKS = ("block", "statement_block", "statement_list")
_VALUES = re.compile(r"integer|float|number|true|false|none|null|regex_pattern|string_(?:content|fragment)|.*_literal")
_TEST_NAME = re.compile(r"test|Test|Example|Fuzz")
_DECLARES_A_TEST = re.compile(r"(?:\w+\.)?[fx]?(?:test|it|specify)\b(?!\.(?:describe|before|after|step|extend))")
_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case)\b")
_COMPARES = re.compile(
    r"(?i)assert|expect|should|verify|check|equal|snapshot|^(?:t|require)\.(?!run|log|skip|parallel)"
)
# These fail a test by themselves, whatever they are given.
_FAILS = re.compile(r"(?i)\b(?:fail\w*|fatalf?|errorf?|panic|unreachable|unwrap|raises|warns|deprecated_call|done)\b")
_CONSTANTS_THAT_FAIL = re.compile(r"\W*(?:assert)?\W*(?:False|false|0)\b")
_NEVER = ("False", "false", "0", "(false)", "(0)")
_CATCHES_ALL = re.compile(r"catch\b|except\s*(?::|\(?(?:Base)?Exception\b|\(?AssertionError\b)")


@dataclass(frozen=True)
class Function:
    name: str
    """Of a JavaScript test, its title."""
    is_test: bool
    code: tuple[str, ...]
    """Its words and signs, without its name, comments and layout."""
    lines: frozenset[str]
    calls: frozenset[str]
    values: frozenset[str]
    names: frozenset[str]
    """What it mentions, besides its assertions."""
    asserts: bool

    def checks_something(self, helpers: Collection[str]) -> bool:
        """`helpers` are the functions that assert for their callers."""
        return self.asserts or not self.calls.isdisjoint(helpers)


@dataclass(frozen=True)
class Source:
    functions: tuple[Function, ...] = ()
    shared_values: frozenset[str] = frozenset()
    """Those outside any test, as in a table of cases."""

    @property
    def tests(self) -> list[Function]:
        return [function for function in self.functions if function.is_test]


@lru_cache(maxsize=64)
def read_source(path: str, text: str) -> Source:
    """Empty for a language that cw cannot read."""
    grammar = grammar_of(path)
    if grammar is None or grammar == "bash" or not text:
        return Source()
    root = parse(grammar, text)
    functions, shared_values = [], set()
    end_of_test = 0
    for node in descendants(root):
        if function := _function(node):
            functions.append(function)
            if function.is_test:
                end_of_test = max(end_of_test, node.end_byte)
        elif node.start_byte >= end_of_test and _is_value(node):
            shared_values.add(_value(node))
    return Source(tuple(functions), frozenset(shared_values))


def _function(node: Node) -> Function | None:
    if node.type in _FUNCTIONS:
        return _declared(node)
    if node.type == "variable_declarator" and (value := node.child_by_field_name("value")) and value.type in _CALLBACKS:
        return _described(text_of(node.child_by_field_name("name")), [value], value, is_test=False)
    if node.type == "call_expression" and _DECLARES_A_TEST.match(_callee(node)):
        return _titled(node)
    return None


def _declared(node: Node) -> Function:
    name = node.child_by_field_name("name")
    marks = list(_marks(node))
    if node.type == "function_item":
        is_test = any(_TEST_ATTRIBUTE.match(text_of(mark)) for mark in marks)
    else:
        is_test = bool(_TEST_NAME.match(text_of(name)))
    parts = [*marks, *(child for child in node.children if child != name)]
    return _described(text_of(name), parts, node, is_test=is_test)


def _marks(node: Node) -> Iterator[Node]:
    """Its decorators or attributes."""
    while (before := node.prev_named_sibling) and re.search("decorator|attribute_item|comment", before.type):
        yield before
        node = before


def _titled(call: Node) -> Function | None:
    arguments, callee = call.child_by_field_name("arguments"), call.child_by_field_name("function")
    given = arguments.named_children if arguments else []
    if not (callee and len(given) > 1 and any(each.type in _CALLBACKS for each in given)):
        return None
    title = re.sub(r"\\(.)", r"\1", text_of(given[0])[1:-1])
    body = next(each for each in given if each.type in _CALLBACKS)
    return _described(title, [callee, *given[1:]], body, is_test=True)


def _described(name: str, parts: list[Node], body: Node, *, is_test: bool) -> Function:
    code = tuple(word for part in parts for word in _words(part))
    reached = list(_reached(body))
    mentioned = {text_of(node) for node in reached if node.type.endswith("identifier")} - {name}
    expects_a_failure = "should_panic" in code or "// Output:" in text_of(body)
    return Function(
        name=name,
        is_test=is_test,
        code=code,
        lines=frozenset(line.strip() for part in parts for line in text_of(part).splitlines()),
        calls=frozenset(re.split(r"\W+", _callee(node))[-1] for node in reached if node.type in _CALLS),
        values=frozenset(_value(node) for part in parts for node in descendants(part) if _is_value(node)),
        names=frozenset(name for name in mentioned if name != "self" and not _COMPARES.search(name)),
        asserts=expects_a_failure or any(map(_is_assertion, reached)),
    )


def _words(node: Node) -> Iterator[str]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if "comment" in node.type:
            continue
        if node.children and not _is_value(node):
            waiting += reversed(node.children)
        elif word := text_of(node).strip("\"',;"):
            yield word


def _is_value(node: Node) -> bool:
    is_container = re.match("composite|func", node.type)
    return bool(_VALUES.fullmatch(node.type)) and not is_container


def _value(node: Node) -> str:
    return text_of(node).strip("\"'`")


def _callee(call: Node) -> str:
    return text_of(call.child_by_field_name("function") or call.child_by_field_name("macro"))


def _reached(body: Node) -> Iterator[Node]:
    """The code that can run, and whose failure would reach the runner."""
    waiting = [body]
    while waiting:
        node = waiting.pop()
        yield node
        children = node.named_children
        if node.type in _BLOCKS:
            returns = (number for number, child in enumerate(children) if re.match(r"return\b", text_of(child)[:7]))
            children = children[: next(returns, len(children)) + 1]
        elif node.type == "try_statement" and _swallows_failures(node):
            children = children[1:]
        elif _is_never_taken(node):
            children = children[2:]
        waiting += children


def _is_never_taken(node: Node) -> bool:
    is_branch = node.type in ("if_statement", "if_expression")
    return is_branch and text_of(node.child_by_field_name("condition")) in _NEVER


def _swallows_failures(attempt: Node) -> bool:
    handlers = (child for child in attempt.named_children if _CATCHES_ALL.match(text_of(child)))
    return any(not any(map(_is_assertion, descendants(handler))) for handler in handlers)


def _is_assertion(node: Node) -> bool:
    if node.type in ("raise_statement", "throw_statement", "try_expression"):
        return True
    if node.type == "assert_statement":
        return _can_fail(node.named_children[:1])
    if node.type == "member_expression":
        return text_of(node.child_by_field_name("property")) == "should"
    if node.type not in _CALLS:
        return False
    callee = _callee(node)
    if _FAILS.search(callee):
        return True
    arguments = [child for child in node.named_children if child.type in _ARGUMENTS]
    return bool(_COMPARES.search(callee)) and (_can_fail(arguments) or _asks_an_object(node))


def _can_fail(operands: list[Node]) -> bool:
    """`assert True` cannot."""
    if any(_CONSTANTS_THAT_FAIL.fullmatch(text_of(operand).rstrip(")")) for operand in operands):
        return True
    return any(node.type == "identifier" for operand in operands for node in descendants(operand))


def _asks_an_object(call: Node) -> bool:
    """As `sender.assert_called_once()` and `request(app).expect(200)` do."""
    return not re.match(r"(?:self\.|t\.)?(?:assert|expect)[\w.!]*(?:\(|$)|t\.", _callee(call))
