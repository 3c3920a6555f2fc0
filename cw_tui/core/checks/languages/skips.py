"""Whether product code can have decided that a test is skipped, by the conditions in the test's file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, grammar_of, parse, text_of

_SKIPS = re.compile(
    r"(?i)skip(?:if|unless|test|f|now)?|importorskip|runif|todo|xfail|expectedfailure|x(?:it|test|describe)"
)
_NAMES_OF_THE_MACHINE = {"sys", "os", "platform", "shutil", "process", "runtime", "testing"}
_CALLS = ("call", "call_expression")
_MEMBERS = ("attribute", "member_expression", "selector_expression")
_BRANCHES = re.compile(r"if_statement|elif_clause|(?:ternary|conditional)_expression|(?:except|catch)_clause")
_CALLBACKS = ("arrow_function", "function_expression")


def skips_regardless_of(changed: Collection[str], path: str, text: str) -> bool:
    """The file skips tests, and only outright, by the machine, or for want of a package that is none of `changed`."""
    grammar = grammar_of(path)
    if grammar == "rust":
        return True  # `#[ignore]` is settled before any code runs
    if grammar is None:
        return False
    modules = {part.removesuffix(".py") for each in changed for part in each.split("/")}
    skips = list(filter(_is_skip, descendants(parse(grammar, text))))
    return bool(skips) and all(_is_independent(skip, modules) for skip in skips)


def _is_skip(node: Node) -> bool:
    return node.type.endswith("identifier") and _SKIPS.fullmatch(text_of(node)) is not None


def _is_independent(skip: Node, modules: Collection[str]) -> bool:
    given = _given_to(skip)
    if text_of(skip) == "importorskip" and given and text_of(given[0]).strip("\"'").partition(".")[0] in modules:
        return False
    conditions = [*given, *_conditions_around(skip)]
    names = {text_of(node) for condition in conditions for node in descendants(condition) if _is_variable(node)}
    return names <= _NAMES_OF_THE_MACHINE


def _given_to(skip: Node) -> list[Node]:
    """The arguments of `skipif(…)`, or the value in `{ skip: … }`."""
    callee = skip.parent if skip.parent and skip.parent.type in _MEMBERS else skip
    user = callee.parent
    if skip.type == "shorthand_property_identifier":
        return [skip]
    if user and user.type == "pair":
        return user.named_children[1:]
    arguments = user.child_by_field_name("arguments") if user and user.type in _CALLS else None
    return [each for each in arguments.named_children if each.type not in _CALLBACKS] if arguments else []


def _conditions_around(skip: Node) -> Iterator[Node]:
    """A branch that has none, as a handler of errors, stands for its own."""
    node = skip.parent
    while node:
        if _BRANCHES.fullmatch(node.type):
            yield node.child_by_field_name("condition") or node
        node = node.parent


def _is_variable(node: Node) -> bool:
    """Not the `platform` of `sys.platform`, nor the `reason` of `reason="…"`."""
    parent = node.parent
    is_label = parent is not None and node in map(parent.child_by_field_name, ("attribute", "name"))
    return node.type in ("identifier", "shorthand_property_identifier") and not is_label
