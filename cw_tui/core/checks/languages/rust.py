"""Rust's tests inside a file of product code: test functions, and modules that only tests compile."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from cw_tui.core.syntax.parsing import decoded, descendants, encoded, parse, text_of

_COMMENTS = ("line_comment", "block_comment")
_LITERALS = ("string_literal", "raw_string_literal", "char_literal")
_SCOPES = ("mod_item", "impl_item", "function_item")
_TEST_ATTRIBUTE = re.compile(r"(?:\w+::)*(?:(?:\w+_)?test|rstest|proptest|quickcheck|test_case|test_matrix)")
_CONDITION = re.compile(r'"(?:\\.|[^"\\])*"|\w+\(?|\)')
_DEEPEST = 50

_Span = tuple[int, int]


@dataclass(frozen=True)
class _Item:
    node: Node
    attributes: tuple[Node, ...]
    scope: tuple[str, ...]
    """The names of what it lies in, the outermost first."""
    is_in_a_test: bool

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.scope, _name(self.node))

    @property
    def span(self) -> _Span:
        return (*self.attributes, self.node)[0].start_byte, self.node.end_byte

    @property
    def is_module(self) -> bool:
        return self.node.type == "mod_item"

    @property
    def body(self) -> Node | None:
        """None for `mod tests;`, and for a macro."""
        return self.node.child_by_field_name("body")

    @property
    def marks(self) -> str:
        return _bare(self.attributes)

    @cached_property
    def is_test(self) -> bool:
        if self.node.type == "macro_invocation":  # as `proptest! { #[test] fn ... }`
            return "#[test]" in _bare([self.node], keeps_literals=False)
        can_be_one = self.is_module or self.node.type == "function_item"
        return can_be_one and any(map(_marks_a_test, self.attributes))


def rust_tests(source: str) -> Counter[str]:
    """Each test function with its attributes, less its name, its comments and its layout."""
    functions = (item for item in _items(source) if item.is_test and not item.is_module)
    return Counter(_bare([*item.attributes, item.node], item.node.children_by_field_name("name")) for item in functions)


def rust_functions(source: str) -> set[str]:
    return {_name(node) for node in descendants(parse("rust", source)) if node.type == "function_item"}


def helpers_differ(old: str, new: str) -> bool:
    """Whether the test modules differ in what surrounds the tests: imports, helpers and fakes."""

    def helpers(source: str) -> set[tuple[tuple[str, ...], str]]:
        items = _items(source)
        functions = (item for item in items if item.is_test and not item.is_module)
        left_out = [node for item in functions for node in (*item.attributes, item.node)]
        modules = (item for item in _outermost_tests(items) if item.is_module and item.body)
        return {(item.path, _bare([*item.attributes, item.node], left_out)) for item in modules}

    return not helpers(old) <= helpers(new)


def with_old_rust_tests(old: str, new: str) -> str:
    """The new code with the old test modules and functions, each in place of the one with its path."""
    source, items = encoded(old), _items(new, even_without_tests=True)
    tests = [item for item in _outermost_tests(_items(old)) if item.body or not item.is_module]
    successors = _successors(tests, items)
    changes = []
    for test in tests:
        text = source[slice(*test.span)]
        if test in successors:
            changes.append((successors[test].span, text))
        else:
            changes.append((_end_of(test.scope, items, new), b"\n" + text + b"\n"))
    return _changed(new, changes)


def with_old_test_modules(old: str, new: str, is_there: Callable[[str], bool]) -> str:
    """The new code with each old `#[cfg(test)] mod name;` whose file `is_there`. That is asked as `outer/name`."""
    declared = [item for item in _items(old) if item.is_test and item.is_module and not item.body]
    if not declared:
        return new
    source, items = encoded(old), _items(new, even_without_tests=True)
    changes = []
    for module in (each for each in declared if is_there("/".join(each.path))):
        text = source[slice(*module.span)]
        namesakes = [item for item in items if item.is_module and item.path == module.path]
        if not namesakes:
            changes.append((_end_of(module.scope, items, new), b"\n" + text + b"\n"))
        elif not any(item.marks == module.marks and not item.body for item in namesakes):
            changes.append((namesakes[0].span, text))
    return _changed(new, changes)


def doc_comments(source: str) -> Iterator[tuple[str, str, int]]:
    """Each run of documentation: the name of what it describes, its text, and the byte at which it starts."""
    if "```" not in source and not re.search(r"//[/!]|/\*[*!]", source):
        return
    whole = encoded(source)
    for parent in descendants(parse("rust", source)):
        run: list[Node] = []
        for node in (*parent.named_children, None):
            is_documentation = node is not None and node.type in _COMMENTS and node.child_by_field_name("doc")
            if node and is_documentation and (not run or _is_inner(node) == _is_inner(run[0])):
                run.append(node)
                continue
            if run:
                yield _described(run[-1]), decoded(whole[run[0].start_byte : run[-1].end_byte]), run[0].start_byte
            run = [node] if node and is_documentation else []


def _is_inner(comment: Node) -> bool:
    return comment.child_by_field_name("inner") is not None


def _described(comment: Node) -> str:
    node = None if _is_inner(comment) else comment.next_named_sibling
    while node and node.type in (*_COMMENTS, "attribute_item"):
        node = node.next_named_sibling
    return _name(node) if node else ""


def _items(source: str, *, even_without_tests: bool = False) -> list[_Item]:
    if not (even_without_tests or re.search("test|quickcheck", source)):
        return []
    return list(_items_in(parse("rust", source), (), is_in_a_test=False, depth=0))


def _items_in(parent: Node, scope: tuple[str, ...], *, is_in_a_test: bool, depth: int) -> Iterator[_Item]:
    attributes: list[Node] = []
    for node in parent.named_children if depth < _DEEPEST else ():
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type not in _COMMENTS:
            item = _Item(node, tuple(attributes), scope, is_in_a_test)
            attributes = []
            if node.type in (*_SCOPES, "macro_invocation"):
                yield item
            if node.type in _SCOPES and item.body:
                yield from _items_in(item.body, item.path, is_in_a_test=is_in_a_test or item.is_test, depth=depth + 1)
            elif node.type in ("ERROR", "expression_statement"):
                yield from _items_in(node, scope, is_in_a_test=is_in_a_test, depth=depth + 1)


def _outermost_tests(items: Sequence[_Item]) -> list[_Item]:
    return [item for item in items if item.is_test and not item.is_in_a_test]


def _name(node: Node) -> str:
    fields = (node.child_by_field_name(field) for field in ("name", "macro", "type"))
    return text_of(next(filter(None, fields), None))


def _marks_a_test(attribute: Node) -> bool:
    name, _, condition = _bare([attribute])[2:-1].partition("(")
    return _needs_test(condition) if name == "cfg" else _TEST_ATTRIBUTE.fullmatch(name) is not None


def _needs_test(condition: str) -> bool:
    """As `all(test, unix)` does, but not `any(test, unix)` or `not(test)`."""
    around: list[str] = []
    for word in _CONDITION.findall(condition):
        if word.endswith("("):
            around.append(word)
        elif word == ")":
            del around[-1:]
        elif word == "test" and set(around) <= {"all("}:
            return True
    return False


def _successors(tests: Sequence[_Item], items: Sequence[_Item]) -> dict[_Item, _Item]:
    """Two modules may have one path, under different `cfg`s. A module around the tests may have been renamed."""
    scopes = {item.path for item in items}
    likenesses: tuple[Callable[[_Item], object], ...] = (
        lambda item: (item.path, item.marks),
        lambda item: item.path,
        lambda item: item.path if item.scope in scopes and item in old else item.path[-1:],
    )
    old, successors = set(tests), dict[_Item, _Item]()
    for likeness in likenesses:
        taken, free = set(successors.values()), dict[object, list[_Item]]()
        for item in _outermost_tests(items):
            if item not in taken:
                free.setdefault(likeness(item), []).append(item)
        for test in tests:
            if test not in successors and free.get(likeness(test)):
                successors[test] = free[likeness(test)].pop(0)
    return successors


def _end_of(scope: tuple[str, ...], items: Sequence[_Item], source: str) -> _Span:
    """The place before the module's closing brace, or else the end of the file."""
    bodies = (item.body for item in items if item.path == scope and not (item.is_test or item.is_in_a_test))
    body = next(filter(None, bodies), None)
    end = body.end_byte - 1 if body and not body.has_error else len(encoded(source))
    return end, end


def _changed(source: str, changes: Sequence[tuple[_Span, bytes]]) -> str:
    whole, pieces, reached = encoded(source), [], 0
    for (start, end), text in sorted(changes, key=lambda change: change[0]):
        if start >= reached:
            pieces += [whole[reached:start], text]
            reached = end
    return decoded(b"".join(pieces) + whole[reached:])


def _bare(nodes: Sequence[Node], left_out: Sequence[Node] = (), *, keeps_literals: bool = True) -> str:
    """The tokens, less comments and the commas that end a list."""
    tokens: list[str] = []
    skipped, waiting = set(left_out), list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        if node in skipped or node.type in _COMMENTS or (node.type in _LITERALS and not keeps_literals):
            continue
        if node.child_count and node.type not in _LITERALS:
            waiting += reversed(node.children)
            continue
        if node.type in (")", "]", "}") and tokens[-1:] == [","]:
            tokens.pop()
        tokens.append(text_of(node))
    return "".join(tokens)
