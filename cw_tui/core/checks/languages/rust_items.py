"""The modules, `impl` blocks, functions and macros of a Rust file, and which of them only tests compile."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from cw_tui.core.syntax.parsing import Span, parse, text_of

COMMENT_NODES = ("line_comment", "block_comment")
_LITERAL_NODES = ("string_literal", "raw_string_literal", "char_literal")
_SCOPE_NODES = ("mod_item", "impl_item", "function_item")
_TEST_ATTRIBUTE = re.compile(r"(?:\w+::)*(?:(?:\w+_)?test|rstest|proptest|quickcheck|test_case|test_matrix)")
_CFG_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+\(?|\)')
_MAX_DEPTH = 50


@dataclass(frozen=True)
class RustItem:
    node: Node
    attributes: tuple[Node, ...]
    scope: tuple[str, ...]
    """The names of the items around it, the outermost first."""
    is_inside_a_test: bool

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.scope, item_name(self.node))

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.attributes, self.node)

    @property
    def span(self) -> Span:
        return self.nodes[0].start_byte, self.node.end_byte

    @property
    def is_module(self) -> bool:
        return self.node.type == "mod_item"

    @property
    def body(self) -> Node | None:
        """None for `mod tests;`, and for a macro."""
        return self.node.child_by_field_name("body")

    @property
    def is_declaration(self) -> bool:
        """True for `mod tests;`, whose code is in another file."""
        return self.is_module and not self.body

    @property
    def attribute_text(self) -> str:
        return compact_code(self.attributes)

    @cached_property
    def is_test(self) -> bool:
        """True for a test function, and for a module that only tests compile."""
        if self.node.type == "macro_invocation":  # such as `proptest! { #[test] fn ... }`
            return "#[test]" in compact_code([self.node], keep_literals=False)
        is_module_or_function = self.is_module or self.node.type == "function_item"
        return is_module_or_function and any(map(_is_test_attribute, self.attributes))


def read_items(source: str) -> list[RustItem]:
    return list(_items_in(parse("rust", source), (), is_inside_a_test=False, depth=0))


def read_tests(source: str) -> list[RustItem]:
    """The test functions and test modules, at any depth."""
    if not re.search("test|quickcheck", source):  # spares parsing most files
        return []
    return [item for item in read_items(source) if item.is_test]


def item_name(node: Node) -> str:
    for field in ("name", "macro", "type"):
        name = node.child_by_field_name(field)
        if name:
            return text_of(name)
    return ""


def compact_code(nodes: Sequence[Node], without: Sequence[Node] = (), *, keep_literals: bool = True) -> str:
    """The tokens, without white space, comments and the commas that end a list."""
    skipped_nodes = set(without)
    skipped_types = COMMENT_NODES if keep_literals else COMMENT_NODES + _LITERAL_NODES
    tokens: list[str] = []
    stack = list(reversed(nodes))
    while stack:
        node = stack.pop()
        if node in skipped_nodes or node.type in skipped_types:
            continue
        if node.child_count and node.type not in _LITERAL_NODES:
            stack += reversed(node.children)
            continue
        if node.type in (")", "]", "}") and tokens[-1:] == [","]:
            tokens.pop()
        tokens.append(text_of(node))
    return "".join(tokens)


def _items_in(parent: Node, scope: tuple[str, ...], *, is_inside_a_test: bool, depth: int) -> Iterator[RustItem]:
    if depth >= _MAX_DEPTH:
        return
    for node, attributes in _children_with_attributes(parent):
        item = RustItem(node, attributes, scope, is_inside_a_test)
        if node.type in _SCOPE_NODES:
            yield item
            if item.body:
                is_test_code = is_inside_a_test or item.is_test
                yield from _items_in(item.body, item.path, is_inside_a_test=is_test_code, depth=depth + 1)
        elif node.type == "macro_invocation":
            yield item
        elif node.type in ("ERROR", "expression_statement"):
            yield from _items_in(node, scope, is_inside_a_test=is_inside_a_test, depth=depth + 1)


def _children_with_attributes(parent: Node) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """The parser makes an attribute a sibling of its item."""
    attributes: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type not in COMMENT_NODES:
            yield node, tuple(attributes)
            attributes = []


def _is_test_attribute(attribute: Node) -> bool:
    inside_brackets = compact_code([attribute])[2:-1]
    name, _, arguments = inside_brackets.partition("(")
    if name == "cfg":
        return _holds_only_in_tests(arguments)
    return _TEST_ATTRIBUTE.fullmatch(name) is not None


def _holds_only_in_tests(condition: str) -> bool:
    """As `all(test, unix)` does, but not `any(test, unix)` or `not(test)`."""
    open_operators: list[str] = []
    for token in _CFG_TOKEN.findall(condition):
        if token.endswith("("):
            open_operators.append(token)
        elif token == ")":
            del open_operators[-1:]
        elif token == "test" and set(open_operators) <= {"all("}:
            return True
    return False
