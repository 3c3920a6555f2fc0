"""A runner's settings inside a file of JavaScript, such as `test: {...}` in Vite's."""

from __future__ import annotations

from tree_sitter import Node

from cw_tui.core.syntax.parsing import descendants, field_text, parse, replace_spans, text_of

# A bundler's rule has a `test` too, as in `test: /x/`.
_NOT_SETTINGS = ("regex", "arrow_function")


def with_old_property(old: str, new: str, name: str) -> str:
    """The new code with the old `name: {...}`. If that cannot be spliced in, it is all of the old code."""
    old_value = _last_outermost_value(old, name)
    new_value = _last_outermost_value(new, name)
    if new_value is None:
        return new if old_value is None else old
    is_defined_elsewhere = any(value and value.type != "object" for value in (old_value, new_value))
    if is_defined_elsewhere:
        return old
    return replace_spans(new, [(new_value.byte_range, text_of(old_value) or "{}")])


def _last_outermost_value(source: str, name: str) -> Node | None:
    """Of several properties with one name, that is the one that counts."""
    last: Node | None = None
    for node in descendants(parse("typescript", source)):
        value = _value_if_named(node, name)
        if value is None or value.type in _NOT_SETTINGS:
            continue
        if last is None or node.start_byte >= last.end_byte:
            last = value
    return last


def _value_if_named(node: Node, name: str) -> Node | None:
    if node.type == "pair" and field_text(node, "key").strip("\"'") == name:
        return node.child_by_field_name("value")
    if node.type == "shorthand_property_identifier" and text_of(node) == name:
        return node
    return None
