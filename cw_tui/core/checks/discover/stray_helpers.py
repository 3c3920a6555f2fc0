"""Helpers and data of the tests that are among the product's files, under ordinary names."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import PurePosixPath

from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.mentions import MAX_USERS, import_name, mention_pattern
from cw_tui.core.checks.ecosystems.registry import SETTINGS_AND_MANIFESTS, language_of
from cw_tui.core.checks.file_names import DATA_FILES, HELPER_NAMES, INDEX_FILES, PRODUCT_NAMES, PROSE

_BEHAVIOUR = re.compile(r"\w\(|=>|\b(?:lambda|class|import|function)\b")
_TEST_DEFINITION = re.compile(
    r"(?m)^[ \t]*(?:(?:async )?def test|func Test|#\[(?:\w+::)?test\b|(?:test|it)(?:\.\w+)*\()"
)
# Splitting `test_cart.py` or `cart.spec.js` at these leaves `cart`.
_TEST_AFFIX = re.compile(r"test[-_]|[-_.](?:test|spec)|\.")


class StrayHelpers:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tree = layout.tree

    def includes(self, path: str) -> bool:
        """Product code too may be used by tests alone, so that is not enough."""
        return self._looks_like_helper(path) and self._helps_to_test_other_code(path) and self._only_tests_use(path)

    def _looks_like_helper(self, path: str) -> bool:
        if path in PRODUCT_NAMES or path in SETTINGS_AND_MANIFESTS:
            return False
        language = language_of(path)
        if not language:
            return path in DATA_FILES
        text = self._tree.text(path)
        holds_only_values = "=" in text and not _BEHAVIOUR.search(text)
        return path in HELPER_NAMES or holds_only_values or re.search(language.helper_content, text) is not None

    def _helps_to_test_other_code(self, path: str) -> bool:
        name = import_name(path)
        tests = self._layout.tests()
        if language_of(path) and any(_is_named_after(test, name) for test in tests):
            return False
        mention = re.compile(mention_pattern(path), re.MULTILINE)
        users = [text for text in map(self._tree.text, tests) if mention.search(text)]
        if not users:
            return False
        other_modules = self._product_modules - {name, PurePosixPath(path).stem}
        return bool(other_modules) and any(_is_helper_or_tests_any(text, other_modules) for text in users)

    def _only_tests_use(self, path: str) -> bool:
        """Directly, or through one other helper or index file."""
        users = self._users(path)
        if len(users) > MAX_USERS:
            return False
        return all(self._is_not_product(user) or self._passes_on_to_tests(user, path) for user in users)

    def _passes_on_to_tests(self, path: str, used: str) -> bool:
        if not language_of(path) or not (path in INDEX_FILES or self._looks_like_helper(path)):
            return False
        users = [user for user in self._users(path) if user != used]
        return len(users) <= MAX_USERS and all(map(self._is_not_product, users))

    def _users(self, path: str) -> list[str]:
        return [user for user in self._tree.matching(mention_pattern(path)) if user != path]

    def _is_not_product(self, path: str) -> bool:
        return path in PROSE or self._layout.role(path, self._tree) in (Role.TEST, Role.SETTINGS)

    @cached_property
    def _product_modules(self) -> set[str]:
        """The words by which a test may import the product."""
        words: set[str] = set()
        for path in self._tree:
            if language_of(path) and not self._layout.may_be_test(path):
                without_suffix = path.rpartition(".")[0]
                words.update(without_suffix.split("/"))
        return words


def _is_named_after(test: str, module: str) -> bool:
    return module in _TEST_AFFIX.split(PurePosixPath(test).name)


def _is_helper_or_tests_any(text: str, modules: set[str]) -> bool:
    if not _TEST_DEFINITION.search(text):
        return True
    return not modules.isdisjoint(re.findall(r"\w+", text))
