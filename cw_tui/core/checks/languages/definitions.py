"""The names that a source file defines."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, field_text, grammar_of, parse, text_of

_DEFINITION_NODE = re.compile(
    r"(?:function|class|method|interface|enum|type_alias|generator_function|abstract_class)_(?:definition|declaration)"
    r"|(?:function|struct|enum|trait|type|const|static)_item|type_spec"
)
_ASSIGNMENT_NODES = ("assignment", "assignment_expression", "variable_declarator")
_TOP_LEVEL_NODES = ("module", "program", "export_statement", "expression_statement", "lexical_declaration")
# For the languages that cw has no grammar for.
_DEFINITION = re.compile(r"\b(?:def|class|function|struct|enum|interface) (\w+)")


def defined_names(path: str, source: str) -> set[str]:
    """The name of the module and of what it defines, except Rust's inline tests."""
    grammar = grammar_of(path)
    if grammar:
        names = [_name_defined_by(node) for node in descendants(parse(grammar, source))]
    else:
        names = _DEFINITION.findall(source)
    plain_names = [name for name in names if re.fullmatch(r"\w+", name)]
    return {PurePosixPath(path).stem, *plain_names}


def _name_defined_by(node: Node) -> str:
    if _DEFINITION_NODE.fullmatch(node.type):
        return "" if _is_rust_test(node) else field_text(node, "name")
    if node.type in _ASSIGNMENT_NODES and _is_top_level(node):
        target = node.child_by_field_name("left") or node.child_by_field_name("name")
        return text_of(target).removeprefix("module.").removeprefix("exports.")
    return ""


def _is_rust_test(node: Node) -> bool:
    if node.type != "function_item":
        return False
    above = node.prev_named_sibling
    return above is not None and above.type == "attribute_item" and "test" in text_of(above)


def _is_top_level(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type in _TOP_LEVEL_NODES:
        parent = parent.parent
    return parent is None
