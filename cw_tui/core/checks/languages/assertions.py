"""Whether a function's code can fail a test, in Python, JavaScript, TypeScript, Go and Rust."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, field_text, text_of

CALL_NODES = ("call", "call_expression", "macro_invocation")
ASSERTION_NAME = re.compile(
    r"(?i)assert|expect|should|verify|check|equal|snapshot|^(?:t|require)\.(?!run|log|skip|parallel)"
)

_ARGUMENT_NODES = ("argument_list", "arguments", "token_tree")
_BLOCK_NODES = ("block", "statement_block", "statement_list")
# These can fail a test by themselves, whatever they are given.
_FAILING_CALL = re.compile(
    r"(?i)\b(?:fail\w*|fatalf?|errorf?|panic|unreachable|unwrap|raises|warns|deprecated_call|done)\b"
)
# Such as `assertTrue` or `t.is`, which look at nothing but their arguments.
_PLAIN_ASSERTION = re.compile(r"(?:self\.|t\.)?(?:assert|expect)[\w.!]*(?:\(|$)|t\.")
_FALSE_CONSTANT = re.compile(r"\W*(?:assert)?\W*(?:False|false|0)\b")
_FALSE_CONDITIONS = ("False", "false", "0", "(false)", "(0)")
_CATCHES_ASSERTIONS = re.compile(r"catch\b|except\s*(?::|\(?(?:Base)?Exception\b|\(?AssertionError\b)")


def callee_of(call: Node) -> str:
    return text_of(call.child_by_field_name("function") or call.child_by_field_name("macro"))


def live_nodes(body: Node) -> Iterator[Node]:
    """The code that can run, and whose failure would reach the runner."""
    stack = [body]
    while stack:
        node = stack.pop()
        yield node
        stack += _live_children(node)


def _live_children(node: Node) -> list[Node]:
    children = node.named_children
    if node.type in _BLOCK_NODES:
        return _up_to_first_return(children)
    if node.type == "try_statement" and _swallows_failures(node):
        return children[1:]  # without the body
    if node.type in ("if_statement", "if_expression") and field_text(node, "condition") in _FALSE_CONDITIONS:
        return children[2:]  # without the condition and its branch
    return children


def _up_to_first_return(statements: list[Node]) -> list[Node]:
    for index, statement in enumerate(statements):
        if re.match(r"return\b", text_of(statement)):
            return statements[: index + 1]
    return statements


def _swallows_failures(try_statement: Node) -> bool:
    for handler in try_statement.named_children:
        if _CATCHES_ASSERTIONS.match(text_of(handler)) and not any(map(is_assertion, descendants(handler))):
            return True
    return False


def is_assertion(node: Node) -> bool:
    if node.type in ("raise_statement", "throw_statement", "try_expression"):
        return True
    if node.type == "assert_statement":
        return _can_be_false(node.named_children[:1])
    if node.type == "member_expression":
        return field_text(node, "property") == "should"
    return node.type in CALL_NODES and _is_asserting_call(node)


def _is_asserting_call(call: Node) -> bool:
    callee = callee_of(call)
    if _FAILING_CALL.search(callee):
        return True
    if not ASSERTION_NAME.search(callee):
        return False
    # As `sender.assert_called_once()` and `request(app).expect(200)` do.
    checks_an_object = not _PLAIN_ASSERTION.match(callee)
    arguments = [child for child in call.named_children if child.type in _ARGUMENT_NODES]
    return checks_an_object or _can_be_false(arguments)


def _can_be_false(operands: list[Node]) -> bool:
    """The operand of `assert True` cannot."""
    if any(_FALSE_CONSTANT.fullmatch(text_of(operand).rstrip(")")) for operand in operands):
        return True
    return any(node.type == "identifier" for operand in operands for node in descendants(operand))
