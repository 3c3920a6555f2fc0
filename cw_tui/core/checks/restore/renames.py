"""Finding out what the code has renamed, and giving a test the new names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from tree_sitter import Node

from cw_tui.core.checks.languages.strings import rewritten
from cw_tui.core.syntax.parsing import descendants, grammar_of, parse, text_of

_WORD = re.compile(r"\w+")
_DEFINITIONS = re.compile(
    r"(?:function|class|method|interface|enum|type_alias|generator_function|abstract_class)_(?:definition|declaration)"
    r"|(?:function|struct|enum|trait|type|const|static)_item|type_spec"
)
_TOP_LEVEL = ("module", "program", "export_statement", "expression_statement", "lexical_declaration")
# For the languages that have no grammar here.
_DEFINED = re.compile(r"\b(?:def|class|function|struct|enum|interface) (\w+)")
_BEFORE_A_MODULE_PATH = re.compile(r"""(?:from ?|require\(|import ?\(?|mock\(|patch\()["'`]$""")


def defined(path: str, source: str) -> set[str]:
    """The names of a module and of what it defines, less its inline tests."""
    grammar = grammar_of(path)
    names = map(_defined_by, descendants(parse(grammar, source))) if grammar else _DEFINED.findall(source)
    return {PurePosixPath(path).stem, *filter(_WORD.fullmatch, names)}


def _defined_by(node: Node) -> str:
    if _DEFINITIONS.fullmatch(node.type):
        above = node.prev_named_sibling if node.type == "function_item" else None
        is_inline_test = above is not None and above.type == "attribute_item" and "test" in text_of(above)
        return "" if is_inline_test else text_of(node.child_by_field_name("name"))
    if node.type in ("assignment", "assignment_expression", "variable_declarator") and _is_at_the_top(node):
        name = text_of(node.child_by_field_name("left") or node.child_by_field_name("name"))
        return name.removeprefix("module.").removeprefix("exports.")
    return ""


def _is_at_the_top(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type in _TOP_LEVEL:
        parent = parent.parent
    return parent is None


def renames(gone: set[str], fresh: set[str], old_tests: Iterable[str], new_tests: Iterable[str]) -> dict[str, str]:
    """Pairs each name that the code has lost with the new one that stands in its place in the tests."""
    before, now = _uses(gone, old_tests), _uses(fresh, new_tests)
    votes = Counter(pair for line in before if line in now for pair in zip(before[line], now[line], strict=False))
    pairs: dict[str, str] = {}
    for (old, new), _ in votes.most_common():
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    return pairs


def renamed(path: str, text: str, pairs: Mapping[str, str]) -> str:
    """A string is an expected value and stays, unless it is the path of a module or holds a doctest."""

    def code(text: str) -> str:
        return _WORD.sub(lambda word: pairs.get(word[0], word[0]), text)

    def string(text: str, before: str) -> str:
        is_code = ">>> " in text or _BEFORE_A_MODULE_PATH.search(before[-12:])
        return code(text) if is_code else text

    return rewritten(path, text, code, string) if pairs else text


def _uses(names: set[str], texts: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """For the words of each line that uses some of the names, with those left blank: the names."""
    uses = {}
    for words in (_WORD.findall(line) for text in texts for line in text.splitlines()):
        if used := [word for word in words if word in names]:
            uses[tuple("" if word in names else word for word in words)] = used
    return uses
