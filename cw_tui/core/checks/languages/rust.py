"""Comparing and restoring the tests inside a Rust file of product code."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from cw_tui.core.checks.languages.rust_items import RustItem, compact_code, item_name, read_items, read_tests
from cw_tui.core.syntax.parsing import Span, decoded, descendants, encoded, parse, replace_spans


def rust_tests(source: str) -> Counter[str]:
    """The code of each test function with its attributes, but without its name, comments and layout."""
    functions = [test for test in read_tests(source) if not test.is_module]
    return Counter(compact_code(test.nodes, without=test.node.children_by_field_name("name")) for test in functions)


def rust_function_names(source: str) -> set[str]:
    return {item_name(node) for node in descendants(parse("rust", source)) if node.type == "function_item"}


def helpers_differ(old: str, new: str) -> bool:
    """Whether the test modules differ in what surrounds the tests: imports, helpers and fakes."""
    return not _modules_without_tests(old) <= _modules_without_tests(new)


def _modules_without_tests(source: str) -> set[tuple[tuple[str, ...], str]]:
    tests = read_tests(source)
    test_functions = [node for test in tests if not test.is_module for node in test.nodes]
    modules = [test for test in _outermost_tests(tests) if test.is_module and test.body]
    return {(module.path, compact_code(module.nodes, without=test_functions)) for module in modules}


def with_old_rust_tests(old: str, new: str) -> str:
    """The new code with the old test modules and functions, each in place of the one with its path."""
    old_content = encoded(old)
    old_tests = [test for test in _outermost_tests(read_tests(old)) if not test.is_declaration]
    new_items = read_items(new)
    successors = _find_successors(old_tests, new_items)
    replacements = []
    for test in old_tests:
        code = _code_of(test, old_content)
        if test in successors:
            replacements.append((successors[test].span, code))
        else:
            replacements.append((_end_of_scope(test.scope, new_items, new), f"\n{code}\n"))
    return replace_spans(new, replacements)


def with_old_test_modules(old: str, new: str, has_file: Callable[[str], bool]) -> str:
    """The new code with each old `#[cfg(test)] mod name;` whose file exists. `has_file` is given `outer/name`."""
    declarations = [test for test in read_tests(old) if test.is_declaration]
    if not declarations:
        return new
    old_content = encoded(old)
    new_items = read_items(new)
    replacements = []
    for declaration in declarations:
        if not has_file("/".join(declaration.path)):
            continue
        code = _code_of(declaration, old_content)
        namesakes = _modules_at(declaration.path, new_items)
        if not namesakes:
            replacements.append((_end_of_scope(declaration.scope, new_items, new), f"\n{code}\n"))
        elif not _is_declared_alike(declaration, namesakes):
            replacements.append((namesakes[0].span, code))
    return replace_spans(new, replacements)


def _modules_at(path: tuple[str, ...], items: Iterable[RustItem]) -> list[RustItem]:
    return [item for item in items if item.is_module and item.path == path]


def _is_declared_alike(declaration: RustItem, modules: Iterable[RustItem]) -> bool:
    return any(module.is_declaration and module.attribute_text == declaration.attribute_text for module in modules)


def _code_of(item: RustItem, content: bytes) -> str:
    start, end = item.span
    return decoded(content[start:end])


def _outermost_tests(items: Iterable[RustItem]) -> list[RustItem]:
    return [item for item in items if item.is_test and not item.is_inside_a_test]


def _find_successors(old_tests: Sequence[RustItem], new_items: Sequence[RustItem]) -> dict[RustItem, RustItem]:
    """Pairs old tests with new ones, by the strictest likeness first."""
    new_tests = _outermost_tests(new_items)
    new_paths = {item.path for item in new_items}
    successors: dict[RustItem, RustItem] = {}

    def pair_by(key: Callable[[RustItem], Hashable], tests: Iterable[RustItem]) -> None:
        taken = set(successors.values())
        free: dict[Hashable, list[RustItem]] = defaultdict(list)
        for test in new_tests:
            if test not in taken:
                free[key(test)].append(test)
        for test in tests:
            if test not in successors and free[key(test)]:
                successors[test] = free[key(test)].pop(0)

    # Two modules may have one path, under different `cfg`s.
    pair_by(lambda test: (test.path, test.attribute_text), old_tests)
    pair_by(lambda test: test.path, old_tests)
    # The module around a test may have been renamed.
    pair_by(lambda test: test.path[-1], [test for test in old_tests if test.scope not in new_paths])
    return successors


def _end_of_scope(scope: tuple[str, ...], items: Sequence[RustItem], source: str) -> Span:
    """The empty span before the closing brace of that module of product code, or else at the end of the file."""
    product_items = [item for item in items if not item.is_test and not item.is_inside_a_test]
    bodies = [item.body for item in product_items if item.path == scope and item.body]
    end = len(encoded(source))
    if bodies and not bodies[0].has_error:
        end = bodies[0].end_byte - 1
    return end, end
