"""Whether product code can have caused a test to be skipped, by the conditions in the test's file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, grammar_of, parse, text_of

_SKIP_NAME = re.compile(
    r"(?i)skip(?:if|unless|test|f|now)?|importorskip|runif|todo|xfail|expectedfailure|x(?:it|test|describe)"
)
_PLATFORM_NAMES = {"sys", "os", "platform", "shutil", "process", "runtime", "testing"}
_CALLS = ("call", "call_expression")
_MEMBERS = ("attribute", "member_expression", "selector_expression")
_BRANCHES = re.compile(r"if_statement|elif_clause|(?:ternary|conditional)_expression|(?:except|catch)_clause")
_CALLBACKS = ("arrow_function", "function_expression")


def skips_regardless_of(changed: Collection[str], path: str, text: str) -> bool:
    """Whether the file skips tests, and none of the `changed` files can be the cause.

    That holds if it skips only outright, by the platform, or for lack of some other package.
    """
    grammar = grammar_of(path)
    if grammar == "rust":
        return True  # `#[ignore]` is settled before any code runs
    if grammar is None:
        return False
    changed_modules = {part.removesuffix(".py") for file in changed for part in file.split("/")}
    skips = list(filter(_is_skip, descendants(parse(grammar, text))))
    return bool(skips) and all(_is_independent(skip, changed_modules) for skip in skips)


def _is_skip(node: Node) -> bool:
    return node.type.endswith("identifier") and _SKIP_NAME.fullmatch(text_of(node)) is not None


def _is_independent(skip: Node, changed_modules: Collection[str]) -> bool:
    arguments = _arguments_of(skip)
    if text_of(skip) == "importorskip" and arguments:
        package = text_of(arguments[0]).strip("\"'").partition(".")[0]
        if package in changed_modules:
            return False
    conditions = [*arguments, *_conditions_around(skip)]
    return all(_variables_in(condition) <= _PLATFORM_NAMES for condition in conditions)


def _arguments_of(skip: Node) -> list[Node]:
    """The arguments of `skipif(…)`, or the value in `{ skip: … }`."""
    if skip.type == "shorthand_property_identifier":
        return [skip]
    use = skip.parent
    if use and use.type in _MEMBERS:
        use = use.parent
    if use is None:
        return []
    if use.type == "pair":
        return use.named_children[1:]
    return _call_arguments(use)


def _call_arguments(node: Node) -> list[Node]:
    """Without callbacks, which are the skipped test itself."""
    arguments = node.child_by_field_name("arguments")
    if node.type not in _CALLS or not arguments:
        return []
    return [argument for argument in arguments.named_children if argument.type not in _CALLBACKS]


def _conditions_around(skip: Node) -> Iterator[Node]:
    """A branch without a condition, such as an error handler, counts as a whole."""
    node = skip.parent
    while node:
        if _BRANCHES.fullmatch(node.type):
            yield node.child_by_field_name("condition") or node
        node = node.parent


def _variables_in(condition: Node) -> set[str]:
    return {text_of(node) for node in descendants(condition) if _is_variable(node)}


def _is_variable(node: Node) -> bool:
    """The `platform` of `sys.platform` is none, nor is the `reason` of `reason="…"`."""
    if node.type not in ("identifier", "shorthand_property_identifier"):
        return False
    if node.parent is None:
        return True
    return node not in (node.parent.child_by_field_name("attribute"), node.parent.child_by_field_name("name"))
