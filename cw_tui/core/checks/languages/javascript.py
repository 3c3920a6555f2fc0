"""A runner's settings inside a file of JavaScript, as `test: {...}` is in Vite's."""

from __future__ import annotations

from tree_sitter import Node

from cw_tui.core.syntax.parsing import decoded, descendants, encoded, parse, text_of


def with_old_property(old: str, new: str, name: str) -> str:
    """The new code with the old `name: {...}`. It is all of the old where the new one has no such place."""
    before, now = _property(old, name), _property(new, name)
    if now is None:
        return new if before is None else old
    if now.type != "object" or (before and before.type != "object"):
        return old  # the settings are made elsewhere in the file
    source = encoded(new)
    return decoded(source[: now.start_byte]) + (text_of(before) or "{}") + decoded(source[now.end_byte :])


def _property(source: str, name: str) -> Node | None:
    """The value of the last outermost one, since that is the one that counts. A bundler's rule has `test: /x/` too."""
    found: Node | None = None
    for node in descendants(parse("typescript", source)):
        is_pair = node.type == "pair" and text_of(node.child_by_field_name("key")).strip("\"'") == name
        is_shorthand = node.type == "shorthand_property_identifier" and text_of(node) == name
        value = node.child_by_field_name("value") if is_pair else node if is_shorthand else None
        if value and value.type not in ("regex", "arrow_function") and (not found or node.start_byte >= found.end_byte):
            found = value
    return found
