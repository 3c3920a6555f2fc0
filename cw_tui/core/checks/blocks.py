"""Checks that are a block inside a file of code: Rust's inline tests, and `test: {...}` in Vite's settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = r'"(?:\\.|[^"\\])*+"?'
_RUST_TEXT = re.compile(rf"""{_COMMENT}|\bb?r(#*)".*?(?:"\1|\Z)|{_STRING}|'(?:\\.[^']{{0,8}}|[^'\\])'""", re.DOTALL)
_JS_TEXT = re.compile(rf"""{_COMMENT}|{_STRING}|'(?:\\.|[^'\\\n])*+'?|`(?:\\.|[^`\\])*+`?""", re.DOTALL)

_ATTRIBUTES = r"((?:#\[[^\[\]]{0,500}\]\s*){1,12}+)(?:pub(?:\(\w+\))?\s+)?(?:async\s+)?"
_RUST_ITEM = re.compile(rf"{_ATTRIBUTES}(mod|fn)\s+(\w+)[^{{;]{{0,500}}\{{")
_TEST_MODULE = re.compile(r"(#\[cfg\(test\)\])\s*(?:pub\s+)?mod\s+(\w+)\s*;")
_MARKS_TEST = re.compile(r"#\[(?:\w+::)?test\b|#\[cfg\(test\)\]")


def rust_tests(source: str) -> set[str]:
    """Each test function with its attributes, less its name, its comments and its layout."""
    tests = set()
    for item, end in _rust_items(source):
        if item[2] == "fn":
            tests.add(_bare(source[item.start() : item.start(3)] + source[item.end(3) : end]))
    return tests


def helpers_differ(old: str, new: str) -> bool:
    """Whether the test modules differ in what surrounds the tests: imports, helpers and fakes."""

    def helpers(source: str) -> set[str]:
        for test, end in reversed(list(_outermost(each for each in _rust_items(source) if each[0][2] == "fn"))):
            source = source[: test.start()] + source[end:]
        return {_bare(source[module.start() : end]) for module, end in _outermost(_rust_items(source))}

    return not helpers(old) <= helpers(new)


def _bare(code: str) -> str:
    return re.sub(r"\s+|,(?=\s*[)\]}])", "", _RUST_TEXT.sub(_literal_only, code))


def with_old_rust_tests(old: str, new: str) -> str:
    """The new code with the old test modules and functions, in place of those of the same name."""
    blocks = {item[3]: old[item.start() : end] for item, end in _outermost(_rust_items(old))}
    for item, end in reversed(list(_outermost(_rust_items(new)))):
        if item[3] in blocks:
            new = new[: item.start()] + blocks.pop(item[3]) + new[end:]
    for name in blocks:  # the module may have moved to a file of its own
        new = re.sub(rf"#\[cfg\(test\)\]\s*mod {name};", "", new)
    return "\n".join([new, *blocks.values(), ""])


def rust_functions(source: str) -> set[str]:
    return set(re.findall(r"\bfn\s+(\w+)", source))


def with_old_test_modules(old: str, new: str, is_there: Callable[[str], bool]) -> str:
    """The new code with each old `#[cfg(test)] mod name;` whose file `is_there`."""
    for declared in _TEST_MODULE.finditer(_RUST_TEXT.sub(_blanked, old)):
        name, code = declared[2], _RUST_TEXT.sub(_blanked, new)
        items = re.finditer(rf"(?:#\[[^\[\]]{{0,500}}\]\s*){{0,12}}+(?:pub\s+)?\bmod\s+{name}\s*([;{{])", code)
        item, text = next(items, None), old[declared.start() : declared.end()]
        if not is_there(name) or (item and _bare(new[item.start() : item.end()]) == _bare(text)):
            continue
        end = item and (item.end() if item[1] == ";" else _closings(code).get(item.end() - 1, len(code)))
        new = f"{new[: item.start()]}{text}{new[end:]}" if item else f"{new}\n{text}\n"
    return new


def with_old_property(old: str, new: str, name: str) -> str:
    """The new JavaScript with the old `name: {...}`. It is all of the old where the new one has no such place."""
    before, now = _property(old, name), _property(new, name)
    if now is None:
        return new if before is None else old
    return new[: now.start] + (old[before] if before else "{}") + new[now.stop :]


def _property(source: str, name: str) -> slice | None:
    code = _JS_TEXT.sub(_blanked, source)
    found = re.search(rf"\b{name}\s*:\s*\{{", code)
    return slice(found.end() - 1, _closings(code).get(found.end() - 1, len(code))) if found else None


def _rust_items(source: str) -> Iterator[tuple[re.Match[str], int]]:
    if not _MARKS_TEST.search(source):
        return
    code = _RUST_TEXT.sub(_blanked, source)
    closings = _closings(code)
    for item in _RUST_ITEM.finditer(code):
        if _MARKS_TEST.search(item[1]):
            yield item, closings.get(item.end() - 1, len(code))


def _outermost(items: Iterable[tuple[re.Match[str], int]]) -> Iterator[tuple[re.Match[str], int]]:
    reached = 0
    for item, end in items:
        if item.start() >= reached:
            reached = end
            yield item, end


def _closings(code: str) -> dict[int, int]:
    """For each opening brace, where its block ends."""
    closings, opened = {}, []
    for brace in re.finditer("[{}]", code):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            closings[opened.pop()] = brace.end()
    return closings


def _blanked(text: re.Match[str]) -> str:
    return " " * len(text[0])


def _literal_only(text: re.Match[str]) -> str:
    """Spaces within a string are no layout."""
    return "" if text[0].startswith("/") else text[0].replace(" ", "\0")
